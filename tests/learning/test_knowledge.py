import logging
import subprocess
import sys

import pytest

from bot.domain.report import KnowledgeStatus
from bot.learning.retrieval import retrieve
from bot.policy.knowledge import KnowledgeEntry, builtin_knowledge
from tests.support.repos import make_change

EMPTY = (KnowledgeStatus(status="empty"), ())
PLAIN = "def total(self, items):\n    if not items:\n        return None\n    return sum(x.price for x in items)\n"

PITFALLS = [
    ("py-mutable-default", "def tag(item, seen=[]):\n    seen.append(item)\n    return seen"),
    ("py-blocking-in-async", "async def poll(job):\n    while not job.done:\n        time.sleep(1)"),
    ("py-timedelta-seconds", "def expired(token):\n    return (now() - token.issued).seconds > TTL"),
    ("py-strip-characters", "host = url.lstrip('https://')"),
    ("py-late-binding-closure", "for name in names:\n    handlers.append(lambda: greet(name))"),
    ("py-repeated-reference", "buckets = [[]] * count"),
    ("go-defer-in-loop", "for _, name := range names {\n\tf, _ := os.Open(name)\n\tdefer f.Close()\n}"),
    ("go-rows-err", "for rows.Next() {\n\trows.Scan(&id)\n}\nreturn ids, nil"),
    ("go-http-error-continues", 'if !user.Admin {\n\thttp.Error(w, "no", 403)\n}\nwipe()'),
    ("go-break-in-select", "for {\n\tselect {\n\tcase <-ctx.Done():\n\t\tbreak\n\t}\n}"),
    ("go-omitempty", 'type Patch struct {\n\tEnabled bool `json:"enabled,omitempty"`\n}'),
    ("ts-async-callback", "users.forEach(async (user) => {\n  await save(user);\n});"),
    ("ts-falsy-default", "const retries = options.retries || 3;"),
    ("ts-stateful-regex", "const WORD = /\\w+/g;\nexport const ok = (s: string) => WORD.test(s);"),
    ("ts-return-in-try", "async function load() {\n  try {\n    return db.read();\n  } finally { db.close(); }\n}"),
    ("ts-index-not-found", "const at = list.indexOf(item);\nlist.splice(at, 1);"),
    ("rs-as-cast", "let length = payload.len() as u16;"),
    ("rs-open-without-truncate", "let file = OpenOptions::new().write(true).create(true).open(path)?;"),
    ("rs-guard-in-scrutinee", "while let Some(job) = queue.lock().unwrap().pop() {\n    run(job);\n}"),
    ("rs-str-byte-index", "let short = &text[..80];"),
    ("rs-command-status", 'Command::new("git")\n    .arg("push")\n    .status()?;'),
]


@pytest.fixture
def files(tmp_path):
    return lambda head, base=None: make_change(tmp_path, {"README": ""} | (base or {}), head).files


def entry(name, *keywords, text="Take care."):
    return KnowledgeEntry(id=name, title="A pitfall", text=text, keywords=keywords)


def found(files, entries=None):
    return [each.id for each in retrieve(entries or builtin_knowledge(), files)[1]]


@pytest.mark.parametrize(("name", "code"), PITFALLS, ids=[name for name, _ in PITFALLS])
def test_code_with_a_pitfall_retrieves_its_entry_first(files, name, code):
    assert found(files({f"app.{name[:2]}": code}))[0] == name


def test_the_report_lists_at_most_five_with_their_scores_best_first(files):
    knowledge, entries = retrieve(builtin_knowledge(), files({f"{name}.{name[:2]}": code for name, code in PITFALLS}))
    scores = [each.score for each in knowledge.entries]
    assert (knowledge.status, len(entries)) == ("retrieved", 5)
    assert [each.id for each in knowledge.entries] == [each.id for each in entries]
    assert scores == sorted(scores, reverse=True)
    assert scores[-1] > 0


@pytest.mark.parametrize(
    "head",
    [
        {},
        {"app.py": PLAIN},
        {"app.py": "# not datetime.utcnow()\nx = 1\n"},
        {"app.ts": "/**\n * Like Promise.all(jobs).\n */\n"},
        {"app.go": "now := datetime.utcnow()\n", "app.py": PLAIN},
        {"app.js": "const a = b as unknown as C;\n"},
        {"logo.py": b"\x00\x01\x02utcnow" * 50},
    ],
)
def test_an_unrelated_change_retrieves_nothing(files, head):
    assert retrieve(builtin_knowledge(), files(head)) == EMPTY


def test_no_entries_is_empty_and_no_failure(files):
    assert retrieve([], files({"app.py": PLAIN})) == EMPTY


def test_a_huge_change_does_not_match_by_its_size(files):
    vocabulary = [word for each in builtin_knowledge() for word in each.text.split() if word.isalpha()]
    noise = {"huge.py": "".join(f"the_{word} = {number}\n" for number, word in enumerate(vocabulary))}
    small = {"app.py": "for a, b in zip(left, right):\n"}
    assert retrieve(builtin_knowledge(), files(small | noise)) == retrieve(builtin_knowledge(), files(small))
    assert found(files(small | noise)) == ["py-zip-truncates"]


@pytest.mark.parametrize("head", ["pay(1)\na = 1\nb = 1\nc = 2\n", "refund(1)\na = 1\nb = 1\nc = 1\n", None])
def test_code_that_the_change_leaves_alone_or_removes_does_not_match(files, head):
    change = files({"app.py": head}, base={"app.py": "pay(1)\na = 1\nb = 1\nc = 1\n"})
    assert found(change, [entry("note", "pay")]) == []


def test_removing_a_line_counts_as_changing_its_neighbours(files):
    base = 'if !ok {\n\thttp.Error(w, "no", 403)\n\treturn\n}\n'
    change = files({"app.go": base.replace("\treturn\n", "")}, base={"app.go": base})
    assert found(change) == ["go-http-error-continues"]


@pytest.mark.parametrize(
    ("keyword", "code", "matches"),
    [
        ("invoice", "createInvoice(x)", True),
        ("invoice", "INVOICE_TOTAL = 1", True),
        ("voice", "invoice = 1", False),
        ("send_mail", "send_mail(x)", True),
        ("send_mail", "send(mail)", False),
        ("db.save()", "self.db\n  .save( x )", True),
        ("db.save", "mydb.save(x)", False),
        ("begin( ... sleep(", "begin()\nwork()\nsleep(1)", True),
        ("begin( ... sleep(", "sleep(1)\nbegin()", False),
        ("begin( ... sleep(", "begin()\n" + "work()\n" * 20 + "sleep(1)", False),
        ("begin( ... sleep(", "work()\n" * 15 + "begin()\n" + "work()\n" * 7 + "sleep(1)", True),
        ("a.*(", "abc(1)", False),
        ("größe", "größe = 1", True),
    ],
)
def test_a_keyword_matches_whole_names_in_any_layout(files, keyword, code, matches):
    assert bool(found(files({"app.py": code}), [entry("note", keyword)])) is matches


def test_of_two_entries_with_one_keyword_the_one_about_this_code_comes_first(files):
    entries = [entry("mail", "send", text="Mail needs a subject."), entry("pay", "send", text="Refunds need a limit.")]
    assert found(files({"app.py": "send(refundsLimit)"}), entries) == ["pay", "mail"]


def test_a_match_in_a_test_ranks_below_one_in_the_product_and_prose_has_none(files):
    change = files({"tests/test_app.py": "alpha()", "app.py": "beta()", "guide.md": "gamma()"})
    assert found(change, [entry(name, name) for name in ("alpha", "beta", "gamma")]) == ["beta", "alpha"]


def test_a_broken_ranking_library_is_a_failure_and_not_an_exception(files, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "bm25s", None)
    assert retrieve([entry("note", "pay")], files({"app.py": "pay()"})) == (KnowledgeStatus(status="failed"), ())
    assert "bm25s" in caplog.text


def test_ranking_writes_nothing_to_the_log(files, caplog):
    caplog.set_level(logging.DEBUG)
    assert found(files({"app.py": "pay()"}), [entry("note", "pay")]) == ["note"]
    assert [record for record in caplog.records if record.name == "bm25s"] == []


def test_a_review_that_ranks_nothing_does_not_import_the_library():
    code = """
import sys
from bot.learning.retrieval import pick_exemplars, retrieve
from bot.policy.exemplars import builtin_exemplars
pick_exemplars(builtin_exemplars(), []), retrieve([], [])
print({"bm25s", "numpy"} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
