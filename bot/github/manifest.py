"""app.yml: the one list of the permissions and events that the App needs."""

from collections.abc import Collection, Mapping
from functools import cache

from pydantic import BaseModel
from ruamel.yaml import YAML

from bot.assets import asset

LONGEST_NAME = 34
_RANKS = {"read": 1, "write": 2, "admin": 3}
_SENT_WITH_CHECKS_WRITE = ("check_run", "check_suite")  # whether or not GitHub lists them as subscribed
_ALSO_POLLED = ("pull_request_review_thread",)


class Manifest(BaseModel, frozen=True):
    name: str
    description: str
    public: bool
    default_permissions: dict[str, str]
    default_events: tuple[str, ...]

    def missing_permissions(self, granted: Mapping[str, str]) -> dict[str, str]:
        """Each permission that falls short, with the level that it needs."""
        needed = self.default_permissions.items()
        return {name: level for name, level in needed if _RANKS.get(granted.get(name, ""), 0) < _RANKS[level]}

    def missing_events(self, subscribed: Collection[str]) -> list[str]:
        heard = *subscribed, *_SENT_WITH_CHECKS_WRITE, *_ALSO_POLLED
        return [event for event in self.default_events if event not in heard]

    def for_github(
        self, *, suffix: str, public_url: str, created_url: str, installed_url: str, callback_url: str
    ) -> dict[str, object]:
        """`suffix` sets the name apart, since no two Apps may share one."""
        return self.model_dump(mode="json") | {
            "name": f"{self.name} {suffix}"[:LONGEST_NAME],
            "url": public_url,
            "hook_attributes": {"url": f"{public_url}/webhook"},
            "redirect_url": created_url,
            "setup_url": installed_url,
            "callback_urls": [callback_url],
        }


@cache
def load_manifest() -> Manifest:
    return Manifest.model_validate(YAML(typ="safe").load(asset("app.yml")))
