"""The real jobs in the test's own process, one attempt at a time, for tests about what happens between two."""

import os
from contextlib import asynccontextmanager
from unittest.mock import patch

from sqlalchemy import select, update

from bot.github.webhooks import parse_webhook
from bot.settings import Settings
from bot.store import queue, tables
from bot.store.database import now, open_database
from tests.support.app import QUICK
from tests.support.schema import migrated_sqlite
from workers.job_context import open_services
from workers.runtime.runner import run_job


class Worker:
    def __init__(self, services, github):
        self.db, self.settings = services.db, services.settings
        self.services = services
        self._github = github

    async def receive(self):
        """Records a job for each webhook so far."""
        async with self.db.write() as tx:
            for sent in list(self._github.webhooks.deliveries):
                if order := parse_webhook(sent.headers["X-GitHub-Event"], sent.body):
                    await queue.add(tx, sent.headers["X-GitHub-Delivery"], order.task)

    async def waiting(self, kind):
        """The tickets of the queued jobs of this kind, due or not, oldest first."""
        await self.receive()
        c = tables.jobs.c
        query = select(c.id, c.attempt).where(c.kind == kind, c.state == queue.JobState.QUEUED).order_by(c.id)
        async with self.db.read() as tx:
            return [queue.JobRef(*row) for row in await tx.execute(query)]

    async def attempt(self, kind):
        """Gives each of those one attempt. Cancelling it is what SIGTERM does."""
        if kind == "poll":  # or what it reads would depend on how soon it follows the last
            async with self.db.write() as tx:
                await tx.execute(update(tables.threads).where(tables.threads.c.poll_at > now()).values(poll_at=now()))
        for ticket in await self.waiting(kind):
            await run_job(self.services, ticket)


@asynccontextmanager
async def open_worker(github, model, folder, **overrides):
    with patch.dict(os.environ, QUICK | github.env | model.env, clear=True):
        settings = Settings(data_dir=folder, **overrides)
    migrated_sqlite(folder / "keeneye.db")
    async with open_database(settings) as db, open_services(lambda: settings, db, wake=lambda: None) as services:
        yield Worker(services, github)
