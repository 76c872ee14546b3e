"""A simulation of how much quieter reviews get as a team votes, and what that costs.

python benchmarks/learning/simulate.py [--tuning] [--teams N] [--model NAME] [--variations] [--plot FILE]

Exits 1 if a target is missed.
"""

import argparse
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import stdev

from findings import Wording, wordings
from plot import Line, plot
from team import Scenario, Team

from bot.learning.embeddings import Embedder
from bot.learning.similarity import Index

VOTES = 100
LEAST_QUIETER = 0.6
MOST_LOST = 0.05
_FIRST_HELD_OUT_SEED = 1000
_BEFORE = range(0, VOTES + 1, 20)
_AFTER = range(VOTES + 25, 2 * VOTES + 1, 25)
_CHANGED = 2
_OTHER_SCENARIOS = {
    "2 kinds disliked": Scenario(disliked=2),
    "6 kinds disliked": Scenario(disliked=6),
    "wordings come back": Scenario(repeats=True),
}

Fates = dict[tuple[str, int], list[Counter[str]]]
"""By group of findings and number of votes, one for each team."""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="use the findings and seeds that tuning may see")
    parser.add_argument("--teams", type=int, default=50)
    parser.add_argument("--model", help="as in KEENEYE_EMBEDDING_MODEL")
    parser.add_argument("--variations", action="store_true", help="run other kinds of team instead")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    findings = wordings("tuning" if options.tuning else "held_out")
    seeds = [number + (0 if options.tuning else _FIRST_HELD_OUT_SEED) for number in range(options.teams)]

    embedder = Embedder(options.model) if options.model else None
    if embedder and type(embedder.index(findings[:1])) is Index:
        parser.error("the model could not be loaded")
    if options.variations:
        print_variations(findings, seeds, embedder)
        return 0

    fates = with_a_change_of_mind(findings, seeds, embedder)
    print_effects(fates)
    print_change_of_mind(fates)
    if options.plot:
        options.plot.write_text(plot(curves(fates), VOTES, 1 - LEAST_QUIETER), encoding="utf-8")

    quieter, lost = (1 - share(fates[group, VOTES], "posted") for group in ("noise", "useful"))
    met = {
        f"noise down {LEAST_QUIETER:.0%}": quieter >= LEAST_QUIETER,
        f"at most {MOST_LOST:.0%} lost": lost <= MOST_LOST,
    }
    for target, reached in met.items():
        print(f"Target, {target}: {'met' if reached else 'MISSED'}")
    return int(not all(met.values()))


def with_a_change_of_mind(findings: list[Wording], seeds: list[int], embedder: Embedder | None) -> Fates:
    fates: Fates = defaultdict(list)
    for seed in seeds:
        team = Team(findings, seed, Scenario(embedder=embedder))
        changed = team.disliked[:_CHANGED]
        for votes in (*_BEFORE, *_AFTER):
            measure(team, votes, fates, changed if votes > VOTES else [])
            if votes >= VOTES:
                fates["changed", votes].append(team.fates([each for each in team.reserved if each.kind in changed]))
                team.disliked = [kind for kind in team.disliked if kind not in changed]
    return fates


def measure(team: Team, votes: int, fates: Fates, apart: Sequence[str] = ()) -> None:
    team.work_until(votes)
    reserved = [each for each in team.reserved if each.kind not in apart]
    fates["noise", votes].append(team.fates([each for each in reserved if each.kind in team.disliked]))
    fates["useful", votes].append(team.fates([each for each in reserved if each.kind not in team.disliked]))


def share(teams: list[Counter[str]], fate: str) -> float:
    return sum(team[fate] for team in teams) / sum(team["all"] for team in teams)


def silenced(teams: list[Counter[str]]) -> str:
    """With the 95% margin over teams."""
    margin = 1.96 * stdev(share([team], "posted") for team in teams) / len(teams) ** 0.5
    return f"{1 - share(teams, 'posted'):.1%} ± {margin:.1%}"


def print_effects(fates: Fates) -> None:
    for group in ("noise", "useful"):
        teams = fates[group, VOTES]
        parts = ", ".join(f"{fate} {share(teams, fate):.1%}" for fate in ("alike", "threshold", "both"))
        print(f"After {VOTES} votes, {group} suppressed: {silenced(teams)} ({parts})")
        print(f"  sent to the meta-review, which is not simulated: {share(teams, 'second opinion'):.1%}")


def print_change_of_mind(fates: Fates) -> None:
    print(f"The team now likes {_CHANGED} of those kinds. Suppressed:")
    for votes in (VOTES, *_AFTER):
        parts = ", ".join(f"{group} {silenced(fates[group, votes])}" for group in ("changed", "noise", "useful"))
        print(f"  {votes} votes: {parts}")


def print_variations(findings: list[Wording], seeds: list[int], embedder: Embedder | None) -> None:
    for name, scenario in _OTHER_SCENARIOS.items():
        fates: Fates = defaultdict(list)
        for seed in seeds:
            measure(Team(findings, seed, replace(scenario, embedder=embedder)), VOTES, fates)
        print(f"{name}: noise down {silenced(fates['noise', VOTES])}, useful lost {silenced(fates['useful', VOTES])}")


def curves(fates: Fates) -> list[Line]:
    def posted(group: str) -> list[tuple[int, float]]:
        return [(votes, share(teams, "posted")) for (name, votes), teams in fates.items() if name == group]

    return [
        Line("useful", "#1a7f37", posted("useful")),
        Line("now liked", "#0969da", posted("changed")),
        Line("noise", "#cf222e", posted("noise")),
    ]


if __name__ == "__main__":
    sys.exit(main())
