"""`keeneye eval`: its commands and their options."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

eval_app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Measure reviews on real bugs and pull requests."
)

SelectionFile = Annotated[
    Path | None, typer.Option("--selection", metavar="FILE", help="The corpus. By default, the built-in one.")
]
ReviewBench = Annotated[
    Path | None, typer.Option("--reviewbench", metavar="DIR", help="Take the cases from this clone of ReviewBench.")
]
Arms = Annotated[
    list[str] | None, typer.Option("--arm", metavar="ARM", help="Only pre-fix, repaired, clean or introduced cases.")
]
Repositories = Annotated[
    list[str] | None, typer.Option("--repository", metavar="OWNER/NAME", help="Only this repository's cases.")
]
Holdout = Annotated[bool, typer.Option("--holdout", help="Take in the holdout, on which nothing may be tuned.")]


class ReportFormat(StrEnum):
    MARKDOWN = "markdown"
    JSON = "json"


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    selection: Path | None
    reviewbench: Path | None
    cases: list[str]
    arms: list[str]
    repositories: list[str]
    holdout: bool
    settings: list[str]
    repeats: int | None
    registered: bool
    registration: Path | None
    clones: list[str]
    out: Path
    name: str | None
    ceiling: float | None
    jobs: int
    estimate: bool
    no_judge: bool
    judge_only: bool
    retry_failed: bool
    note: str
    untimed: bool


@eval_app.command()
def cases(
    selection: SelectionFile = None,
    reviewbench: ReviewBench = None,
    arm: Arms = None,
    repository: Repositories = None,
    holdout: Holdout = False,
) -> None:
    """Print the ids of cases, one a line, and nothing about their defects."""
    from bot.cli.evaluation import read_selection

    for case in read_selection(selection, reviewbench).choose([], arm or [], repository or [], holdout):
        typer.echo(case.id)


@eval_app.command()
def run(
    selection: SelectionFile = None,
    reviewbench: ReviewBench = None,
    case: Annotated[list[str] | None, typer.Option(metavar="ID", help="Only this case.")] = None,
    arm: Arms = None,
    repository: Repositories = None,
    holdout: Holdout = False,
    setting: Annotated[
        list[str] | None,
        typer.Option(
            "--setting",
            metavar="SETTING",
            help="default, agent, bare, meta-review, retrieval, effort=LEVEL or model=ID; join with +.",
        ),
    ] = None,
    repeats: Annotated[
        int | None, typer.Option(min=1, help="Reviews of each case in each setting. Default: 1.")
    ] = None,
    registered: Annotated[bool, typer.Option("--registered", help="Run exactly the registered protocol.")] = False,
    registration: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A protocol of your own, for --registered.")
    ] = None,
    clone: Annotated[
        list[str] | None, typer.Option(metavar="OWNER/NAME=PATH", help="Read this clone instead of fetching.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Holds the runs and their spending.")] = Path("evals/runs"),
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="The run's folder in --out. Default: exploratory, or reviewbench."),
    ] = None,
    ceiling: Annotated[
        float | None, typer.Option(metavar="DOLLARS", help="For all that is ever spent in --out. Default: 100.")
    ] = None,
    jobs: Annotated[int, typer.Option(min=1, max=64, help="Reviews at a time.")] = 4,
    estimate: Annotated[bool, typer.Option("--estimate", help="Print the estimate and stop. Needs no key.")] = False,
    no_judge: Annotated[bool, typer.Option("--no-judge", help="Leave the judging to a later run.")] = False,
    judge_only: Annotated[bool, typer.Option("--judge-only", help="Judge what is there, and review nothing.")] = False,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Review again what was incomplete, or whose retrieval failed.")
    ] = False,
    note: Annotated[str, typer.Option(metavar="TEXT", help="How the run was made, for the report.")] = "",
    untimed: Annotated[bool, typer.Option("--untimed", help="Mark the reviews' times as meaningless.")] = False,
) -> None:
    """Review cases under one or more settings, and judge the findings. The same command again resumes.

    Options that select can be repeated. Exits 0 when all is done, 2 for bad input, and 3 if the run stopped, a review
    failed or a judgement is outstanding.
    """
    from bot.cli.evaluation import run_evaluation

    options = RunOptions(
        selection=selection, reviewbench=reviewbench, cases=case or [], arms=arm or [], repositories=repository or [],
        holdout=holdout, settings=setting or [], repeats=repeats, registered=registered, registration=registration,
        clones=clone or [], out=out, name=name, ceiling=ceiling, jobs=jobs, estimate=estimate, no_judge=no_judge,
        judge_only=judge_only, retry_failed=retry_failed, note=note, untimed=untimed,
    )  # fmt: skip
    raise typer.Exit(run_evaluation(options))


@eval_app.command()
def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run's folder, such as evals/runs/exploratory.")],
    output_format: Annotated[
        ReportFormat, typer.Option("--format", case_sensitive=False, help="Which of the two to print as well.")
    ] = ReportFormat.MARKDOWN,
) -> None:
    """Score a run, and write report.md, its plots and report.json beside its results. Needs no key and no clone."""
    from bot.cli.evaluation import write_report

    written = write_report(folder)
    typer.echo(written["report.json" if output_format is ReportFormat.JSON else "report.md"], nl=False)


@eval_app.command()
def mine(
    repo: Annotated[Path, typer.Argument(metavar="DIR", help="A clone with its history.", show_default=False)] = Path(),
    ref: Annotated[str, typer.Option("--ref", metavar="REF", help="The branch to mine.")] = "HEAD",
    name: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME", help="What to call it. By default, its folder's name.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many fixes to take, newest first.")] = 20,
) -> None:
    """Print a selection made of a repository's own fixes, the commits that they are blamed on, and refactors."""
    from bot.cli.evaluation import mined_selection

    typer.echo(mined_selection(repo, ref, name, limit).to_yaml(), nl=False)


@eval_app.command()
def enter(
    pr: Annotated[Path, typer.Option(envvar="RB_PR_JSON", metavar="FILE", help="The benchmark's pr.json.")],
    out: Annotated[Path, typer.Option(envvar="RB_OUT", metavar="FILE", help="Where the findings go.")],
    repo: Annotated[Path, typer.Option(metavar="DIR", help="A clone with the base and the head.")] = Path(),
    agent: Annotated[str, typer.Option(envvar="RB_AGENT", metavar="NAME", help="The registered name.")] = "keeneye",
    effort: Annotated[str, typer.Option(envvar="RB_CONFIG_EFFORT", metavar="LEVEL")] = "standard",
    model: Annotated[str | None, typer.Option(envvar="RB_CONFIG_MODEL", metavar="ID")] = None,
    base_url: Annotated[str | None, typer.Option(envvar="RB_MODEL_BASE_URL", metavar="URL")] = None,
) -> None:
    """Review one pull request as an entrant to ReviewBench. Exits 3, and writes nothing, if the model failed."""
    from bot.cli.evaluation import run_entrant

    raise typer.Exit(run_entrant(pr, out, repo, agent, effort, model, base_url))
