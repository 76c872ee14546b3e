"""What tokens cost."""

import re
from collections.abc import Mapping

from bot.domain.report import Tokens
from bot.settings import Price

OPUS = Price(input=4, output=20, cache_write=5, cache_read=0.2)
HAIKU = Price(input=0.1, output=0.5, cache_write=0.125, cache_read=0.01)
HAIKU_LONG = Price(input=0.5, output=2.5, cache_write=0.625, cache_read=0.05)
HAIKU_LONG_FROM = 100_000
REGIONAL_PREMIUM = 1.1
_NO_MINOR = r"(?!-\d\b)"
# The first that matches a model's name counts.
_BY_NAME = {
    f"(fable|mythos)-5{_NO_MINOR}": Price(input=10, output=50, cache_write=12.5, cache_read=1),
    "fable|mythos": Price(input=10, output=50, cache_write=12.5, cache_read=0.25),
    f"opus-(4|5{_NO_MINOR})": Price(input=5, output=25, cache_write=6.25, cache_read=0.5),
    "sonnet-4": Price(input=3, output=15, cache_write=3.75, cache_read=0.3),
    f"sonnet-5{_NO_MINOR}": Price(input=2, output=10, cache_write=2.5, cache_read=0.2),
    "sonnet": Price(input=2, output=10, cache_write=2.5, cache_read=0.1),
}


def dollars(model: str, tokens: Tokens, overrides: Mapping[str, Price]) -> float:
    if price := overrides.get(model):
        return _at(price, tokens)
    bedrock_regional = "anthropic." in model and "global.anthropic." not in model
    return _at(_listed(model.lower(), tokens.prompt), tokens) * (REGIONAL_PREMIUM if bedrock_regional else 1)


def _at(price: Price, tokens: Tokens) -> float:
    return float(sum(count * getattr(price, kind) for kind, count in tokens)) / 1e6


def _listed(model: str, prompt_tokens: int) -> Price:
    if "haiku" in model:
        return HAIKU_LONG if prompt_tokens > HAIKU_LONG_FROM else HAIKU
    return next((price for name, price in _BY_NAME.items() if re.search(name, model)), OPUS)
