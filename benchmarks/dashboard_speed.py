"""Times each dashboard page on made-up data.

    python -m benchmarks.dashboard_speed [--reviews 10000] [--repositories 500] [--database-url URL]

A third of the reviews belong to the first repository, whose page is the one that is timed.
"""

import argparse
import asyncio
import random
import statistics
import tempfile
import time
from collections import defaultdict
from datetime import timedelta
from pathlib import Path

import httpx

from bot.domain.ci import CiBoundary, CoveringTool
from bot.domain.events import Event, finding_events
from bot.domain.finding import Evidence, Finding
from bot.domain.report import Coverage, Report, StageUsage, TokenCounts, Usage
from bot.settings import Settings
from bot.store import event_log, tables
from bot.store.database import now, open_database
from bot.web.app import create_app

PAGES = (
    "/",
    "/repositories",
    "/repositories/1",
    "/reviews",
    "/reviews?result=incomplete&page=3",
    "/reviews/1",
    "/pulls/1",
    "/jobs",
)
KINDS = [  # the rule, the title, and how often it is voted useful
    ("logic-error", "The last page of {} is never fetched", 0.92),
    ("logic-error", "An empty list of {} divides by zero", 0.9),
    ("concurrency", "Two requests can both claim the same {}", 0.85),
    ("resource", "The connection leaks when loading {} fails", 0.88),
    ("contract", "Callers still pass {} by position", 0.85),
    ("security", "The filter on {} reaches SQL unescaped", 0.95),
    ("performance", "One query runs for each of the {}", 0.7),
    ("design", "Extract the handling of {} into a helper function", 0.0),
    ("testing", "No test covers missing {}", 0.1),
]
THINGS = "orders", "refunds", "invoices", "coupons", "sessions", "shipments", "prices", "carts"


def made_up_finding(chance):
    (rule, title, liked), thing = chance.choices(KINDS, [4, 4, 3, 3, 3, 1, 2, 1, 1])[0], chance.choice(THINGS)
    useful = chance.random() < liked
    finding = Finding(
        id=f"{chance.getrandbits(48):012x}",
        severity="major" if liked > 0.8 else "minor",
        confidence=round(chance.triangular(0.5, 0.99, 0.9 if useful else 0.55), 2),
        category=rule,
        file=f"shop/{thing}.py",
        line=chance.randint(5, 200),
        title=title.format(thing),
        message=f"{title.format(thing)}, in `load_{thing}`.",
        quote=f"    {thing} = load_{thing}(session, page=page + 1)",
        evidence=Evidence(code_path_traced="The handler calls it with what the request holds. " * 12),
    )
    return finding, useful


def made_up_report(chance, findings):
    files = tuple(f"shop/part_{number}.py" for number in range(chance.randint(2, 60)))
    spent = {"calls": 4, "tokens": TokenCounts(input=9_000, cache_read=41_000, output=2_100), "seconds": 38}
    spent["dollars"] = chance.uniform(0.05, 0.4)
    failed = chance.random() < 0.03
    return Report(
        verdict="incomplete" if failed else "pass",
        failures=("The model did not answer.",) if failed else (),
        findings=tuple(findings),
        coverage=Coverage(reviewed=files),
        ci=CiBoundary(covers=(CoveringTool(concern="lint", tool="ruff", check="test", state="passed", files=files),)),
        usage=Usage(stages=(StageUsage(stage="find", model="claude-sonnet-5-6", **spent),), **spent),
    )


def made_up_events(chance, result_id, report, liked, at):
    happened = list(finding_events("any", result_id, report.findings))
    for index, (finding, useful) in enumerate(zip(report.findings, liked, strict=True)):
        about = {"result_id": result_id, "finding_index": index, "rule_id": finding.category}
        vote = {"verdict": "useful" if useful else "noise", "actor": chance.choice(["ada", "grace", "linus"])}
        fixed = {"outcome_type": "merged_after_fix" if useful and chance.random() < 0.8 else "merged_unchanged"}
        for kind, payload, share in (("feedback_received", vote, 0.7), ("outcome_observed", fixed, 0.8)):
            if chance.random() < share:
                happened.append(Event(type=kind, team_id="any", payload=about | payload))
    return [event.model_copy(update={"timestamp": at}) for event in happened]


async def fill(db, names, reviews):
    chance, rows, happened = random.Random(1), defaultdict(list), defaultdict(list)
    for team, name in enumerate(names, 1):
        rows["repositories"].append({"name": name, "github_id": team, "installation_id": 1})
    moments = (now() - timedelta(days=chance.uniform(0, 90)) for _ in range(2 * reviews))
    moments = [at for at in moments if at.weekday() < 5 or chance.random() < 0.15][:reviews]
    for number, at in enumerate(sorted(moments), 1):
        team = 1 if number % 3 == 1 else chance.randint(1, len(names))
        found = [made_up_finding(chance) for _ in range(chance.choice([0, 0, 0, 1, 1, 2, 4]))]
        report = made_up_report(chance, [finding for finding, _ in found])
        title = f"{chance.choice(['Paginate', 'Cache', 'Validate', 'Export', 'Retry failed'])} {chance.choice(THINGS)}"
        shared = {"pull_id": number, "dollars": report.usage.dollars, "created_at": at}
        rows["pulls"].append({"repository_id": team, "number": number, "title": title})
        rows["spending"].append(
            shared | {"repository_id": team, "round_id": number, "outsider": False, "settled": True}
        )
        rows["rounds"].append(
            shared
            | {"result_id": f"r{number}", "job_id": number, "head": f"{chance.getrandbits(160):040x}"}
            | {"base_branch": "main", "report": report.model_dump(mode="json"), "patches": {}, "finished_at": at}
            | {"verdict": report.verdict, "findings": len(found)}
        )
        happened[team] += made_up_events(chance, f"r{number}", report, [useful for _, useful in found], at)
    async with db.write() as tx:
        for table, values in rows.items():
            await tx.execute(tables.metadata.tables[table].insert(), values)
        for team, its in happened.items():
            await event_log.append(tx, team, its)


async def main(options, folder):
    settings = Settings(data_dir=Path(folder), database_url=options.database_url, admin_token="benchmark")
    async with open_database(settings) as db:
        await fill(db, [f"owner-{n % 20}/project-{n}" for n in range(options.repositories)], options.reviews)
        transport = httpx.ASGITransport(create_app(settings, db, lambda: None))
        async with httpx.AsyncClient(transport=transport, headers={"Authorization": "Bearer benchmark"}) as http:
            for path in PAGES:
                times = []
                for _ in range(5):
                    began = time.perf_counter(), time.process_time()
                    (await http.get(f"http://keeneye.test{path}")).raise_for_status()
                    times.append((time.perf_counter() - began[0], time.process_time() - began[1]))
                wall, processor = (statistics.median(each) * 1000 for each in zip(*times, strict=True))
                print(f"{wall:6.0f} ms, {processor:4.0f} ms of processor time  {path}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reviews", type=int, default=10_000)
    parser.add_argument("--repositories", type=int, default=500)
    parser.add_argument("--database-url", help="of an empty database; SQLite by default")
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(parser.parse_args(), scratch))
