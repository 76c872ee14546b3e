"""Knowledge entries: short notes on pitfalls, shown to the model when a change comes near one.

They come from `review-knowledge.yaml` and the built-in files.
"""

import re
from functools import cache
from pathlib import PurePosixPath
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic.json_schema import SkipJsonSchema

from bot.assets import asset
from bot.policy.entries import EntryFile, PolicyEntry
from bot.policy.values import BadValueError, as_list, choose, means_yes, show_value

SUFFIXES = {
    "python": (".py", ".pyi", ".pyw"),
    "go": (".go",),
    "typescript": (".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".astro"),
    "javascript": (".js", ".jsx", ".mjs", ".cjs", ".vue", ".svelte", ".astro"),
    "rust": (".rs",),
    "java": (".java",),
    "kotlin": (".kt", ".kts"),
    "c": (".c", ".h"),
    "cpp": (".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx"),
    "csharp": (".cs",),
    "ruby": (".rb", ".rake"),
    "php": (".php",),
    "swift": (".swift",),
    "shell": (".sh", ".bash", ".zsh"),
    "sql": (".sql",),
    "terraform": (".tf",),
}
_Language = Annotated[str, Field(json_schema_extra={"enum": [*SUFFIXES]})]
_SYNONYMS = {
    **{spelling: name for name, suffixes in SUFFIXES.items() for spelling in (suffixes[0], suffixes[0][1:])},
    "golang": "go",
    "tsx": "typescript",
    "jsx": "javascript",
    "c++": "cpp",
    "c#": "csharp",
    "bash": "shell",
}


def _languages(value: object) -> object:
    return [] if means_yes(value) or (isinstance(value, list) and any(map(means_yes, value))) else as_list(value)


def _language(value: object) -> str:
    return choose(value, {name: name for name in SUFFIXES}, _SYNONYMS)


def _keywords(value: object) -> object:
    if isinstance(value, str) and re.fullmatch(r"[\w.]+([ ;]+[\w.]+)+", value):
        fix = "Put commas between several, or square brackets around one."
        raise BadValueError(f"{show_value(value)} may be one keyword or several.", fix)
    if not (keywords := as_list(value)):
        raise BadValueError("there is nothing to look for.", "List names that appear in the affected code.")
    return keywords


def _keyword(keyword: str) -> str:
    bare = keyword.strip("`\u2018\u2019\u201c\u201d").strip()
    if len(bare) < 2:
        raise BadValueError(f"{show_value(keyword)} is too short to look for.", "Add the code that stands beside it.")
    return bare


def _at_most(limit: int) -> AfterValidator:
    def checked(text: str) -> str:
        if len(text) > limit:
            raise BadValueError(f"there are more than {limit:,} characters.", "Shorten it, or split the entry.")
        return text

    return AfterValidator(checked)


class KnowledgeEntry(PolicyEntry):
    """One entry of `review-knowledge.yaml`."""

    languages: Annotated[
        tuple[Annotated[str, BeforeValidator(_language)], ...],
        BeforeValidator(_languages, json_schema_input_type=list[_Language] | _Language),
    ] = Field(default=(), description="The languages that it applies to; by default, all.")
    title: Annotated[str, _at_most(200)] = Field(description="The pitfall in one line.")
    text: Annotated[str, _at_most(2_000)] = Field(description="The pitfall, when it bites, and when it does not.")
    keywords: Annotated[
        tuple[Annotated[str, AfterValidator(_keyword)], ...],
        BeforeValidator(_keywords, json_schema_input_type=list[str] | str),
    ] = Field(description="Names, or scraps of code, that appear in the affected code.")
    source: str | None = Field(default=None, description="Where to read more.")
    builtin: SkipJsonSchema[bool] = False

    def applies_to(self, path: str) -> bool:
        suffix = PurePosixPath(path).suffix.lower()
        return not self.languages or any(suffix in SUFFIXES[language] for language in self.languages)


KNOWLEDGE_FILE = EntryFile(KnowledgeEntry, top_key="knowledge", noun="entry", lists=("languages", "keywords"))


@cache
def builtin_knowledge() -> tuple[KnowledgeEntry, ...]:
    files = sorted(asset("exemplars/knowledge").glob("*.yaml"))
    return tuple(entry for file in files for entry in KNOWLEDGE_FILE.builtin(file))
