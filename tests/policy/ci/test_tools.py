"""What each tool checks, and in which files."""

import pytest

from bot.domain.ci import Concern

LINT, TYPES = Concern.LINT, Concern.TYPES
CART = ["shop/cart.py"]


@pytest.mark.parametrize(
    ("command", "file", "concerns"),
    [
        ("black --check .", "a.py", {"format"}),
        ("black .", "a.py", set()),
        ("ruff format --check", "a.py", {"format"}),
        ("ruff check --output-format github", "a.py", {"lint"}),
        ("ruff check --select I", "a.py", set()),
        ("flake8 . --exit-zero", "a.py", set()),
        ("ruff check", "a.js", set()),
        ("pytest --cov=shop", "shop/a.py", {"tests"}),
        ("pytest --cov=shop --cov-fail-under=90", "shop/a.py", {"tests", "coverage"}),
        ("pytest --cov=shop --cov-fail-under=90", "a.py", {"tests"}),
        ("coverage run -m pytest && coverage report --fail-under=100", "a.py", {"tests", "coverage"}),
        ("bandit -r .", "a.py", {"security"}),
        ("prettier --check .", "a.ts", {"format"}),
        ("go build ./...", "a/a.go", {"types"}),
        ("go build ./...", "a/a_test.go", set()),
        ("go test -race ./...", "a/a_test.go", {"types", "tests"}),
        ("go vet", "a/a.go", set()),
        ("gotestsum -- ./a", "a/a.go", {"types", "tests"}),
        ("./gradlew build", "src/test/java/A.java", {"types", "tests"}),
        ("./gradlew :app:assemble", "app/src/main/java/A.java", {"types"}),
        ("./gradlew :app:assemble", "lib/src/main/java/A.java", set()),
        ("./gradlew spotlessCheck", "src/main/java/A.java", set()),
        ("mvn -B package -DskipTests", "src/main/java/A.java", {"types"}),
        ("mvn compile", "src/test/java/A.java", set()),
        ("dotnet test --configuration Release", "App/A.cs", {"types", "tests"}),
        ("bundle exec rubocop", "a.rb", {"lint"}),
    ],
)
def test_a_tool_covers_its_own_concerns_in_its_own_language(ci, command, file, concerns):
    assert {cover.concern for cover in ci.boundary(ci.workflow(command), [file]).covers} == concerns


@pytest.mark.parametrize(
    ("command", "path", "settings"),
    [
        ("mypy", "pyproject.toml", '[tool.mypy]\nfiles = ["shop"]'),
        ("mypy", "setup.cfg", "[mypy]\npackages = shop"),
        ("mypy .", "mypy.ini", "[mypy]\nexclude = (?x)(\n  ^tools/\n  )"),
        ("mypy .", "mypy.ini", "[mypy]\nstrict = True\n[mypy-tools.*]\nignore_errors = True"),
        ("mypy .", "pyproject.toml", '[[tool.mypy.overrides]]\nmodule = "tools.sync"\nignore_errors = true'),
        ("pyright", "pyrightconfig.json", '{"include": ["shop"]}'),
        ("ruff check .", "pyproject.toml", '[tool.ruff]\nextend-exclude = ["sync.py"]'),
        ("ruff check .", "ruff.toml", 'include = ["shop/**"]'),
        ("ruff check .", "tools/ruff.toml", '[lint]\nexclude = ["*.py"]'),
        ("flake8", ".flake8", "[flake8]\nexclude = .git,\n  tools"),
    ],
)
def test_python_tools_keep_to_their_settings(ci, command, path, settings):
    covers = ci.boundary(ci.workflow(command) | {path: settings}, [*CART, "tools/sync.py"]).covers
    assert [list(cover.files) for cover in covers] == [CART]


WEB = ["src/a.ts", "src/b.js", "src/a.spec.ts", "tools/c.ts"]


@pytest.mark.parametrize(
    ("command", "config", "covered"),
    [
        ("tsc --noEmit", "{}", ["src/a.ts", "src/a.spec.ts", "tools/c.ts"]),
        ("tsc", '{\n// why\n"include": ["src/**/*"], "exclude": ["**/*.spec.ts",],}', ["src/a.ts"]),
        ("tsc", '{"extends": "./base", "compilerOptions": {"checkJs": true}}', WEB[:3]),
        ("tsc", '{"files": [], "references": [{"path": "tools"}]}', []),
        ("tsc -b", '{"files": [], "references": [{"path": "tools"}, {"path": "."}]}', ["tools/c.ts"]),
        ("tsc --outDir dist/esm", '{"include": ["tools"]}', ["tools/c.ts"]),
        ("tsc -p tools", "{}", ["tools/c.ts"]),
        ("tsc", "{broken", []),
    ],
)
def test_tsc_checks_what_its_project_includes(ci, command, config, covered):
    files = {"tsconfig.json": config, "base.json": {"include": ["src"]}, "tools/tsconfig.json": {"include": ["."]}}
    assert ci.covered(TYPES, ci.workflow(command) | files, WEB) == covered


def test_eslint_reads_typescript_only_when_it_is_set_up_to(ci):
    def covered(config):
        return ci.covered(LINT, ci.workflow("npx eslint .") | {"eslint.config.js": config}, WEB)

    assert covered("export default [js.configs.recommended]") == ["src/b.js"]
    assert covered("export default [tseslint.configs.strict, { ignores: ['tools/'] }]") == WEB[:3]


@pytest.mark.parametrize(
    ("ignore_file", "covered"),
    [
        ("*\n!*/\n!*.ts", ["src/a.ts", "src/a.spec.ts", "tools/c.ts"]),
        ("/*\n!/src\n*.spec.ts", ["src/a.ts", "src/b.js"]),
        ("src/\n!*.js", ["tools/c.ts"]),
        ("src/*\n!*.js\nc.ts/", ["src/b.js", "tools/c.ts"]),
    ],
)
def test_an_ignore_file_takes_back_only_what_git_would(ci, ignore_file, covered):
    files = ci.workflow("prettier --check .") | {".prettierignore": ignore_file}
    assert ci.covered(Concern.FORMAT, files, WEB) == covered


def test_go_leaves_out_other_modules_and_what_is_not_built(ci):
    files = {"go.mod": "", "sub/go.mod": "", "a/e2e.go": "//go:build e2e\n", "a/x.go": "//go:build !windows && unix\n"}
    changed = [
        "a/a.go",
        "a/x.go",
        "a/e2e.go",
        "a/a_windows.go",
        "a/testdata/a.go",
        "sub/a.go",
        "new/go.mod",
        "new/a.go",
    ]
    assert ci.covered(TYPES, files | ci.workflow("go vet ./..."), changed) == ["a/a.go", "a/x.go"]
    windows = ci.workflow("GOOS=windows go vet -tags e2e ./...")
    assert ci.covered(TYPES, files | windows, changed) == ["a/a.go", "a/e2e.go", "a/a_windows.go"]


def test_golangci_keeps_to_its_folder_and_its_exclusions(ci):
    step = {"uses": "golangci/golangci-lint-action@v9", "with": {"working-directory": "api"}}
    files = ci.workflow(step) | {".golangci.yml": {"linters": {"exclusions": {"paths": [r"\.pb\.go$"]}}}}
    assert ci.covered(LINT, files, ["api/v1/a.go", "api/a.pb.go", "main.go"]) == ["api/v1/a.go"]


MAIN, TEST, MEMBER, OUTSIDE = "src/main.rs", "tests/cli.rs", "crates/io/src/lib.rs", "fuzz/src/main.rs"


@pytest.mark.parametrize(
    ("command", "covered"),
    [
        ("cargo build", [MAIN]),
        ("cargo +nightly test", [MAIN, TEST]),
        ("cargo check -p shop-io", [MEMBER]),
        ("cargo test --workspace --exclude shop", [MEMBER]),
        ("cargo lint", [MAIN, TEST, MEMBER]),
        ("cargo check --manifest-path fuzz/Cargo.toml", [OUTSIDE]),
        ("cargo fmt --all -- --check", []),
    ],
)
def test_cargo_compiles_the_packages_and_targets_it_is_asked_for(ci, command, covered):
    files = {
        "Cargo.toml": '[package]\nname = "shop"\n[workspace]\nmembers = ["crates/*"]',
        "crates/io/Cargo.toml": '[package]\nname = "shop-io"',
        "fuzz/Cargo.toml": '[package]\nname = "fuzz"\n[workspace]',
        ".cargo/config.toml": '[alias]\nlint = "clippy --workspace --all-targets -- -D warnings"',
    }
    assert ci.covered(TYPES, files | ci.workflow(command), [MAIN, TEST, MEMBER, OUTSIDE]) == covered
