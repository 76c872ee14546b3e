from bot.policy.instructions import MAX_CHARACTERS
from bot.policy.load import load_policy
from tests.support.repos import Symlink, make_snapshot


def read(tmp_path, files, changed=("app.py",)):
    policy = load_policy(make_snapshot(tmp_path, files), changed)
    assert policy.problems == ()
    return [(each.path, each.folder, each.text) for each in policy.instructions]


def test_all_four_files_are_read_however_they_were_saved(tmp_path):
    files = {
        ".github/Copilot-Instructions.md": "four",
        "CLAUDE.md": "three\r\nlines\r\n".encode("utf-16"),
        "agents.md": "\ufefftwo",
        "REVIEW.md": "one",
    }
    assert [text for _, _, text in read(tmp_path, files)] == ["one", "two", "three\nlines", "four"]


def test_nested_files_are_loaded_only_above_a_changed_path(tmp_path):
    files = {"api/AGENTS.md": "api", "api/v1/REVIEW.md": "v1", "api/v2/REVIEW.md": "v2", "ap/AGENTS.md": "other"}
    assert read(tmp_path, files, ["api/v1/users.py"]) == [
        ("api/AGENTS.md", "api", "api"),
        ("api/v1/REVIEW.md", "api/v1", "v1"),
    ]


def test_an_ordinary_page_with_a_similar_name_is_not_obeyed(tmp_path):
    files = {"docs/agents.md": "About our agents", "docs/copilot-instructions.md": "A sample"}
    assert read(tmp_path, files, ["docs/index.md"]) == []


def test_identical_text_is_given_once_and_keeps_its_scope(tmp_path):
    files = {"AGENTS.md": "root\n", "CLAUDE.md": "root", "a/CLAUDE.md": "root", "a/AGENTS.md": "x", "b/AGENTS.md": "x"}
    assert read(tmp_path, files, ["a/1.py", "b/2.py"]) == [
        ("AGENTS.md", "", "root"),
        ("a/AGENTS.md", "a", "x"),
        ("b/AGENTS.md", "b", "[The same as a/AGENTS.md.]"),
    ]


def test_links_are_passed_over_quietly(tmp_path):
    files = {"AGENTS.md": "real", "CLAUDE.md": Symlink("AGENTS.md"), "REVIEW.md": Symlink("notes"), "notes": "private"}
    assert read(tmp_path, files) == [("AGENTS.md", "", "real")]


def test_a_long_file_says_that_it_was_cut_and_crowds_out_no_other(tmp_path):
    files = {"REVIEW.md": "x" * 100_000, "api/AGENTS.md": "short"}
    (_, _, long), (_, _, short) = read(tmp_path, files, ["api/users.py"])
    assert short == "short"
    assert long.count("x") == MAX_CHARACTERS - len(short)
    assert long.endswith("of this file's 100,000 characters.]")
