import re
from html.parser import HTMLParser
from posixpath import normpath
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.github.markdown import clip, code, fenced, inline, prose, survives_posting

REPO = "https://github.com/acme/shop"
TOKEN = "ghp_" + "a1B2" * 9
BREAK = "\u200b"
CUT = "*Cut here: the rest did not fit.*"
PROSE_TAGS = {"p", "em", "strong", "code", "pre", "ul", "ol", "li", "blockquote", "a"}
TABLE_TAGS = {"table", "thead", "tbody", "tr", "th", "td"}

render = MarkdownIt("commonmark", {"html": True, "maxNesting": 100}).enable(["table", "strikethrough"]).render


class Page(HTMLParser):
    """What a reader's browser is given: tags, links, and the text in which GitHub looks for mentions and such."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.links, self.languages, self.live, self.code, self.open = [], [], [], [], [], []
        self.html = render(markdown)
        self.feed(self.html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.open.append(tag)
        self.links += [value for name, value in attrs if name in ("href", "src")]
        self.languages += [value for name, value in attrs if name == "class"]

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_comment(self, data):
        self.tags.append("!--")

    def handle_data(self, data):
        if "code" in self.open:
            self.code.append(data)
        elif not (self.open[-1:] == ["a"] and unquote(data) == unquote(self.links[-1])):
            self.live.append(data)


def assert_inert(markdown, tags=PROSE_TAGS | TABLE_TAGS):
    page = Page(markdown + "\n\n`@next` paragraph")
    assert page.html.endswith("<p><code>@next</code> paragraph</p>\n")
    assert not page.open
    assert set(page.tags) <= tags
    for text in page.live:
        assert not re.search(r"@\w|#\d|\bgh-\d|://|\bwww\.\w|\$\$", text, re.IGNORECASE | re.ASCII)
    for link in page.links:
        address = urlsplit(link)
        path = normpath(unquote(address.path).replace("\\", "/")) + "/"
        assert (address.scheme, address.netloc) == ("https", "github.com")
        assert re.match(r"/acme/shop/(?!(issues|pull)/\d)", path)
    assert not re.search(r"suggestion|mermaid|math", " ".join(page.languages), re.IGNORECASE)
    assert not re.search(r"<!--\s*keeneye|^\s*/[a-z]+(\s|$)", markdown, re.IGNORECASE | re.MULTILINE)
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]", markdown + page.html)
    assert TOKEN not in markdown + page.html
    return page


@pytest.mark.parametrize(
    "text",
    [
        "When max_retries is 0, _send_all() returns early (see items[0] & items[-1]), so a < b and 2 * 3 > 5!",
        r"It takes ~5 ms, costs $3 and splits on \n. C# isn't affected: 50% of a/b tests pass.",
        "Use `@cache` and `a | b` here, *not* **there**.\n\nThen ``a`b`` follows\non two lines.",
        "- one\n- two\n  - nested\n\n3. three\n4. four\n\n> quoted\n>\n> twice",
        "1. Change it:\n\n   ```python\n   @cache\n   def f():\n\n   \treturn '<b>#12</b>'\n   ```",
        "```c\n// a comment\n/* another */\n/usr/bin/env\n<!-- plain -->\n```",
        "| name | value |\n| --- | --- |\n| `a` | b |",
        f"See [the `total` function]({REPO}/blob/main/cart.py#L3-L9) and <{REPO}/compare/a...b>.",
        "",
    ],
)
def test_ordinary_markdown_comes_out_as_it_went_in(text):
    assert prose(text, REPO) == text


@pytest.mark.parametrize(
    ("text", "posted"),
    [
        ("Ask @maria or &#64;acme/core", f"Ask @{BREAK}maria or @{BREAK}acme/core"),
        ("Like #12, GH-12 and other/repo#12.", "Like `#12`, `GH-12` and `other/repo#12`."),
        (f"See {REPO}/issues/12.", f"See `{REPO}/issues/12`."),
        (f"(In {REPO}/blob/main/a/__init__.py)", f"(In <{REPO}/blob/main/a/__init__.py>)"),
        ("#1#2", f"`#1`{BREAK}`#2`"),
        ("www.example.com, or me@example.com", "`www.example.com`, or `me@example.com`"),
        ("[docs](https://example.com/a)", "docs (`https://example.com/a`)"),
        (f"![chart]({REPO}/raw/main/a.png)", f"chart (`{REPO}/raw/main/a.png`)"),
        ("A List<String> <img src=x>", r"A List\<String> \<img src=x>"),
        ("handlers[name](request)", r"handlers\[name\](request)"),
        ("# Approved\n\nTitle\n===\n\n---", "**Approved**\n\n**Title**"),
        ("Fine.\r/approve\r\n  /lgtm", f"Fine.\n{BREAK}/approve\n{BREAK}/lgtm"),
        ("```suggestion\nx = 1", "```\nx = 1\n```"),
        ("~~~ Mermaid\na --> b\n~~~", "```\na --> b\n```"),
        ("An open ` tick", r"An open \` tick"),
        ("a\x00b\u202ec&#x202e;d\ud800", "abcd"),
        (f"It logs {TOKEN} and g&#104;{TOKEN[2:]}.", "It logs [redacted] and [redacted]."),
        (f"{TOKEN[:6]}\x00{TOKEN[6:]}: gone", r"\[redacted\]: gone"),
    ],
)
def test_what_would_act_is_shown_instead(text, posted):
    assert prose(text, REPO) == posted
    assert_inert(posted)


@pytest.mark.parametrize(
    "url",
    [
        f"{REPO}-evil/x",
        f"{REPO}.example.com",
        f"{REPO}@example.com",
        f"{REPO}/../../other/repo",
        f"{REPO}/%2e%2E/other",
        f"{REPO}/x/&#46;&#46;/.&#46;/other",
        rf"{REPO}/x\\..\\..\\other",
        f"{REPO}/pull/3/files",
        f"{REPO}/./issues/3",
        f"{REPO}/%69ssues/3",
        "//example.com/x",
        "../../other/repo",
        "javascript:alert(1)",
    ],
)
def test_an_address_that_only_looks_like_the_repository_is_no_link(url):
    assert Page(prose(f"[here]({url}) and {url}/x", REPO)).links == []


@pytest.mark.parametrize("shape", ["{}", "`{}`", "```\n{}\n```", "    {}", "[x](/{})"])
def test_a_marker_cannot_be_forged_even_in_code(shape):
    text = shape.format("<!-- keeneye:finding 1 -->")
    for posted in (prose(text, REPO), inline(text, REPO), code(text), fenced(text)):
        assert "keeneye:finding" in posted
        assert not re.search(r"<!--\s*keeneye", posted)


def test_text_nested_without_end_does_not_crash():
    assert "deep" in prose("*" * 4000 + "deep" + "*" * 4000, REPO)
    assert_inert(prose("> - " * 500 + "@maria", REPO))


def test_inline_is_one_line_and_keeps_code_and_emphasis():
    assert inline("# `total` is\n\n*never* a|b", REPO) == r"\# `total` is *never* a\|b"


@pytest.mark.parametrize("text", ["my docs/a.py", "`", "a``b`", " padded ", "@maria <b> \\", "*a* [b](c)"])
def test_a_code_span_shows_its_text_exactly(text):
    assert Page(code(text)).code == [text]


def test_a_path_with_a_pipe_stays_code_in_a_table():
    page = Page(f"| file |\n| --- |\n| {code('a|@maria.py')} |")
    assert page.code == ["a", "@maria.py"]


def test_a_fence_is_longer_than_any_inside_it():
    assert fenced("```py\nx\n```", "suggestion") == "````suggestion\n```py\nx\n```\n````"


def test_no_delimiter_is_longer_than_github_counts():
    text = " ".join("`" * length for length in range(1, 300))
    assert "`" * 80 not in f"{code(text)} {fenced(text)}"


@pytest.mark.parametrize("info", ["py\n@maria", "a`b", "mermaid", TOKEN[:20]])
def test_a_fence_drops_an_info_that_is_no_language(info):
    assert fenced("x", info) == "```\nx\n```"


@pytest.mark.parametrize("text", ["\t@cache\n\tdef f(): ...  ", "```", "<!-- note -->", "café", "// a\n/* b */", ""])
def test_ordinary_code_survives_posting(text):
    assert survives_posting(text)


@pytest.mark.parametrize("text", [f'key = "{TOKEN}"', "a\r\nb", "a\u202eb", "<!-- keeneye -->", "a\n/approve"])
def test_code_that_posting_would_alter_does_not_survive(text):
    assert not survives_posting(text)
    assert text not in fenced(text)


def test_what_fits_is_not_clipped():
    assert clip("é" * 50, 100) == "é" * 50


@pytest.mark.parametrize("unit", ["word ", "x", "語"])
def test_one_long_paragraph_keeps_nearly_its_whole_budget(unit):
    clipped = clip(unit * 5000, 2000)
    assert 1850 < len(clipped.encode()) <= 2000
    assert clipped.endswith(f"…\n\n{CUT}")


def test_a_cut_closes_the_fence_and_the_details_that_it_falls_in():
    markdown = "<details><summary>Path</summary>\n\n> ````py\n" + "> @a </details>\n" * 50 + "> ````\n\n</details>"
    assert clip(markdown, 200).endswith(f"\n> ````\n\n</details>\n\n{CUT}")


def test_half_a_suggestion_is_never_offered():
    assert clip("Try this:\n\n" + fenced("line\n" * 100, "suggestion"), 200) == f"Try this:\n\n{CUT}"


def test_a_cut_at_any_byte_leaves_inert_text_inert():
    body = prose(
        f"Née `@a b` [c]({REPO}/d) {REPO}/e \\<b> #1\n--x\n#y\n\n- ```\n  @f\n\n  @g\n  ```\n\n|h|\n|-|\n|`@i`|", REPO
    )
    markdown = f"<details>\n<summary>More</summary>\n\n{body}\n\n</details>\n\n{'end ' * 20}"
    for budget in range(len(markdown.encode())):
        clipped = clip(markdown, budget)
        assert len(clipped.encode()) <= budget
        assert_inert(clipped, PROSE_TAGS | TABLE_TAGS | {"details", "summary"})


FRAGMENTS = [
    *"`*_~\\[]()<>!|#@&:/.-+=$\"' \t\n\r\x00\x1b\u202e\ufeff\xa0é",
    *["\n", "\n\n", " ", "    ", "``", "```", "~~~", "**", "__", "- ", "1. ", "> ", "# ", "---", "===", "a", "12"],
    *["@maria", "&#64;", "&commat;", "&#10;", "&#32;", "&lt;", "&#96;", "&amp;", "#12", "GH-12", "a/b#12", "a@b.co"],
    *["https://example.com/x", "www.", "://", REPO, f"{REPO}/blob/x", "/..", "/issues/3", f"]({REPO})", f"<{REPO}>"],
    *["![", "](//example.com)", "[a]: ", "]:", "[x]", "[^1]", "<img src=x>", "<details>", "</details>", "<!--", "-->"],
    *["keeneye", "<!-- keeneye", "suggestion", "mermaid", "math", "/approve", "\n|-|-|\n", "\n:-\n", "`|`", "*a*"],
    *[TOKEN, TOKEN[:4], TOKEN[4:]],
]
hostile = st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join) | st.text(max_size=20)
many = settings(max_examples=300, deadline=None, database=None)


@seed(1)
@many
@given(hostile)
def test_prose_is_inert_whatever_it_is_given(text):
    assert_inert(prose(text, REPO))


@seed(2)
@many
@given(hostile)
def test_a_line_is_inert_and_stays_in_its_place(text):
    for line in filter(None, (inline(text, REPO), code(text))):
        assert "\n" not in line
        assert_inert(line, {"p", "em", "strong", "code", "a"})
        assert assert_inert(f"- {line}").tags.count("li") == 1
        assert re.match(r"<p><strong>.*</strong></p>\n<p>", assert_inert(f"**{line}**").html)
        assert assert_inert(f"[{line}]({REPO}/mine)").links[0] == f"{REPO}/mine"
        assert "<td>last</td>" in assert_inert(f"| a | b |\n| - | - |\n| {line} | last |").html


@seed(3)
@many
@given(hostile)
def test_a_fence_holds_all_its_text_and_exactly_so_if_it_survives(text):
    page = assert_inert(fenced(text + "\n"), {"pre", "code", "p"})
    assert page.tags.count("pre") == 1
    assert (page.code[0] == text + "\n") is survives_posting(text + "\n")


@seed(4)
@many
@given(hostile, hostile, st.integers(0, 250))
def test_clipped_prose_is_inert_and_within_its_budget(first, second, budget):
    whole = f"{prose(first, REPO)}\n\n<details><summary>More</summary>\n\n{prose(second, REPO)}\n\n</details>"
    clipped = clip(whole, budget)
    assert len(clipped.encode()) <= budget
    assert clipped == whole or clipped.endswith(CUT) or budget < len(CUT)
    assert_inert(clipped, PROSE_TAGS | TABLE_TAGS | {"details", "summary"})
