"""Lists of gitignore patterns."""

import re
from typing import Annotated

from pydantic import AfterValidator

from bot.domain.gitignore import MAX_PATTERN_CHARACTERS, compile_pattern
from bot.policy.spelling import shown
from bot.policy.values import ONE_OR_MANY, BadValueError

EVERY_PATH = ("**",)

# Git accepts each of these, and then matches nothing.
_MISTAKES = (
    (r"[\w.]\\[\w*.]", "has a backslash between folders", "Write `/`, on Windows too."),
    (r"\{[^{},]*,[^{}]*\}", "has braces, which gitignore patterns do not expand", "Write one pattern for each."),
    (r"^[\u2018\u201c]", "is in curly quotes", "Use straight quotes."),
)


def _checked(pattern: str) -> str:
    if len(pattern) > MAX_PATTERN_CHARACTERS:
        raise BadValueError(f"{shown(pattern)} has over {MAX_PATTERN_CHARACTERS:,} characters.", "Shorten it.")
    for mistake, cause, fix in _MISTAKES:
        if re.search(mistake, pattern):
            raise BadValueError(f"{shown(pattern)} {cause}.", fix)
    pattern = re.sub(r"^(!?)\./", r"\1/", pattern.strip())  # `./docs` plainly means the root's `docs`
    try:
        compile_pattern(pattern)
    except ValueError as error:
        cause = f"{shown(pattern)} is not a gitignore pattern."
        raise BadValueError(cause, 'Write one such as `docs/` or `"*.lock"`.') from error
    return pattern


Patterns = Annotated[tuple[Annotated[str, AfterValidator(_checked)], ...], ONE_OR_MANY]
