"""The real jobs in the test's own process, one attempt at a time, for tests about what happens between two."""

import os
from collections import Counter, defaultdict
from contextlib import asynccontextmanager
from unittest.mock import patch

from sqlalchemy import select, update

from bot.github.webhooks import parse_webhook
from bot.settings import Settings
from bot.store import queue, tables
from bot.store.database import now
from tests.support.app import QUICK
from tests.support.schema import migrated_sqlite, open_migrated
from workers.job_context import open_services
from workers.runtime.runner import run_job

JOB = tables.jobs.c
QUEUED = select(JOB.kind, JOB.id, JOB.attempt).where(JOB.state == queue.JobState.QUEUED).order_by(JOB.id)


class Worker:
    def __init__(self, services, github):
        self.db, self.settings = services.db, services.settings
        self.services = services
        self._github = github
        self._received = Counter()

    async def receive(self):
        """Records a job for each webhook that has come since the last call. One that has come again counts."""
        so_far = Counter(self._github.webhooks.deliveries)
        new, self._received = so_far - self._received, so_far
        for sent in new:
            if order := parse_webhook(sent.headers["X-GitHub-Event"], sent.body):
                async with self.db.write() as tx:
                    await queue.add(tx, sent.headers["X-GitHub-Delivery"], order.task)

    async def queued(self):
        """The tickets of the queued jobs by kind, due or not, oldest first."""
        await self.receive()
        tickets = defaultdict(list)
        async with self.db.read() as tx:
            for kind, *ticket in await tx.execute(QUEUED):
                tickets[kind].append(queue.JobRef(*ticket))
        return tickets

    async def waiting(self, kind):
        return (await self.queued())[kind]

    async def attempt(self, kind):
        """Gives each queued job of this kind one attempt. Cancelling it is what SIGTERM does."""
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
    async with open_migrated(settings) as db, open_services(lambda: settings, db, wake=lambda: None) as services:
        yield Worker(services, github)
