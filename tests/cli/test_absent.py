"""Files whose content is not in the clone: nothing that is absent may pass for read."""

import re
import subprocess

import pytest

from tests.support import sample
from tests.support.repos import Symlink

CONFIG = ".github/keeneye.yaml"
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 15\n"


def git(folder, *arguments):
    subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)


def blobless_clone(checkout, folder):
    checkout.git("config", "uploadpack.allowFilter", "true")
    git(checkout.path, "clone", "--filter=blob:none", checkout.path.as_uri(), str(folder))
    return folder


@pytest.mark.parametrize(
    ("path", "text"), [(CONFIG, "fail_on: major\n"), ("REVIEW.md", "Be strict.\n"), ("review-exemplars.yaml", "[]\n")]
)
def test_policy_that_a_partial_clone_lacks_leaves_the_review_incomplete_until_it_is_fetched(
    keeneye, tmp_path, path, text
):
    checkout = keeneye.branch()
    checkout.switch("main")
    checkout.commit({path: text})
    checkout.git("switch", "-")
    clone = blobless_clone(checkout, tmp_path / "clone")
    git(clone, "diff", "origin/main...HEAD")

    [failure] = keeneye.report("--base", "origin/main", cwd=clone, exits=3)["failures"]
    assert path in failure
    assert "has not downloaded" in keeneye("review", "--base", "origin/main", "--dry-run", cwd=clone).stdout
    git(clone, *re.findall("`git (.*?)`", failure)[0].split())
    assert keeneye.report("--base", "origin/main", cwd=clone, exits=1 if path == CONFIG else 0)["failures"] == []


def test_a_changed_file_that_a_partial_clone_lacks_is_unread_until_it_is_fetched(keeneye, tmp_path):
    clone = blobless_clone(keeneye.branch({"notes.md": "new\n"}, {"notes.md": "old\n"}), tmp_path / "clone")
    [skipped] = keeneye.report("--base", "origin/main", cwd=clone, exits=3)["coverage"]["skipped"]
    git(clone, *re.findall("`git (.*?)`", skipped["reason"])[0].split())
    assert keeneye.report("--base", "origin/main", cwd=clone)["coverage"]["reviewed"] == ["notes.md"]


@pytest.mark.parametrize(("content", "cause"), [(POINTER, "Git LFS"), (Symlink("../gate.yaml"), "a link")])
def test_settings_that_are_kept_elsewhere_do_not_lose_the_gate(keeneye, content, cause):
    keeneye.branch(sample.CHANGE, {CONFIG: content, "gate.yaml": "fail_on: major\n"})
    report = keeneye.report(exits=3)
    assert cause in report["failures"][0]
    assert report["policy"]["settingsRead"] is False


def test_a_dry_run_names_the_exemplars_that_it_leaves_out(keeneye):
    keeneye.branch(base={"review-exemplars.yaml": "exemplars:\n  - id: odd\n    type: maybe\n"})
    assert "review-exemplars.yaml:" in keeneye("review", "--dry-run", exits=0).stdout
    assert keeneye.report("--dry-run")["policy"]["problems"][0]["file"] == "review-exemplars.yaml"


def test_unstaged_source_behind_a_git_filter_is_unread_until_it_is_staged(keeneye):
    checkout = keeneye.branch(base={".gitattributes": "job.py filter=strip\n*.png filter=strip\n"})
    checkout.git("config", "filter.strip.clean", "cat")
    checkout.write({"job.py": "run()\n", "logo.png": "image\n"})
    skipped = keeneye.report(exits=3)["coverage"]["skipped"]
    assert {each["file"]: each["unread"] for each in skipped} == {"job.py": True, "logo.png": False}
    checkout.git("add", "job.py")
    assert "job.py" in keeneye.report()["coverage"]["reviewed"]
