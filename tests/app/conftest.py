import pytest

from tests.support.deployment import Deployment
from tests.support.worker import open_worker


@pytest.fixture
async def worker(github, model, tmp_path, quick_clients):
    async with open_worker(github, model, tmp_path) as opened:
        yield opened


@pytest.fixture
async def bot(github, model, tmp_path, quick_clients):
    deployment = Deployment(github, model, tmp_path)
    await deployment.start_from(None)
    yield deployment
    await deployment.stop()
