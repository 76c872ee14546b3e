"""The manual names the real settings and commands, all of them, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
from typer.main import get_command

from bot.cli.main import app
from bot.github.commands import Verb
from bot.policy.config import Config
from bot.settings import CREDENTIALS, Settings

ROOT = Path(__file__).parents[1]
READMES = [ROOT / folder / "README.md" for folder in ("", "benchmarks", "evals")]
PAGES = {path: path.read_text() for path in [*READMES, *sorted(ROOT.glob("docs/*.md"))]}
MANUAL = "\n".join(PAGES.values())


def commands(command=None, name="keeneye"):
    command = command or get_command(app)
    yield name, command
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{name} {word}")


def options_of(command):
    return {option for parameter in command.params for option in parameter.opts if option.startswith("--")}


def anchors_in(text):
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_setting_is_in_the_manual_with_its_real_default():
    for name, field in Settings.model_fields.items():
        rows = re.findall(rf"^\|[^|]*`{Settings.variable(name)}`[^|]*\| ([^|]*) \|", MANUAL, re.MULTILINE)
        assert Settings.variable(name) in MANUAL, name
        if type(field.default) in (int, float):
            assert set(rows) == {f"{field.default:g}"}, name
        elif name.endswith("_model") and field.default:
            assert f"`{field.default}`" in rows, name


def first_column(page):
    return " ".join(re.findall(r"^\| ([^|]*) \|", PAGES[ROOT / "docs" / page], re.MULTILINE))


def test_every_setting_of_a_repository_has_a_row():
    assert [name for name in Config.setting_names() if f"`{name}`" not in first_column("configuration.md")] == []


def test_every_slash_command_has_a_row():
    assert [verb for verb in Verb if not re.search(rf"`{verb}\b", first_column("pull-requests.md"))] == []


def test_every_variable_in_the_manual_exists():
    of_options = {parameter.envvar for _, command in commands() for parameter in command.params}
    known = {*map(Settings.variable, Settings.model_fields), *of_options}
    known |= {f"{Settings.variable(name)}_FILE" for name in CREDENTIALS}
    assert set(re.findall(r"\bKEENEYE_[A-Z_]+", MANUAL)) <= known


def test_every_command_and_option_is_in_the_manual():
    for name, command in commands():
        *group, word = name.split()
        assert re.search(rf"{' '.join(group)} ?([\w\\|]*\|)?{word}\b", MANUAL), name
        assert {option for option in options_of(command) if not re.search(rf"{option}\b", MANUAL)} == set(), name


def test_every_option_that_the_manual_gives_a_command_exists():
    known = dict(commands())
    for line in re.findall(r"(?:^|[`|] ?)(keeneye [^`#|\n]*)", MANUAL, re.MULTILINE):
        words = line.split()
        name = next(name for count in (3, 2, 1) if (name := " ".join(words[:count])) in known)
        assert name != "keeneye" or not words[1].islower() or words[1].startswith("--"), line
        assert set(re.findall(r"--[a-z-]+", line)) <= options_of(known[name]) | {"--help"}, line


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())):
        file, _, anchor = link.partition("#")
        target = (page.parent / file).resolve() if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_in(target.read_text()), link


@pytest.mark.parametrize("name", ["architecture.md", "contributing.md"])
def test_the_source_paths_that_a_page_names_exist(name):
    paths = re.findall(r"`(\w+/[\w/.-]*|\w+\.py)`", PAGES[ROOT / "docs" / name])

    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []
