"""The preprocess stage: all that is known about a change before any model is asked."""

from bot.changes.increment import Increment
from bot.ci.boundary import derive_boundary
from bot.domain.report import KnowledgeStatus, SettingSource
from bot.learning.retrieval import retrieve
from bot.policy.load import policy_status
from bot.review.detected import credential_findings, source_findings
from bot.review.incremental import diffs_to_read
from bot.review.inputs import Preprocessed, ReviewInput
from bot.structure.classify import classify_files, left_on_disk
from bot.structure.credentials import added_credentials
from bot.structure.metrics import structural_findings


def preprocess(inputs: ReviewInput) -> Preprocessed:
    change, config, prior = inputs.change, inputs.policy.config, inputs.prior
    # A repository that may not set `ignore` may not do the same in `.gitattributes`.
    may_ignore = inputs.policy.sources.get("ignore") is not SettingSource.ENFORCED
    files = classify_files(change, config.ignore, inputs.trusted, trust_attributes=may_ignore)
    fresh, reasons = diffs_to_read(files.reviewed, Increment(change, prior.patches, prior.pushed))
    knowledge, pitfalls = retrieve(inputs.policy.knowledge, fresh) if config.knowledge else (KnowledgeStatus(), ())
    paths = [file.path for file in files.reviewed]
    return Preprocessed(
        reviewed=files.reviewed,
        fresh=fresh,
        reasons=reasons,
        skipped=(*files.skipped, *left_on_disk(inputs.left_out, config.ignore)),
        packages=files.packages,
        structural=tuple(structural_findings(change, files.reviewed, config.structure)),
        detected=(
            *credential_findings(added_credentials(change, config.ignore), inputs),
            *source_findings(change, files),
        ),
        ci=derive_boundary(inputs.trusted, change, paths, inputs.checks, inputs.base_branch, config.ci.covers),
        policy=policy_status(inputs.policy, change),
        knowledge=knowledge,
        pitfalls=pitfalls,
    )
