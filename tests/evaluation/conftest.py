import pytest

from tests.evaluation.shop import Shop, judge


@pytest.fixture
def shop(tmp_path, keeneye, model, one_authority):
    keeneye.env["SSL_CERT_FILE"] = one_authority
    model.always("judge", judge)
    return Shop(tmp_path, keeneye)
