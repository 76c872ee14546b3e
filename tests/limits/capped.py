"""Input that is past a limit, or that once took far too long. Run as a program, under a cap on memory and CPU time.

It prints a line for each case, with what the user would be told. Unbounded work kills it before the case's line.
"""

import json
import resource
import sys
from pathlib import Path
from tempfile import mkdtemp

from bot.changes import diff
from bot.changes.diff import MAX_CHANGE_LINES, MAX_LINE_BYTES
from bot.changes.git import Git
from bot.changes.local import local_change
from bot.changes.patch_file import read_patch_file
from bot.changes.snapshot import GitSnapshot
from bot.ci.boundary import derive_boundary
from bot.cli.events import exported_events
from bot.cli.formats.sarif_input import read_runs
from bot.cli.input_files import JsonDocument, read_documents
from bot.cli.review.inputs import read_diff
from bot.domain.errors import InputError
from bot.github.commands import find_command
from bot.github.markdown import prose
from bot.policy.config_file import parse_config
from bot.policy.exemplars import EXEMPLAR_FILE
from bot.policy.instructions import load_instructions
from bot.policy.locations import EXEMPLARS_PATH
from bot.structure.classify import classify_files
from bot.web.api import read_batch
from tests.support.repos import BareRepo, make_change

MEMORY_BYTES, CPU_SECONDS = 1 << 30, 60
CASES = {}


def case(told):
    def register(function):
        CASES[function.__name__] = function, told
        return function

    return register


def tree(repo, rows):
    return repo.raw("mktree", stdin="".join(f"{row}\n" for row in rows).encode()).decode().strip()


def repeated_trees(folder, widths):
    """A small change that adds as many paths as the product of `widths`."""
    repo, entry = BareRepo(folder), f"160000 commit {'1' * 40}"
    for width in widths:
        top = tree(repo, (f"{entry}\t{number}" for number in range(width)))
        entry = f"040000 tree {top}"
    return diff.load_change(Git(repo.path), tree(repo, []), top)


def lone_diff(folder, content):
    with local_change(folder, diff=content) as local:
        return local.change.files


def sarif(result, times=1, **rule):
    run = {"tool": {"driver": {"name": "lint", "rules": [{"id": "r", **rule}]}}, "results": [result] * times}
    return read_runs(JsonDocument("a.sarif:1", {"runs": [run]}))[0].results


@case("over 1,000,000 files, or over 200 MB of file names")
def a_billion_files(folder):
    repeated_trees(folder, [1_000] * 3)


@case("touches over 100,000 files")
def too_many_changed_files(folder):
    repeated_trees(folder, [100, 1_001])


@case("[('a.csv', False), ('a.py', True)] its diff has a line of over 200 kB")
def a_line_too_long(folder):
    long = "x" * (MAX_LINE_BYTES + 1)
    skipped = classify_files(make_change(folder, {}, {"a.py": long, "a.csv": long, "b.py": long[10:]}), ()).skipped
    [alone] = lone_diff(folder, f"--- /dev/null\n+++ b/a.py\n@@ -0,0 +1 @@\n+{long}\n".encode())
    return f"{[(skip.file, skip.unread) for skip in skipped]} {alone.unreadable}"


@case("over 32 MB or 400,000 lines")
def an_endless_diff(folder):
    read_patch_file(read_diff("/dev/zero"))


@case("over 32 MB or 400,000 lines")
def a_diff_of_empty_lines(folder):
    lines = 30 * MAX_CHANGE_LINES
    lone_diff(folder, b"--- /dev/null\n+++ b/a\n@@ -0,0 +1,%d @@\n" % lines + b"+\n" * lines)


@case("over 2,000,000 lines")
def small_hunks_at_high_line_numbers(folder):
    lone_diff(folder, b"".join(b"--- %d\n+++ %d\n@@ -999999 +999999 @@\n-a\n+b\n" % (n, n) for n in range(500)))


@case("names no changed file")
def long_headers_in_a_diff(folder):
    read_patch_file(b"From %s x\nSubject: %s\n\n" % (b"a" * 40, b"=?a " * 500_000))


@case("names no changed file")
def a_long_binary_notice(folder):
    read_patch_file(b"Binary files " + b" and " * 200_000)


@case("larger than 50 kB")
def a_large_config(folder):
    return parse_config(b"fail_on: major\n" * 1_000_000).problems


@case("nested more than 20 deep")
def deep_yaml(folder):
    return EXEMPLAR_FILE.parse(b"[" * 400_000, EXEMPLARS_PATH).problems


@case("take no YAML aliases")
def aliases_that_multiply(folder):
    doubling = "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
    return EXEMPLAR_FILE.parse(f"a0: &a0 [x]\n{doubling}".encode(), EXEMPLARS_PATH).problems


@case("['aaaaaaaaaaaab']")
def patterns_that_would_backtrack(folder):
    pattern = "*a" * 12 + "*b"
    rules = f"{pattern} linguist-generated\na{' ' * 1_000_000}x\n"
    change = make_change(folder, {".gitattributes": rules}, {"a" * 200: "x\n", "a" * 12 + "b": "x\n"})
    return [
        skip.file
        for skip in classify_files(change, parse_config(f"ignore: '{pattern}'".encode()).config.ignore).skipped
    ]


@case("covers=()")
def a_recipe_shared_by_thousands_of_targets(folder):
    workflow = "on: pull_request\njobs: {a: {steps: [{run: make 14999}]}}"
    makefile = "".join(f"{n} " for n in range(15_000)) + ":\n" + "\t:\n" * 35_000
    change = make_change(folder, {".github/workflows/ci.yml": workflow, "Makefile": makefile}, {"a.py": "x\n"})
    return derive_boundary(change.base, change, ["a.py"], None, "main", None)


@case("Be brief. [This file is too large to read.]")
def many_large_instruction_files(folder):
    repo = BareRepo(folder)
    short, long = (
        repo.raw("hash-object", "-w", "--stdin", stdin=text).decode().strip()
        for text in (b"Be brief.", b"x" * 3_900_000)
    )
    inner = tree(repo, [f"100644 blob {long}\tAGENTS.md"])
    top = tree(repo, [f"100644 blob {short}\tREVIEW.md", *(f"040000 tree {inner}\t{n}" for n in range(400))])
    trusted = GitSnapshot(Git(repo.path), top)
    texts = [each.text for each in load_instructions(trusted, [f"{n}/a.py" for n in range(400)])]
    return f"{texts[0]} {next(text for text in texts if 'too large' in text)}"


@case("```\na|a|")
def tables_of_short_rows(folder):
    return prose(("a|" * 500 + "\n" + "-|" * 500 + "\n" + "a\n" * 120 + "\n") * 30, "")


@case("verb=<Verb.HELP")
def a_comment_of_escaped_lines(folder):
    return find_command("\\*a\n" * 2_400 + "/keeneye help", "keeneye")


@case("/dev/zero holds over 200 MB")
def an_endless_import(folder):
    read_documents("/dev/zero")


@case("and at least 9,981 more")
def an_import_of_nothing_but_problems(folder):
    exported_events([JsonDocument("a.json:1", [1] * 9_000_000)], None)


@case("runs[0].results[0].message: Field required")
def a_log_of_nothing_but_problems(folder):
    sarif({}, 3_000_000)


@case("20000")
def a_message_that_multiplies(folder):
    [result] = sarif({"message": {"text": "{0}" * 100_000, "arguments": ["x" * 1_000_000]}})
    return result.fields.message.count("x")


@case("True")
def a_large_rule_with_many_results(folder):
    tags = ["tag"] * 500_000 + ["security"]
    return sarif({"ruleId": "r", "message": {}}, 4_000, properties={"tags": tags})[-1].security


@case("over 500,000 JSON values")
def a_batch_of_empty_objects(folder):
    read_batch(b'{"events": [%s[]]}' % (b"[{}]," * 5_000_000))


def main(folder):
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    for name, (function, _) in CASES.items():
        try:
            told = function(Path(mkdtemp(dir=folder)))
        except InputError as error:
            told = error
        print(json.dumps([name, str(told)]), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
