"""Judging JSON before it is parsed. A few bytes of it, such as `{},`, take twenty times their size in memory."""

import re
from itertools import islice

_UP_TO_A_VALUE = re.compile(r'(?:[^",\[{]++|"(?:[^"\\]++|\\.?)*+"?)*+(?:[,\[{]|\Z)', re.DOTALL)


def has_more_values(text: str, limit: int) -> bool:
    """Roughly: it counts the commas and opening brackets outside strings."""
    if sum(map(text.count, ",[{")) <= limit:
        return False
    return any(islice(_UP_TO_A_VALUE.finditer(text), limit + 2, None))
