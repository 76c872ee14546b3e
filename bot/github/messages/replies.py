"""What Keeneye says when it is spoken to."""

from bot.domain.finding import Proof
from bot.domain.redaction import redact_known
from bot.domain.tasks import Comment
from bot.github import markdown
from bot.github.commands import Command, Verb
from bot.github.messages.links import ExemplarFile, Links
from bot.github.messages.phrases import paragraphs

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


def unknown(command: Command) -> str:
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
    """Adds in our own words what was done and what was not, since the model's may suggest otherwise."""
    verb = Command(None, question).likely_verb
    not_run = f"<sub>I took this as a question. The command is {_usage(verb)}.</sub>" if verb else ""
    return paragraphs(links.prose(text, 6000), outcome, "" if verb is Verb.HELP else not_run)


def answered_for(comment: Comment, links: Links) -> str:
    """In the conversation it links to the question, since other comments may have come between."""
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


def reply_marker(key: str) -> str:
    return f"<!-- keeneye:reply {key} -->"
