import pytest

from bot.structure.related import related_code
from tests.structure.samples import SAMPLES
from tests.support.repos import make_change

FILLER = "    scale += 0\n" * 30
PRICE = (
    "import decimal\n\n\ndef unit_price(item):\n    scale = item.grams\n" + FILLER + "    return item.price / scale\n"
)
REPRICED = PRICE.replace("item.price / scale", "float(item.price / scale)")
LABEL = "from shop.price import unit_price\n\n\ndef label(item):\n    return unit_price(item).quantize(CENTS)\n"


@pytest.fixture
def related(tmp_path):
    def gather(base, head, budget=8000):
        change = make_change(tmp_path, base, head)
        [excerpts] = related_code(change, [change.files], [budget])
        taken = [(it.path, line) for it in excerpts for line in range(it.start, it.end + 1)]
        assert len(taken) == len(set(taken))
        assert sum(len(line) + 1 for it in excerpts for line in it.lines) <= 4 * budget
        for it in excerpts:
            assert list(it.lines) == change.head.text(it.path).split("\n")[it.start - 1 : it.end]
        return excerpts

    return gather


def whys(excerpts):
    return [(it.path, why) for it in excerpts for why in it.why.split("; ")]


def paths(excerpts):
    return {it.path for it in excerpts}


def text(excerpts):
    return "\n".join(line for it in excerpts for line in it.lines)


def test_a_changed_function_comes_whole_with_its_caller_and_not_its_test(related):
    test = "from shop import price\n\n\ndef test_it():\n    assert price.unit_price(ITEM)\n"
    found = related(
        {"shop/price.py": PRICE, "shop/label.py": LABEL, "tests/test_a.py": test}, {"shop/price.py": REPRICED}
    )
    assert whys(found) == [
        ("shop/price.py", "the whole of changed function unit_price"),
        ("shop/label.py", "calls unit_price"),
    ]
    assert (found[0].start, found[0].end) == (4, 36)
    assert "quantize(CENTS)" in text(found)


@pytest.mark.parametrize("path", SAMPLES)
def test_a_caller_and_a_definition_are_found_in_every_language(related, path):
    top, last = SAMPLES[path].rsplit("tax", 1)
    before = top.rpartition("\n")
    spaced = before[0] + "\n" * 9 + before[2] + "tax" + last
    found = related({path: spaced}, {path: spaced[: -len(last)] + last.replace("RATE", "RATE + RATE")})
    assert "calls" in [why.split()[0] for _, why in whys(found) if why.endswith("tax")]
    assert "19" in text(found)


def test_the_imported_definition_is_shown_and_not_its_namesakes(related):
    base = {
        "src/util/index.ts": "export * from './round';\n",
        "src/util/round.ts": "export function roundUp(x) {\n  return Math.ceil(x);\n}\n",
        "tools/round.py": "def roundUp(x):\n    pass\n",
        "legacy/maths.ts": "export function roundUp(x) {}\nexport function clampTo(x) {}\n",
    }
    head = {"src/cart.ts": "import { roundUp } from './util';\nimport { clampTo } from 'lib';\nclampTo(roundUp(1));\n"}
    assert whys(related(base, head)) == [("src/util/round.ts", "defines roundUp")]


def test_go_callers_are_told_apart_by_package(related):
    base = {
        "wal/wal.go": "package wal\n\nfunc Open(dir string) {}\n",
        "wal/repair.go": "package wal\n\nfunc repair() { Open(dir) }\n",
        "db/db.go": 'package db\n\nimport log "example.com/x/wal"\n\nfunc start() { log.Open(dir) }\n',
        "cmd/main.go": 'package main\n\nimport "os"\n\nfunc run() { os.Open(dir) }\n',
        "zip/zip.go": "package zip\n\nfunc Open() {}\n\nfunc list() { Open() }\n",
    }
    found = related(base, {"wal/wal.go": "package wal\n\nfunc Open(dir string, sync bool) {}\n"})
    assert sorted(whys(found)) == [("db/db.go", "calls Open"), ("wal/repair.go", "calls Open")]


@pytest.mark.parametrize("price", [PRICE.replace("unit_price", "price_per_gram"), "import decimal\n", None])
def test_callers_left_behind_by_a_rename_or_a_removal_are_shown(related, price):
    found = related({"shop/price.py": PRICE, "shop/label.py": LABEL}, {"shop/price.py": price})
    assert ("shop/label.py", "calls unit_price") in whys(found)
    assert "from shop.price import unit_price" in text(found)


def test_imports_left_behind_by_a_moved_file_are_shown(related):
    base = {
        "shop/price.py": PRICE,
        "shop/label.py": LABEL,
        "shop/ready.py": "from shop.money.price import unit_price\n",
        "web/view.py": "from stocks.price import quote\n",
    }
    found = related(base, {"shop/price.py": None, "shop/money/price.py": PRICE})
    assert whys(found) == [("shop/label.py", "may still import shop/price.py")]


@pytest.mark.timeout(30)
def test_a_moved_file_that_no_import_could_name_leaves_nothing_behind(related):
    settings, start = "module.exports = { root: true };\n", "(async () => {})();\n"
    base = {".eslintrc.js": settings, "index.js": start}
    assert related(base, dict.fromkeys(base) | {".eslintrc.cjs": settings, "main.js": start}) == []


def test_removing_a_functions_last_lines_changes_it_but_removing_its_neighbour_does_not(related):
    kept = PRICE.replace("    return item.price / scale\n", "")
    assert "item.grams" in text(related({"a.py": PRICE}, {"a.py": kept}))
    assert "item.grams" not in text(related({"a.py": PRICE + "\n\ndef other():\n    pass\n"}, {"a.py": PRICE}))


def test_a_changed_comment_does_not_summon_the_callers(related):
    base = {"shop/price.py": PRICE.replace("    return", "    # old\n    return"), "shop/label.py": LABEL}
    found = related(base, {"shop/price.py": PRICE.replace("    return", "    # new\n    return")})
    assert paths(found) == {"shop/price.py"}


def test_a_changed_constructor_brings_those_who_construct(related):
    cart = "class Cart:\n    def __init__(self, {}):\n        pass\n"
    base = {"cart.py": cart.format("a"), "shop.py": "from cart import Cart\n\n\ndef start():\n    return Cart(1)\n"}
    assert whys(related(base, {"cart.py": cart.format("a, b")})) == [("shop.py", "calls Cart")]


def test_calls_of_another_class_to_its_own_method_of_that_name_are_not_callers(related):
    store = "class {0}:\n    def write_batch(self, rows):\n        return {1}\n"
    base = {"store/disk.py": store.format("Disk", 1), "store/cloud.py": store.format("Cloud", 1)}
    base["store/cloud.py"] += "\n    def close(self):\n        self.write_batch([])\n"
    found = related(base, {"store/disk.py": store.format("Disk", 2)})
    assert whys(found) == []


def test_a_common_method_name_needs_a_receiver_of_the_right_type(related):
    pool = "class Pool:\n    def close(self):\n        return {}\n"
    others = {f"app/other_{n}.py": "def end(file):\n    file.close()\n" for n in range(20)}
    user = {"app/user.py": "from db.pool import Pool\n\n\ndef end(p: Pool):\n    p.close()\n"}
    found = related({"db/pool.py": pool.format(1)} | others | user, {"db/pool.py": pool.format(2)})
    assert whys(found) == [("app/user.py", "calls Pool.close")]


def test_comments_strings_and_files_that_nobody_wrote_are_not_callers(related):
    base = {
        "shop/price.py": PRICE,
        "shop/note.py": "from shop.price import *\n# unit_price(x)\nTEXT = 'unit_price(x)'\n",
        "shop/stubs.py": "# Generated by a tool. Do not edit.\n" + LABEL,
        "vendor/lib/label.py": LABEL,
        "vendor/modules.txt": "",
        "README.md": LABEL,
    }
    assert paths(related(base, {"shop/price.py": REPRICED})) == {"shop/price.py"}


def test_what_the_hunks_show_is_not_repeated(related):
    assert related({}, {"shop/price.py": PRICE, "shop/label.py": LABEL}) == []


def test_an_enormous_function_shows_its_head_and_the_parts_around_the_change(related):
    body = "def migrate(db):\n" + "".join(f"    step = {n}\n" for n in range(2000))
    shown = text(related({"a.py": body}, {"a.py": body.replace("= 1000\n", "= -1\n")})) + "\n"
    assert all(part in shown for part in ("def migrate(db)", "= 985\n", "= 1015\n"))
    assert "= 500\n" not in shown


def test_a_long_caller_is_shown_as_a_window_that_names_it(related):
    caller = LABEL.replace("    return", FILLER * 6 + "    return")
    found = related({"shop/price.py": PRICE, "shop/label.py": caller}, {"shop/price.py": REPRICED})
    [window] = [it for it in found if it.path == "shop/label.py"]
    assert window.why == "calls unit_price, inside label"
    assert len(window.lines) < 20


@pytest.mark.parametrize("budget", [0, 10, 220, 400])
def test_a_tight_budget_goes_to_the_changed_function_first(related, budget):
    callers = {f"shop/label_{n}.py": LABEL.replace("    return", FILLER + "    return") for n in range(9)}
    found = related({"shop/price.py": PRICE} | callers, {"shop/price.py": REPRICED}, budget)
    assert ("item.grams" in text(found)) == (budget > 200)
    assert (len(paths(found)) > 1) == (budget == 400)


def test_each_batch_gets_its_own_context_including_what_other_batches_changed(tmp_path):
    base = {"shop/price.py": PRICE, "shop/label.py": LABEL}
    change = make_change(tmp_path, base, {"shop/price.py": REPRICED, "shop/label.py": LABEL.replace("CENTS", "ONE")})
    label, price, empty = related_code(change, [[file] for file in change.files] + [[]], [4000] * 3)
    assert whys(label) == [("shop/price.py", "defines unit_price")]
    assert "quantize(ONE)" in text(price)
    assert empty == []


def test_a_moderately_long_caller_comes_whole_only_if_there_is_room(related):
    caller = LABEL.replace("    return", "    first = 1\n" + FILLER * 3 + "    return")
    change = {"shop/price.py": PRICE, "shop/label.py": caller}, {"shop/price.py": REPRICED}
    roomy, tight = text(related(*change)), text(related(*change, budget=500))
    assert "first = 1" in roomy
    assert "first = 1" not in tight
    assert "quantize(CENTS)" in tight


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("import yaml\n", "import os\n"),
        ("import yaml\n", "if TYPE_CHECKING:\n    import yaml\n"),
        ("import yaml\n", "def load():\n    import yaml\n"),
        ("from lib import os, yaml\n", "from lib import os\n"),
        ("yaml = Codec()\n", "def load():\n    yaml = Codec()\n"),
    ],
)
def test_code_that_still_uses_a_name_that_was_removed_or_moved_is_shown(related, before, after):
    rest = "\n" * 9 + "def save(data):\n    return yaml.dump(data)\n\n\ndef here():\n    return os.getcwd()\n"
    found = related({"a.py": before + rest}, {"a.py": after + rest})
    assert [why for _, why in whys(found) if why.startswith("still")] == ["still uses yaml"]
    assert "yaml.dump" in text(found)


def test_reordering_imports_leaves_no_dangling_references(related):
    rest = "\n" * 9 + "def save(data):\n    return yaml.dump(os.environ)\n"
    found = related({"a.py": "import yaml\nimport os\n" + rest}, {"a.py": "import os\nimport yaml\n" + rest})
    assert "yaml.dump" not in text(found)


@pytest.mark.parametrize(
    "opening", ["def route(text):\n    from web.address import URL\n    url = URL(text)\n", "def route(url: 'URL'):\n"]
)
def test_a_long_class_shows_its_constructor_and_the_members_that_the_change_names(related, opening):
    members = "".join(
        f"\n    def {name}(self):\n" + "        pass\n" * 30 + f"        return self._{name}\n"
        for name in ("scheme", "host", "port")
    )
    url = (
        'class URL:\n    """An address."""\n' + members + "\n    def __init__(self, text):\n        self._raw = text\n"
    )
    route = "if TYPE_CHECKING:\n    from web.address import URL\n" * ("import" not in opening) + opening
    found = related(
        {"web/address.py": url, "web/route.py": route + "    return 1\n"},
        {"web/route.py": route + "    return url.host\n"},
    )
    assert all(part in text(found) for part in ("class URL:", "self._raw = text", "return self._host"))
    assert "return self._port" not in text(found)


def test_a_window_on_a_caller_holds_the_whole_statement(related):
    table = "".join(f"        {n}: {n},\n" for n in range(20))
    caller = LABEL.partition("    return")[0] + FILLER * 6 + f"    return unit_price({{\n{table}    }})\n"
    assert table in text(related({"shop/price.py": PRICE, "shop/label.py": caller}, {"shop/price.py": REPRICED}))


def test_only_a_few_of_many_one_line_definitions_are_shown(related):
    names = [f"Error{letter}Kind" for letter in "ABCDEFGHIJKLMNOP"]
    errors = "".join(f'class {name}(Exception):\n    """Why."""\n\n\n' for name in names)
    found = related({"errors.py": errors}, {"a.py": f"from errors import *\n\nALL = [{', '.join(names)}]\n"})
    assert 1 < len(found) < 7


def test_an_inline_test_module_brings_none_of_its_scaffolding(related):
    code = "#[cfg(test)]\nmod tests {\n    fn make_bridge() {}\n" + "\n" * 9
    assert related({"src/a.rs": code + "}\n"}, {"src/a.rs": code + "    fn polls() { make_bridge(); }\n}\n"}) == []


def test_a_changed_test_brings_its_helpers_and_not_its_constants(related):
    test = "BASE_URL = 'x'\n\n\ndef make_client(url):\n    return url\n" + "\n" * 9
    found = related({"test_a.py": test}, {"test_a.py": test + "def test_it():\n    assert make_client(BASE_URL)\n"})
    assert whys(found) == [("test_a.py", "defines make_client")]


def test_one_of_a_functions_build_variants_is_enough(related):
    variant = "//go:build {0}\n\npackage disk\n\nfunc FreeSpace() int {{\n\treturn {0}()\n}}\n"
    base = {f"disk/free_{system}.go": variant.format(system) for system in ("linux", "darwin", "windows")}
    found = related(base, {"disk/check.go": "package disk\n\nfunc check() {\n\tFreeSpace()\n}\n"})
    assert [why for _, why in whys(found)] == ["defines FreeSpace"]


def test_a_changed_test_brings_the_real_method_and_not_its_double(related):
    test = (
        "from shop.till import Till\n\n\nclass FakeTill:\n    def ring_up(self):\n        return 0\n\n\n"
        "def test_fake():\n    till = FakeTill()\n" + "\n" * 9 + "def test_real():\n    till = Till()\n"
    )
    base = {"shop/till.py": "class Till:\n    def ring_up(self):\n        return 1\n", "tests/test_till.py": test}
    found = related(base, {"tests/test_till.py": test + "    assert till.ring_up()\n"})
    assert whys(found) == [("shop/till.py", "defines Till.ring_up")]
