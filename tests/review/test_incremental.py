"""A reviewed patch is free only while it, and the code that it uses, are the same."""

import pytest

from tests.review.pull import Pull

CART = "shop/cart.py"
CODE = """LIMIT = 10


class Basket:
    size = 0


def total(items):
    return sum(items)


def unrelated():
    return 1
"""
TILL = {
    "shop/till.py": "from shop.cart import LIMIT, Basket, total\n\n\n"
    "def pay(basket: Basket):\n    return min(total(basket), LIMIT)\n"
}
PAYS = "+5|    return min(total(basket), LIMIT)"
NEW_TOTAL = {CART: CODE.replace("total(items)", "total(items, currency)")}
TAX = {"tax.py": "VAT = 19\n"}
STEPS = "steps.py"
GUARD = "    require_login(user)"


@pytest.fixture(params=[True, False], ids=["readable", "unreadable"])
def reviewed(request, tmp_path, model):
    """Opens a pull request and reviews it. After a push, the head before it may be beyond reading."""

    def reviewed(files, base=()):
        pull = Pull(tmp_path, model, {CART: CODE, **dict(base)}, keeps_old_heads=request.param)
        pull.force_push(files)
        return pull

    return reviewed


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("total(items)", "total(items, currency)", "total in shop/cart.py, which has changed"),
        ("size = 0", "size = None", "Basket in shop/cart.py, which has changed"),
        ("LIMIT = 10", "LIMIT = '10'", "LIMIT in shop/cart.py, which has changed"),
        ("def total", "def subtotal", "total in shop/cart.py, which is no longer there"),
    ],
)
def test_a_rebase_onto_a_changed_definition_is_read_once(reviewed, old, new, told):
    pull = reviewed(TILL | TAX)
    pull.move_base({CART: CODE.replace(old, new)})
    shown = pull.force_push(TILL | TAX)

    assert PAYS in shown
    assert f"- shop/till.py uses {told}" in shown
    assert new in shown or "no longer" in told
    assert "VAT = 19" not in shown
    pull.move_base({"NEWS.md": "Released.\n"})
    assert not pull.force_push(TILL | TAX)


def test_a_rebase_onto_other_changes_to_the_same_files_is_free(reviewed):
    def edited(code):
        return TILL | {CART: f"{code}\n\ndef double(items):\n    return 2 * total(items)\n"}

    pull = reviewed(edited(CODE))
    moved = "import os\n\n" + CODE.replace("def unrelated()", "def unrelated(x)")
    pull.move_base({CART: moved, "shop/report.py": "def total():\n    return 0\n"})

    assert not pull.force_push(edited(moved))


@pytest.mark.parametrize("argument", ["        4,\n        5,\n", ""], ids=["added", "removed"])
def test_an_edited_argument_uses_the_callee_above_it_by_whatever_name(reviewed, argument):
    call = "from shop.cart import total as add\n\n\ndef pay():\n    return add(\n" + "        1,\n" * 5 + "%s    )\n"
    pull = reviewed({"till.py": call % argument}, base={"till.py": call % "        4,\n"})
    pull.move_base(NEW_TOTAL)

    assert "def total(items, currency)" in pull.force_push({"till.py": call % argument})


def test_the_authors_change_to_a_callee_brings_its_callers_back(reviewed):
    assert PAYS in reviewed(TILL).force_push(TILL | NEW_TOTAL)


def test_a_file_lost_in_a_conflict_has_the_rest_read_again(reviewed):
    pull = reviewed(TILL | {"limits.yaml": "most: 5\n"}, base={"limits.yaml": "most: 1\n"})
    pull.move_base({"limits.yaml": "most: 2\n"})
    shown = pull.force_push(TILL)

    assert PAYS in shown
    assert "without them:\n- limits.yaml" in shown


def test_an_edit_lost_in_a_conflict_has_the_files_whole_diff_read(reviewed):
    def script(first, last):
        return {"steps.py": f"{first}()\n" + "step()\n" * 20 + f"{last}()\n"}

    pull = reviewed(script("guard", "divide"), base=script("begin", "end"))
    pull.move_base(script("start", "end"))

    assert "+22|divide()" in pull.force_push(script("start", "divide"))


def steps(header="", **before):
    """Forty steps, with a line before some of them: `steps(s5=GUARD)`."""
    lines = [line for n in range(40) for line in (before.get(f"s{n}"), f"    step_{n}(user)") if line]
    return "\n".join([f"{header}def handle(user):", *lines, ""])


@pytest.mark.parametrize(
    ("pushed", "shown"),
    [
        ({"s20": GUARD}, "+31"),
        ({"s6": GUARD}, "+17"),
        ({"s30": "    log(user)"}, "-7"),
        ({"s5": GUARD, "s20": GUARD, "s30": "    log(user)"}, "+32"),
    ],
    ids=["moved", "moved by a line", "dropped", "copied"],
)
def test_an_edit_that_comes_with_a_rebase_is_read(tmp_path, model, pushed, shown):
    pull = Pull(tmp_path, model, {STEPS: steps()})
    pull.force_push({STEPS: steps(s5=GUARD)} | TAX)
    pull.move_base({STEPS: steps("# Licence.\n" * 9)})

    assert f"{shown}|{GUARD}" in pull.force_push({STEPS: steps("# Licence.\n" * 9, **pushed)} | TAX)


def test_a_rebase_over_a_change_to_the_next_line_costs_nothing(tmp_path, model):
    pull = Pull(tmp_path, model, {STEPS: steps()})
    pull.force_push({STEPS: steps(s5=GUARD)})
    pull.move_base({STEPS: steps().replace("step_4", "fourth")})
    pull.force_push({STEPS: steps(s5=GUARD).replace("step_4", "fourth")})

    assert (pull.report.findings, model.requests) == ((), [])
