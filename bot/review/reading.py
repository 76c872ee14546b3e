"""The model's four reading tools. They see one snapshot of one repository, and nothing else."""

from dataclasses import dataclass
from itertools import accumulate
from posixpath import basename

from pydantic import ValidationError

from bot.changes.content import SAMPLE_BYTES, is_binary
from bot.changes.process import GitTimeout
from bot.changes.snapshot import Kind, Snapshot, decode, split_lines
from bot.domain.errors import InputError
from bot.domain.value import Value
from bot.llm.conversation import ToolResult
from bot.llm.model import Json
from bot.llm.prompts import say
from bot.review.answers import describe_invalid
from bot.review.listing import numbered
from bot.structure.symbols import find_definitions

MOST_LINES = 400
MOST_MATCHES = 60
MOST_NAMES = 300
MOST_CHARACTERS = 40_000


class _ReadFile(Value):
    path: str
    start_line: int | None = None
    end_line: int | None = None


class _Search(Value):
    pattern: str
    path: str | None = None


class _FindSymbol(Value):
    name: str


class _ListFiles(Value):
    path: str | None = None


@dataclass(frozen=True)
class Reader:
    snapshot: Snapshot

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
        path = _tidy(asked.path)
        if refusal := self._behind_link(path):
            return refusal
        if path not in self.snapshot.entries:
            similar = [known for known in self.snapshot.entries if basename(known) == basename(path)]
            return _refusal("no_such_file", asked.path, similar[:5])
        content = self.snapshot.read(path)
        if content is None or is_binary(content[:SAMPLE_BYTES]):
            return _refusal("not_text", path)
        lines = split_lines(decode(content))
        first = max(asked.start_line or 1, 1)
        last = min(max(asked.end_line or len(lines), first), first + MOST_LINES - 1)
        code = _whole_lines(numbered(lines[first - 1 : last], first))
        return ToolResult(say("file_lines", path, first, first + code.count("\n"), len(lines), code))

    def _search(self, asked: _Search) -> ToolResult:
        found = self.snapshot.search(asked.pattern, MOST_MATCHES + 1, _tidy(asked.path))
        return ToolResult(say("matches", found[:MOST_MATCHES], len(found) > MOST_MATCHES))

    def _find_symbol(self, asked: _FindSymbol) -> ToolResult:
        return ToolResult(_whole_lines(say("definitions", find_definitions(self.snapshot, asked.name), numbered)))

    def _list_files(self, asked: _ListFiles) -> ToolResult:
        if refusal := self._behind_link(_tidy(asked.path)):
            return refusal
        prefix = f"{_tidy(asked.path)}/".lstrip("/")
        inside = (path.removeprefix(prefix) for path in self.snapshot.entries if path.startswith(prefix))
        names = sorted({prefix + "".join(path.partition("/")[:2]) for path in inside})
        return ToolResult(say("listing", names[:MOST_NAMES], max(0, len(names) - MOST_NAMES)))

    def _behind_link(self, path: str) -> ToolResult | None:
        """What lies in a submodule or behind a link is out of reach, which is not the same as missing."""
        for step in accumulate(path.split("/"), "{}/{}".format):
            if (entry := self.snapshot.entries.get(step)) and entry.kind is not Kind.FILE:
                return _refusal("not_a_file", step, entry.kind)
        return None


def _tidy(path: str | None) -> str:
    return "/".join(part for part in (path or "").split("/") if part not in ("", "."))


def _whole_lines(text: str) -> str:
    return text if len(text) <= MOST_CHARACTERS else text[:MOST_CHARACTERS].rpartition("\n")[0]


def _refusal(phrase: str, *values: object) -> ToolResult:
    return ToolResult(say(phrase, *values), is_error=True)
