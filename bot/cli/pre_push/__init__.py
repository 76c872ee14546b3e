"""`keeneye pre-push`: git's pre-push hook."""

from typing import Annotated

import typer

from bot.cli.options import ServerUrl, ShareCode, Team
from bot.cli.review import Base, FailOn, Options, OrgPolicy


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
    from bot.cli.pre_push.hook import run_hook

    options = Options(
        base=base, fail_on=fail_on, org_policy=org_policy, team=team, server=server, share_code=share_code
    )
    raise typer.Exit(run_hook(remote, options))
