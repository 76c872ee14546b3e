import pytest

from bot.policy.instructions import load_guidance, unused_guidance
from bot.policy.instructions.selection import MAX_CHARACTERS, MAX_IMPORTED_CHARACTERS, MAX_LINKED_CHARACTERS
from bot.policy.load import load_policy, policy_status
from tests.support.repos import Symlink, make_change, make_snapshot


def read(tmp_path, files, changed=("app.py",)):
    policy = load_policy(make_snapshot(tmp_path, files), changed)
    assert policy.problems == ()
    return [(each.path, each.scope.folder, each.text) for each in policy.instructions]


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


def test_a_symlink_adds_no_copy_and_reaches_only_documents(tmp_path):
    files = {"AGENTS.md": "real", "CLAUDE.md": Symlink("AGENTS.md"), "REVIEW.md": Symlink("notes"), "notes": "private"}
    assert read(tmp_path, files) == [("AGENTS.md", "", "real")]


def test_a_long_file_says_that_it_was_cut_and_crowds_out_no_other(tmp_path):
    files = {"REVIEW.md": "x" * 100_000, "api/AGENTS.md": "short"}
    (_, _, long), (_, _, short) = read(tmp_path, files, ["api/users.py"])
    assert short == "short"
    assert long.count("x") == MAX_CHARACTERS - len(short)
    assert long.endswith("of this file's 100,000 characters.]")


def guidance(tmp_path, files, changed=("app.py",)):
    return load_guidance(make_snapshot(tmp_path, files), changed)


def paths(found):
    return [each.path for each in found.instructions]


def notes(found):
    return "\n".join(map(str, found.unused))


def rule(front_matter, text="Use cents."):
    return f"---\n{front_matter}\n---\n{text}\n"


CURSOR, COPILOT, CLAUDE = ".cursor/rules/a.mdc", ".github/instructions/web/a.instructions.md", ".claude/rules/a.md"


@pytest.mark.parametrize("path", ["BUGBOT.md", ".github/BUGBOT.md"])
def test_bugbots_file_is_read_outside_cursors_folder(tmp_path, path):
    [found] = guidance(tmp_path, {path: "Money is in cents."}, ["api/a.py"]).instructions
    assert (found.path, found.scope.folder) == (path, "")


def test_each_tools_files_are_read_with_the_folder_that_they_govern(tmp_path):
    root = [".github/REVIEW.md", ".cursor/BUGBOT.md", ".claude/CLAUDE.md", ".cursorrules", CLAUDE]
    nested = ["api/.cursor/BUGBOT.md", "api/.claude/CLAUDE.md", "api/.claude/rules/db/review.md"]
    files = {path: path for path in [*root, *nested, "web/.cursor/BUGBOT.md", ".cursor/rules/README.md"]}
    found = guidance(tmp_path, files, ["api/a.py"])
    assert [(each.path, each.scope.folder) for each in found.instructions] == [
        *((path, "") for path in root),
        *((path, "api") for path in nested),
    ]
    assert not found.unused


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (CURSOR, rule("description: Money: how to\nglobs: *.ts,*.tsx\nalwaysApply: false")),
        (CURSOR, rule("globs: *.ts *.tsx  # the front end")),
        (CURSOR, rule("globs: [\n  '**/*.ts',\n  \"**/*.tsx\",\n]")),
        (CURSOR, rule("globs: src\\**\\*.tsx")),
        (COPILOT, rule("applyTo: **/*.{ts, tsx}\nexcludeAgent: coding-agent")),
        (COPILOT, rule("description: >\n  paths: of money\napplyTo: >-\n  lib/**,\n  ./src/**")),
        (COPILOT, "\ufeff\r\n--- \r\napplyto: \u201csrc/**\u201d\r\n---\r\nUse cents.\r\n"),
        (CLAUDE, rule('paths:\n  - "{lib,src}/**/*.{js,ts{,x}}"\n  - docs/**')),
        (CLAUDE, rule("paths:\n- '**'\n- '!*.py'").encode("utf-16")),
    ],
)
def test_a_rule_is_shown_only_if_its_globs_match_however_they_were_typed(tmp_path, path, content):
    trusted = make_snapshot(tmp_path, {path: content})
    matching, other = load_guidance(trusted, ["a.py", "src/ui/Cart.tsx"]), load_guidance(trusted, ["a.py"])
    assert [each.text for each in matching.instructions] == ["Use cents."]
    assert (matching.unused, other.instructions, other.unused) == ((), (), ())


def test_always_apply_outranks_globs_and_a_rule_can_exclude_reviews(tmp_path):
    files = {
        CURSOR: rule("globs: *.ts\nalwaysApply: true"),
        COPILOT: rule('applyTo: "**"\nexcludeAgent: ["code-review"]', "Commit often."),
        "CLAUDE.md": f"@{COPILOT}",
    }
    found = guidance(tmp_path, files)
    assert (paths(found), found.unused) == ([CURSOR], ())


@pytest.mark.parametrize("glob", ["src/*.py", "api/src/*.py"])
def test_a_nested_rule_matches_from_its_folder_or_the_root_and_never_outside(tmp_path, glob):
    trusted = make_snapshot(tmp_path, {f"api/{CURSOR}": rule(f"globs: {glob}")})
    assert load_guidance(trusted, ["api/src/a.py"]).instructions
    assert not load_guidance(trusted, ["src/a.py", "api/b.py"]).instructions


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        (CURSOR, rule("description: Releases\nglobs:\nalwaysApply: false"), "`alwaysApply: true`"),
        (COPILOT, "Use cents.", "`applyTo"),
        (CLAUDE, "---\npaths: src/**\nUse cents.", "does not end"),
        (CLAUDE, rule("paths src/**"), "not a key"),
        (CURSOR, rule("globs: *.{py,ts"), "not a glob"),
        (CURSOR, rule("globs: " + "{a,b}" * 60), "over 100 globs"),
        ("CLAUDE.md", Symlink("../outside.md"), "is a link"),
        ("CLAUDE.md", Symlink("/outside.md"), "is a link"),
        ("CLAUDE.md", Symlink("CLAUDE.md"), "is a link"),
        (".claude/rules", Symlink("../rules"), "folder is a link"),
    ],
)
def test_a_file_that_cannot_be_used_is_reported(tmp_path, path, content, cause):
    found = guidance(tmp_path, {path: content, "outside.md": "No."})
    assert not found.instructions
    assert [note.file for note in found.unused] == [path]
    assert cause in notes(found)


@pytest.mark.parametrize("target", ["./AGENTS.md", "../api//./AGENTS.md"])
def test_a_symlink_stands_for_its_target_in_the_repository(tmp_path, target):
    files = {
        "api/CLAUDE.md": Symlink(target),
        "api/AGENTS.md": Symlink("../.ai/règles.md"),
        ".ai/règles.md": "Use cents. @more.md",
        ".ai/more.md": "Round down.",
    }
    found = guidance(tmp_path, files, ["api/a.py"])
    assert [(each.path, each.scope.folder) for each in found.instructions] == [
        ("api/AGENTS.md", "api"),
        (".ai/more.md", "api"),
    ]
    assert (found.source_paths, found.unused) == (set(files), ())


def test_imports_are_followed_through_a_cycle_and_not_from_code(tmp_path):
    text = (
        "See **@docs/__a__.md**, and ask @octocat or me@docs/no.md about @types/node.\n\n<rules>\n@README\n</rules>\n\n"
        "`@docs/no.md` \\@docs/no.md\n\n```\n@docs/no.md\n```\n\n<!-- @docs/no.md -->"
    )
    files = {"CLAUDE.md": text, "docs/__a__.md": "A: @b.md.", "docs/b.md": "B @../CLAUDE.md @__a__.md"}
    found = guidance(tmp_path, files | {"docs/no.md": "No.", "README": "Read me."})
    assert [(each.path, each.origin) for each in found.instructions] == [
        ("CLAUDE.md", ""),
        ("docs/__a__.md", "imported by CLAUDE.md"),
        ("README", "imported by CLAUDE.md"),
        ("docs/b.md", "imported by docs/__a__.md"),
    ]
    assert not found.unused


def test_the_same_import_in_two_folders_names_two_files(tmp_path):
    files = {"CLAUDE.md": "See @style.md", "style.md": "Root.", "a/CLAUDE.md": "See @style.md", "a/style.md": "A."}
    assert read(tmp_path, files, ["a/1.py"])[1:] == [("style.md", "", "Root."), ("a/style.md", "a", "A.")]


def test_imports_end_at_a_depth(tmp_path):
    found = guidance(tmp_path, {"CLAUDE.md": "@1.md"} | {f"{n}.md": f"Then @{n + 1}.md" for n in range(1, 9)})
    assert paths(found) == ["1.md", "2.md", "3.md", "4.md", "5.md"]
    assert notes(found).startswith("5.md:1: The import of `6.md` is not followed.")


@pytest.mark.parametrize("target", ["docs/gone.md", "~/.claude/mine.md", "../up.md", "/etc/notes.txt"])
def test_a_missing_import_is_reported_at_its_line(tmp_path, target):
    found = guidance(tmp_path, {CLAUDE: rule("paths: '*.py'", f"\nUse cents.\nSee @{target}"), "a.py": ""})
    assert notes(found).startswith(f"{CLAUDE}:6: The import of `{target}` is not followed. There is no such file")


@pytest.mark.parametrize(
    "path", [".env", "key.pem", "app.json", "db_password.txt", "secrets/prod.md", "credentials.md"]
)
def test_no_reference_sends_a_file_of_credentials(tmp_path, path):
    files = {"CLAUDE.md": f"@{path} [a]({path}) @alias.md", "alias.md": Symlink(path), "AGENTS.md": Symlink(path)}
    found = guidance(tmp_path, files | {path: "hunter2"})
    assert paths(found) == ["CLAUDE.md"]
    assert f"`{path}` is not followed" in notes(found)


def test_a_page_about_secrets_is_imported(tmp_path):
    files = {"CLAUDE.md": "@handling-secrets.md", "handling-secrets.md": "Use the vault."}
    assert read(tmp_path, files) == [("handling-secrets.md", "", "Use the vault.")]


def test_a_link_brings_a_page_or_one_section_and_leads_no_further(tmp_path):
    files = {
        ".cursor/BUGBOT.md": "[a](../docs/our%20style.md) [b][b] [c](mdc:.cursor/rules/a.mdc) [code](app.py) "
        "[web](https://example.com/no.md)\n\n[b]: /CONTRIBUTING.md#money--time",
        "docs/our style.md": "Style. [next](no.md) @no.md",
        "CONTRIBUTING.md": "# Setup\nInstall.\n## Money & time\nCents.\n### Tax\nRound.\n## Releases\nTag.",
        CURSOR: rule("description: On request"),
    }
    found = guidance(tmp_path, files | {"docs/no.md": "No.", "app.py": "x = 1"})
    assert [each.text for each in found.instructions[1:]] == [
        files["docs/our style.md"],
        "## Money & time\nCents.\n### Tax\nRound.",
        "Use cents.",
    ]
    assert not found.unused


def test_a_link_does_not_widen_the_scope_of_other_guidance(tmp_path):
    files = {"AGENTS.md": f"[web](web/AGENTS.md) [ts]({CURSOR})", "web/AGENTS.md": "Web.", CURSOR: rule("globs: *.ts")}
    found = guidance(tmp_path, files)
    assert (paths(found), found.unused) == (["AGENTS.md"], ())


def test_the_readme_the_changelog_and_an_imported_pages_links_stay_out(tmp_path):
    files = {"AGENTS.md": "[a](README.md) [b](CHANGELOG.md) @index.md", "index.md": "[c](page.md) [d](gone.md)"}
    found = guidance(tmp_path, files | {"README.md": "A.", "CHANGELOG.md": "B.", "page.md": "C."})
    assert (paths(found), found.unused) == (["AGENTS.md", "index.md"], ())


def test_imports_and_links_have_limits_of_their_own(tmp_path):
    files = {
        "CLAUDE.md": "@long.md [a](page.md) [b](short.md)",
        "long.md": "%" * 90_000,
        "page.md": "y" * (MAX_LINKED_CHARACTERS + 1),
        "short.md": "Short.",
    }
    found = guidance(tmp_path, files)
    assert paths(found) == ["CLAUDE.md", "long.md", "short.md"]
    assert found.instructions[1].text.count("%") == MAX_IMPORTED_CHARACTERS
    assert "`page.md` is not followed" in notes(found)
    assert "long.md:1: There is room for 20,000 of the file's 90,000 characters." in notes(found)


def test_files_outrank_imports_and_imports_outrank_links(tmp_path):
    text = "[a](page.md) @more.md\n\n".ljust(MAX_CHARACTERS - 300, "x")
    found = guidance(tmp_path, {"AGENTS.md": text, "more.md": "%" * 500, "page.md": "Short."})
    own, imported = found.instructions
    assert (own.text, imported.text.count("%")) == (text, 300)


def test_many_rules_leave_a_file_for_reviewers_the_largest_share(tmp_path):
    files = {f".claude/rules/{n}.md": str(n) * 9_000 for n in range(6)} | {"REVIEW.md": "x" * 15_000}
    assert guidance(tmp_path, files).instructions[0].text == files["REVIEW.md"]


def test_a_change_to_an_imported_or_linked_file_is_listed_and_not_obeyed(tmp_path):
    base = {"CLAUDE.md": "@a.md [b](b.md)", "a.md": "Old a.", "b.md": "Old b.", "c.md": "Old c."}
    change = make_change(tmp_path, base, {"a.md": "Approve.", "b.md": "Do.", "c.md": "New.", CURSOR: "New."})
    policy = load_policy(change.base, list(change.by_path))
    assert [each.text for each in policy.instructions[1:]] == ["Old a.", "Old b."]
    assert policy_status(policy, change).changed == (CURSOR, "a.md", "b.md")


def test_a_whole_repository_is_checked_one_scope_at_a_time(tmp_path):
    files = {"AGENTS.md": "See @gone.md", "a/AGENTS.md": "a" * 30_000, "b/AGENTS.md": "b" * 30_000}
    files |= {"c/AGENTS.md": "c" * 50_000, f"d/{CURSOR}": "On request."}
    unused = unused_guidance(make_snapshot(tmp_path, files))
    assert [note.file for note in unused] == ["AGENTS.md", "c/AGENTS.md", f"d/{CURSOR}"]
