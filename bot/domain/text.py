"""Prepares raw text for use: decodes it from any encoding, sizes it up as JSON, and normalises it for comparison."""

import codecs
import math
import re
from itertools import islice

UTF_8 = "utf-8"
UTF_8_BOM = "utf-8-sig"
WIDE = ("utf-16", "utf-32", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
"""The encodings that do not write ASCII as ASCII. The first two begin with a byte order mark."""
LEGACY = (
    *("cp1252", "cp932", "gb18030", "cp1251", "cp1250", "cp950", "cp949", "euc_jp"),
    *("cp1253", "cp1254", "cp1255", "cp1256", "cp874"),
)
"""Supersets of Latin-1, Shift_JIS, GBK, Big5 and the like. Of two that fit equally well, the earlier is taken."""

_SAMPLE_BYTES, _SAMPLE_LINES = 4_096, 200
_WIDE_ASCII = re.compile(rb"[\t\n\r -~]\0")
# A long line or two short ones. `0` does not count, since it is half of every kana in UTF-16.
_ASCII_LINES = re.compile(rb"(?:[\t -/1-~]{12}|(?<!\0)\n[\t -/1-~]{3,11})\r?\n(?!\0)")
_NO_SURROGATES = bytes.maketrans(bytes(range(0xD8, 0xE0)), b"N" * 8)

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\W\d_]+")
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a an and are as at be because been but by can do does for from has have if in into is it its of on or s so "
        "than that the their then there these this to was when where which while will with would",
    )
)
_STEM_LENGTH = 5  # enough to tell words apart, and short enough to match "validates" with "validation"

_UP_TO_A_JSON_VALUE = re.compile(r'(?:[^",\[{]++|"(?:[^"\\]++|\\.?)*+"?)*+(?:[,\[{]|\Z)', re.DOTALL)


def decode_text(content: bytes, encoding: str | None = None) -> str:
    """Returns the text without its byte order mark. A byte that its encoding lacks becomes U+FFFD."""
    return content.decode(encoding or encoding_of(content), errors="replace")


def decode_document(content: bytes) -> str:
    """Like `decode_text`, with every line ending as `\\n`."""
    return decode_text(content).lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def encoding_of(content: bytes) -> str:
    """Returns the name of the codec that reads `content`.

    Left to itself, charset-normalizer takes UTF-8 with odd symbols for a code page, and ASCII with a stray byte for
    UTF-16, which would hide the code. So it chooses only among the encodings that the bytes allow.
    """
    if _is_wide(content):
        # One broken surrogate, or a pair that the sample cuts, must not rule an encoding out.
        return _likeliest(content[: min(len(content) // 2 * 2, _SAMPLE_BYTES)].translate(_NO_SURROGATES), WIDE)
    if content.startswith(codecs.BOM_UTF8):
        return UTF_8_BOM
    if _is_utf_8(content):
        return UTF_8
    telling = (line for line in content.split(b"\n") if not line.isascii())
    return _likeliest(b"\n".join(islice(telling, _SAMPLE_LINES)), LEGACY)


def well_formed(text: str) -> str:
    """Joins or replaces surrogates, which JSON and YAML escapes can spell and UTF-8 cannot hold."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def storable_text(text: str) -> str:
    """Returns the text well formed, and without the NUL characters that PostgreSQL refuses."""
    return well_formed(text.replace("\0", ""))


def _likeliest(sample: bytes, encodings: tuple[str, ...]) -> str:
    from charset_normalizer import from_bytes  # most runs meet nothing but UTF-8

    matches = from_bytes(sample, cp_isolation=list(encodings), preemptive_behaviour=False, threshold=float("inf"))
    chaos = {codecs.lookup(name).name: match.chaos for match in matches for name in match.could_be_from_charset}
    return min(filter(chaos.__contains__, encodings), key=chaos.__getitem__, default=UTF_8)


def _is_wide(content: bytes) -> bool:
    """Whether it has the NUL bytes of UTF-16 or UTF-32, and no line of ASCII that reading it so would hide."""
    sample = content[:_SAMPLE_BYTES]
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        likely = b"\0" in content or len(content) == 2
    else:
        likely = b"\0" in sample and len(_WIDE_ASCII.findall(sample)) >= max(2, len(sample) / 5)
    return likely and not _ASCII_LINES.search(content)


def _is_utf_8(content: bytes) -> bool:
    """Whether it is valid UTF-8, but for a few stray bytes among many characters that are."""
    if content.isascii():
        return True
    text = content.decode(errors="ignore")
    valid = len(text.encode())
    return (len(content) - valid) * 4 <= valid - len(text)


def words(text: str) -> list[str]:
    """Returns the words in lower case, with snake_case and camelCase split, and without stop words."""
    return [word for word in map(str.lower, _WORD.findall(text)) if word not in _STOP_WORDS]


def stems(text: str) -> set[str]:
    return {word.removesuffix("s")[:_STEM_LENGTH] for word in words(text)}


def squash(text: str) -> str:
    """Returns the text without whitespace, so that code compares equal however it is laid out."""
    return "".join(text.replace("\0", "").split())


def overlap(first: set[str], second: set[str]) -> float:
    """Returns the cosine similarity of two sets: 0 for nothing in common, and 1 for the same."""
    return len(first & second) / math.sqrt(len(first) * len(second)) if first and second else 0


def has_more_json_values(text: str, limit: int) -> bool:
    """Whether JSON text holds more than about `limit` values, by its commas and opening brackets outside strings.

    Size alone is no bound, since a few bytes such as `{},` take twenty times as much memory once parsed.
    """
    if sum(map(text.count, ",[{")) <= limit:
        return False
    return any(islice(_UP_TO_A_JSON_VALUE.finditer(text), limit + 2, None))
