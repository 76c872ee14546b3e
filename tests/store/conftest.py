import pytest

from bot.settings import Settings
from tests.support.schema import open_migrated


@pytest.fixture
def settings(database_url, tmp_path):
    return Settings(database_url=database_url, data_dir=tmp_path)


@pytest.fixture
async def db(settings):
    async with open_migrated(settings) as database:
        yield database
