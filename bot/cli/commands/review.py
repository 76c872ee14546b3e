"""The commands that review a change: `review` and `pre-push`."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.commands.options import ServerUrl, ShareCode, Team


class ReviewFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    SARIF = "sarif"


class FailOnLevel(StrEnum):
    CRITICAL = "critical"
    MAJOR = "major"
    MINOR = "minor"
    SUGGESTION = "suggestion"
    NEVER = "never"


class CommentOnLevel(StrEnum):
    CRITICAL = "critical"
    MAJOR = "major"
    MINOR = "minor"
    SUGGESTION = "suggestion"


@dataclass(frozen=True)
class ReviewOptions:
    url: str | None = None
    repo: Path = Path()
    base: str | None = None
    head: str | None = None
    diff: str | None = None
    policy: str | None = None
    org_policy: Path | None = None
    format: ReviewFormat = ReviewFormat.TEXT
    fail_on: FailOnLevel | None = None
    comment_on: CommentOnLevel | None = None
    strict: bool = False
    no_model: bool = False
    dry_run: bool = False
    fresh: bool = False
    team: str | None = None
    server: str | None = None
    share_code: bool = False
    summary: Path | None = None


Base = Annotated[str | None, typer.Option(metavar="REF", help="What to compare with. By default, the default branch.")]
FailOn = Annotated[
    FailOnLevel | None,
    typer.Option(case_sensitive=False, help="Exit 1 on a finding this severe. Overrides keeneye.yaml."),
]
OrgPolicy = Annotated[
    Path | None,
    typer.Option(metavar="DIR", envvar="KEENEYE_ORG_POLICY", help="A copy of your organisation's .keeneye."),
]


def review(
    url: Annotated[
        str | None,
        typer.Argument(metavar="[PR-URL]", help="A pull request that GITHUB_TOKEN can read. Nothing is posted."),
    ] = None,
    repo: Annotated[Path, typer.Option(metavar="DIR", help="The git checkout.", show_default=False)] = Path(),
    base: Base = None,
    head: Annotated[
        str | None, typer.Option(metavar="REF", help="What to review. By default, this branch and uncommitted work.")
    ] = None,
    diff: Annotated[
        str | None, typer.Option(metavar="FILE", help="Review this diff instead; - is standard input.")
    ] = None,
    output_format: Annotated[
        ReviewFormat, typer.Option("--format", case_sensitive=False, help="How to print the result.")
    ] = ReviewFormat.TEXT,
    summary: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", envvar="GITHUB_STEP_SUMMARY", help="Also add the result to this file, as Markdown."
        ),
    ] = None,
    fail_on: FailOn = None,
    comment_on: Annotated[
        CommentOnLevel | None,
        typer.Option(case_sensitive=False, help="Print findings this severe in full. Overrides keeneye.yaml."),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Never lower a critical finding.")] = False,
    no_model: Annotated[bool, typer.Option("--no-model", help="Run only the checks that need no model.")] = False,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Print what would be sent and what it would cost, and send nothing."),
    ] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Ask the model again, though nothing has changed.")] = False,
    policy: Annotated[
        str | None,
        typer.Option(metavar="REF|worktree", help="Where to read the policy files. By default, the tip of --base."),
    ] = None,
    org_policy: OrgPolicy = None,
    team: Team = None,
    server: ServerUrl = None,
    share_code: ShareCode = False,
) -> None:
    """Review a branch, uncommitted work, a diff or a pull request.

    Exits 0 for a pass, 1 when the gate fails, 2 for bad input, and 3 when the review is incomplete.
    """
    from bot.cli.review.run import run_review

    options = ReviewOptions(
        url,
        repo,
        base,
        head,
        diff,
        policy,
        org_policy,
        output_format,
        fail_on,
        comment_on,
        strict,
        no_model,
        dry_run,
        fresh,
        team,
        server,
        share_code,
        summary,
    )
    raise typer.Exit(run_review(options))


def pre_push(
    remote: Annotated[
        str, typer.Argument(envvar="PRE_COMMIT_REMOTE_NAME", show_envvar=False, help="The remote, as git passes it.")
    ] = "origin",
    _: Annotated[str | None, typer.Argument(metavar="[URL]", help="Its address, which is not used.")] = None,
    base: Base = None,
    fail_on: FailOn = None,
    org_policy: OrgPolicy = None,
    team: Team = None,
    server: ServerUrl = None,
    share_code: ShareCode = False,
) -> None:
    """Review what git is about to push, as its pre-push hook.

    A finding that reaches the gate stops the push, and so does a review that cannot finish, as in an outage.
    `git push --no-verify` pushes anyway.
    """
    from bot.cli.review.pre_push import run_hook

    options = ReviewOptions(
        base=base, fail_on=fail_on, org_policy=org_policy, team=team, server=server, share_code=share_code
    )
    raise typer.Exit(run_hook(remote, options))
