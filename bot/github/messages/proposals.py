"""Proposed house rules, in the answers to `/keeneye lessons` and `/keeneye decline`."""

from collections.abc import Sequence

from bot.domain.phrases import count
from bot.github import markdown
from bot.github.messages.links import ExemplarFile, Links
from bot.github.messages.phrases import bullets, fitting, folded, paragraphs
from bot.learning.proposals import Proposal

MAX_BYTES = 12_000
MAX_LIST_BYTES = 1_500

NO_SUCH_PROPOSAL = "Give the id of a proposed house rule, as `/keeneye lessons` shows it: `/keeneye decline <id>`."


def proposed_rules(proposals: Sequence[Proposal], file: ExemplarFile, links: Links) -> str:
    shown = fitting([_proposal(each, file, links) for each in proposals], MAX_BYTES)
    left = len(proposals) - len(shown)
    return paragraphs(
        "### Proposed house rules",
        "You keep asking for these where I said nothing. One takes effect only once it is committed.",
        *shown,
        f"`keeneye stats` shows {left:,} more." if left else None,
    )


def declined(rule_id: str) -> str:
    return f"I will not propose {markdown.code(rule_id)} again."


def _proposal(proposal: Proposal, file: ExemplarFile, links: Links) -> str:
    said = [f"{links.titled(each.body, each.url)} in {markdown.code(each.path[:200])}" for each in proposal.comments]
    step = f"{'Add it to' if file.existing else 'Create'} {markdown.code(file.path)}"
    return paragraphs(
        f"#### {links.inline(proposal.verdict, 400)}",
        f"[{step}]({file.editor(links.repository, proposal.yaml)}), or comment `/keeneye decline {proposal.id}`.",
        folded("The exemplar", markdown.fenced(file.text(proposal.yaml), "yaml")),
        folded(f"Evidence: {count(len(said), 'comment')}", bullets(said, MAX_LIST_BYTES)),
    )
