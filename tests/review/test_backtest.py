"""Replaying rated findings under a new exemplar. tests/cli/test_learning.py runs the command."""

import json

import pytest

from bot.learning.learned import Example
from bot.policy.load import load_policy
from bot.review.backtest import backtest
from tests.support.model import verdict
from tests.support.model.client import metered
from tests.support.past import NIT
from tests.support.repos import make_change

ID = "short-functions-are-fine"
EXEMPLAR = {
    "id": ID,
    "type": "false-positive",
    "category": "design",
    "diff": "+ return due // months",
    "verdict": "Do not ask to extract a function.",
    "principle": "signal-over-noise",
}
RATED = {
    "rule_id": "design",
    "severity": "minor",
    "file_type": ".py",
    "code_snippet": "return due // months",
    "message": NIT["title"],
    "explanation": NIT["message"],
    "verdict": "noise",
}


@pytest.mark.parametrize(
    ("details", "paths", "cited", "expected"),
    [
        ({"file": "jobs/send.py"}, ["jobs/"], None, "would have silenced 1 that you voted down"),
        ({"file": "payments/pay.py"}, ["jobs/"], ID, "No rated finding in the changed"),
        ({}, ["jobs/"], None, "Not replayed: 1 similar finding, since the exemplars have `paths`"),
        ({"severity": "major"}, [], None, "would have changed nothing"),
        ({"severity": "major"}, [], ID, "would have silenced 1"),
        ({"severity": "major", "rule_id": "security"}, [], ID, "would have changed nothing"),
        ({"severity": "critical"}, [], ID, "no exemplar can overrule a critical"),
    ],
)
async def test_it_silences_only_what_a_review_would(model, tmp_path, details, paths, cited, expected):
    exemplars = json.dumps({"exemplars": [EXEMPLAR | {"paths": paths}]})
    change = make_change(tmp_path, {}, {"review-exemplars.yaml": exemplars})
    old, new = (load_policy(side, ()) for side in (change.base, change.head))
    rejection = verdict("reject", exemplar=cited)
    model.always("meta-review", lambda asked: rejection if ID in asked.text else verdict("confirm"))

    async with metered(model) as meter:
        result = await backtest(old.exemplars, new, [Example(**RATED | details)], None, meter)

    assert result.finished
    assert expected in " ".join([*result.left_out, result.headline])
