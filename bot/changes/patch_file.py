"""Reads a diff as people save it: from git or `diff -u`, as mail, in any common encoding and line ending."""

import email
import email.policy
import re
from collections import deque
from dataclasses import dataclass
from itertools import takewhile

from bot.changes.diff import MAX_CHANGE_BYTES, MAX_CHANGE_LINES
from bot.domain.errors import InputError
from bot.domain.text import LEGACY, UTF_8, decode_text, encoding_of

_MAIL_START = re.compile(rb"^(?=From [0-9a-f]{40,64} )", re.MULTILINE)
_SUBJECT = re.compile(rb"^Subject:.*(?:\n[ \t].*)*+", re.MULTILINE | re.IGNORECASE)
_DIFFSTAT_END = re.compile(rb"^ \d+ files? changed.*\n", re.MULTILINE)
_HUNK_HEADER = re.compile(rb"@@ -\d{1,9}(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@")
_GIT_HEADER = re.compile(
    rb"(old mode|new mode|deleted file mode|new file mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index|index) "
    rb"(.*)"
)
_HEADER_AFTER_CR = re.compile(rb"\r(?:diff --git |\+\+\+ |@@ -|index |similarity |(?:old|new|deleted) (?:file )?mode )")
_BINARY = re.compile(rb"Binary files (?=.* differ$)(.+) and (.+) differ$")
_QUOTED = rb'"(?:[^"\\]|\\[0-3][0-7]{2}|\\[abfnrtv"\\])*+"'
_NO_FILE = b"/dev/null"
_HOW_TO_MAKE_ONE = "Make one with `git diff` or `diff -u`."


@dataclass(frozen=True)
class FilePatch:
    old_path: bytes | None
    new_path: bytes | None
    body: bytes = b""
    """The hunks, as they were written."""
    old_mode: str = "100644"
    new_mode: str = "100644"
    copied: bool = False
    binary: bool = False
    blob_ids: tuple[str, str] = ("", "")
    """Abbreviated, if the diff names them at all."""


@dataclass(frozen=True)
class ParsedDiff:
    patches: tuple[FilePatch, ...]
    """In order. A series of mails may patch one file several times."""
    messages: tuple[str, ...]


def read_patch_file(content: bytes) -> ParsedDiff:
    if len(content) > MAX_CHANGE_BYTES or content.count(b"\n") > MAX_CHANGE_LINES:
        raise InputError(
            f"The diff is over {MAX_CHANGE_BYTES // 10**6} MB or {MAX_CHANGE_LINES:,} lines. "
            "Review it with --base and --head instead."
        )
    content = _normalised(content)
    preamble, *mails = _MAIL_START.split(content)
    patches, messages = _patches(preamble), []
    for mail in mails:
        message, diff = _split_mail(mail)
        messages.append(message)
        patches += _patches(diff)
    if content.strip() and not patches:
        raise InputError(f"The input to --diff is not a unified diff: it names no changed file. {_HOW_TO_MAKE_ONE}")
    return ParsedDiff(tuple(patches), tuple(messages))


def _normalised(content: bytes) -> bytes:
    # In any other encoding its hunks may be the bytes of several files, which git has to find as they are.
    if (encoding := encoding_of(content)) not in (UTF_8, *LEGACY):
        content = decode_text(content, encoding).encode()
    if content.startswith(b"\x1b["):
        content = re.sub(rb"\x1b\[[\d;]*m", b"", content)
    # A carriage return or spaces after a header came from saving the diff. Anywhere else they may belong to the file.
    first = content.partition(b"\n")[0]
    _refuse_cr_endings(first)
    padding = first[len(first.rstrip(b"\r ")) :]
    if not content.split(b"\n", 2)[:2][-1].endswith(padding):  # spaces on the first line alone may end a file's name
        padding = padding.lstrip(b" ")
    if padding:
        content = content.replace(padding + b"\n", b"\n")
    return content if content.endswith(b"\n") else content + b"\n"


def _refuse_cr_endings(line: bytes) -> None:
    """For a line outside any hunk. Such a diff cannot be repaired: a carriage return may also belong to a file."""
    if _HEADER_AFTER_CR.search(line):
        raise InputError(
            "The diff's lines end in a carriage return (CR) alone. Save it with LF or CRLF line endings, "
            "or make it again with `git diff --output=FILE`."
        )


def _split_mail(mail: bytes) -> tuple[str, bytes]:
    """The commit message, which may itself quote a diff, and the real diff after it."""
    _refuse_cr_endings(mail.partition(b"\n")[0])
    if stat := _DIFFSTAT_END.search(mail):
        head, diff = mail[: stat.start()].rpartition(b"\n---\n")[0], mail[stat.end() :]
    else:
        head, marker, rest = mail.partition(b"\ndiff --git ")
        diff = marker + rest
    headers, _, body = head.partition(b"\n\n")
    return f"{_subject(headers)}\n\n{decode_text(body)}", diff


def _subject(headers: bytes) -> str:
    """Only its start is decoded, since the mail parser takes quadratic time."""
    found = _SUBJECT.search(headers)
    mail = email.message_from_bytes(found[0][:2_000] if found else b"", policy=email.policy.default)
    return re.sub(r"^\[[^]]*\] *", "", str(mail.get("Subject", "")))


def _patches(diff: bytes) -> list[FilePatch]:
    lines = deque(diff.split(b"\n")[:-1])
    patches = []
    while lines:
        _refuse_cr_endings(lines[0])
        if lines[0].startswith(b"diff --git "):
            patches.append(_git_patch(lines))
        elif names := _file_names(lines):
            patches.append(_plain_patch(*names, body=_hunks(lines)))
        elif binary := _BINARY.match(line := lines.popleft()):
            patches.append(_plain_patch(_unquoted(binary[1]), _unquoted(binary[2]), body=None))
        elif line.startswith((b"diff --cc ", b"diff --combined ")):
            raise InputError("This is the combined diff of a merge. Use `git diff MERGE^ MERGE` instead.")
        elif _HUNK_HEADER.match(line):
            raise InputError(f"The diff has a hunk that belongs to no file: {_shown(line)}. {_HOW_TO_MAKE_ONE}")
    return patches


def _git_patch(lines: deque[bytes]) -> FilePatch:
    title = lines.popleft().removeprefix(b"diff --git ")
    header: dict[str, bytes] = {}
    while lines and (field := _GIT_HEADER.match(lines[0])):
        header[field[1].decode()] = field[2]
        lines.popleft()
    binary = bool(lines) and lines[0].startswith((b"Binary files ", b"GIT binary patch"))
    if binary:
        lines.popleft()
    names = _file_names(lines)
    path = _one_path(*(names if names and _NO_FILE not in names else _title_names(title)))
    old, new = (header.get(f"rename {end}") or header.get(f"copy {end}") for end in ("from", "to"))
    ids, _, mode = header.get("index", b"").decode(errors="replace").partition(" ")
    old_id, _, new_id = ids.partition("..")
    return FilePatch(
        old_path=None if "new file mode" in header else _relative(_unquoted(old)) if old else path,
        new_path=None if "deleted file mode" in header else _relative(_unquoted(new)) if new else path,
        body=_hunks(lines) if names else b"",
        old_mode=_mode(header.get("old mode") or header.get("deleted file mode") or mode.encode()),
        new_mode=_mode(header.get("new mode") or header.get("new file mode") or mode.encode()),
        copied="copy from" in header,
        binary=binary,
        blob_ids=(old_id, new_id),
    )


def _plain_patch(old: bytes, new: bytes, body: bytes | None) -> FilePatch:
    """`body` is None for a binary file."""
    path = re.sub(rb"^[ab]/", b"", _relative(new if old == _NO_FILE else old))
    if _NO_FILE not in (old, new):
        path = _one_path(old, new)
    # `diff -N` shows a missing file as an empty one. Without context, the first of several hunks can look the same.
    only_hunk = body if body and b"\n@@" not in body else b""
    added = old == _NO_FILE or re.match(rb"@@ -0,0 ", only_hunk)
    deleted = new == _NO_FILE or re.match(rb"@@ \S+ \+0,0 ", only_hunk)
    if added and deleted:
        raise InputError(f"The diff has a file that is neither there before nor after. {_HOW_TO_MAKE_ONE}")
    return FilePatch(None if added else path, None if deleted else path, body or b"", binary=body is None)


def _file_names(lines: deque[bytes]) -> tuple[bytes, bytes] | None:
    """Takes the `---` and `+++` lines, if they come next."""
    if len(lines) < 2 or not (lines[0].startswith(b"--- ") and lines[1].startswith(b"+++ ")):
        return None
    old, new = (_unquoted(lines.popleft()[4:].partition(b"\t")[0]) for _ in range(2))
    return old, new


def _hunks(lines: deque[bytes]) -> bytes:
    """Takes them by their stated lengths, since a removed line can look just like a header."""
    body = []
    while lines and (header := _HUNK_HEADER.match(lines[0])):
        body.append(lines.popleft())
        old, new = int(header[1] or 1), int(header[2] or 1)
        if not old and not new:
            raise InputError(f"The diff's hunk {_shown(header[0])} is empty. {_HOW_TO_MAKE_ONE}")
        while old or new or (lines and lines[0].startswith(b"\\")):
            line = (lines.popleft() or b" ") if lines else b"end"  # Editors strip the space from an empty line.
            old, new = old - line.startswith((b" ", b"-")), new - line.startswith((b" ", b"+"))
            if line[:1] not in b" +-\\" or old < 0 or new < 0:
                raise InputError(f"The diff is cut off or damaged in the hunk {_shown(header[0])}. {_HOW_TO_MAKE_ONE}")
            body.append(b"\\ No newline at end of file" if line.startswith(b"\\") else line)
    if not body:
        raise InputError(f"The diff is cut off or damaged: a file's header is followed by no hunk. {_HOW_TO_MAKE_ONE}")
    return b"\n".join(body) + b"\n"


def _title_names(title: bytes) -> tuple[bytes, bytes]:
    if quoted := re.fullmatch(rb"(%s) (%s)" % (_QUOTED, _QUOTED), title):
        return _unquoted(quoted[1]), _unquoted(quoted[2])
    middle = len(title) // 2  # Names may hold spaces, but the two are equally long unless the file was renamed.
    if title[middle : middle + 1] == b" ":
        return title[:middle], title[middle + 1 :]
    old, _, new = title.rpartition(b" ")
    return old or new, new


def _one_path(old: bytes, new: bytes) -> bytes:
    """The file that both names mean: `a/x.py` and `b/x.py`, `x.py.orig` and `x.py`, `old/x.py` and `x.py`."""
    old, new = _relative(old), _relative(new)
    from_the_end = zip(reversed(old.split(b"/")), reversed(new.split(b"/")), strict=False)
    if shared := [part for part, _ in takewhile(lambda parts: parts[0] == parts[1], from_the_end)]:
        return b"/".join(reversed(shared))
    if old.startswith(b"a/") and new.startswith(b"b/"):
        old, new = old[2:], new[2:]
    return old if new.startswith(old) else new


def _relative(path: bytes) -> bytes:
    parts = [part for part in path.split(b"/") if part not in (b"", b".", b"..")]
    if not parts or b"\0" in path:
        raise InputError(f"The diff names a file {_shown(path)}, which cannot be a path. {_HOW_TO_MAKE_ONE}")
    return b"/".join(parts)


def _unquoted(name: bytes) -> bytes:
    return name[1:-1].decode("unicode_escape").encode("latin-1") if re.fullmatch(_QUOTED, name) else name


def _mode(stated: bytes) -> str:
    return stated.decode() if stated in (b"100755", b"120000", b"160000") else "100644"


def _shown(text: bytes) -> str:
    return repr(decode_text(text[:80]))
