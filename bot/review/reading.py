"""The model's four reading tools. They see one repository before and after one change, and nothing else."""

from dataclasses import dataclass
from itertools import accumulate, filterfalse, islice
from posixpath import basename
from typing import Literal

from pydantic import ValidationError

from bot.changes.change import Change
from bot.changes.content import SAMPLE_BYTES, is_binary, is_lfs_pointer
from bot.changes.process import GitTimeout
from bot.changes.snapshot import Kind, Snapshot, decode, split_lines
from bot.domain.errors import InputError
from bot.domain.value import Value
from bot.llm.conversation import ToolResult
from bot.llm.model import Json
from bot.llm.prompts import say
from bot.review.answers import describe_invalid
from bot.review.listing import numbered
from bot.review.masks import Masks
from bot.structure.classify import generated_or_vendored
from bot.structure.origin import Origins
from bot.structure.symbols import find_definitions

MAX_LINES = 400
MAX_MATCHES = 60
MAX_NAMES = 300
MAX_LEFT_OUT = 3
MAX_CHARACTERS = 40_000


class _ReadFile(Value):
    path: str
    start_line: int | None = None
    end_line: int | None = None
    side: Literal["head", "base"] | None = None


class _Search(Value):
    pattern: str
    path: str | None = None
    include_generated: bool | None = None


class _FindSymbol(Value):
    name: str


class _ListFiles(Value):
    path: str | None = None


@dataclass(frozen=True)
class Reader:
    change: Change
    masks: Masks

    def answer(self, tool: str, arguments: Json) -> ToolResult:
        try:
            match tool:
                case "read_file":
                    return self._read_file(_ReadFile.model_validate(arguments))
                case "search":
                    return self._search(_Search.model_validate(arguments))
                case "find_symbol":
                    return self._find_symbol(_FindSymbol.model_validate(arguments))
                case "list_files":
                    return self._list_files(_ListFiles.model_validate(arguments))
        except ValidationError as error:
            return _refusal("bad_arguments", describe_invalid(error))
        except InputError as error:
            return _refusal("bad_arguments", str(error))
        except GitTimeout as error:  # any other failure of git's fails the review, which would rest on a gap
            return ToolResult(str(error), is_error=True)
        return _refusal("wrong_tool", tool)

    def _read_file(self, asked: _ReadFile) -> ToolResult:
        before = asked.side == "base"
        snapshot = self.change.base if before else self.change.head
        path = self._old_path(_tidy(asked.path)) if before else _tidy(asked.path)
        if refusal := _behind_link(snapshot, path):
            return refusal
        if path not in snapshot.entries:
            similar = [known for known in snapshot.entries if basename(known) == basename(path)]
            return _refusal("no_such_file", asked.path, similar[:5], before, path in self.change.base.entries)
        content = snapshot.read(path)
        if snapshot.entries[path].missing or (content and is_lfs_pointer(content)):
            return _refusal("absent", path)
        if content is None or is_binary(content[:SAMPLE_BYTES]):
            return _refusal("not_text", path)
        lines = split_lines(decode(content))
        first = max(asked.start_line or 1, 1)
        last = min(max(asked.end_line or len(lines), first), first + MAX_LINES - 1)
        code = _whole_lines(numbered(self.masks.lines(path, lines[first - 1 : last]), first))
        return ToolResult(say("file_lines", path, first, first + code.count("\n"), len(lines), code, before))

    def _search(self, asked: _Search) -> ToolResult:
        left_out: set[str] = set()

        def leave_out(paths: set[str]) -> set[str]:
            left_out.update(generated_or_vendored(self.change, paths))
            return left_out

        path = _tidy(asked.path)
        everything = asked.include_generated or self._names_generated(path)
        found = self.change.head.search(
            asked.pattern, MAX_MATCHES + 1, path, None if everything else leave_out, self.masks.unmasked
        )
        shown = list(map(self.masks.match, found[:MAX_MATCHES]))
        # To name a file that holds a secret would tell whether the pattern matches it.
        named = list(islice(filterfalse(self.masks.hide_any, sorted(left_out)), MAX_LEFT_OUT))
        return ToolResult(say("matches", shown, len(found) > MAX_MATCHES, named))

    def _find_symbol(self, asked: _FindSymbol) -> ToolResult:
        found = list(map(self.masks.excerpt, find_definitions(self.change.head, asked.name)))
        return ToolResult(_whole_lines(say("definitions", found, numbered)))

    def _list_files(self, asked: _ListFiles) -> ToolResult:
        if refusal := _behind_link(self.change.head, _tidy(asked.path)):
            return refusal
        prefix = f"{_tidy(asked.path)}/".lstrip("/")
        inside = (path.removeprefix(prefix) for path in self.change.head.entries if path.startswith(prefix))
        names = sorted({prefix + "".join(path.partition("/")[:2]) for path in inside})
        return ToolResult(say("listing", names[:MAX_NAMES], max(0, len(names) - MAX_NAMES)))

    def _old_path(self, path: str) -> str:
        """Where a file was before the change, since the diff shows a renamed one under its new name."""
        file = self.change.by_path.get(path)
        return file.old_path if file and file.old_path else path

    def _names_generated(self, path: str) -> bool:
        """Whether a search of `path` can only be meant as it stands: it is one file, or a folder such as `vendor`."""
        return path in self.change.head.entries or bool(path and Origins(self.change.base).by_path(f"{path}/*"))


def _behind_link(snapshot: Snapshot, path: str) -> ToolResult | None:
    """What lies in a submodule or behind a link is out of reach, which is not the same as missing."""
    for step in accumulate(path.split("/"), "{}/{}".format):
        if (entry := snapshot.entries.get(step)) and entry.kind is not Kind.FILE:
            return _refusal("not_a_file", step, entry.kind)
    return None


def _tidy(path: str | None) -> str:
    return "/".join(part for part in (path or "").split("/") if part not in ("", "."))


def _whole_lines(text: str) -> str:
    return text if len(text) <= MAX_CHARACTERS else text[:MAX_CHARACTERS].rpartition("\n")[0]


def _refusal(phrase: str, *values: object) -> ToolResult:
    return ToolResult(say(phrase, *values), is_error=True)
