"""What a change to the exemplars would have done to past findings, and to past pull requests."""

from collections.abc import Sequence

from bot.domain.finding import Finding
from bot.domain.phrases import count
from bot.domain.value import Value


class Replayed(Value):
    title: str
    url: str = ""
    useful: bool
    """How the team rated it."""


class ReplayedPull(Value):
    """A merged change, read again for breaches of new house rules."""

    commit: str
    title: str
    raised: tuple[Finding, ...] = ()
    problem: str | None = None
    """Why it was not replayed."""


class RuleReplay(Value):
    searched: int = 0
    """How many of the default branch's latest changes were looked through for files that the rules apply to."""
    pulls: tuple[ReplayedPull, ...] = ()
    problem: str | None = None
    """Why it stopped early."""

    @property
    def headline(self) -> str:
        if not self.pulls and not self.problem:
            where = f"the default branch's last {count(self.searched, 'change')}"
            why = f"the new house rules apply to no reviewable file in {where}" if self.searched else "none is merged"
            return f"No pull request was replayed, since {why}."
        replayed = [pull for pull in self.pulls if not pull.problem]
        if not replayed:
            return "No pull request could be replayed with the new house rules."
        raised = sum(len(pull.raised) for pull in replayed)
        return (
            f"In {count(len(replayed), 'recently merged pull request')}, the new house rules would have raised "
            f"{count(raised, 'finding') if raised else 'nothing'}. No other pull request was replayed."
        )


class Backtest(Value):
    replayed: int = 0
    silenced: tuple[Replayed, ...] = ()
    restored: tuple[Replayed, ...] = ()
    """Silenced by the old exemplars, and not by the new."""
    left_out: tuple[str, ...] = ()
    """Which similar findings were not replayed and why, as sentences."""
    problem: str | None = None
    rules: RuleReplay | None = None
    """If a true-positive exemplar is new or edited."""
    dollars: float = 0

    @property
    def finished(self) -> bool:
        return not self.problem and not (self.rules and self.rules.problem)

    @property
    def headline(self) -> str:
        if self.problem and not self.replayed:
            return "It could not be run."
        if not self.replayed:
            other = "other " if self.left_out else ""
            return f"No {other}rated finding in the changed exemplars' paths resembles them."
        effects = [_effect("silenced", self.silenced), _effect("brought back", self.restored)]
        said = "; and ".join(filter(None, effects)) or "changed nothing"
        return f"Of the {count(self.replayed, 'most similar past finding')}, these exemplars would have {said}."


def _effect(verb: str, findings: Sequence[Replayed]) -> str:
    useful = sum(finding.useful for finding in findings)
    return f"{verb} {len(findings) - useful} that you voted down, and {useful} that you voted up" if findings else ""
