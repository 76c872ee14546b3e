"""While the bug is in the head and nobody has overruled it, the check never passes. Once it is gone, the check does."""

from collections import Counter

import pytest
from hypothesis import settings

from tests.lifecycle.lives import Life

LIVES = 30 * settings.default.max_examples  # 3,000, or 30,000 with --hypothesis-profile thorough
PARTS, STEPS = 3, 24


@pytest.mark.parametrize("part", range(PARTS))
def test_the_check_follows_the_head_and_what_people_decided(part):
    verdicts = Counter()
    for seed in range(part, LIVES, PARTS):
        life = Life(seed)
        life.play(STEPS)
        verdicts.update(life.verdicts)

    assert min(verdicts["blocked"], verdicts["passed"]) > LIVES // PARTS, "the oracle had too little to say"
    assert min(verdicts["resolve"], verdicts["withdrawn"]) > 0, "a way of closing a finding was never tried"
