"""Sorts a change's files into those to review and those to skip, and says which to read first.

A change cannot excuse itself: a reason to skip a file that already existed must have held at base too.
"""

import math
import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace

from bot.changes.change import Change, FileChange
from bot.changes.content import MAX_FILE_BYTES, MAX_LFS_POINTER_BYTES, is_binary, is_lfs_pointer
from bot.changes.diff import MISSING_CONTENT
from bot.changes.snapshot import EntryKind, Snapshot, read_each
from bot.domain.errors import InputError
from bot.domain.gitignore import matches
from bot.domain.report import SkippedFile
from bot.structure.dependencies import PackageChange, package_changes
from bot.structure.generated import LOCK_FILE, MINIFIED, SOURCE_MAP, OriginDetector, is_named_as_output
from bot.structure.languages import suffix_of
from bot.structure.paths import FileRole, folder_of, is_test, role_of

_SETTINGS_SUFFIXES = frozenset(
    {".yaml", ".yml", ".toml", ".ini", ".xml", ".json", ".jsonc", ".json5", ".cfg", ".conf", ".properties", ".env"}
    | {".hcl", ".tfvars", ".nix", ".bzl", ".bazel", ".graphql", ".prisma", ".bat", ".cmd", ".vb", ".vbs"}
    | {".html", ".htm", ".mdx", ".css", ".scss", ".erb", ".ejs", ".jsp", ".aspx", ".cshtml", ".twig", ".j2"}
)
"""Settings, templates, and programs in languages that are not outlined."""
_SUBMODULE = "it is a submodule, whose code is out of reach; list it under `ignore` if it is reviewed elsewhere"

_RISK_BY_ROLE = {
    FileRole.SOURCE: 20.0,
    FileRole.BUILD: 20.0,
    FileRole.OTHER: 10.0,
    FileRole.DATA: 2.0,
    FileRole.PROSE: 0.0,
}
_MAX_TEST_RISK = 10.0
_SENSITIVE = re.compile(
    r"o?auth(n|z|enticat\w+|ori[sz]\w+)?|(login|session|token|password|secret|credential|permission|role|acl"
    r"|cookie|payment|migration|workflow|upload|webhook|cert|lock|sandbox)s?|rbac|crypto?|security|csrf|cors|jwt|tls"
    r"|ssl|sql|admin|billing|saniti[sz]\w+|exec|eval|subprocess|pickle|unsafe|mutex"
)
_GUARD = re.compile(
    r"\b(if|unless|guard|assert\w*|raise|throw|catch|except|finally|defer|require\w*)\b"
    r"|check|verif|valid|permi|authori|authenti|escape|saniti|\b(un)?lock\b",
    re.IGNORECASE,
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


@dataclass(frozen=True)
class ClassifiedFiles:
    reviewed: tuple[FileChange, ...]
    skipped: tuple[SkippedFile, ...]
    packages: Mapping[str, Sequence[PackageChange]]
    """For each lock file among `reviewed`, the summary that stands in for its diff."""


def classify_files(
    change: Change, ignore: Sequence[str], trusted: Snapshot | None = None, *, trust_attributes: bool = True
) -> ClassifiedFiles:
    """Sorts a change's files into reviewed and skipped, and summarises its lock files.

    `trusted` is the default branch, which says what is generated or vendored. Without it, the base does.
    """
    origins = OriginDetector(trusted or change.base, trust_attributes)
    reasons = _skip_reasons(change, change.files, ignore, origins)
    pointers = _lfs_pointers(change, [file for file in change.files if not reasons[file.path]])
    skipped: dict[str, SkippedFile] = {}
    packages: dict[str, Sequence[PackageChange]] = {}
    for file in change.files:
        reason = reasons[file.path]
        if reason == LOCK_FILE and (obstacle := _why_not_summarised(change, file)):
            skipped[file.path] = SkippedFile(file=file.path, reason=obstacle, unread=True)
        elif reason == LOCK_FILE and file.kind and (changes := package_changes(change, file)):
            packages[file.path] = changes
        elif _is_unread_submodule(file, ignore, origins):
            skipped[file.path] = SkippedFile(file=file.path, reason=_SUBMODULE, unread=True)
        elif file.path in pointers:
            # The default branch may keep what it likes in LFS. A change that moves source there hides it.
            unread = (_can_do_harm(file.path) or _was_script(change, file)) and not origins.is_kept_in_lfs(file.path)
            skipped[file.path] = SkippedFile(file=file.path, reason="its content is in Git LFS", unread=unread)
        elif skip := _skipped_file(change, file, reason):
            skipped[file.path] = skip
    skipped |= {skip.file: skip for skip in _links_to_unread(change, skipped, ignore, origins)}
    return ClassifiedFiles(
        tuple(file for file in change.files if file.path not in skipped), tuple(skipped.values()), packages
    )


def left_on_disk(files: Sequence[SkippedFile], ignore: Sequence[str]) -> Iterator[SkippedFile]:
    """Marks as unread only those that matter, of the files of a working tree that the change could not take in."""
    for file in files:
        yield file.but(unread=file.unread and _can_do_harm(file.file) and not _is_ignored(ignore, file.file))


def generated_or_vendored(change: Change, paths: Set[str]) -> set[str]:
    """Returns the lock, generated, minified and vendored files among `paths`, changed or not."""
    origins = OriginDetector(change.base)
    reasons = {path: origins.by_path(path) for path in paths if path not in change.by_path}
    undecided = [path for path, reason in reasons.items() if not reason]
    reasons |= {path: origins.by_content(path, content) for path, content in read_each(change.head, undecided)}
    reasons |= _skip_reasons(change, [change.by_path[path] for path in paths if path in change.by_path], (), origins)
    return {path for path, reason in reasons.items() if reason}


def risk_score(file: FileChange) -> float:
    """Scores an edit, higher for riskier. Source outranks tests, which outrank prose and data."""
    if not file.added and not file.removed:
        return 0.0
    score = _RISK_BY_ROLE[role_of(file.path)]
    if is_test(file.path):
        score = min(score, _MAX_TEST_RISK)
    changed = [line.text[:200] for line in (*file.removed, *file.added)]
    guards_lost = _count_guards(changed[: len(file.removed)]) - _count_guards(changed[len(file.removed) :])
    return (
        score
        + 2.5 * _is_sensitive(file.path)
        + 1.0 * _is_sensitive(" ".join(changed))
        + 2.0 * min(1.0, max(0, guards_lost) / 2)
        + min(2.0, math.log10(1 + len(changed)))
    )


def _skip_reasons(
    change: Change, files: Sequence[FileChange], ignore: Sequence[str], origins: OriginDetector
) -> dict[str, str | None]:
    reasons = {file.path: _reason_by_kind(file) or _reason_by_path(file, ignore, origins) for file in files}
    reasons.update(_reasons_by_content(change, [file for file in files if not reasons[file.path]], origins))
    return reasons


def _is_ignored(patterns: Sequence[str], path: str) -> bool:
    try:
        return matches(patterns, path)
    except ValueError as error:
        raise InputError(f"{error}. Write each `ignore` entry as a line of a .gitignore file.") from error


def _reason_by_kind(file: FileChange) -> str | None:
    kind = file.kind or file.old_kind
    if kind is None or EntryKind.FILE in (file.kind, file.old_kind):
        return None
    return kind.value


def _reason_by_path(file: FileChange, ignore: Sequence[str], origins: OriginDetector) -> str | None:
    """Returns the reason to skip a file that its path gives. Of a moved file, the old path must give one too."""

    def reason(path: str) -> str | None:
        return "ignored" if _is_ignored(ignore, path) else origins.by_path(path)

    return reason(file.path) if file.old_path in (None, file.path) or reason(file.old_path or "") else None


def _reasons_by_content(
    change: Change, files: Sequence[FileChange], origins: OriginDetector
) -> Iterator[tuple[str, str]]:
    """Yields each file that its content excuses, with the reason."""
    text = [file for file in files if not file.binary]
    old_paths = [file.old_path for file in text if file.old_path and file.old_kind is EntryKind.FILE]
    before = {path: origins.by_content(path, content) for path, content in read_each(change.base, old_paths)}
    paths = [file.path for file in text if file.kind is EntryKind.FILE and _may_be_excused(file, before)]
    after = {path: origins.by_content(path, content) for path, content in read_each(change.head, paths)}
    for file in text:
        was, now = before.get(file.old_path or ""), after.get(file.path)
        if file.old_kind is not EntryKind.FILE:
            if now in (MINIFIED, SOURCE_MAP):
                yield file.path, now
        elif was and (now or file.kind is not EntryKind.FILE or file.unreadable):
            yield file.path, was


def _may_be_excused(file: FileChange, before: Mapping[str, str | None]) -> bool:
    """Whether its content at head can excuse it: it was excused at base, or is new and named like an output.

    A new file's header is only the change's own word.
    """
    if file.old_kind is not EntryKind.FILE:
        return is_named_as_output(file.path)
    return before.get(file.old_path or "") is not None


def _is_unread_submodule(file: FileChange, ignore: Sequence[str], origins: OriginDetector) -> bool:
    """Whether it points to other code than before, and the default branch excuses neither its path nor its folder."""
    if file.kind is not EntryKind.SUBMODULE or (file.blob_id and file.blob_id == file.old_blob_id):
        return False
    as_folder = replace(file, path=f"{file.path}/*", old_path=file.old_path and f"{file.old_path}/*")
    return not (_reason_by_path(file, ignore, origins) or _reason_by_path(as_folder, ignore, origins))


def _lfs_pointers(change: Change, files: Sequence[FileChange]) -> set[str]:
    entries = {file.path: change.head.entries.get(file.path) for file in files if file.hunks}
    small = [path for path, entry in entries.items() if entry and entry.size < MAX_LFS_POINTER_BYTES]
    return {path for path, content in read_each(change.head, small) if content and is_lfs_pointer(content)}


def _links_to_unread(
    change: Change, skipped: Mapping[str, SkippedFile], ignore: Sequence[str], origins: OriginDetector
) -> Iterator[SkippedFile]:
    """Yields, as unread, each link that gives the name of source to what the change brings in unreviewed."""
    files = [file for file in change.files if file.kind and file.blob_id != file.old_blob_id]
    hidden = sorted(file.path for file in files if file.path in skipped)
    for link in (
        file for file in files if file.kind is EntryKind.SYMLINK and not _reason_by_path(file, ignore, origins)
    ):
        target = posixpath.normpath(posixpath.join(folder_of(link.path), change.head.link_target(link.path) or ""))
        within = hidden[bisect_left(hidden, f"{target}/") : bisect_left(hidden, f"{target}0")]  # 0 follows the slash
        same = [target] if target in skipped and change.by_path[target].kind is EntryKind.FILE else []
        if any(_can_do_harm(link.path + path.removeprefix(target)) for path in (*same, *within)):
            yield SkippedFile(file=link.path, reason="it links to a changed file that is not reviewed", unread=True)


def _why_not_summarised(change: Change, file: FileChange) -> str | None:
    """Returns what keeps a lock file from being summarised, if anything. The size of its diff does not."""
    versions = change.head.entries.get(file.path), change.base.entries.get(file.old_path or "")
    if file.kind is None or file.blob_id == file.old_blob_id:
        return None
    if file.binary:
        return "it is not readable as text"
    return file.unreadable if any(it and (it.missing or it.size > MAX_FILE_BYTES) for it in versions) else None


def _skipped_file(change: Change, file: FileChange, reason: str | None) -> SkippedFile | None:
    """Returns the record of why a file is skipped, or None if it is to be reviewed."""
    if reason:
        return SkippedFile(file=file.path, reason=reason)
    if file.outputs_only:
        return SkippedFile(file=file.path, reason="only its outputs or metadata changed")
    if file.binary and _should_be_text(change, file):
        fix = "; `bun install --save-text-lockfile` replaces it" if suffix_of(file.path) == ".lockb" else ""
        return SkippedFile(file=file.path, reason=f"it is not readable as text{fix}", unread=True)
    if file.binary:
        return SkippedFile(file=file.path, reason="binary")
    if file.unreadable:
        is_bulk = (
            _roles(file) <= {FileRole.PROSE, FileRole.DATA}
            and not _can_do_harm(file.path)
            and file.unreadable != MISSING_CONTENT
        )
        may_be_data = not is_bulk and role_of(file.path) is FileRole.DATA and file.unreadable != MISSING_CONTENT
        fix = "; list it under `ignore` if it is only data" if may_be_data else ""
        return SkippedFile(file=file.path, reason=file.unreadable + fix, unread=not is_bulk)
    return None


def _roles(file: FileChange) -> set[FileRole]:
    return {role_of(file.path), role_of(file.old_path or file.path)}


def _can_do_harm(path: str) -> bool:
    """Whether it is a program, or says how one is built or run."""
    return role_of(path) in (FileRole.SOURCE, FileRole.BUILD) or (
        suffix_of(path) in _SETTINGS_SUFFIXES and not is_test(path)
    )


def _should_be_text(change: Change, file: FileChange) -> bool:
    """Whether a binary file stands where a program or its settings would, and so counts as unread."""
    could_harm = _can_do_harm(file.old_path or file.path)
    is_same = file.blob_id and file.blob_id == file.old_blob_id  # a diff may name no blobs
    if file.kind is not EntryKind.FILE or (is_same and (could_harm or not _can_do_harm(file.path))):
        return False
    suffix = suffix_of(file.path)
    if not suffix and not is_same:
        first_line = (change.head.read(file.path) or b"\0").partition(b"\n")[0]
        if first_line.startswith(b"#!") or (file.executable and b"\0" not in first_line):  # a shell would run it
            return True
    if suffix in (".ts", ".mts") and set((change.head.read(file.path) or b"")[::188]) == {ord("G")}:
        return False  # MPEG video shares TypeScript's suffixes. Each of its 188-byte packets starts with a G.
    return could_harm or _can_do_harm(file.path) or _was_script(change, file)


def _was_script(change: Change, file: FileChange) -> bool:
    """Whether it was text, and its name says nothing of prose or data."""
    if role_of(file.path) is not FileRole.OTHER or suffix_of(file.path) or is_test(file.path):
        return False
    before = change.base.read(file.old_path or "")
    return bool(before and not is_binary(before) and not is_lfs_pointer(before))


def _count_guards(lines: list[str]) -> int:
    return sum(_GUARD.search(line) is not None for line in lines)


def _is_sensitive(text: str) -> bool:
    return any(_SENSITIVE.fullmatch(word.lower()) for word in set(_WORD.findall(text)))
