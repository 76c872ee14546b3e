"""What each `effort` spends on finding."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from bot.domain.finding import Stage
from bot.llm.model import Thinking, Tier
from bot.policy.config import Effort

EVERY_LENS: Mapping[str, tuple[int, ...]] = {"": ()}
SPLIT_LENSES = {"code": (1, 2, 3), "surroundings": (4, 5, 6, 7, 8, 9)}


@dataclass(frozen=True)
class Strategy:
    finders: Mapping[str, tuple[int, ...]]
    """The conversations that read each batch side by side, with their lenses as the system prompt numbers them."""
    reading_turns: int
    passes: tuple[Stage, ...]
    thinking: Thinking
    """The same in every stage of a batch, because changing it would lose the cached prefix."""
    tier: Tier = Tier.REVIEW


STRATEGIES = {
    Effort.QUICK: Strategy(EVERY_LENS, reading_turns=0, passes=(Stage.FIND,), thinking="low"),
    Effort.STANDARD: Strategy(EVERY_LENS, reading_turns=3, passes=(Stage.FIND, Stage.SWEEP), thinking="medium"),
    Effort.DEEP: Strategy(SPLIT_LENSES, reading_turns=10, passes=(Stage.FIND, Stage.SWEEP), thinking="high"),
}
BACKTEST = replace(STRATEGIES[Effort.QUICK], tier=Tier.META)
