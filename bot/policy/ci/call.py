"""One command that CI runs, and whose failure fails the check."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from bot.policy.ci.repository import Repository, resolve


@dataclass(frozen=True, slots=True)
class Call:
    repo: Repository
    words: tuple[str, ...] = ()
    cwd: str = ""
    env: Mapping[str, str] = field(default_factory=dict)

    def running(self, *words: str) -> "Call":
        return replace(self, words=words)

    def within(self, folder: str) -> "Call":
        return replace(self, cwd=self.path(folder))

    def at(self, folder: str) -> "Call":
        """In a folder that is named from the repository's root."""
        return replace(self, cwd=folder)

    def setting(self, variables: Mapping[str, str]) -> "Call":
        return replace(self, env={**self.env, **variables})

    def path(self, word: str) -> str:
        return resolve(self.cwd, word)

    def has(self, *flags: str) -> bool:
        return any(word in flags or word.partition("=")[0] in flags for word in self.words)

    def values(self, *options: str) -> list[str]:
        """What each `--option value` or `--option=value` was given."""
        found = []
        for word, following in zip(self.words, (*self.words[1:], ""), strict=False):
            name, equals, value = word.partition("=")
            if name in options:
                found.append(value if equals else following)
        return found

    def value(self, *options: str, default: str = "") -> str:
        return [default, *self.values(*options)][-1]

    def operands(self, valued: Collection[str] = ()) -> list[str]:
        """The words after the program that are neither options nor values of the `valued` ones."""
        pairs = zip(self.words, self.words[1:], strict=False)
        return [word for before, word in pairs if not word.startswith("-") and before not in valued]

    def split(self, valued: Collection[str] = ()) -> tuple["Call", tuple[str, ...]]:
        """The program with its leading options, and the words from its first operand on."""
        for index, word in enumerate(self.words[1:], 1):
            if not word.startswith("-") and self.words[index - 1] not in valued:
                return self.running(*self.words[:index]), self.words[index:]
        return self, ()

    def before_dashes(self) -> "Call":
        return self.running(*self.words[: self.words.index("--")]) if "--" in self.words else self


def without_dashes(words: Iterable[str]) -> list[str]:
    return [word for word in words if word != "--"]
