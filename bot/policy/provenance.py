"""The settings in force as they would be written in a file, and where each came from."""

from collections.abc import Mapping
from functools import reduce
from operator import getitem
from typing import Any

from bot.domain.report import Setting, SettingSource
from bot.policy.config import Config

_UNSET = {"fail_on": "never", "ci.covers": "auto"}


def settings_of(config: Config, sources: Mapping[str, SettingSource], withheld: bool = False) -> tuple[Setting, ...]:
    """With `withheld`, a value that may hold the organisation's own words, such as a path or a login, is left out."""
    dumped = config.model_dump(mode="json")
    mixed = sources.get("overrides") and SettingSource.ENFORCED in sources.values()
    settings = []
    for name in Config.setting_names():
        value, source = reduce(getitem, name.split("."), dumped), sources.get(name, SettingSource.DEFAULT)
        theirs = source in (SettingSource.ORGANISATION, SettingSource.ENFORCED) or (name == "overrides" and mixed)
        hidden = withheld and theirs and value and isinstance(value, list | Mapping)
        written = _UNSET.get(name, "") if value is None else _written(value)
        settings.append(Setting(name=name, value=None if hidden else written, source=source))
    return tuple(settings)


def _written(value: Any) -> str:
    if isinstance(value, Mapping):
        return "; ".join(f"{name}: {_written(each)}" for name, each in value.items() if each is not None) or "none"
    if isinstance(value, list):
        return ", ".join(f"({_written(each)})" if isinstance(each, Mapping) else each for each in value) or "none"
    return str(value).lower() if isinstance(value, bool) else str(value)
