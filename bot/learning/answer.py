"""What the calibration route answers, and what a client makes of it."""

from pydantic import BaseModel, Field

from bot.learning.examples import Example
from bot.learning.learned import Learned
from bot.learning.signals import Signal, priors

DEFAULT_EXAMPLES = 10
MAX_EXAMPLES = 2_000


class Threshold(BaseModel, frozen=True):
    suppress_below: float = Field(
        ge=0, allow_inf_nan=False, description="Suppress a finding whose confidence is strictly below it. 0 for none."
    )


class Calibration(BaseModel, frozen=True):
    team_thresholds: dict[str, Threshold] = Field(description="By rule.")
    cross_org_signals: dict[str, Signal] = Field(description="By rule.")
    few_shot_examples: list[Example] = Field(
        [],
        exclude_if=lambda examples: not examples,
        description="The team's rated findings, most recently rated first. Left out when there are none.",
    )

    def to_learned(self, earlier_decisions: int = 0) -> Learned:
        """Converts it for a review. To choose the closest examples, ask with a `limit` of MAX_EXAMPLES."""
        return Learned(
            thresholds={rule: threshold.suppress_below for rule, threshold in self.team_thresholds.items()},
            rated=tuple(self.few_shot_examples),
            priors=priors(self.cross_org_signals.values()),
            earlier_decisions=earlier_decisions,
        )
