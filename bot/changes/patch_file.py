"""Reads a diff as people save it: from git or `diff -u`, as mail, in any common encoding and line ending.

Unidiff parses the hunks. Git's own header is read here, since unidiff misreads names with quotes or spaces in it.
"""

import email
import email.policy
import io
import re
from dataclasses import dataclass
from itertools import takewhile

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchedFile, PatchSet

from bot.changes.diff import MAX_CHANGE_BYTES, MAX_CHANGE_LINES
from bot.domain.errors import InputError
from bot.domain.text import LEGACY, UTF_8, decode_text, encoding_of

_MAIL_START = re.compile(rb"^(?=From [0-9a-f]{40,64} )", re.MULTILINE)
_SUBJECT = re.compile(rb"^Subject:.*(?:\n[ \t].*)*+", re.MULTILINE | re.IGNORECASE)
_DIFFSTAT_END = re.compile(rb"^ \d+ files? changed.*\n", re.MULTILINE)
_GIT_FIELD = (
    rb"(?:old mode|new mode|deleted file mode|new file mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index|index)"
)
_FINAL_FIELDS = {"new mode", "deleted file mode", "new file mode", "rename to", "copy to", "index"}
"""A whole header with nothing after it has one of these."""
_GIT_HEADER = rb"diff --git .*\n(?:%s .*\n)*+(?:(?:Binary files |GIT binary patch).*\n)?" % _GIT_FIELD
_FILE_NAMES = rb"--- .*\n\+\+\+ .*\n"
_HUNK_LINES = rb"(?:[-+ @].*\n(?:\\.*\n)?|\n)*+"
_SECTION = re.compile(rb"(%s|(?!%s).*\n)?(%s%s)?" % (_GIT_HEADER, _FILE_NAMES, _FILE_NAMES, _HUNK_LINES))
"""Git's header or a line of other text, then any unified diff that follows it."""
_HUNK_HEADER = re.compile(rb"^@@ -[\d,]+ \+[\d,]+ @@", re.MULTILINE)
_MODE = re.compile(rb"(?:[0-7]{6}|10644)?")  # the second is how older Subversion spells 100644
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
    """The hunks, in the bytes in which they came."""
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
    """Raises InputError if a line outside the hunks shows that the diff's lines end in CR alone.

    Such a diff cannot be repaired: a carriage return may also belong to a file.
    """
    if _HEADER_AFTER_CR.search(line):
        raise InputError(
            "The diff's lines end in a carriage return (CR) alone. Save it with LF or CRLF line endings, "
            "or make it again with `git diff --output=FILE`."
        )


def _split_mail(mail: bytes) -> tuple[str, bytes]:
    """Returns the commit message, which may itself quote a diff, and the real diff after it."""
    _refuse_cr_endings(mail.partition(b"\n")[0])
    if stat := _DIFFSTAT_END.search(mail):
        head, diff = mail[: stat.start()].rpartition(b"\n---\n")[0], mail[stat.end() :]
    else:
        head, marker, rest = mail.partition(b"\ndiff --git ")
        diff = marker + rest
    headers, _, body = head.partition(b"\n\n")
    return f"{_subject(headers)}\n\n{decode_text(body)}", diff


def _subject(headers: bytes) -> str:
    """Returns the subject without its `[PATCH]`.

    Only its start is decoded, since the mail parser takes quadratic time.
    """
    found = _SUBJECT.search(headers)
    mail = email.message_from_bytes(found[0][:2_000] if found else b"", policy=email.policy.default)
    return re.sub(r"^\[[^]]*\] *", "", str(mail.get("Subject", "")))


def _patches(diff: bytes) -> list[FilePatch]:
    patches = []
    for header, unified in _SECTION.findall(diff):
        for line in (header, *re.findall(rb"(?m)^--- .*", unified)):
            _refuse_cr_endings(line)
        files = _parse_unified(unified) if unified else []
        if header.startswith(b"diff --git "):
            patches.append(_git_patch(header, files.pop(0) if files else None))
        elif binary := _BINARY.match(header):
            patches.append(_plain_patch(_unquoted(binary[1]), _unquoted(binary[2]), None))
        elif header.startswith((b"diff --cc ", b"diff --combined ")):
            raise InputError("This is the combined diff of a merge. Use `git diff MERGE^ MERGE` instead.")
        elif stray := _HUNK_HEADER.match(header):
            raise InputError(f"The diff has a hunk that belongs to no file: {_shown(stray[0])}. {_HOW_TO_MAKE_ONE}")
        patches += (_plain_patch(*_file_names(file), file) for file in files)
    if not all(patch.old_path or patch.new_path for patch in patches):
        raise InputError(f"The diff has a file that is neither there before nor after. {_HOW_TO_MAKE_ONE}")
    return patches


def _parse_unified(diff: bytes) -> list[PatchedFile]:
    """Parses the files and their hunks. They are decoded as Latin-1, which keeps every byte as it is."""
    diff = re.sub(rb"(?m)^\\.*", rb"\\ No newline at end of file", diff)  # `diff` translates it
    lines = io.StringIO(diff.decode("latin-1"))
    try:
        files = list(PatchSet(lines))
    except (UnidiffParseError, ValueError) as error:
        hunks = _HUNK_HEADER.findall(diff, 0, lines.tell())
        where = f" in the hunk {_shown(hunks[-1])}" if hunks else ""
        raise InputError(f"The diff is cut off or damaged{where}. {_HOW_TO_MAKE_ONE}") from error
    if not all(file and all(hunk.source_length or hunk.target_length for hunk in file) for file in files):
        raise InputError(f"The diff is cut off or damaged: a file has no hunk, or an empty one. {_HOW_TO_MAKE_ONE}")
    return files


def _git_patch(header: bytes, file: PatchedFile | None) -> FilePatch:
    title = header.partition(b"\n")[0]
    fields = {name.decode(): value for name, value in re.findall(rb"(?m)^(%s) (.*)" % _GIT_FIELD, header)}
    binary = b"\nBinary files " in header or b"\nGIT binary patch" in header
    if not (file or binary or fields.keys() & _FINAL_FIELDS):
        raise _damaged_header(title)
    names = _file_names(file) if file else _title_names(title)
    path = _one_path(*(_title_names(title) if _NO_FILE in names else names))
    added = "new file mode" in fields or names[0] == _NO_FILE
    deleted = "deleted file mode" in fields or names[1] == _NO_FILE
    old, new = (fields.get(f"rename {end}") or fields.get(f"copy {end}") for end in ("from", "to"))
    ids, _, mode = fields.get("index", b"").decode(errors="replace").partition(" ")
    old_id, _, new_id = ids.partition("..")
    return FilePatch(
        old_path=None if added else _relative(_unquoted(old)) if old else path,
        new_path=None if deleted else _relative(_unquoted(new)) if new else path,
        body=_body(file),
        old_mode=_mode(fields.get("old mode") or fields.get("deleted file mode") or mode.encode(), title),
        new_mode=_mode(fields.get("new mode") or fields.get("new file mode") or mode.encode(), title),
        copied="copy from" in fields,
        binary=binary,
        blob_ids=(old_id, new_id),
    )


def _plain_patch(old: bytes, new: bytes, file: PatchedFile | None) -> FilePatch:
    """Makes the patch of a file that has no git header. `file` is None if it is binary."""
    path = re.sub(rb"^[ab]/", b"", _relative(new if old == _NO_FILE else old))
    if _NO_FILE not in (old, new):
        path = _one_path(old, new)
    added, deleted = (file.is_added_file, file.is_removed_file) if file else (old == _NO_FILE, new == _NO_FILE)
    return FilePatch(None if added else path, None if deleted else path, _body(file), binary=file is None)


def _file_names(file: PatchedFile) -> tuple[bytes, bytes]:
    return _unquoted(file.source_file.encode("latin-1")), _unquoted(file.target_file.encode("latin-1"))


def _body(file: PatchedFile | None) -> bytes:
    """Writes the file's hunks out again, without the blank lines that may follow them."""
    return b"".join(str(hunk).rstrip("\n").encode("latin-1") + b"\n" for hunk in file or ())


def _title_names(title: bytes) -> tuple[bytes, bytes]:
    title = title.removeprefix(b"diff --git ")
    if quoted := re.fullmatch(rb"(%s) (%s)" % (_QUOTED, _QUOTED), title):
        return _unquoted(quoted[1]), _unquoted(quoted[2])
    middle = len(title) // 2  # Names may hold spaces, but the two are equally long unless the file was renamed.
    if title[middle : middle + 1] == b" ":
        return title[:middle], title[middle + 1 :]
    old, _, new = title.rpartition(b" ")
    return old or new, new


def _one_path(old: bytes, new: bytes) -> bytes:
    """Returns the file that both names mean: `a/x.py` and `b/x.py`, `x.py.orig` and `x.py`, `old/x.py` and `x.py`."""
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


def _mode(stated: bytes, title: bytes) -> str:
    if not _MODE.fullmatch(stated := stated.strip()):
        raise _damaged_header(title)
    return stated.decode() if stated in (b"100755", b"120000", b"160000") else "100644"


def _damaged_header(title: bytes) -> InputError:
    return InputError(f"The diff is cut off or damaged in the header {_shown(title)}. {_HOW_TO_MAKE_ONE}")


def _shown(text: bytes) -> str:
    return repr(decode_text(text[:80]))
