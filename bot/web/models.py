"""What the `/v1` routes take and answer, besides the values of learning."""

from pydantic import BaseModel, Field

from bot.domain.event_payloads import LONGEST_NAME, Name
from bot.learning.answer import DEFAULT_EXAMPLES, MAX_EXAMPLES

MOST_BYTES = 25 * 1024 * 1024
MOST_VALUES = 500_000
MOST_PROBLEMS = 20
MAX_SWITCH_BYTES = 4096
MAX_STATS_FINDINGS = 10_000


class AboutTeam(BaseModel, frozen=True):
    team_id: Name = Field(description="Such as acme/shop. The slash need not be escaped.")


class Switch(BaseModel, frozen=True, extra="forbid"):
    id: Name = Field(description="The lesson's.")
    off: bool = Field(strict=True)


class Question(AboutTeam, frozen=True):
    rules: list[Name] = Field([], max_length=1_000, description="Separated by commas. None means all.")
    file_type: str = Field("", max_length=LONGEST_NAME, description="Only examples from such files, as in `.py`.")
    limit: int = Field(DEFAULT_EXAMPLES, ge=0, le=MAX_EXAMPLES, description="The most examples to answer with.")


class Receipt(BaseModel, frozen=True):
    stored: int
    duplicates: int = Field(description="Events that had arrived before.")


class Refusal(BaseModel, frozen=True):
    error: str
    problems: list[str] = Field([], description=f"The first {MOST_PROBLEMS}, each with its event and field.")
