"""What a broken config still says about the gate, so that a typing mistake cannot open it."""

import re

from bot.domain.finding import Severity
from bot.domain.gates import strictest
from bot.policy.config import GATE_LEVELS, Config
from bot.policy.spelling import likely
from bot.policy.values import means_no, means_yes

GATE_KEYS = ("fail_on", "strict")

# A key, then its value: the rest of the line, and a list below it.
_SETTING = re.compile(
    r"""\b([a-z][\w-]{2,24}(?: on)?)["']?[ \t]*[:=](?=(.{0,80}(?:\n[ \t]{0,40}-.{0,80}){0,4}))""", re.I
)


def salvage_gate(text: str) -> Config:
    """The defaults, with the strictest gate that the text asks for outside its comments."""
    said: dict[str | None, list[list[str]]] = {}
    for key, value in _SETTING.findall(re.sub(r"#.*", "", text)):
        own_value = re.split(r"""[\w"'-]+\s*:""", value)[0]  # on a one-line file, up to the next key
        said.setdefault(likely(key, GATE_KEYS), []).append(re.findall(r"[^\W_]+", own_value))
    strict = any(means_yes(word) for words in said.get("strict", []) for word in words)
    found = {"fail_on": strictest(map(_level_in, said.get("fail_on", []))), "strict": strict}
    return Config.model_validate({key: value for key, value in found.items() if value})


def _level_in(words: list[str]) -> Severity | None:
    named = [GATE_LEVELS[name] for word in set(words) if (name := likely(word, GATE_LEVELS))]
    if level := strictest(named):
        return level
    if named or not words or any(map(means_no, words)):
        return None
    return Severity.CRITICAL  # `true` or `high` asks for some gate, and every gate stops a critical
