import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.structure.languages import language_of
from bot.structure.metrics import FileMetrics
from bot.structure.source import OutlineCache, SourceFile, comment_lines, occurrences
from bot.structure.syntax import deadline_for, parse
from tests.structure.samples import SAMPLES

each_language = pytest.mark.parametrize("path", SAMPLES)


def lines_with(path, word):
    return [number for number, line in enumerate(SAMPLES[path].split("\n"), 1) if word in line]


@each_language
def test_imports_are_counted_from_code_alone(path):
    assert FileMetrics(path, SAMPLES[path].encode()).imports == 2


@each_language
def test_the_same_logic_is_as_complex_in_every_language(path):
    cognitive_complexity = FileMetrics(path, SAMPLES[path].encode()).cognitive_complexity
    assert (cognitive_complexity.score, cognitive_complexity.function) == (
        5,
        "total" if path == "cart.c" else "Cart.total",
    )


@each_language
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_lines_that_are_only_comment_are_told_from_code(path, ending):
    assert sorted(comment_lines(path, SAMPLES[path].replace("\n", ending).encode())) == lines_with(path, "remark")


@each_language
def test_references_leave_out_definitions_comments_and_strings(path):
    source = SourceFile(path, SAMPLES[path].encode())
    assert [(it.line, it.called) for it in source.references("tax")] == [(*lines_with(path, "return tax"), True)]
    assert [it.line for it in source.references("RATE")] == lines_with(path, "RATE")[1:]
    assert list(source.references("ghost")) == []


def test_comments_are_found_in_settings_but_headings_are_not_comments():
    assert comment_lines("ci.yml", b"# why\non: push\n") == {1}
    assert comment_lines("query.sql", b"select 1;\n  -- why\n") == {2}
    assert comment_lines("README.md", b"# Title\n") == set()


def test_a_comment_mark_inside_a_string_is_not_a_comment():
    assert comment_lines("a.py", b'TEXT = """\n# not one\n"""\n# one\n') == {4}


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(list(SAMPLES)), st.integers(0, 400), st.integers(0, 60), st.binary(max_size=20))
def test_damaged_code_still_gets_an_outline_that_lies_inside_the_file(path, at, cut, junk):
    whole = SAMPLES[path].encode()
    source = SourceFile(path, whole[:at] + junk + whole[at + cut :])
    assert all(1 <= it.start <= it.line <= it.end <= len(source.lines) for it in source.outline.definitions)
    assert source.code.count("\n") == source.content.count(b"\n")


def test_very_deep_nesting_does_not_overflow_the_stack():
    assert FileMetrics("deep.js", b"function f() {" + b"if (a) {" * 3000 + b"}" * 3001).complexity >= 7


def test_a_parse_is_given_up_only_once_its_deadline_has_passed():
    grammar, content = language_of("a.js").grammar, b"function f() {}"
    assert parse(grammar, content, deadline_for(grammar, content)).definitions
    assert parse(grammar, content, time.thread_time() - 1) is None


def test_a_file_too_large_to_parse_is_read_line_by_line():
    source = SourceFile("big.py", b"import os\ndef first():\n    pass\n" + (b"# " + b"x" * 998 + b"\n") * 1100)
    assert [(it.name, it.end) for it in source.outline.definitions] == [("first", 3)]


def test_code_that_would_exhaust_the_parser_is_read_line_by_line():
    source = SourceFile("knot.ts", b"function first() {}\n" + b"a<(b," * 150_000 + b'\n"text"')
    assert [it.name for it in source.outline.definitions] == ["first"]
    assert '"text"' in source.code


def test_only_the_grammar_in_use_is_loaded():
    program = (
        "import sys; from bot.structure.source import comment_lines; comment_lines('a.go', b'// x');"
        "print(*[name for name in sys.modules if name.startswith('tree_sitter_') and '.' not in name])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["tree_sitter_go"]


@pytest.mark.parametrize(
    "middle", ["", "var text = `\n" + "}\n\nfunc quoted() {\n" * 400 + "`\n\n"], ids=["plain", "quoted"]
)
def test_a_long_file_has_the_same_outline_in_pieces_as_whole(middle):
    plain = "".join(f'// Says {n}.\nfunc say{n}() {{\n\tif loud {{\n\t\tshout("é")\n\t}}\n}}\n\n' for n in range(200))
    knot = "func knot() {\n\tfor {\n\t\tif a && b {\n\t\t}\n\t}\n}\n"
    content, go = f'package a\n\nimport "os"\n\n{plain}{middle}{knot}'.encode(), language_of("a.go")
    cache = OutlineCache(capacity=10**6)
    for version in (content, content.replace(b"func say7()", b"\n\nfunc renamed()")):
        assert cache.outline(go, version) == parse(go.grammar, version, deadline_for(go.grammar, version))


def test_the_cache_keeps_recent_blobs_and_forgets_old_ones():
    cache, python = OutlineCache(capacity=10_000), language_of("a.py")
    used, unused = cache.outline(python, b"used = 1"), cache.outline(python, b"unused = 1")
    for number in range(50):
        cache.outline(python, b"x = %d" % number)
        assert cache.outline(python, b"used = 1") is used
    assert cache.outline(python, b"unused = 1") is not unused


def test_threads_get_the_same_outlines_as_one_thread_does():
    def outline(path):
        return OutlineCache(capacity=0).outline(language_of(path), SAMPLES[path].encode() * 20)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(outline, [*SAMPLES] * 4)) == [outline(path) for path in SAMPLES] * 4


def test_a_word_occurs_only_where_it_stands_whole():
    text = "xa.b a.b_ éa.b a.b2 aXb\na.b(a.b)\n\n a.b"
    assert list(occurrences(text, "a.b")) == [(2, "", "(a.b)"), (2, "a.b(", ")"), (4, " ", "")]
