"""Inputs made from good samples."""

import re
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

_AWKWARD = [
    *(bytes([byte]) for byte in b" \t\n\r\0\xff\"'`\\/*?[](){}<>|&$#@!%:;,.=-+_~a0"),
    *(text.encode() for text in ("\u2028", "\ufeff", "é", "²", "٣", "İ", "\x85", "\U0001f44e", "\r\n", "9" * 5_000)),
]
_JSON_VALUES = [
    *b"null true -1 0 1.5 1e999 NaN 99999999999999999999 [] {} [[]] [null]".split(),
    *b'"" "\\u0000" "\\ud800" "/" "//[" "%00"'.split(),
    *b'"0001-01-01T00:00:00+23:59" "9998-12-31T23:59:59-23:59" {"":{}}'.split(),
    b'"%s"' % (b"x" * 5_000),
]
_JSON_VALUE = re.compile(rb'(?<=": )(?:"[^"]*"|[\w.]+|\[[^\[\]]*\]|\{[^{}]*\})')
_TOKEN = re.compile(rb"\w+|.", re.DOTALL)


class Pump(NamedTuple):
    before: bytes
    unit: bytes
    after: bytes

    def to(self, size: int) -> bytes:
        return self.before + self.unit * (size // len(self.unit)) + self.after


def damaged(rng: Random, samples: Sequence[bytes], words: Sequence[bytes]) -> bytes:
    content = rng.choice(samples)
    keeps_json = content.startswith(b'{"') and rng.random() < 0.7  # or few would get past the JSON parser
    for _ in range(rng.randint(1, 4)):
        if keeps_json and (values := list(_JSON_VALUE.finditer(content))):
            start, end = rng.choice(values).span()
            piece = rng.choice([*_JSON_VALUES, rng.choice(values)[0]])
        else:
            start = _boundary(rng, content)
            end = start + rng.choice((0, 0, 0, 1, 1, 3, 10, 40))
            piece = _piece(rng, rng.choice(samples), words) if rng.random() < 0.8 else b""
        content = content[:start] + piece + content[end:]
    return content


def pump(rng: Random, samples: Sequence[bytes], words: Sequence[bytes]) -> Pump:
    sample = rng.choice(samples)
    at = _boundary(rng, sample)
    own = sample[at : _boundary(rng, sample[at : at + 40]) + at]
    other = b"".join(_piece(rng, sample, words)[:40] for _ in range(rng.choice((1, 1, 2, 3))))
    ending = rng.choice((b"", b"", rng.choice(_AWKWARD)[:4]))  # a match that fails late is what backtracks
    return Pump(sample[:at], rng.choice((own, other, other)) or b" ", ending + sample[at:])


def _piece(rng: Random, sample: bytes, words: Sequence[bytes]) -> bytes:
    at = _boundary(rng, sample)
    return rng.choice((rng.choice(_AWKWARD), rng.choice(words or _AWKWARD), sample[at : at + rng.randint(1, 60)]))


def _boundary(rng: Random, content: bytes) -> int:
    return rng.choice([*(token.start() for token in _TOKEN.finditer(content[:3_000])), len(content)])
