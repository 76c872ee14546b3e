"""Whether a model answers. Only a real message shows that the key, the credit and the model's name are all good."""

from bot.llm import prompts
from bot.llm.claude import Claude
from bot.llm.model import Model, ModelError, PassingFault, RateLimited, Request, Tier
from bot.settings import Settings

PATIENCE_SECONDS = 20
RATE_LIMIT_SECONDS = 5
MOST_TOKENS = 16


async def probe(settings: Settings, tier: Tier = Tier.REVIEW) -> str | None:
    """None if the model answers; otherwise why not, and what to do about it."""
    impatient = {"model_timeout_seconds": PATIENCE_SECONDS, "rate_limit_seconds": RATE_LIMIT_SECONDS}
    async with Claude(settings.model_copy(update=impatient)) as claude:
        try:
            await ping(claude, tier)
        except (ModelError, RateLimited) as error:
            return str(error)
        except PassingFault as fault:
            where = "the provider's variables"
            if settings.provider == "anthropic":
                where = "ANTHROPIC_BASE_URL" if "anthropic_base_url" in settings.model_fields_set else "any proxy"
            return f"{claude.name(tier)} did not answer: {fault}. Try again, then check the network and {where}."
    return None


async def ping(model: Model, tier: Tier = Tier.REVIEW) -> None:
    """Sends the shortest of messages, and raises what `Model.send` does."""
    question = [{"role": "user", "content": prompts.render("probe")}]
    await model.send(Request("reply", tier, "low", [], [], question, MOST_TOKENS), lambda tokens: None)
