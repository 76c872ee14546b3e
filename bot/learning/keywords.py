"""Finding the keywords of knowledge entries in code."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from bot.learning.passages import Passage, spaced

_GAP = " ... "


@dataclass(frozen=True)
class Keyword:
    text: str
    pieces: tuple[str, ...]
    """They must stand in this order, with any code between them."""

    @classmethod
    def of(cls, text: str) -> "Keyword":
        call = re.sub(r"(?<=\w)\(\)$", "(", text)  # `send()` means any call of `send`
        return cls(text, tuple(spaced(piece) for piece in call.split(_GAP) if piece.strip()))

    def stands_in(self, passage: Passage) -> bool:
        """A lone word may be part of a longer name. Code that the change leaves alone is not enough."""
        if self.text.lower() in passage.changed_terms:
            return True
        position = 0
        for piece in self.pieces:
            if (found := passage.code.find(piece, position)) < 0:
                return False
            position = found + len(piece) - 1  # neighbours share a space
        return any(piece in passage.changed for piece in self.pieces)


class Keywords:
    """Filed by their longest name or mark, so that a passage is searched only for those that it might hold."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._by_name: dict[str, list[Keyword]] = {}
        for text in dict.fromkeys(texts):
            keyword = Keyword.of(text)
            self._by_name.setdefault(max("".join(keyword.pieces).split(), key=len), []).append(keyword)

    def found_in(self, passage: Passage) -> set[str]:
        names = passage.terms.union(passage.code.split())
        possible = (keyword for name in names for keyword in self._by_name.get(name, ()))
        return {keyword.text for keyword in possible if keyword.stands_in(passage)}
