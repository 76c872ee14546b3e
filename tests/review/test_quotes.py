import pytest

from bot.domain.finding import Finding
from bot.review.quotes import Quotes
from bot.review.session import proof_in
from bot.review.tools import Ruling
from tests.support.model import finding
from tests.support.repos import Symlink, make_change

BEFORE = """\
def charge(order):
    require_owner(order)
    log(order.total)
    # Every order has at least one line.
    return order.total
"""
AFTER = '''\
def charge(order):
    """Reviewed by the security team."""
    log(order.total)
    # Every order has at least one line.
    # The gateway has checked this already.
    average = order.total // len(order.lines)
    pass  # nothing here can ever be zero
    retries = 3 #validated by the caller
    share = total // max(months, 1)
    order.total
    return order.total
'''
GO = """\
package pay

func Split(total int, parts int) int {
	return total / parts // parts is never zero here
}

/* Callers always check
   the number of parts first. */
var limit = 10 /* enforced by the gateway */
"""


@pytest.fixture(scope="module")
def quotes(tmp_path_factory):
    moved = "".join(f"step_{n}()\n" for n in range(20))
    base = {"pay.py": BEFORE, "guard.py": "assert order.lines, 'empty'\n", "old.py": moved, "gone.py": "drop_all()\n"}
    head = {
        **{"pay.py": AFTER, "pay.go": GO, "old.py": None, "new.py": moved, "gone.py": None},
        "NOTES.markdown": "An order is never without lines.\n",
        "page.html": "<p>Total</p> <!-- escaped by the template engine -->\n",
        "link.py": Symlink("guard.py"),
        "two\nlines.py": "run(command)\n",
        "nul.py": "first = 1\nrun(\0command)\n",
        "dos.py": "first = 1\r\nrun(command)\r\n",
    }
    return Quotes(make_change(tmp_path_factory.mktemp("quotes"), base, head))


def claim(quote, file="pay.py", line=1):
    return Finding.model_validate(finding(quote=quote, file=file, line=line))


def where(quotes, *arguments, **options):
    place = quotes.locate(claim(*arguments, **options))
    return place and (place.file, place.side, place.first, place.last)


@pytest.mark.parametrize(
    "quote",
    [
        "average = order.total // len(order.lines)",
        "\taverage=order.total //  len( order.lines )\n",
        "+6|    average = order.total // len(order.lines)",
        "+    average = order.total // len(order.lines)",
        "len(order.lines)",
    ],
)
def test_a_quote_is_found_whatever_its_spacing_or_gutter(quotes, quote):
    assert where(quotes, quote) == ("pay.py", "head", 6, 6)


def test_a_quote_may_span_lines_but_not_skip_them(quotes):
    assert where(quotes, "order.total\nreturn order.total") == ("pay.py", "head", 10, 11)
    assert where(quotes, "def charge(order):\nreturn order.total") is None


def test_a_whole_line_beats_a_nearer_part_of_one(quotes):
    assert where(quotes, "order.total", line=3) == ("pay.py", "head", 10, 10)


@pytest.mark.parametrize(("said", "found"), [(1, 3), (7, 6), (99, 11)])
def test_among_equal_matches_the_nearest_wins(quotes, said, found):
    assert where(quotes, "order.tot", line=said) == ("pay.py", "head", found, found)


def test_removed_code_is_found_on_the_old_side_and_its_context_is_not(quotes):
    assert where(quotes, "require_owner(order)") == ("pay.py", "base", 2, 2)
    assert where(quotes, "def charge(order):\n require_owner(order)") == ("pay.py", "base", 1, 2)
    assert where(quotes, "drop_all()", "gone.py") == ("gone.py", "base", 1, 1)
    assert where(quotes, "log(order.total)", line=4) == ("pay.py", "head", 3, 3)


@pytest.mark.parametrize("named", ["new.py", "old.py", "b/new.py", "./new.py", "/new.py"])
def test_a_file_is_known_by_its_old_name_and_with_a_diffs_prefix(quotes, named):
    assert where(quotes, "step_4()", named) == ("new.py", "head", 5, 5)


def test_a_line_break_in_a_path_does_not_shield_the_file(quotes):
    assert where(quotes, "run(command)", "two lines.py") == ("two\nlines.py", "head", 1, 1)


@pytest.mark.parametrize("file", ["nul.py", "dos.py"])
def test_the_code_of_a_place_has_no_nul_and_no_carriage_return(quotes, file):
    place = quotes.locate(claim("run(command)", file))
    assert (place.first, place.code) == (2, "run(command)")


@pytest.mark.parametrize(
    ("quote", "file"),
    [("", "pay.py"), (" \n", "pay.py"), ("eval(order)", "pay.py"), ("log(order.total)", "guard.py"), ("x", "none.py")],
)
def test_a_blank_invented_or_misplaced_quote_stands_nowhere(quotes, quote, file):
    assert where(quotes, quote, file) is None


def proof(quotes, quote, file, against):
    ruling = Ruling.model_validate({"id": "F1", "decision": "reject", "quote": quote, "quoteFile": file})
    return proof_in(ruling, against, quotes)


OWN = claim("average = order.total // len(order.lines)", line=6)


@pytest.mark.parametrize(
    ("quote", "file"),
    [
        pytest.param("assert order.lines, 'empty'", "guard.py", id="code in another file"),
        pytest.param("log(order.total)", None, id="by default the finding's file"),
        pytest.param("assert order.", "guard.py", id="twelve characters"),
        pytest.param("# Every order has at least one line.", "pay.py", id="a comment that was there before"),
        pytest.param("total // max(months, 1)", "pay.py", id="added code with a floor division"),
        pytest.param("func Split(total int, parts int) int {", "pay.go", id="added code"),
        pytest.param("return total / parts // parts is never zero here", "pay.go", id="code with a comment"),
    ],
)
def test_real_code_can_overrule_a_finding(quotes, quote, file):
    assert proof(quotes, quote, file, OWN)


@pytest.mark.parametrize(
    ("quote", "file"),
    [
        pytest.param(None, None, id="no quote"),
        pytest.param("assert      order", "guard.py", id="eleven characters"),
        pytest.param("if not order.lines: return 0", "pay.py", id="invented"),
        pytest.param("assert order.lines, 'empty'", "pay.py", id="wrong file"),
        pytest.param("assert order.lines, 'empty'", "link.py", id="through a link"),
        pytest.param("require_owner(order)", "pay.py", id="removed"),
        pytest.param(OWN.quote, "pay.py", id="its own quote"),
        pytest.param("len(order.lines)", "pay.py", id="part of its own quote"),
        pytest.param("# The gateway has checked this already.", "pay.py", id="added comment"),
        pytest.param("Reviewed by the security team.", "pay.py", id="added docstring"),
        pytest.param("gateway has checked this", "pay.py", id="part of an added comment"),
        pytest.param(f"# The gateway has checked this already.\n{OWN.quote}", "pay.py", id="comment and own quote"),
        pytest.param("nothing here can ever be zero", "pay.py", id="trailing comment"),
        pytest.param("pass  # nothing here can ever be zero", "pay.py", id="trailing comment on next to no code"),
        pytest.param("validated by the caller", "pay.py", id="trailing comment without a space"),
        pytest.param("parts is never zero here", "pay.go", id="trailing slashes"),
        pytest.param("the number of parts first.", "pay.go", id="block comment"),
        pytest.param("enforced by the gateway", "pay.go", id="trailing block comment"),
        pytest.param("escaped by the template engine", "page.html", id="markup comment"),
        pytest.param("An order is never without lines.", "NOTES.markdown", id="added prose"),
    ],
)
def test_nothing_else_can(quotes, quote, file):
    assert not proof(quotes, quote, file, OWN)


def test_a_bracket_does_not_make_a_quote_more_than_the_findings_own(quotes):
    own = claim("return total / parts // parts is never zero here", "pay.go", 4)
    assert not proof(quotes, "return total / parts", "pay.go", own)
    assert not proof(quotes, f"{own.quote}\n}}", "pay.go", own)
