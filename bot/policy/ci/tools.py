"""The tools that Keeneye knows: what each one checks, and in which files. A new tool is one row."""

from collections.abc import Iterator
from dataclasses import dataclass

from bot.domain.ci import Concern
from bot.policy.ci.call import Call
from bot.policy.ci.reach import go, javascript, projects, python
from bot.policy.ci.reach.javascript import JAVASCRIPT, TYPESCRIPT
from bot.policy.ci.reach.paths import Reach, given, given_or_here, here, ignoring


@dataclass(frozen=True, slots=True)
class Use:
    """A tool that CI runs, and the changed files that it reaches, which may be none."""

    tool: str
    concern: Concern
    files: frozenset[str]


@dataclass(frozen=True, slots=True)
class Tool:
    commands: str
    """The words that start it, with `|` between alternatives."""
    concerns: tuple[Concern, ...]
    suffixes: tuple[str, ...]
    reach: Reach = given
    needs: tuple[str, ...] = ()
    """Without one of these words it does not check, as with a formatter that rewrites the files and passes."""
    unless: tuple[str, ...] = ()
    """With one of these it cannot fail, or runs only a few of its rules."""


LINT, FORMAT, TYPES = (Concern.LINT,), (Concern.FORMAT,), (Concern.TYPES,)
TESTS, COVERAGE, SECURITY = (Concern.TESTS,), (Concern.COVERAGE,), (Concern.SECURITY,)

PYTHON, GO, RUST, RUBY, PHP, CSHARP = (".py", ".pyi"), (".go",), (".rs",), (".rb",), (".php",), (".cs",)
WEB, JVM, C = JAVASCRIPT + TYPESCRIPT, (".java", ".kt"), (".c", ".h", ".cc", ".cpp", ".cxx", ".hpp")
STYLES, YAML = (".css", ".scss", ".less"), (".yml", ".yaml")
SOURCE = PYTHON + GO + RUST + RUBY + PHP + CSHARP + WEB + JVM + C

REPORTERS = ("codecov", "codecovcli", "coveralls")

_CHECK = ("--check", "-c", "-l", "--list-different")
_NEVER = ("--version", "-V", "--help", "-h", "--exit-zero", "--init", "--dry", "--print-config", "--show-settings")
_MAVEN_TESTS = ("test", "package", "verify", "install")

TOOLS = (
    Tool("ruff check", LINT, PYTHON, python.ruff, unless=("--select", "--fix-only", "--diff", "--show-files", "-e")),
    Tool("ruff format", FORMAT, PYTHON, python.ruff, needs=("--check", "--diff")),
    Tool("flake8", LINT, PYTHON, python.flake8, unless=("--select",)),
    Tool("pylint", LINT, PYTHON, python.pylint, unless=("--disable=all", "--fail-under")),
    Tool("pyflakes", LINT, PYTHON),
    Tool("black|isort", FORMAT, PYTHON, needs=("--check", "--check-only", "-c")),
    Tool("mypy", TYPES, PYTHON, python.mypy),
    Tool("pyright|basedpyright", TYPES, PYTHON, python.pyright, unless=("--verifytypes",)),
    Tool("ty check|pyrefly check", TYPES, PYTHON, given_or_here),
    Tool("pytest|unittest", TESTS, PYTHON, here, unless=("--collect-only", "--co")),
    Tool("pytest", COVERAGE, PYTHON, python.coverage, needs=("--cov",)),
    Tool("coverage report", COVERAGE, PYTHON, python.coverage),
    Tool("bandit", SECURITY, PYTHON),
    Tool("eslint", LINT, (*WEB, ".vue", ".svelte"), javascript.eslint),
    Tool("oxlint|biome lint", LINT, WEB, given_or_here),
    Tool("biome check|biome ci", LINT + FORMAT, WEB, given_or_here),
    Tool("prettier", FORMAT, (*WEB, *STYLES, *YAML, ".json", ".md"), ignoring(".prettierignore"), needs=_CHECK),
    Tool("stylelint", LINT, STYLES, ignoring(".stylelintignore")),
    Tool("tsc|vue-tsc", TYPES, WEB, javascript.tsc, unless=("-v", "--noCheck", "--showConfig", "--clean")),
    Tool("jest|vitest|mocha|ava|bun test|playwright test|react-scripts test", TESTS, WEB, here),
    Tool("nyc|c8", COVERAGE, WEB, here, needs=("--check-coverage", "check-coverage", "--100")),
    Tool("go build|go install", TYPES, GO, go.without_tests),
    Tool("go test", TYPES + TESTS, GO, go.packages),
    Tool("go vet|staticcheck", TYPES + LINT, GO, go.packages),
    Tool("golangci-lint run", TYPES + LINT, GO, go.golangci, unless=("--issues-exit-code=0", "--enable-only")),
    Tool("gofmt|gofumpt|goimports", FORMAT, GO, needs=("-d",)),
    Tool("gosec|govulncheck", SECURITY, GO, go.without_tests),
    Tool("cargo build|cargo check", TYPES, RUST, projects.cargo),
    Tool("cargo clippy", TYPES + LINT, RUST, projects.cargo),
    Tool("cargo test|cargo nextest run", TYPES + TESTS, RUST, projects.cargo),
    Tool("cargo fmt", FORMAT, RUST, projects.cargo, needs=("--check",)),
    Tool("cargo llvm-cov|cargo tarpaulin", COVERAGE, RUST, projects.cargo, ("--fail-under", "--fail-under-lines")),
    Tool("cargo audit|cargo deny", SECURITY, ("Cargo.toml", "Cargo.lock"), here),
    Tool("javac", TYPES, (".java",)),
    Tool("mvn", TYPES, JVM, projects.maven, needs=("compile", "test-compile", *_MAVEN_TESTS)),
    Tool("mvn", TESTS, JVM, projects.maven, needs=_MAVEN_TESTS, unless=("-DskipTests", "-Dmaven.test.skip")),
    Tool("gradle", TYPES, JVM, projects.gradle),
    Tool("gradle", TESTS, JVM, projects.gradle_tests),
    Tool("dotnet build", TYPES, CSHARP, projects.dotnet),
    Tool("dotnet test", TYPES + TESTS, CSHARP, projects.dotnet),
    Tool("dotnet format", FORMAT, CSHARP, projects.dotnet, needs=("--verify-no-changes",)),
    Tool("rubocop|standardrb", LINT, RUBY, given_or_here, unless=("--only",)),
    Tool("rspec|rake test|rails test", TESTS, RUBY, here),
    Tool("brakeman", SECURITY, RUBY, here),
    Tool("phpstan analyse|phpstan analyze", TYPES, PHP),
    Tool("phpunit|pest", TESTS, PHP, here),
    Tool("clang-tidy|cppcheck", LINT, C, needs=("--warnings-as-errors", "--error-exitcode")),
    Tool("clang-format", FORMAT, C, needs=("--Werror", "-Werror")),
    Tool("shellcheck", LINT, (".sh", ".bash")),
    Tool("yamllint", LINT, YAML),
    Tool("markdownlint|markdownlint-cli2", LINT, (".md",), ignoring(".markdownlintignore")),
    Tool("buf lint", LINT, (".proto",), given_or_here),
    Tool("semgrep|snyk|trivy", SECURITY, SOURCE, here),
    Tool("|".join(REPORTERS), COVERAGE, SOURCE, here),
)
_NAMED = [(tool, tuple(name.split())) for tool in TOOLS for name in tool.commands.split("|")]


def uses_of(call: Call) -> Iterator[Use]:
    for tool, name in _NAMED:
        if call.words[: len(name)] != name or call.has(*_NEVER, *tool.unless):
            continue
        # pre-commit fails when a hook rewrites a file, so there a formatter needs no flag.
        if tool.needs and not call.has(*tool.needs) and not (tool.concerns == FORMAT and "PRE_COMMIT" in call.env):
            continue
        reached = _reached(tool, call.running(" ".join(name), *call.words[len(name) :]))
        yield from (Use(" ".join(name), concern, reached) for concern in tool.concerns)


def _reached(tool: Tool, call: Call) -> frozenset[str]:
    key = (tool, call.words, call.cwd, *call.env.items())
    if key not in call.repo.reached:
        files = {file for file in call.repo.changed if file.endswith(tool.suffixes)}
        call.repo.reached[key] = frozenset(files and tool.reach(call, files))
    return call.repo.reached[key]
