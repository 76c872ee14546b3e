import pytest

from bot.settings import Settings
from bot.store.database import open_database


@pytest.fixture
def settings(database_url, tmp_path):
    return Settings(database_url=database_url, data_dir=tmp_path)


@pytest.fixture
async def db(settings):
    async with open_database(settings) as database:
        yield database
