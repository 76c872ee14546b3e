import pytest

from bot.learning.retrieval import MAX_EXEMPLAR_TOKENS, exemplar_tokens, pick_exemplars
from bot.policy.exemplars import Exemplar, builtin_exemplars
from tests.support.repos import make_change


@pytest.fixture
def files(tmp_path):
    head = {"jobs/send.py": "while not outbox.try_offer(message):\n    pass\n", "web/page.py": "x = 1\n"}
    return make_change(tmp_path, {"README": ""}, head).files


def exemplar(name, diff="+paint(wall)\n", paths=()):
    return Exemplar(
        id=name,
        type="borderline",
        category="design",
        diff=diff,
        verdict="It depends.",
        principle="evidence-first",
        paths=paths,
    )


GENERAL = [each for each in builtin_exemplars() if not each.paths]
CROWD = [exemplar(f"other-{number:02}", "+paint(wall)\n" * 20) for number in range(100)]
RELEVANT = "+while not outbox.tryOffer(job):\n" * 10


def test_all_that_apply_are_kept_in_their_order_while_they_fit(files):
    own = [exemplar("any"), exemplar("cli", paths=("cli/",)), exemplar("jobs", RELEVANT, paths=("jobs/",))]
    assert pick_exemplars([*own, *builtin_exemplars()], files) == [own[0], own[2], *GENERAL]


@pytest.mark.parametrize("path", ["app/migrations/0002_cart.py", "infra/main.tf", ".github/workflows/ci.yml"])
def test_migrations_infrastructure_and_workflows_each_bring_their_own_built_in_ones(tmp_path, path):
    files = make_change(tmp_path, {"README": ""}, {path: "x\n"}).files
    assert len(pick_exemplars(builtin_exemplars(), files)) == len(GENERAL) + 2


def test_past_the_budget_the_built_in_ones_stay_and_the_closest_fill_the_rest(files):
    relevant = exemplar("relevant", RELEVANT)
    picked = pick_exemplars([*CROWD, relevant, *builtin_exemplars()], files)
    assert picked == [*CROWD[: len(picked) - len(GENERAL) - 1], relevant, *GENERAL]
    assert MAX_EXEMPLAR_TOKENS - exemplar_tokens(CROWD[0]) < sum(map(exemplar_tokens, picked)) <= MAX_EXEMPLAR_TOKENS


def test_an_exemplar_is_ranked_only_against_the_files_that_it_applies_to(files):
    here, elsewhere = exemplar("here", RELEVANT, ("jobs/",)), exemplar("elsewhere", RELEVANT, ("web/",))
    picked = pick_exemplars([*CROWD, elsewhere, here], files)
    assert here in picked
    assert elsewhere not in picked


def test_one_oversized_exemplar_does_not_crowd_out_the_others(files):
    small = exemplar("small")
    assert pick_exemplars([exemplar("huge", RELEVANT * 100), small], files) == [small]


def test_with_nothing_to_rank_by_the_earliest_are_kept():
    picked = pick_exemplars(CROWD, [])
    assert picked == CROWD[: MAX_EXEMPLAR_TOKENS // exemplar_tokens(CROWD[0])]
