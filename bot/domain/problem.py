"""Something wrong in a policy file."""

from bot.domain.value import Value


class PolicyProblem(Value):
    file: str
    line: int
    cause: str
    fix: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause} {self.fix}"
