"""Translates a notebook's line numbers: a review counts in its cells, and all that outlives the review in its file."""

from bisect import bisect_left, bisect_right
from dataclasses import replace

from bot.changes.change import Change
from bot.changes.content import FileView, is_notebook
from bot.changes.snapshot import decode, split_lines
from bot.domain.finding import Finding, Side
from bot.review.inputs import ReviewInput, ReviewOutcome


def with_cell_lines(inputs: ReviewInput) -> ReviewInput:
    """Returns the inputs with their earlier findings numbered as the stages count."""
    prior = inputs.prior
    change = replace(inputs.change, head=prior.moved.base) if prior.moved else inputs.change
    tracked = [each.but(finding=in_cells(each.finding, change)) for each in prior.tracked]
    return replace(inputs, prior=replace(prior, tracked=tracked))


def with_file_lines(outcome: ReviewOutcome, change: Change) -> ReviewOutcome:
    """Returns the review with its findings numbered as git and GitHub count."""
    lists = {name: getattr(outcome.report, name) for name in ("findings", "fixed", "suppressed")}
    report = outcome.report.but(**{name: tuple(_in_file(it, change) for it in found) for name, found in lists.items()})
    return replace(
        outcome, report=report, tracked=[each.but(finding=_in_file(each.finding, change)) for each in outcome.tracked]
    )


def in_cells(finding: Finding, change: Change) -> Finding:
    """Numbers the finding in its notebook's cells. Where one line of the file holds several, its quote decides."""
    view = _view(finding, change)
    if not view or not view.file_lines:
        return finding
    first, last = bisect_left(view.file_lines, finding.line), bisect_right(view.file_lines, finding.line)
    lines, quoted = split_lines(decode(view.content)), finding.quote.partition("\n")[0]
    line = 1 + next((index for index in range(first, last) if lines[index] == quoted), min(first, len(lines) - 1))
    return finding.but(line=line, end_line=finding.end_line and line + finding.quote.count("\n"))


def _in_file(finding: Finding, change: Change) -> Finding:
    view = _view(finding, change)
    if not view or not (numbers := view.file_lines):
        return finding
    first, last = (numbers[min(max(line, 1), len(numbers)) - 1] for line in (finding.line, finding.last_line))
    return finding.but(line=first, end_line=last if last > first else None)


def _view(finding: Finding, change: Change) -> FileView | None:
    snapshot, path = change.head, finding.file
    if finding.side is Side.BASE:
        file = change.by_path.get(path)
        snapshot, path = change.base, file.old_path if file and file.old_path else path
    return snapshot.view(path) if is_notebook(path) else None
