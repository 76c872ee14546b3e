"""What tokens cost."""

from collections.abc import Mapping

from bot.domain.report import Tokens
from bot.settings import Price

OPUS = Price(input=4, output=20, cache_write=5, cache_read=0.2)
SONNET = Price(input=2, output=10, cache_write=2.5, cache_read=0.1)
HAIKU = Price(input=0.1, output=0.5, cache_write=0.125, cache_read=0.01)
HAIKU_LONG = Price(input=0.5, output=2.5, cache_write=0.625, cache_read=0.05)
HAIKU_LONG_FROM = 100_000
REGIONAL_PREMIUM = 1.1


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
    # An unknown model is priced as the dearest, so that a spending cap errs on the safe side.
    return SONNET if "sonnet" in model else OPUS
