"""While the bug is in the head and nobody has overruled it, the check never passes. Once it is gone, the check does."""

from collections import Counter

import pytest

from tests.lifecycle.lives import Life

LIVES, PARTS, STEPS = 10_000, 10, 24


@pytest.mark.parametrize("part", range(PARTS))
def test_the_check_follows_the_head_and_what_people_decided(part):
    verdicts = Counter()
    for seed in range(part, LIVES, PARTS):
        life = Life(seed)
        life.play(STEPS)
        verdicts.update(life.verdicts)

    assert min(verdicts["blocked"], verdicts["passed"]) > LIVES // PARTS, "the oracle had too little to say"
    assert min(verdicts["resolve"], verdicts["withdrawn"]) > 0, "a way of closing a finding was never tried"
