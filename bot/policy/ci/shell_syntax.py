"""Shell scripts as a tree, with each word still as it was written."""

import re
from dataclasses import dataclass

_PARENS = r"\([^()]*+\)"
for _ in range(3):
    _PARENS = rf"\((?:[^()]|{_PARENS})*+\)"
SUBSTITUTION = rf"\${_PARENS}|`[^`]*+`"
DOUBLE_QUOTED = rf'"(?:{SUBSTITUTION}|\\.|[^"\\])*+"'

_WORD = rf"""(?:{SUBSTITUTION}|={_PARENS}|\$\{{[^{{}}\n]*+\}}|'[^']*+'|{DOUBLE_QUOTED}|\\.|[^\s;&|()<>'"`\\])++"""
_TOKEN = re.compile(
    rf"""[ \t]++ | \#[^\n]* | [<>]{_PARENS}
    | <<-?[ ]*['"\\]?(?P<heredoc>\w+)['"]?
    | (?:\d?[<>]{{1,3}}&?|&>>?)[ ]*(?:[<>]{_PARENS}|{_WORD})
    | (?P<token>\[\[[ ][^\n\[]*?[ ]\]\] | \({_PARENS}\) | && | \|[|&]? | ;;? | [&()\n] | {_WORD})
    | (?P<stray>.)""",
    re.VERBOSE | re.DOTALL,
)
_OPERATORS = {"&&", "||", "|", "|&", ";", ";;", "&", "(", ")", "\n", ""}


@dataclass(frozen=True, slots=True)
class Simple:
    words: list[str]


@dataclass(frozen=True, slots=True)
class Group:
    body: "Body"
    subshell: bool = False


@dataclass(frozen=True, slots=True)
class If:
    test: "Body"
    then: "Body"
    otherwise: "Body"


@dataclass(frozen=True, slots=True)
class For:
    """Also a `while` loop, as one over words that nobody knows."""

    name: str
    words: list[str]
    body: "Body"


@dataclass(frozen=True, slots=True)
class Case:
    word: str
    arms: list[tuple[list[str], "Body"]]


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    body: "Command"


Command = Simple | Group | If | For | Case | Function


@dataclass(frozen=True, slots=True)
class Pipeline:
    commands: list[Command]
    negated: bool
    then: str
    """The operator that follows it, such as `&&`."""


Body = list[Pipeline]


def parse_script(script: str) -> Body:
    """Nothing, if any part of it cannot be read."""
    try:
        return _Parser(_tokens(script.replace("\\\n", " "))).body("")
    except (ValueError, RecursionError):
        return []


def _tokens(script: str) -> list[str]:
    tokens, position, heredoc = [], 0, ""
    while match := _TOKEN.match(script, position):
        position, heredoc = match.end(), match["heredoc"] or heredoc
        if match["stray"]:
            raise ValueError("an unclosed quote")
        if match["token"]:
            tokens.append(match["token"])
        if match["token"] == "\n" and heredoc:
            end = re.compile(rf"^[ \t]*{heredoc}$", re.MULTILINE).search(script, position)
            position, heredoc = end.end() if end else len(script), ""
    return tokens


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        self.tokens = tokens[::-1]

    def body(self, *ends: str) -> Body:
        """Up to, but without, one of `ends`."""
        pipelines = []
        while self.skip_blank() not in ends:
            negated = bool(self.take("!"))
            commands = [self.command()]
            while self.take("|", "|&"):
                self.skip_blank()
                commands.append(self.command())
            pipelines.append(Pipeline(commands, negated, self.take("&&", "||", "&")))
        return pipelines

    def until(self, end: str) -> Body:
        body = self.body(end)
        self.take(end)
        return body

    def command(self) -> Command:
        match self.take("(", "{", "if", "for", "while", "until", "case", "function"):
            case "(":
                return Group(self.until(")"), subshell=True)
            case "{":
                return Group(self.until("}"))
            case "if":
                return self.conditional()
            case "for":
                name, *words = self.words()
                self.until("do")
                return For(name, words[1:] if words else ['"$@"'], self.until("done"))
            case "while" | "until":
                self.until("do")
                return For("", ["$?"], self.until("done"))
            case "case":
                return self.case()
            case "function":
                return self.function(self.word())
        words = self.words()
        return self.function(words[0]) if len(words) == 1 and self.peek() == "(" else Simple(words)

    def conditional(self) -> If:
        test, then = self.until("then"), self.body("elif", "else", "fi")
        if self.take("elif"):
            return If(test, then, [Pipeline([self.conditional()], negated=False, then="")])
        self.take("else")
        return If(test, then, self.until("fi"))

    def case(self) -> Case:
        word, arms = self.word(), []
        self.take("in")
        while self.skip_blank() != "esac":
            self.take("(")
            patterns = [self.word()]
            while self.take("|"):
                patterns.append(self.word())
            self.take(")")
            arms.append((patterns, self.body(";;", "esac")))
            self.take(";;")
        self.take("esac")
        return Case(word, arms)

    def function(self, name: str) -> Function:
        if self.take("("):
            self.take(")")
        self.skip_blank()
        return Function(name, self.command())

    def words(self) -> list[str]:
        words = [self.word()]
        while self.peek() not in _OPERATORS:
            words.append(self.word())
        return words

    def word(self) -> str:
        if self.peek() in _OPERATORS:
            raise ValueError("a word is missing")
        return self.tokens.pop()

    def skip_blank(self) -> str:
        while self.take("\n", ";"):
            pass
        return self.peek()

    def peek(self) -> str:
        return self.tokens[-1] if self.tokens else ""

    def take(self, *wanted: str) -> str:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in wanted else ""
