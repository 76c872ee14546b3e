import pytest

from bot.domain.gitignore import matches
from tests.support.repos import Checkout

PATHS = [
    "a.py",
    "src/a.py",
    "src/gen/b.go",
    "app/[id]/p.ts",
    "a b",
    "é.md",
    "x&y",
    "x-y",
    "docs/keep.md",
    "new\nline/c",
]
LISTS = [
    ["*.py", "!/a.py"],
    ["src/"],
    ["**/gen/**", "c"],
    ["app/[[]id]/", "x[a&&b]y"],
    ["app/\\[id\\]/*", "x[+--]y"],
    ["a\\ b", "?[!a-z]y", "# *", ""],
    ["*.md", "!docs/keep.md"],
    ["*", "!*/", "!*.py"],
    ["!keep.md", "docs/**", "*/"],
    [f"folder{n}/**/*.x{n}" for n in range(2_500)] + ["*.go"],
]


def test_patterns_match_what_git_ignores(tmp_path):
    checkout = Checkout(tmp_path)
    for patterns in LISTS:
        checkout.write({".gitignore": "\n".join(patterns)})
        ignored = checkout.raw("check-ignore", "-z", "--stdin", stdin="\0".join(PATHS).encode()).decode()
        assert [path for path in PATHS if matches(patterns, path)] == ignored.split("\0")[:-1], patterns


@pytest.mark.parametrize("pattern", ["a\\", "a" * 1_001])
def test_what_is_no_pattern_is_refused(pattern):
    with pytest.raises(ValueError, match="pattern"):
        matches([pattern], "a")
