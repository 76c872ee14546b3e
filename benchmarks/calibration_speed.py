"""How long the calibration route takes over HTTP with a million events stored, in one team and in a thousand.

python -m benchmarks.calibration_speed sqlite|postgres

Needs Linux. Exits 1 if a median misses the target.
"""

import argparse
import asyncio
import os
import random
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from datetime import timedelta
from pathlib import Path
from statistics import median, quantiles
from subprocess import PIPE, Popen
from tempfile import TemporaryDirectory

import httpx
from sqlalchemy import Table, func, select, text, update

from bot.domain.events import Event
from bot.domain.finding import Category
from bot.learning.learned import MAX_EXAMPLES
from bot.learning.profiles import Tally
from bot.settings import Settings
from bot.store import auth, event_log, repositories, tables
from bot.store.database import Tx, now, open_database
from tests.support.cli import EXECUTABLE
from tests.support.processes import free_port
from tests.support.services import Postgres

MAX_MILLISECONDS = 50
SEED_EVENTS = 1_000
LAST_SEEDS = 5
"""Enough to fill every rule's recent cases with findings that are no copies."""
REQUESTS = 50
TEAM = "acme/shop"
MARK = "seed:"
QUERIES = ("", "?rules=design,logic-error&file_type=.py", "?file_type=.none", f"?limit={MAX_EXAMPLES}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", choices=["sqlite", "postgres"])
    parser.add_argument("--events", type=int, default=1_000_000)
    arguments = parser.parse_args()
    missed = False
    for one_team in (True, False):
        with ExitStack() as stack:
            folder = Path(stack.enter_context(TemporaryDirectory()))
            url = f"sqlite:///{folder / 'keeneye.db'}"
            if arguments.database == "postgres":
                postgres = Postgres()
                stack.callback(postgres.remove)
                url = postgres.create_database()
            settings = Settings(database_url=url, data_dir=folder)
            key = asyncio.run(load(settings, arguments.events // SEED_EVENTS, one_team))
            missed |= measure(*stack.enter_context(serve(url, folder, key)))
    return int(missed)


async def load(settings: Settings, copies: int, one_team: bool) -> str:
    """Appends a thousand events, then has the database copy them and their derived rows. Returns the team's key."""
    async with open_database(settings) as db:
        async with db.write() as tx:
            team = await repositories.get_or_create_team(tx, TEAM)
            await event_log.append(tx, team, list(history(MARK, SEED_EVENTS)))
            for table in (tables.events, tables.cases, tables.recent_cases, tables.profiles):
                await tx.execute(text(f"CREATE TEMPORARY TABLE seed_{table.name} AS SELECT * FROM {table.name}"))
            await (grow(tx, team, copies) if one_team else spread(tx, copies))
            _, key = await auth.create_key(tx, team)
            if tx.dialect.name == "postgresql":  # as its autovacuum would have by now
                await tx.execute(text("ANALYZE"))
        async with db.read() as tx:
            stored = await tx.scalar(select(func.count()).select_from(tables.events))
            print(f"{tx.dialect.name}, {stored:,} events, teams: {len(await repositories.team_names(tx)):,}")
    return key


async def grow(tx: Tx, team: int, copies: int) -> None:
    for number in range(copies - 1 - LAST_SEEDS):
        for table in (tables.events, tables.cases):
            await copy(tx, table, team, f"{number:06}:")
    sums = {field.name: tables.profiles.c[field.name] * (copies - LAST_SEEDS) for field in fields(Tally)}
    await tx.execute(update(tables.profiles).values(sums))
    await event_log.append(tx, team, list(history("last:", LAST_SEEDS * SEED_EVENTS)))


async def spread(tx: Tx, copies: int) -> None:
    for number in range(copies - 1):
        team = await repositories.get_or_create_team(tx, f"owner{number}/app")
        for table in (tables.events, tables.cases, tables.recent_cases, tables.profiles):
            await copy(tx, table, team, MARK)


async def copy(tx: Tx, table: Table, team: int, mark: str) -> None:
    values = {column.name: column.name for column in table.c if column.name != "id"} | {"repository_id": str(team)}
    for name in values.keys() & {"event_id", "result_id", "payload", "document"}:
        renamed = f"replace(CAST({name} AS TEXT), '{MARK}', '{mark}')"
        is_json = name in ("payload", "document") and tx.dialect.name == "postgresql"
        values[name] = f"CAST({renamed} AS JSON)" if is_json else renamed
    await tx.exec_driver_sql(
        f"INSERT INTO {table.name} ({', '.join(values)}) SELECT {', '.join(values.values())} FROM seed_{table.name}"
    )


def history(mark: str, size: int) -> Iterator[Event]:
    """Findings of every category, each with a vote."""
    rng, start = random.Random(0), now() - timedelta(days=30)
    for number in range(size // 2):
        about = {"result_id": f"{mark}{number // 5}", "finding_index": number % 5, "rule_id": rng.choice([*Category])}
        finding = {
            "severity": "minor",
            "confidence": round(rng.uniform(0.5, 1), 2),
            "file_type": rng.choice([".py", ".ts", ".go"]),
            "start_line": number,
            "end_line": number,
            "message": f"The total of order {number} is divided by a count that may be zero",
            "explanation": "An empty order reaches this line from the checkout, and the division then fails. " * 2,
            "code_snippet": "return total(items) / len(items)",
        }
        vote = {"verdict": rng.choice(["useful", "noise"]), "actor": "maria"}
        for kind, payload in (("finding_created", finding), ("feedback_received", vote)):
            when, event_id = start + timedelta(minutes=number), f"{mark}{number}:{kind}"
            yield Event(event_id=event_id, type=kind, team_id=TEAM, timestamp=when, payload=about | payload)


@contextmanager
def serve(url: str, folder: Path, key: str) -> Iterator[tuple[httpx.Client, int]]:
    """A client of a running server, and the server's process id."""
    port, env = free_port(), {"KEENEYE_DATABASE_URL": url, "KEENEYE_DATA_DIR": str(folder)}
    options = {"base_url": f"http://127.0.0.1:{port}", "headers": {"Authorization": f"Bearer {key}"}, "timeout": 60}
    with Popen([EXECUTABLE, "serve", "--port", str(port)], env=env, stderr=PIPE, text=True) as server:
        try:
            if not any("Listening" in line for line in server.stderr):
                sys.exit("The server did not start.")
            with httpx.Client(trust_env=False, **options) as client:
                yield client, server.pid
        finally:
            server.kill()


def cpu_milliseconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) * 1000 / os.sysconf("SC_CLK_TCK")


def measure(client: httpx.Client, pid: int) -> bool:
    """Whether the target was missed. The largest `limit` is timed too, but not held to it."""

    def ask(query: str) -> tuple[float, httpx.Response]:
        start = time.perf_counter()
        response = client.get(f"/v1/calibration/{TEAM}{query}").raise_for_status()
        return (time.perf_counter() - start) * 1000, response

    print(f"  first request after a start: {ask('')[0]:.0f} ms; load average {os.getloadavg()[0]:.1f}")
    missed = False
    for query in QUERIES:
        before = cpu_milliseconds(pid)
        times = [ask(query)[0] for _ in range(REQUESTS)]
        cpu = (cpu_milliseconds(pid) - before) / REQUESTS
        examples = len(ask(query)[1].json().get("few_shot_examples", []))
        figures = f"fastest {min(times):.1f}, median {median(times):.1f}, 95% {quantiles(times, n=20)[-1]:.1f} ms"
        print(f"  {query or 'no query'}: {figures}; server CPU {cpu:.1f} ms; {examples} examples", flush=True)
        missed |= "limit" not in query and median(times) >= MAX_MILLISECONDS
    return missed


if __name__ == "__main__":
    sys.exit(main())
