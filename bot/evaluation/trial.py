"""The two steps of a trial: its review, and the judging of that review."""

import asyncio
import hashlib
import time
from functools import cache

from bot.assets import asset
from bot.changes.change import Change
from bot.changes.git import Git
from bot.domain.finding import Finding
from bot.domain.report import Knowledge
from bot.evaluation.bare import bare_review
from bot.evaluation.corpus import Case
from bot.evaluation.folder import Trial
from bot.evaluation.judge import Label, judge_claims, judge_pitfalls
from bot.evaluation.places import lines_between, place_at_head
from bot.evaluation.plan import Plan
from bot.evaluation.results import (
    Claim,
    Dossier,
    Failure,
    Judging,
    KnownDefect,
    Pitfall,
    Result,
    Retrieved,
    Sighting,
    Support,
)
from bot.evaluation.spending import Account
from bot.evaluation.subjects import subject_of
from bot.llm.meter import Meter
from bot.llm.model import ModelError
from bot.review.pipeline import review
from bot.review.subject import Subject
from bot.structure.paths import is_source


async def reviewed(git: Git, trial: Trial, change: Change, plan: Plan, account: Account) -> tuple[Result, Dossier]:
    case, meter, began = trial.case, account.meter(), time.monotonic()
    repository = plan.repositories[case.repository]
    if trial.setting.bare:
        dossier, failure = await _bare(trial, change, meter)
    else:
        subject = await asyncio.to_thread(subject_of, git, case, change, trial.setting, repository.branch)
        dossier, failure = await _pipeline(subject, meter)
    usage = meter.usage(time.monotonic() - began if plan.timed else 0)
    knowledge = dossier.report.knowledge if dossier.report else Knowledge()
    result = Result(
        case=case.id,
        case_digest=case.digest,
        repository=case.repository,
        holdout=repository.holdout,
        language=case.language,
        arm=case.arm,
        defects=tuple(KnownDefect(id=defect.id, kind=defect.kind, labels=defect.labels) for defect in case.defects),
        near_lines=plan.near_lines,
        setting=trial.setting.name,
        repeat=trial.repeat,
        model=account.settings.review_model,
        prompts=prompts_digest(),
        note=plan.note,
        timed=plan.timed,
        failure=Failure.TIMEOUT if failure is Failure.OUTAGE and account.timed_out else failure,
        earlier_failures=(),
        knowledge=knowledge.status,
        retrieved=tuple(Retrieved(id=entry.id) for entry in knowledge.entries),
        findings=await asyncio.to_thread(lambda: tuple(_sighting(claim, case, change) for claim in dossier.claims)),
        usage=usage if plan.timed else usage.but(stages=tuple(stage.but(seconds=0) for stage in usage.stages)),
    )
    return result, dossier


async def judged(
    git: Git, case: Case, change: Change, result: Result, dossier: Dossier, note: str, account: Account
) -> tuple[Result, Dossier]:
    """Does one of the two judgements that a result may lack, so that each is saved once it is paid for."""
    meter = account.meter()
    if not result.judged:
        labels = await judge_claims(git, case, change, dossier.claims, meter)
        pairs = zip(result.findings, labels, strict=True)
        result = result.but(findings=tuple(_labelled(finding, label, case) for finding, label in pairs))
        dossier = dossier.but(reasons=tuple(label.reason for label in labels))
    else:
        relevant = await judge_pitfalls(git, case, change, dossier.pitfalls, meter)
        result = result.but(retrieved=tuple(entry.but(relevant=relevant[entry.id]) for entry in result.retrieved))
    cost = round(meter.usage(0).dollars + (result.judging.dollars if result.judging else 0), 6)
    return result.but(judging=Judging(model=account.settings.review_model, note=note, dollars=cost)), dossier


async def _pipeline(subject: Subject, meter: Meter) -> tuple[Dossier, Failure | None]:
    report = await review(subject, meter)
    notes = {entry.id: f"{entry.title}\n{entry.text}" for entry in subject.policy.knowledge}
    dossier = Dossier(
        claims=tuple(_claim(finding, subject.change) for finding in (*report.findings, *report.suppressed)),
        pitfalls=tuple(Pitfall(id=entry.id, text=notes[entry.id]) for entry in report.knowledge.entries),
        failures=report.failures,
        report=report,
    )
    if report.failures:
        return dossier, Failure.OUTAGE if report.interruption else Failure.UNFINISHED
    if not report.complete:
        return dossier, Failure.UNREAD_FILE
    return dossier, Failure.RETRIEVAL if report.knowledge.status == "failed" else None


async def _bare(trial: Trial, change: Change, meter: Meter) -> tuple[Dossier, Failure | None]:
    try:
        claims = await bare_review(change, trial.setting.effort, meter)
    except ModelError as error:
        return Dossier(failures=(str(error),)), Failure.OUTAGE if error.interruption else Failure.UNFINISHED
    unread = any(file.unreadable and is_source(file.path) for file in change.files)
    return Dossier(claims=claims), Failure.UNREAD_FILE if unread else None


def _claim(finding: Finding, change: Change) -> Claim:
    return Claim(
        file=finding.file,
        line=finding.line,
        side=finding.side,
        place=place_at_head(finding.file, finding.line, finding.last_line, finding.side, change),
        text=f"{finding.title.rstrip('.')}. {finding.message}",
        severity=finding.severity,
        removed_by=finding.stage,
    )


def _sighting(claim: Claim, case: Case, change: Change) -> Sighting:
    gaps = {defect.id: lines_between(claim.place, defect.places) for defect in case.defects}
    return Sighting(
        file=claim.file if claim.file in change.by_path or claim.file in change.head.entries else None,
        line=claim.place.first,
        severity=claim.severity,
        removed_by=claim.removed_by,
        distances={name: gap for name, gap in gaps.items() if gap is not None},
    )


def _labelled(finding: Sighting, label: Label, case: Case) -> Sighting:
    is_known_to_be_true = bool(label.describes) and case.arm.holds_defects
    support = Support.SUPPORTED if is_known_to_be_true else label.support
    return finding.but(describes=tuple(sorted(set(label.describes))), support=support)


@cache
def prompts_digest() -> str:
    files = sorted(path for name in ("prompts", "exemplars") for path in asset(name).rglob("*") if path.is_file())
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in files)).hexdigest()[:8]
