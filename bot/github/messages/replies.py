"""Keeneye's answers to commands and questions, including its lists of lessons and proposed house rules."""

from collections.abc import Sequence

from bot.domain.finding import Proof
from bot.domain.phrases import count
from bot.domain.redaction import redact_known
from bot.domain.tasks import Comment
from bot.github import markdown
from bot.github.commands import SlashCommand, Verb
from bot.github.messages.formatting import ExemplarFile, Links, bullets, collapsible, fitting, paragraphs
from bot.learning.lessons import MIN_PULLS, MIN_SUPPORTING, LessonState, LessonSummary, RatedFinding, SilencedFinding
from bot.learning.proposals import Proposal

MAX_QUOTE_CHARS = 2000

HELP = """\
| Anywhere on the pull request | |
|---|---|
| `/keeneye <question>` | Get an answer from the code, in the conversation or in any thread. |
| `/keeneye review` | Review what has not been reviewed yet, even in a draft. Add `full` to start afresh. |
| `/keeneye review <focus>` | Review the whole change again, and look hardest at what you name. |
| `/keeneye pause`, `resume` | Stop and restart the reviews of this pull request. |
| `/keeneye override <reason>` | Open the gate for the present commit. |
| `/keeneye lessons` | Show what your votes have taught me and silenced, and the house rules that I propose. |
| `/keeneye decline <id>` | Turn a proposed house rule down for good. |

| In a finding's thread | |
|---|---|
| `/keeneye wrong [reason]` | It is mistaken. This closes it, and counts as a vote. |
| `/keeneye dismiss [reason]` | Close it, as when it is true but will not be fixed here. It is a vote only if \
the reason says that it is wrong or unwanted. |
| `/keeneye reopen` | Take a dismissal or a withdrawal back. |
| `/keeneye remember [reason]` | Get it as an exemplar for `review-exemplars.yaml`. |
| Any other reply | Ask about it, agree or disagree. If you show me that I was wrong, I withdraw it. |

A 👎 or resolving its thread also closes a finding, until that is taken back. To close a serious one, the pull \
request's author has to give a reason. All of this needs write access."""

REFUSAL = "Only people with write access to this repository can give me commands or ask me questions."
PAUSED = "Paused. New commits are not reviewed until someone comments `/keeneye resume`."
OVERRIDE_NEEDS_REASON = "Give a reason, for the check to show: `/keeneye override <reason>`."
OVERRIDE_NEEDS_CHECK = "I have not started on the newest commit. Override it once its check has appeared."
OVERRIDE_NEEDS_GATE = "There is no gate to open: `fail_on` is not set, so my check blocks nothing."
CLOSED = "This pull request is closed, so there is nothing for me to review."
ENOUGH_ANSWERS = "I have said what I can in this thread, and leave the call to you."
RESOLVING_NEEDS_REASON = (
    "This is your own pull request, so resolving the thread closes a serious finding only once you say why the code "
    "can stay as it is. Reply with your reason, or with `/keeneye dismiss <reason>`. A fix closes it by itself."
)
RESOLVED_TOO_EARLY = (
    "This stays open, since the thread may have been resolved before the finding got worse, came back or was "
    "reopened. To close it as it is now, reply with `/keeneye dismiss <reason>`."
)
STAYS_OPEN = "<sub>The finding stays open. To overrule me, reply with `/keeneye wrong <reason>`.</sub>"
NOT_PROVEN = (
    "**The finding stays open:** I withdraw a serious one only for code that disproves it, and could not quote any. "
    "To close it, reply with `/keeneye wrong <reason>`."
)
NOT_WITHDRAWN = (
    "**The finding stays open:** it was reopened or the branch has moved, so I cannot withdraw it now. "
    "To close it, reply with `/keeneye wrong <reason>`."
)

MAX_LESSONS_BYTES = 45_000
MAX_LESSON_LIST_BYTES = 2_500
MAX_PATHS = 10

_NO_LESSONS_YET = (
    f"I have no lessons here yet. One is written after at least {MIN_SUPPORTING} findings of a kind are voted down, "
    f"on {MIN_PULLS} or more pull requests."
)
_LEARNING_OFF = "This repository has `learning: false`, so no lesson is written or applied."
_HOW_TO_CHANGE = "<sub>Edit a lesson on the dashboard, or switch it off there or with `keeneye lessons off <id>`.</sub>"
_LESSON_STATES = {
    LessonState.ACTIVE: "Active",
    LessonState.WEAKENING: "Weakening",
    LessonState.ENDED: "Ended by the votes",
    LessonState.OFF: "Switched off",
}

MAX_PROPOSALS_BYTES = 12_000
MAX_PROPOSAL_LIST_BYTES = 1_500

NO_SUCH_PROPOSAL = "Give the id of a proposed house rule, as `/keeneye lessons` shows it: `/keeneye decline <id>`."


def unknown(command: SlashCommand) -> str:
    opening = f"I do not know {markdown.code(command.text.partition(chr(10))[0][:60])}, and did nothing."
    if not (verb := command.likely_verb):
        return paragraphs(f"{opening} These are my commands:", HELP)
    return (
        f"{opening} Did you mean {_usage(verb)}? To ask me something, end it with a question mark. "
        "`/keeneye help` lists my commands."
    )


def _usage(verb: Verb) -> str:
    argument = ": <id>" if verb is Verb.DECLINE else ": <reason>" if verb.takes_reason else ""
    return f"`/keeneye {verb}{argument}`"


def needs_finding(verb: Verb) -> str:
    return (
        f"Reply with `/keeneye {verb}` in the thread of the finding that you mean. "
        f"For one without a thread, give its id: `/keeneye {verb} <id>`."
    )


def needs_reason(verb: Verb) -> str:
    return f"This is your own pull request, so the finding stays open until you say why: `/keeneye {verb} <reason>`."


def answer(text: str, outcome: str, links: Links, question: str) -> str:
    """Returns the model's answer, then in our words what was and was not done, since it may suggest otherwise."""
    verb = SlashCommand(None, question).likely_verb
    not_run = f"<sub>I took this as a question. The command is {_usage(verb)}.</sub>" if verb else ""
    return paragraphs(links.prose(text, 6000), outcome, "" if verb is Verb.HELP else not_run)


def answered_for(comment: Comment, links: Links) -> str:
    """Returns an answer's footer. In the conversation it links to the question, since others may have come between."""
    question = f"[{markdown.code(comment.login)}]({links.repository}/pull/{links.pull}#issuecomment-{comment.id})"
    return f"<sub>{'From' if comment.thread else f'For {question}, from'} the code at {links.commit(links.head)}.</sub>"


def withdrawn(proof: Proof | None, links: Links) -> str:
    if proof is None:
        return "**I have withdrawn this finding.**"
    quote = markdown.fenced(redact_known(proof.quote, links.secrets)[:MAX_QUOTE_CHARS])
    return paragraphs(f"**I have withdrawn this finding**, because of this in {markdown.code(proof.file)}:", quote)


def no_answer(cause: str, links: Links) -> str:
    return f"I could not answer that. {links.inline(cause, 600)}"


def exemplar(entry: str, silences: bool, links: Links, file: ExemplarFile) -> str:
    step = f"Add it to {markdown.code(file.path)}" if file.existing else f"Create {markdown.code(file.path)} with it"
    effect = "leave code like this alone" if silences else "keep looking for this"
    return paragraphs(
        f"[{step}]({file.editor(links.repository, entry)}) and I will {effect}:",
        markdown.fenced(file.text(entry), "yaml"),
        "" if silences else "<sub>For the opposite, give the finding a 👎 first.</sub>",
    )


def lessons_reply(lessons: Sequence[LessonSummary], learning: bool, links: Links) -> str:
    if not lessons:
        return _NO_LESSONS_YET if learning else _LEARNING_OFF
    shown = fitting([_lesson(lesson, links) for lesson in lessons], MAX_LESSONS_BYTES)
    left = len(lessons) - len(shown)
    return paragraphs(
        None if learning else _LEARNING_OFF,
        *shown,
        f"`keeneye stats` shows {left:,} more." if left else None,
        _HOW_TO_CHANGE,
    )


def _lesson(lesson: LessonSummary, links: Links) -> str:
    paths = [markdown.code(path[:200]) for path in lesson.paths[:MAX_PATHS]] + ["…"] * (len(lesson.paths) > MAX_PATHS)
    facts = [markdown.code(lesson.id), _LESSON_STATES[lesson.state], ", ".join(paths) or "All files"]
    votes = [_vote("👎", each, links) for each in lesson.supporting]
    votes += [_vote("👍", each, links) for each in lesson.opposing]
    total = count(lesson.silenced.total, "finding")
    return paragraphs(
        f"#### {links.inline(lesson.sentence)}",
        " · ".join(facts if lesson.silenced.total else [*facts, "Has silenced nothing yet"]),
        collapsible(
            f"Evidence: {len(lesson.supporting)} 👎, {len(lesson.opposing)} 👍", bullets(votes, MAX_LESSON_LIST_BYTES)
        ),
        collapsible(
            f"Silenced {total}", bullets([_silenced(it, links) for it in lesson.silenced.newest], MAX_LESSON_LIST_BYTES)
        ),
    )


def _vote(thumb: str, finding: RatedFinding, links: Links) -> str:
    reason = f": “{links.inline(finding.reason, 200)}”" if finding.reason else ""
    return f"{thumb} {links.titled(finding.title or 'An earlier finding', finding.url)}{reason}"


def _silenced(finding: SilencedFinding, links: Links) -> str:
    file = f" in {markdown.code(finding.file)}" if finding.file else ""
    place = f"[#{finding.pull}]({links.repository}/pull/{finding.pull})" if finding.pull else "a local review"
    return f"{links.inline(finding.title or 'A finding', 150)}{file}, on {place}"


def proposed_rules(proposals: Sequence[Proposal], file: ExemplarFile, links: Links) -> str:
    shown = fitting([_proposal(each, file, links) for each in proposals], MAX_PROPOSALS_BYTES)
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
        collapsible("The exemplar", markdown.fenced(file.text(proposal.yaml), "yaml")),
        collapsible(f"Evidence: {count(len(said), 'comment')}", bullets(said, MAX_PROPOSAL_LIST_BYTES)),
    )
