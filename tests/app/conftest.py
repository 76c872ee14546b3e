import pytest

from tests.support.worker import open_worker


@pytest.fixture
async def worker(github, model, tmp_path):
    async with open_worker(github, model, tmp_path) as opened:
        yield opened
