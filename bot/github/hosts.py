"""GitHub's addresses. They follow from the operator's setting alone, never from a payload."""

from dataclasses import dataclass
from urllib.parse import quote, urlsplit


@dataclass(frozen=True)
class Hosts:
    api: str

    @property
    def web(self) -> str:
        parts = urlsplit(self.api)
        if parts.path.endswith("/api/v3"):
            return self.api.removesuffix("/api/v3")
        return f"{parts.scheme}://{parts.netloc.removeprefix('api.')}"

    @property
    def graphql(self) -> str:
        return f"{self.api.removesuffix('/v3')}/graphql"

    def repository(self, name: str) -> str:
        return f"{self.web}/{quote(name)}"
