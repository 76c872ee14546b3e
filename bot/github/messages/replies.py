"""What Keeneye says when it is spoken to."""

from bot.github import markdown
from bot.github.commands import Verb
from bot.github.messages.links import ExemplarFile, Links
from bot.github.messages.phrases import paragraphs

HELP = """\
| Anywhere on the pull request | |
|---|---|
| `/keeneye review` | Review what has not been reviewed yet, even in a draft. Add `full` to start afresh. |
| `/keeneye pause`, `resume` | Stop and restart the reviews of this pull request. |
| `/keeneye override <reason>` | Open the gate for the present commit. |
| `/keeneye lessons` | Show what your votes have taught me and silenced, and the house rules that I propose. |
| `/keeneye decline <id>` | Turn a proposed house rule down for good. |

| In a finding's thread | |
|---|---|
| `/keeneye wrong [reason]` | It is mistaken. This closes it, and counts as a vote. |
| `/keeneye dismiss [reason]` | Close it without a vote, as when it is true but will not be fixed here. |
| `/keeneye reopen` | Take a dismissal back. |
| `/keeneye remember [reason]` | Get it as an exemplar for `review-exemplars.yaml`. |
| `/keeneye <question>` | Ask about it. |

A 👎 also closes a finding, until it is taken back. To close a serious one, the pull request's author has to give a \
reason. All of this needs write access."""

REFUSAL = "Only people with write access to this repository can give me commands or ask me questions."
PAUSED = "Paused. New commits are not reviewed until someone comments `/keeneye resume`."
OVERRIDE_NEEDS_REASON = "Give a reason, for the check to show: `/keeneye override <reason>`."
OVERRIDE_NEEDS_CHECK = "I have not started on the newest commit. Override it once its check has appeared."
OVERRIDE_NEEDS_GATE = "There is no gate to open: `fail_on` is not set, so my check blocks nothing."
CLOSED = "This pull request is closed, so there is nothing for me to review."
ENOUGH_ANSWERS = "I have said what I can in this thread, and leave the call to you."


def unknown(text: str) -> str:
    return paragraphs(f"I do not know {markdown.code(text.partition(chr(10))[0][:60])}. These are my commands:", HELP)


def needs_finding(verb: Verb) -> str:
    return (
        f"Reply with `/keeneye {verb}` in the thread of the finding that you mean. "
        f"For one without a thread, give its id: `/keeneye {verb} <id>`."
    )


def needs_reason(verb: Verb) -> str:
    return f"This is your own pull request, so the finding stays open until you say why: `/keeneye {verb} <reason>`."


def answer(text: str, links: Links) -> str:
    return links.prose(text, 6000)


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
