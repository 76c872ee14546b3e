"""The simulation in `benchmarks/learning`, answered by a model that knows each finding's kind."""

import re
from collections import defaultdict
from pathlib import Path

from tests.support.cli import Keeneye
from tests.support.model.lessons import is_writing, lesson, lessons, matches, shown_findings, shown_lessons

FOLDER = Path(__file__).parents[2] / "benchmarks" / "learning"
SECTIONS = [section.splitlines() for section in (FOLDER / "tuning.txt").read_text("utf-8").split("\n== ")[1:]]
HEADINGS = {line.split(" | ")[0]: heading for heading, *lines in SECTIONS for line in lines}


def knowing(request):
    kinds = {name: HEADINGS[title] for name, (_, title) in shown_findings(request).items()}
    if is_writing(request):
        names = defaultdict(list)
        for name, kind in kinds.items():
            names[kind].append(name)
        return lessons(*(lesson(kind, names[kind], re.findall("folder=(.*)", kind)) for kind in names))
    known = shown_lessons(request)
    return matches(**{name: [id for id in known if known[id][0] == kind] for name, kind in kinds.items()})


def simulate(model, tmp_path, kinds=FOLDER / "tuning.txt", fresh=False):
    run = Keeneye(tmp_path, model.env | {"PYTHONUTF8": "1"}, tmp_path, program=FOLDER / "simulate.py")
    return run(kinds, "--teams", 2, "--answers", tmp_path / "answers", fresh=fresh)


def test_a_model_that_knows_the_kinds_removes_noise_and_is_asked_only_once(model, tmp_path):
    model.always("lessons", knowing)
    printed = simulate(model, tmp_path).stdout
    late = printed.partition("After 100 votes")[2]
    assert int(re.search(r"noise: (\d+) of 24 covered", late)[1]) >= 18
    assert "useful: 0 of" in late
    assert "a lesson ends within 5 👍: met" in late
    asked = len(model.requests)
    assert asked <= 2 * 8
    again = simulate(model, tmp_path, fresh=True)  # a new interpreter, whose sets have another order
    assert (again.stdout, len(model.requests)) == (printed, asked)


def test_a_run_without_answers_says_that_it_is_incomplete(model, tmp_path):
    model.always("lessons", "I would rather not.")
    run = simulate(model, tmp_path)
    assert (run.returncode, "incomplete" in run.stdout, list((tmp_path / "answers").iterdir())) == (2, True, [])


def test_a_malformed_kind_is_named(model, tmp_path):
    (kinds := tmp_path / "kinds.txt").write_text("== nit design naming\nRename it | It is vague\n")
    assert "under `== nit design naming`: write at least 8 findings" in simulate(model, tmp_path, kinds).stderr
