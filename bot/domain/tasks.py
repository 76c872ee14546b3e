"""The work that a job stands for. A task is only a hint: events come late and out of order, so jobs ask GitHub."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter


class Repository(BaseModel, frozen=True):
    github_id: int
    name: str
    """`owner/name`"""
    installation_id: int


class PullTask(BaseModel, frozen=True):
    repository: Repository
    number: int

    @property
    def installation_id(self) -> int:
        return self.repository.installation_id

    @property
    def lane(self) -> str:
        """Jobs in one lane run one at a time."""
        return f"pull:{self.repository.github_id}:{self.number}"


class ReviewPull(PullTask, frozen=True):
    kind: Literal["review"] = "review"
    asked: bool = False
    """A maintainer asked for it, so it runs even on a draft, or for a head that has its check."""
    full: bool = False


class RefreshCheck(PullTask, frozen=True):
    kind: Literal["refresh"] = "refresh"


class PollReactions(BaseModel, frozen=True):
    kind: Literal["poll"] = "poll"
    installation_id: int

    @property
    def lane(self) -> str:
        return f"poll:{self.installation_id}"


Task = Annotated[ReviewPull | RefreshCheck | PollReactions, Field(discriminator="kind")]
TASK: TypeAdapter[Task] = TypeAdapter(Task)
