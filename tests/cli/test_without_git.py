"""The commands on a machine that has no git, such as a linter's container."""

import pytest

from bot.cli.teams import team_of
from bot.domain.errors import InputError
from bot.evaluation.inputs import open_clone


@pytest.fixture(autouse=True)
def no_git(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))


def test_a_team_that_cannot_be_told_from_the_folder_is_asked_for(tmp_path):
    with pytest.raises(InputError, match=r"Install git.*--team"):
        team_of(tmp_path, None)


def test_the_stats_of_a_named_team_need_no_git(keeneye, tmp_path):
    done = keeneye("stats", "--team", "acme/shop", env={"PATH": tmp_path}, exits=0)
    assert "No findings have been recorded for acme/shop" in done.stdout


def test_mining_says_what_to_install(tmp_path):
    with pytest.raises(InputError, match="Install git"):
        open_clone(tmp_path)
