"""A simulation of how much quieter reviews get as a team votes, and what that costs.

It asks the models that the environment names, at most eight requests a team. Exits 1 if a target is missed, and 2 if
a request went unanswered: run it again, and only that is asked.
"""

import argparse
import asyncio
import sys
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean

from answers import CachedModel
from kinds import Kind, read_kinds
from team import FINDINGS_A_REVIEW, RATED, Sample, Team

from bot.learning.lesson_writing import MAX_VOTES_WAITED_FOR
from bot.llm.budget import Meter
from bot.llm.claude import Claude
from bot.review.stages.learning import LearnedObjection
from bot.settings import Settings

MIN_NOISE_REMOVED = {30: 0.5, 100: 0.85}
MAX_USEFUL_LOST = 0.02
MAX_THUMBS_UP = 5
MAX_DOLLARS_A_REVIEW = 0.01
MAX_DOLLARS_A_TEAM = 5
TIMEOUT_SECONDS = 4 * 3600

Judged = list[tuple[Sample, LearnedObjection | None]]


@dataclass
class Result:
    team: Team
    judged: dict[int, Judged] = field(default_factory=dict)
    """The unseen findings, by the number of votes."""
    sentences: list[str] = field(default_factory=list)
    writing_dollars: float = 0
    applying_dollars: float = 0
    thumbs_up: int | None = None
    """How many it took to end a lesson for good: more than MAX_THUMBS_UP if it lasted. None if there was none."""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", type=Path, help="a file such as benchmarks/learning/tuning.txt")
    parser.add_argument("--answers", type=Path, required=True, help="the folder that keeps the model's answers")
    parser.add_argument("--teams", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0, help="of the first team")
    parser.add_argument("--details", action="store_true", help="also print each team's lessons and mistakes")
    options = parser.parse_args()
    try:
        kinds = read_kinds(options.kinds)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    options.answers.mkdir(parents=True, exist_ok=True)
    seeds = range(options.seed, options.seed + options.teams)
    results, unanswered = asyncio.run(run(kinds, seeds, options.answers))
    if options.details:
        for seed, result in zip(seeds, results, strict=True):
            print_details(seed, result)
    met = report_effects(results) | report_change_of_mind(results) | report_cost(results)
    for target, reached in met.items():
        print(f"Target, {target}: {'met' if reached else 'MISSED'}")
    if unanswered:
        print(f"These figures are incomplete. Requests without a decision: {unanswered}. Run it again.")
        return 2
    return int(not all(met.values()))


async def run(kinds: Sequence[Kind], seeds: Sequence[int], folder: Path) -> tuple[list[Result], int]:
    settings = Settings.from_environment().model_copy(update={"model_timeout_seconds": TIMEOUT_SECONDS})
    async with Claude(settings) as claude:
        model = CachedModel(claude, folder)
        meters = {seed: Meter(model, MAX_DOLLARS_A_TEAM, settings.model_prices) for seed in seeds}
        results = await asyncio.gather(*(live(Team(kinds, seed, meter), meter) for seed, meter in meters.items()))
    return results, model.unanswered


async def live(team: Team, meter: Meter) -> Result:
    async def price(step: Awaitable[object]) -> float:
        before = meter.usage(0).dollars
        await step
        return meter.usage(0).dollars - before

    result = Result(team)
    for votes in MIN_NOISE_REMOVED:
        await team.work_until(votes)
        result.writing_dollars = await price(team.learn())
        result.judged[votes] = list(zip(team.unseen, await team.review(team.unseen), strict=True))
    result.sentences = [f"{each.state}: {each.sentence} {' '.join(each.paths)}" for each in team.learned.lessons]
    result.applying_dollars = await price(team.review([team.draw() for _ in range(FINDINGS_A_REVIEW)]))
    result.thumbs_up = await change_mind(team, result.judged[max(result.judged)])
    return result


async def change_mind(team: Team, judged: Judged) -> int | None:
    """The team comes to like the kind whose lesson has the most 👎, and gives 👍 to what is let through."""
    covered = [(sample, decision) for sample, decision in judged if sample.noise and decision and decision.lesson]
    if not covered:
        return None
    first, decision = max(covered, key=lambda pair: len(pair[1].lesson.supporting))
    evidence = {each.case_id for each in decision.lesson.supporting}

    def lasts() -> bool:
        """Also in other words: as any lesson that rests mostly on the same votes."""
        cited = [[each.case_id in evidence for each in one.supporting] for one in team.learned.lessons if one.in_force]
        return any(fmean(votes) > 0.5 for votes in cited)

    needed = 1
    of_kind = [sample for sample, _ in covered if sample.kind == first.kind]
    for sample in islice(cycle(of_kind), MAX_THUMBS_UP):
        team.vote(sample, decision if lasts() else None, down=False)
        needed += lasts()
    await team.learn()
    return MAX_THUMBS_UP + 1 if lasts() else min(needed, MAX_THUMBS_UP)


def report_effects(results: Sequence[Result]) -> dict[str, bool]:
    met = {}
    for votes, target in MIN_NOISE_REMOVED.items():
        judged = [(result.team, *pair) for result in results for pair in result.judged[votes]]
        print(f"After {votes} votes, on unseen wordings:")
        removed = report_share("noise", [decision for _, sample, decision in judged if sample.noise])
        lost = report_share("useful", [decision for _, sample, decision in judged if not sample.noise])
        report_share("of those, close calls", [each for team, sample, each in judged if team.is_close_call(sample)])
        met[f"noise down {target:.0%} after {votes} votes"] = removed >= target
    return met | {f"at most {MAX_USEFUL_LOST:.0%} of useful findings lost after {votes}": lost <= MAX_USEFUL_LOST}


def report_share(name: str, decisions: Sequence[LearnedObjection | None]) -> float:
    """Prints what became of some findings, and returns the share that was suppressed."""
    covered, total = [each for each in decisions if each], len(decisions) or 1
    suppressed, by_threshold = sum(not each.let_through for each in covered), sum(not each.lesson for each in covered)
    print(
        f"  {name}: {len(covered)} of {len(decisions)} covered ({len(covered) / total:.1%}; "
        f"{by_threshold} by a threshold), {suppressed} suppressed ({suppressed / total:.1%})"
    )
    return suppressed / total


def report_change_of_mind(results: Sequence[Result]) -> dict[str, bool]:
    needed = [result.thumbs_up for result in results if result.thumbs_up]
    shown = ", ".join(str(each) if each <= MAX_THUMBS_UP else "did not end" for each in needed)
    print(f"After a change of mind, the 👍 that ended a lesson: {shown or 'no team had one'}")
    return {f"a lesson ends within {MAX_THUMBS_UP} 👍": bool(needed) and max(needed) <= MAX_THUMBS_UP}


def report_cost(results: Sequence[Result]) -> dict[str, bool]:
    applying, writing = fmean(each.applying_dollars for each in results), fmean(r.writing_dollars for r in results)
    rewrites = FINDINGS_A_REVIEW * RATED / MAX_VOTES_WAITED_FOR
    total = applying + rewrites * writing
    print(f"Cost of a review: ${total:.4f} (applying ${applying:.4f}, and {rewrites:g} rewrites at ${writing:.4f})")
    return {"under a cent a review": total < MAX_DOLLARS_A_REVIEW}


def print_details(seed: int, result: Result) -> None:
    print(f"Team {seed} dislikes {', '.join(f'{kind.name} {kind.folder}'.strip() for kind in result.team.disliked)}")
    for sentence in result.sentences:
        print(f"  {sentence}")
    for votes, judged in result.judged.items():
        for sample, decision in judged:
            if sample.noise != bool(decision):
                fate, finding = "missed" if sample.noise else "LOST", sample.finding
                print(f"  {fate} after {votes}: {sample.kind.name}, {finding.file}: {finding.title}")


if __name__ == "__main__":
    sys.exit(main())
