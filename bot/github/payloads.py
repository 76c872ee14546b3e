"""The few fields of GitHub's payloads that Keeneye uses. No other field can make a payload invalid."""

from typing import Annotated

from pydantic import BaseModel, Field

Sha = Annotated[str, Field(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$")]
Id = Annotated[int, Field(gt=0, lt=2**63)]
Number = Annotated[int, Field(gt=0, lt=2**31)]


class User(BaseModel, frozen=True):
    node_id: str = ""
    """Names the person in REST and in GraphQL alike, whatever their login becomes."""
    login: str = "ghost"
    type: str = "User"

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot" or self.login.endswith("[bot]")


class Repo(BaseModel, frozen=True):
    id: Id
    full_name: str = Field(pattern=r"^[\w-][\w.-]*/[\w.-]+$")
    default_branch: str = "main"
    private: bool | None = None


class PullLabel(BaseModel, frozen=True):
    name: str = ""


class HeadRepo(BaseModel, frozen=True):
    id: int | None = None


class Head(BaseModel, frozen=True):
    sha: Sha
    repo: HeadRepo | None = None
    """None if it was a fork that has been deleted."""


class Base(BaseModel, frozen=True):
    sha: Sha
    ref: str
    repo: Repo


class Pull(BaseModel, frozen=True):
    number: Number
    state: str
    title: str = ""
    body: str | None = None
    draft: bool | None = False
    merged: bool | None = False
    user: User | None = None
    labels: tuple[PullLabel, ...] | None = None
    head: Head
    base: Base

    @property
    def is_open(self) -> bool:
        return self.state == "open"

    @property
    def author(self) -> User:
        return self.user or User()

    @property
    def is_from_fork(self) -> bool:
        return self.head.repo is None or self.head.repo.id != self.base.repo.id
