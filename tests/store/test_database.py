"""Opening and migrating both databases."""

import asyncio
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Engine, event, select, text

from bot.domain.errors import InputError
from bot.settings import Settings
from bot.store.database import (
    DATABASE_ERRORS,
    MIGRATIONS,
    DatabaseUnavailableError,
    database_url,
    open_database,
    postgres_engine,
)
from bot.store.tables import jobs, metadata
from tests.support.schema import migrated_sqlite
from tests.support.services import Postgres


@pytest.mark.unmigrated
async def test_the_migrations_build_the_schema_that_the_tables_describe(settings):
    async with open_database(settings) as db, db.read() as tx:
        assert await tx.run_sync(lambda sync: compare_metadata(MigrationContext.configure(sync), metadata)) == []


def test_each_migration_is_named_after_its_revision_and_they_sort_in_order():
    scripts = list(ScriptDirectory(str(MIGRATIONS)).walk_revisions())
    names = sorted((Path(script.path).stem.partition("_")[0] for script in scripts), reverse=True)
    assert [script.revision for script in scripts] == names


OPENS_A_DATABASE = """
import asyncio, sys
from bot.settings import Settings
from bot.store.database import open_database

async def main():
    for folder in sys.argv[1:]:
        async with open_database(Settings(data_dir=folder, database_url=None)):
            print("alembic" in sys.modules)

asyncio.run(main())
"""


def test_alembic_is_loaded_only_when_there_is_something_to_migrate(tmp_path):
    migrated_sqlite(tmp_path / "current/keeneye.db")
    command = [sys.executable, "-c", OPENS_A_DATABASE, tmp_path / "current", tmp_path / "new"]
    assert subprocess.check_output(command, text=True).split() == ["False", "True"]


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
            for use in (db.read, db.write):
                with pytest.raises(DATABASE_ERRORS):
                    await use().__aenter__()
            with pytest.raises(DatabaseUnavailableError):
                await open_database(settings).__aenter__()
        finally:
            event.remove(Engine, "do_connect", connect_and_lose)


async def session_of(url, folder):
    """Whether a connection to `url` is encrypted, and its application's name."""
    async with open_database(Settings(database_url=url, data_dir=folder)) as db, db.read() as tx:
        ours = "SELECT ssl, current_setting('application_name') FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
        return tuple((await tx.execute(text(ours))).one())


@pytest.fixture(scope="module")
def encrypted():
    server = Postgres(tls=True)
    yield server.create_database(), server.certificate
    server.remove()


@pytest.mark.parametrize(
    ("query", "session"),
    [
        ("sslmode=require&channel_binding=require", (True, "")),
        ("sslmode=verify-full&sslrootcert={ca}&connect_timeout=10", (True, "")),
        ("ssl=true&application_name=keen+eye&keepalives=1&schema=public", (True, "keen eye")),
        ("sslmode=disable&options=-c%20application_name%3Dx&target_session_attrs=read-write", (False, "x")),
    ],
)
async def test_an_address_works_as_hosts_hand_it_out(encrypted, tmp_path, query, session):
    url, certificate = encrypted
    handed_out = f'"{url.replace("postgresql", "postgres")}?{query.format(ca=certificate)}"\n'

    assert await session_of(handed_out, tmp_path) == session


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("sslrootcert=system", "is not trusted .* sslrootcert=PATH"),
        ("sslmode=verify-full&sslrootcert=absent.pem", "absent.pem, which is no file"),
        pytest.param(f"sslrootcert=system&sslcert={__file__}", "cannot be loaded", id="no certificate"),
        ("sslmod=require&sslpassword=hunter2", 'unrecognized configuration parameter "sslmod"'),
        ("connect_timeout=soon", "whole number of seconds"),
        ("pgbouncer=true", "Use the direct address"),
    ],
)
async def test_a_parameter_that_cannot_be_honoured_is_named(encrypted, tmp_path, query, said):
    with pytest.raises(InputError, match=said) as raised:
        await session_of(f"{encrypted[0]}?{query}", tmp_path)
    assert not isinstance(raised.value, DatabaseUnavailableError)
    assert "hunter2" not in str(raised.value)


async def test_a_client_certificate_is_presented_with_the_systems_authorities_too(encrypted, tmp_path, monkeypatch):
    url, certificate = encrypted
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    address = f"{url}?sslrootcert=system&sslcert={certificate}&sslkey={certificate}"

    async with open_database(Settings(database_url=address, data_dir=tmp_path)) as db, db.read() as tx:
        assert await tx.scalar(text("SELECT client_serial FROM pg_stat_ssl WHERE pid = pg_backend_pid()"))


@pytest.mark.parametrize("place", ["db.invalid/keeneye?", "/keeneye?host=db.invalid&"])
async def test_channel_binding_to_another_machine_becomes_a_verified_certificate(place):
    class Stopped(Exception):
        pass

    def stop_before_connecting(dialect, _, arguments, options):
        raise Stopped(options["ssl"], options["password"])

    address = f"postgres://keeneye:p%40ss@{place}sslmode=require&channel_binding=require"
    engine = postgres_engine(database_url(Settings(database_url=address)))
    event.listen(engine.sync_engine, "do_connect", stop_before_connecting)
    with pytest.raises(Stopped) as raised:
        await engine.connect()

    context, password = raised.value.args
    assert (context.verify_mode, context.check_hostname, password) == (ssl.CERT_REQUIRED, True, "p@ss")


@pytest.mark.parametrize("password", ["p@hunter2", "p@hunter2/x", "p@x/hunter2"])
def test_a_password_that_would_pass_for_the_host_is_refused_and_not_repeated(password):
    with pytest.raises(InputError, match=r"^KEENEYE_DATABASE_URL.*%40") as raised:
        database_url(Settings(database_url=f"postgresql://keeneye:{password}@db.example.com/keeneye"))
    assert "hunter2" not in str(raised.value)
