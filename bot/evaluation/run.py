"""Works through a plan, several trials at a time. Each is reviewed and then judged, and saved after either step."""

import asyncio
import hashlib
import json
import re
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cache

from bot.assets import asset
from bot.changes.change import Change
from bot.changes.git import Git, GitError
from bot.changes.snapshot import split_lines
from bot.domain.errors import InputError
from bot.domain.finding import REPEAT, Finding, Stage
from bot.domain.report import KnowledgeStatus
from bot.evaluation.corpus import CorpusCase, LineRange, lines_between, place_at_head
from bot.evaluation.folder import RunFolder, Trial
from bot.evaluation.inputs import change_of, review_input_of
from bot.evaluation.judge import FindingLabel, judge_claims, judge_pitfalls, match_claims
from bot.evaluation.plan import RunPlan, TrialStep
from bot.evaluation.results import (
    Failure,
    Judging,
    KnownDefect,
    Pitfall,
    Retrieved,
    ReviewClaim,
    ScoredFinding,
    Support,
    TrialDetails,
    TrialResult,
)
from bot.evaluation.reviewbench.cases import PullRequestCase
from bot.evaluation.reviewers import agent_review, bare_review, meta_review_alone
from bot.evaluation.setting import ReviewerKind
from bot.evaluation.spending import LedgeredModel, SpendingLedger
from bot.lifecycle.posting import is_folded
from bot.llm.budget import Meter
from bot.llm.claude import Claude
from bot.llm.model import ModelError, Request
from bot.review.inputs import ReviewInput
from bot.review.listing import numbered
from bot.review.pipeline import review
from bot.settings import Settings
from bot.structure.paths import is_source


@dataclass
class EvalRun:
    plan: RunPlan
    folder: RunFolder
    ledger: SpendingLedger
    repositories: Mapping[str, Git]
    progress: Callable[[Trial, str], None]
    stopped_by: str | None = None

    async def work_through(self, trials: Sequence[Trial], jobs: int) -> None:
        queue = iter(trials)
        async with asyncio.TaskGroup() as group:
            for _ in range(jobs):
                group.create_task(self._work(queue))

    async def _work(self, queue: Iterator[Trial]) -> None:
        while not self.stopped_by and (trial := next(queue, None)):
            with self.folder.claim(trial) as ours:
                try:
                    self.progress(trial, await self._try(trial) if ours else "left to another process")
                except* ModelError as errors:  # no client could be made
                    self.stopped_by = str(errors.exceptions[0])
                except* (GitError, InputError) as errors:
                    self.stopped_by = f"{trial.name}: {errors.exceptions[0]}"

    async def _try(self, trial: Trial) -> str:
        git, result = self.repositories[trial.case.repository], self.folder.result(trial)
        if not (steps := self.plan.steps(result)):
            return "done by another process"
        change = await asyncio.to_thread(change_of, git, trial.case)
        if TrialStep.REVIEW in steps:
            result = await self._review(git, trial, change, result)
        if result is None:
            return "stopped, and not counted"
        done = [self._outcome(trial, result)] if TrialStep.REVIEW in steps else []
        if TrialStep.JUDGE in steps and result.needs_judge:
            done.append(await self._judge(git, trial, change, result))
        return "; ".join(done)

    async def _review(self, git: Git, trial: Trial, change: Change, earlier: TrialResult | None) -> TrialResult | None:
        async with self._open_model(trial, trial.setting.applied_to(self.plan.settings)) as model:
            result, details = await _review_trial(git, trial, change, self.plan, model)
        if model.halt:  # a review that was refused a request is not the review that was planned
            return None
        if earlier:
            result = result.but(earlier_failures=(*earlier.earlier_failures, earlier.failure))
        self.folder.save(trial, result, details)
        return result

    def _outcome(self, trial: Trial, result: TrialResult) -> str:
        if not result.failure:
            return "reviewed"
        told = " ".join([f"reviewed, but failed ({result.failure}).", *self.folder.details(trial).causes])
        return "".join(filter(str.isprintable, told)).rstrip(".")

    async def _judge(self, git: Git, trial: Trial, change: Change, result: TrialResult) -> str:
        details = self.folder.details(trial)
        async with self._open_model(trial, self.plan.settings) as model:
            try:
                while result.needs_judge:
                    result, details = await _judge_trial(
                        git, trial.case, change, result, details, self.plan.note, model
                    )
                    self.folder.save(trial, result, details)
            except ModelError as error:
                return f"not judged: {error}"
        return "judged"

    @asynccontextmanager
    async def _open_model(self, trial: Trial, settings: Settings) -> AsyncIterator[LedgeredModel]:
        async with Claude(settings) as claude:
            await claude.connect()  # loading the SDK is no part of a review's time
            model = LedgeredModel(claude, self.ledger, f"{self.folder.path.name}/{trial.name}", settings)
            yield model
        if model.halt:
            self.stopped_by = str(model.halt)


async def _review_trial(
    git: Git, trial: Trial, change: Change, plan: RunPlan, model: LedgeredModel
) -> tuple[TrialResult, TrialDetails]:
    case, meter, began = trial.case, model.meter(), time.monotonic()
    repository = plan.repositories[case.repository]
    inputs = await asyncio.to_thread(review_input_of, git, case, change, trial.setting, repository.branch)
    details, failure = await _run_reviewer(trial, inputs, meter)
    usage = meter.usage(time.monotonic() - began if plan.timed else 0)
    knowledge = details.report.knowledge if details.report else KnowledgeStatus()
    result = TrialResult(
        case=case.id,
        case_digest=case.digest,
        repository=case.repository,
        holdout=repository.holdout,
        language=case.language,
        arm=case.arm,
        defects=await asyncio.to_thread(_known_defects, case, change, model.requests),
        near_lines=plan.near_lines,
        setting=trial.setting.name,
        repeat=trial.repeat,
        model=model.settings.review_model,
        prompts=prompts_digest(),
        note=plan.note,
        timed=plan.timed,
        failure=Failure.TIMEOUT if failure is Failure.OUTAGE and model.timed_out else failure,
        earlier_failures=(),
        knowledge=knowledge.status,
        retrieved=tuple(Retrieved(id=entry.id) for entry in knowledge.entries),
        findings=await asyncio.to_thread(
            lambda: tuple(_scored_finding(claim, case, change) for claim in details.claims)
        ),
        usage=usage if plan.timed else usage.but(stages=tuple(stage.but(seconds=0) for stage in usage.stages)),
        round_trips=model.round_trips,
    )
    return result, details


async def _judge_trial(
    git: Git,
    case: CorpusCase,
    change: Change,
    result: TrialResult,
    details: TrialDetails,
    note: str,
    model: LedgeredModel,
) -> tuple[TrialResult, TrialDetails]:
    """Does one of the judgements that a result may lack, so that each is saved once it is paid for."""
    meter = model.meter()
    if isinstance(case, PullRequestCase) and result.lacks_matches:
        matches = zip(result.findings, await match_claims(case, change, details.claims, meter), strict=True)
        result = result.but(findings=tuple(finding.but(describes=same) for finding, same in matches), matched=True)
    elif not result.judged:
        # Golden findings may be false, so they must not colour the judgement of what is true.
        known = case.model_copy(update={"defects": ()}) if isinstance(case, PullRequestCase) else case
        findings, reasons = list(result.findings), list(details.reasons) or [""] * len(result.findings)
        unlabelled = [at for at, finding in enumerate(findings) if not finding.support]
        # Merged findings are judged apart. Beside its own repeat, a comment may be taken for the needless one.
        chosen = [at for at in unlabelled if not findings[at].merged] or unlabelled
        labels = await judge_claims(git, known, change, [details.claims[at] for at in chosen], meter)
        for at, label in zip(chosen, labels, strict=True):
            findings[at], reasons[at] = _labelled(findings[at], label, case), label.reason
        result, details = result.but(findings=tuple(findings)), details.but(reasons=tuple(reasons))
    else:
        relevant = await judge_pitfalls(git, case, change, details.pitfalls, meter)
        result = result.but(retrieved=tuple(entry.but(relevant=relevant[entry.id]) for entry in result.retrieved))
    cost = round(meter.usage(0).dollars + (result.judging.dollars if result.judging else 0), 6)
    return result.but(judging=Judging(model=model.settings.review_model, note=note, dollars=cost)), details


async def _run_reviewer(trial: Trial, inputs: ReviewInput, meter: Meter) -> tuple[TrialDetails, Failure | None]:
    try:
        match trial.setting.reviewer, trial.case:
            case ReviewerKind.META_REVIEW, PullRequestCase() as case:
                findings = await meta_review_alone(case, inputs, meter)
                return TrialDetails(claims=tuple(claim_of(finding, inputs) for finding in findings)), None
            case ReviewerKind.AGENT, _:
                claims = await agent_review(inputs, meter)
            case ReviewerKind.BARE, _:
                claims = await bare_review(inputs, meter)
            case _:
                return await _run_pipeline(inputs, meter)
    except ModelError as error:
        return TrialDetails(failures=(str(error),)), Failure.OUTAGE if error.interruption else Failure.UNFINISHED
    unread = any(file.unreadable and is_source(file.path) for file in inputs.change.files)
    return TrialDetails(claims=claims), Failure.UNREAD_FILE if unread else None


async def _run_pipeline(inputs: ReviewInput, meter: Meter) -> tuple[TrialDetails, Failure | None]:
    report = await review(inputs, meter)
    notes = {entry.id: f"{entry.title}\n{entry.text}" for entry in inputs.policy.knowledge}
    details = TrialDetails(
        claims=tuple(claim_of(finding, inputs) for finding in (*report.findings, *report.suppressed)),
        pitfalls=tuple(Pitfall(id=entry.id, text=notes[entry.id]) for entry in report.knowledge.entries),
        failures=report.failures,
        report=report,
    )
    if report.failures:
        return details, Failure.OUTAGE if report.interruption else Failure.UNFINISHED
    if not report.complete:
        return details, Failure.UNREAD_FILE
    return details, Failure.RETRIEVAL if report.knowledge.status == "failed" else None


def claim_of(finding: Finding, inputs: ReviewInput) -> ReviewClaim:
    config = inputs.policy.config
    return ReviewClaim(
        file=finding.file,
        line=finding.line,
        side=finding.side,
        place=place_at_head(finding.file, finding.line, finding.last_line, finding.side, inputs.change),
        text=f"{finding.title.rstrip('.')}. {finding.message}",
        severity=finding.severity,
        folded=is_folded(finding, config.gates()),
        found_by=f"{finding.finder} {finding.found_in}".strip(),
        removed_by=finding.stage,
        merged=REPEAT in finding.tags,
    )


def _known_defects(case: CorpusCase, change: Change, requests: Sequence[Request]) -> tuple[KnownDefect, ...]:
    known = [KnownDefect(id=defect.id, kind=defect.kind, labels=defect.labels) for defect in case.defects]
    if not isinstance(case, PullRequestCase):
        return tuple(known)
    sent = json.dumps([request.messages for request in requests if request.stage in (Stage.FIND, Stage.SWEEP)])
    return tuple(
        defect.but(true=golden.true, severity=golden.severity, shown=_was_sent(golden.place, change, sent))
        for defect, golden in zip(known, case.defects, strict=True)
    )


def _was_sent(place: LineRange, change: Change, sent: str) -> bool:
    """Whether a telling line at or beside the place stands whole, behind its number, in the JSON of the requests."""
    lines = split_lines(change.head.text(place.file) or change.base.text(place.file) or "")
    listed = numbered(lines[max(0, place.first - 2) : place.last + 1], max(1, place.first - 1)).split("\n")
    telling = [json.dumps(line)[1:-1] for line in listed if re.search(r"\w{2}", line.partition("|")[2])]
    return any(re.search(rf'(?<!\d){re.escape(line)}(?=\\n|")', sent) for line in telling)


def _scored_finding(claim: ReviewClaim, case: CorpusCase, change: Change) -> ScoredFinding:
    gaps = {defect.id: lines_between(claim.place, defect.places) for defect in case.defects}
    return ScoredFinding(
        file=claim.file if claim.file in change.by_path or claim.file in change.head.entries else None,
        line=claim.place.first,
        severity=claim.severity,
        folded=claim.folded,
        found_by=claim.found_by,
        removed_by=claim.removed_by,
        merged=claim.merged,
        distances={name: gap for name, gap in gaps.items() if gap is not None},
    )


def _labelled(finding: ScoredFinding, label: FindingLabel, case: CorpusCase) -> ScoredFinding:
    is_known_to_be_true = bool(label.describes) and case.arm.holds_defects
    support = Support.SUPPORTED if is_known_to_be_true else label.support
    describes = finding.describes or tuple(sorted(set(label.describes)))
    return finding.but(describes=describes, support=support, worth_reading=label.worth_reading)


@cache
def prompts_digest() -> str:
    files = sorted(path for name in ("prompts", "exemplars") for path in asset(name).rglob("*") if path.is_file())
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in files)).hexdigest()[:8]
