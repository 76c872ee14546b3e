"""Opening and migrating both databases."""

import asyncio

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import Engine, event, select, text

from bot.domain.errors import InputError
from bot.settings import Settings
from bot.store.database import DATABASE_ERRORS, DatabaseAwayError, database_url, open_database
from bot.store.tables import jobs, metadata


async def test_the_migrations_build_the_schema_that_the_tables_describe(db):
    async with db.read() as tx:
        assert await tx.run_sync(lambda sync: compare_metadata(MigrationContext.configure(sync), metadata)) == []


async def test_a_database_from_a_newer_version_is_refused(db, settings):
    async with db.write() as tx:
        await tx.execute(text("UPDATE alembic_version SET version_num = '9999'"))

    with pytest.raises(InputError, match="newer Keeneye"):
        async with open_database(settings):
            pass


async def test_a_server_that_turns_connections_away_counts_as_an_outage(postgres, tmp_path):
    url = postgres.create_database()
    async with open_database(Settings(database_url=url, data_dir=tmp_path)) as db:
        await asyncio.to_thread(postgres.drop_database, url)
        with pytest.raises(DATABASE_ERRORS):
            async with db.read() as tx:
                await tx.execute(select(jobs))


async def test_so_does_a_connection_that_is_lost_the_moment_it_is_made(postgres, tmp_path):
    def connect_and_lose(dialect, _, arguments, options):
        connection = dialect.connect(*arguments, **options)
        connection.driver_connection.terminate()
        return connection

    settings = Settings(data_dir=tmp_path, database_url=postgres.create_database())
    async with open_database(settings, for_service=True) as db:
        event.listen(Engine, "do_connect", connect_and_lose)
        try:
            for use in (db.read, db.write, db.write_singly):
                with pytest.raises(DATABASE_ERRORS):
                    await use().__aenter__()
            with pytest.raises(DatabaseAwayError):
                await open_database(settings).__aenter__()
        finally:
            event.remove(Engine, "do_connect", connect_and_lose)


def test_a_url_is_taken_as_hosting_providers_write_it():
    url = database_url(Settings(database_url="postgres://keeneye:p%40ss@db.example.com/keeneye?sslmode=require"))

    assert (url.drivername, url.password, dict(url.query)) == ("postgresql+asyncpg", "p@ss", {"ssl": "require"})


@pytest.mark.parametrize("password", ["p@hunter2", "p@hunter2/x", "p@x/hunter2"])
def test_a_password_that_would_pass_for_the_host_is_refused_and_not_repeated(password):
    with pytest.raises(InputError, match=r"^KEENEYE_DATABASE_URL.*%40") as raised:
        database_url(Settings(database_url=f"postgresql://keeneye:{password}@db.example.com/keeneye"))
    assert "hunter2" not in str(raised.value)
