"""Reading a clone of ReviewBench into a selection of cases."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, RootModel

from bot.domain.errors import InputError
from bot.domain.intent import Intent
from bot.evaluation.corpus import (
    Arm,
    CommitId,
    CorpusCase,
    CorpusRepository,
    Defect,
    LineRange,
    RepositoryName,
    Selection,
    read_document,
)
from bot.evaluation.results import GoldenSeverity

MANIFEST = "corpus/manifest.json"
CREDIT = "ReviewBench (MIT). Its findings come from people and models, were labelled by models and audited by its team."


class GoldenFinding(Defect):
    """A finding that some reviewer made on the pull request, and that the benchmark labelled true or false."""

    true: bool
    severity: GoldenSeverity

    @property
    def place(self) -> LineRange:
        return self.places[0]


class PullRequestCase(CorpusCase):
    """Its change leads from the merge base of `parent` and `commit`, to `commit`."""

    of_reviewbench = True

    intent: Intent
    defects: tuple[GoldenFinding, ...] = ()


class PullRequest(BaseModel):
    """An entry of the manifest, and what an entrant is handed as `pr.json`."""

    repo: str
    nwo: RepositoryName
    pr_number: int
    base: CommitId
    head: CommitId
    title: str
    body: str | None = None
    language: str | None = None

    @property
    def key(self) -> str:
        return f"{self.nwo.replace('/', '_')}_{self.pr_number}-{self.head[:8]}"

    def case(self, golden: tuple[GoldenFinding, ...] = ()) -> PullRequestCase:
        return PullRequestCase(
            id=self.key,
            repository=self.nwo,
            language=self.language or "unknown",
            arm=Arm.PULL_REQUEST,
            parent=self.base,
            commit=self.head,
            selected_by="ReviewBench",
            intent=Intent(title=self.title, description=self.body or ""),
            defects=golden,
        )


class ReviewBenchManifest(RootModel[list[PullRequest]]):
    pass


class _LabelledFinding(BaseModel):
    file: str
    start_line: int | None
    end_line: int | None
    message: str
    tp_fp: Literal["tp", "fp"]
    severity: GoldenSeverity
    category: str


class GoldenSet(BaseModel):
    findings: list[_LabelledFinding]


def read_reviewbench(clone: Path) -> Selection:
    if not (clone / MANIFEST).is_file():
        raise InputError(f"{clone} has no {MANIFEST}. Give --reviewbench the root of a clone of ReviewBench.")
    pulls = read_document(clone / MANIFEST, ReviewBenchManifest, "manifest").root
    repositories = {pull.nwo: CorpusRepository(name=pull.nwo, url=pull.repo) for pull in pulls}
    cases = {pull.key: pull.case(_golden(clone / "golden" / f"{pull.key}.json")) for pull in pulls}
    return Selection(version=1, credit=CREDIT, repositories=tuple(repositories.values()), cases=tuple(cases.values()))


def _golden(path: Path) -> tuple[GoldenFinding, ...]:
    """Reads a golden set, numbered in the file's order, which decides the label of a finding that matches several."""
    return tuple(
        GoldenFinding(
            id=f"G{number}",
            kind=each.category,
            description=each.message,
            labels="ReviewBench",
            places=(
                LineRange(file=each.file, first=(first := each.start_line or 1), last=max(first, each.end_line or 1)),
            ),
            true=each.tp_fp == "tp",
            severity=each.severity,
        )
        for number, each in enumerate(read_document(path, GoldenSet, "golden set").findings, 1)
    )
