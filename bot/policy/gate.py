"""What a broken config still says about the gate, so that a typing mistake cannot open it."""

import re

from bot.domain.finding import Severity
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
    said: dict[str | None, list[str]] = {}
    for key, value in _SETTING.findall(re.sub(r"#.*", "", text)):
        own_value = re.split(r"""[\w"'-]+\s*:""", value)[0]  # on a one-line file, up to the next key
        said.setdefault(likely(key, GATE_KEYS), []).extend(re.findall(r"[^\W_]+", own_value))
    return Config(fail_on=_strictest(said.get("fail_on", [])), strict=any(map(means_yes, said.get("strict", []))))


def _strictest(words: list[str]) -> Severity | None:
    named = [GATE_LEVELS[name] for word in set(words) if (name := likely(word, GATE_LEVELS))]
    if levels := [level for level in named if level]:
        return max(levels, key=lambda level: level.rank)
    if named or not words or any(map(means_no, words)):
        return None
    return Severity.CRITICAL  # `true` or `high` asks for some gate, and every gate stops a critical
