import pytest

from tests.evaluation.shop import Shop, judge


@pytest.fixture
def shop(tmp_path, keeneye, model):
    model.always("judge", judge)
    return Shop(tmp_path, keeneye)
