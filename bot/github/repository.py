"""What Keeneye reads from one repository through the REST API."""

import re
from dataclasses import dataclass
from urllib.parse import quote

from bot.domain.intent import Intent, LinkedIssue
from bot.domain.tasks import RepositoryRef
from bot.github.client import Client
from bot.github.errors import RefusedError
from bot.github.payloads import Pull, Repo
from bot.llm.prompts import visible

MAX_LINKED_ISSUES = 3


@dataclass(frozen=True)
class RepositoryApi:
    client: Client
    name: str

    @property
    def path(self) -> str:
        return f"/repos/{quote(self.name)}"

    @property
    def url(self) -> str:
        return self.client.hosts.repository(self.name)

    @property
    def optional(self) -> Client:
        """The client for what may well be absent, or closed to the App."""
        return self.client.expecting_refusals(probe_path=self.path)

    async def pull(self, number: int) -> Pull:
        return Pull.model_validate(await self.client.get(f"{self.path}/pulls/{number}"))

    async def can_write(self, login: str) -> bool:
        """Whether someone has write access.

        A 404 is the usual answer only for a bot. For a person, a young token's is waited out, since it would turn a
        maintainer away.
        """
        client = self.optional if login.endswith("[bot]") else self.client
        try:
            answer = await client.get(f"{self.path}/collaborators/{quote(login, safe='')}/permission")
        except RefusedError as error:
            if error.status == 404:
                return False
            raise
        return answer["permission"] in ("write", "admin")

    async def intent(self, pull: Pull) -> Intent:
        """Returns the pull request's own words, and those of this repository's issues that it says it closes."""
        issues = []
        for number in self._closed_by(pull):
            try:
                issue = await self.optional.get(f"{self.path}/issues/{number}")
            except RefusedError:
                continue
            issues.append(LinkedIssue(number=number, title=issue["title"], body=issue.get("body") or ""))
        return Intent(title=pull.title, description=pull.body or "", issues=tuple(issues))

    def _closed_by(self, pull: Pull) -> list[int]:
        reference = rf"(?:(?:{re.escape(self.name)})?#|GH-|{re.escape(self.url)}/issues/)(\d{{1,9}})\b"
        closing = rf"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+{reference}"
        numbers = dict.fromkeys(map(int, re.findall(closing, visible(pull.body or ""), re.I)))
        return [number for number in numbers if number != pull.number][:MAX_LINKED_ISSUES]


async def repositories_of(client: Client, installation_id: int) -> list[RepositoryRef]:
    """Lists the repositories of the installation that `client` acts as."""
    repos = await granted_repositories(client)
    return [RepositoryRef(github_id=it.id, name=it.full_name, installation_id=installation_id) for it in repos]


async def granted_repositories(client: Client) -> list[Repo]:
    """Lists the repositories that the client's installation token can reach."""
    return [Repo.model_validate(it) async for it in client.pages("/installation/repositories", "repositories")]
