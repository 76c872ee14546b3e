"""A dry run for a person at a terminal."""

from rich.console import Console

from bot.cli.formats.page import Page
from bot.cli.formats.text import print_failures, print_policy, print_skipped
from bot.domain.phrases import count
from bot.review.preview import ASSUMED_ANSWER_TOKENS, Preview


def print_preview(preview: Preview, model: str, cap: float, console: Console) -> None:
    page = Page(console)
    batches = {f"Batch {n} of {len(preview.batches)}": text for n, text in enumerate(preview.batches, 1)}
    tasks = {f"Task of finder {n}": text for n, text in enumerate(preview.tasks, 1)}
    sent = {"System prompt": preview.system, "The change": preview.change} | batches | tasks if batches else {}
    for title, text in sent.items():
        page.heading(f"=== {title} ===")
        page.gap()
        page.verbatim(text)
    print_skipped(page, preview.coverage)
    print_policy(page, preview.policy)
    print_failures(page, preview.failures)
    page.gap()
    page.prose(_estimate(preview, model, cap), label=("DRY RUN", "bold"), indent=0)


def _estimate(preview: Preview, model: str, cap: float) -> str:
    if not preview.batches:
        return "There is nothing to review, so nothing would be sent."
    requests = count(preview.requests, "request")
    stop = "it would stop, incomplete, at" if preview.dollars > cap else "it can never pass"
    return (
        f"Nothing was sent. {count(len(preview.coverage.reviewed), 'file')} would go to {model} in {requests} of about "
        f"{preview.tokens.prompt:,} tokens in all. With {ASSUMED_ANSWER_TOKENS:,} tokens an answer, that is about "
        f"${preview.dollars:.2f}. Tool calls and checking add to it, and {stop} the cap of ${cap:.2f}."
    )
