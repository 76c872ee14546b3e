"""A repository's settings, as they would be written in its file."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from bot.policy.config import Config

_UNSET = {"fail_on": "never", "ci.covers": "auto"}


class Setting(NamedTuple):
    name: str
    value: str
    changed: bool


def settings_of(config: Config) -> list[Setting]:
    defaults = dict(_flattened(Config()))
    return [
        Setting(name, _UNSET.get(name, "") if value is None else _written(value), value != defaults[name])
        for name, value in _flattened(config)
    ]


def _flattened(config: Config) -> Iterator[tuple[str, Any]]:
    for name, value in config.model_dump(mode="json").items():
        if isinstance(value, Mapping):
            yield from ((f"{name}.{inner}", each) for inner, each in value.items())
        else:
            yield name, value


def _written(value: Any) -> str:
    if isinstance(value, Mapping):
        return "; ".join(f"{name}: {_written(each)}" for name, each in value.items() if each is not None) or "none"
    if isinstance(value, list):
        return ", ".join(f"({_written(each)})" if isinstance(each, Mapping) else each for each in value) or "none"
    return str(value).lower() if isinstance(value, bool) else str(value)
