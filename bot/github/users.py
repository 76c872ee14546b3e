"""What is known of a person who signed in with GitHub."""

from datetime import UTC, datetime, timedelta

from pydantic import BaseModel, Field

REFRESHED_BEFORE_EXPIRY = timedelta(minutes=5)


class UserTokens(BaseModel, frozen=True):
    access: str = Field(repr=False)
    refresh: str | None = Field(repr=False)
    expires_at: datetime | None
    """None if the App has opted out of expiring tokens."""

    @property
    def need_refresh(self) -> bool:
        return self.expires_at is not None and self.expires_at < datetime.now(UTC) + REFRESHED_BEFORE_EXPIRY


class GitHubAccount(BaseModel, frozen=True):
    id: int
    login: str
    readable: frozenset[int]
    """GitHub's ids of repositories, like `writable`."""
    writable: frozenset[int]
    checked_at: datetime

    @property
    def age(self) -> timedelta:
        return datetime.now(UTC) - self.checked_at
