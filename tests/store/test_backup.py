"""Backing up, restoring, moving and upgrading, each with a row in every table."""

import gzip
import shutil
import stat
from datetime import UTC, datetime

import pytest
from alembic.script import ScriptDirectory
from sqlalchemy import JSON, delete, insert, inspect, select, text

from bot.cli.database import back_up, move, restore
from bot.domain.errors import InputError
from bot.domain.tasks import MaintenanceTask
from bot.settings import Settings
from bot.store import backup, queue, repositories, tables
from bot.store.database import MIGRATIONS, open_database, open_snapshot, revision_of
from tests.support.stored import everything

LONG_AGO = datetime(2020, 2, 29, 23, 59, 59, 999_999, UTC)
SAMPLES = {str: "é😀'\"\\\n\u2028", int: 1, float: 0.1 + 0.2, bool: True, datetime: LONG_AGO}
REBUILDS_PULLS = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "next", "{head}"

def upgrade():
    with op.batch_alter_table("pulls", recreate="always" if op.get_bind().dialect.name == "sqlite" else "auto") as t:
        t.add_column(sa.Column("added", sa.Text()))
    {then}
"""


def sample(column):
    if isinstance(column.type, JSON):
        return JSON.NULL if column.name == "patches" else {"z": [None, 1.0, "\0"], "a": 2**60}
    return SAMPLES[getattr(column.type, "impl_instance", column.type).python_type]


@pytest.fixture
async def filled(db):
    async with db.write() as tx:
        for table in tables.metadata.sorted_tables:
            row = {column.name: sample(column) for column in table.c}
            if table.autoincrement_column is table.c.get("id"):
                row.pop("id", None)
            await tx.execute(insert(table), row | ({"report": None} if table is tables.rounds else {}))
    return await everything(db)


@pytest.fixture
def other(settings, request, tmp_path):
    """An empty installation on the other kind of database."""
    on_sqlite = settings.database_url.get_secret_value().startswith("sqlite")
    url = request.getfixturevalue("postgres_url") if on_sqlite else f"sqlite:///{tmp_path / 'other.db'}"
    return Settings(database_url=url, data_dir=tmp_path / "other")


@pytest.fixture
def release(tmp_path, monkeypatch):
    """Installs a later Keeneye, which has one more migration."""

    def install(then=""):
        folder = shutil.copytree(MIGRATIONS, tmp_path / "migrations", dirs_exist_ok=True)
        (folder / "versions/next.py").write_text(REBUILDS_PULLS.format(head=head, then=then))
        monkeypatch.setattr("bot.store.database.MIGRATIONS", folder)

    head = ScriptDirectory(str(MIGRATIONS)).get_current_head()
    return install


async def has_new_column(settings):
    async with open_snapshot(settings) as tx:
        return "added" in await tx.run_sync(lambda sync: [c["name"] for c in inspect(sync).get_columns("pulls")])


async def test_a_later_release_restores_a_backup_into_the_other_database(
    db, filled, settings, other, release, tmp_path
):
    settings.credentials_file.write_text('{"app_id": "1"}')
    settings.admin_token_file.write_text("token")
    release()
    await back_up(settings, file := tmp_path / "backup")
    async with open_database(other):  # as any command would
        pass
    await restore(other, file)

    assert (await has_new_column(settings), await has_new_column(other)) == (False, True)
    assert [(row["report"], row["patches"]) for row in filled["rounds"]] == [(None, "null")]
    async with open_database(other) as restored:
        pulls = [row | {"recovered": False} for row in filled["pulls"]]
        assert await everything(restored) == filled | {"pulls": pulls, "sessions": []}
    assert (other.credentials_file.read_text(), other.admin_token_file.read_text()) == ('{"app_id": "1"}', "token")
    assert {stat.S_IMODE(p.stat().st_mode) for p in (file, other.credentials_file, other.admin_token_file)} == {0o600}
    with pytest.raises(InputError, match="not empty"):
        await restore(other, file)
    other.credentials_file.write_text("{}")
    with pytest.raises(InputError, match="differs from the one in the backup"):
        await restore(other, file)
    with pytest.raises(InputError, match="exists already"):
        await back_up(settings, file)


async def test_a_move_keeps_every_row_and_gives_out_no_id_twice(db, filled, settings, other):
    to, j = other.database_url.get_secret_value(), tables.jobs.c
    async with db.write() as tx:
        await queue.add(tx, "pruned", MaintenanceTask(kind="expire"))
        last = max(await tx.scalars(select(j.id)))
        await tx.execute(delete(tables.jobs).where(j.id == last))
        await queue.heartbeat(tx, "busy", 60, {})
    with pytest.raises(InputError, match="Keeneye is running"):
        await move(settings, to)
    async with db.write() as tx:
        await tx.execute(delete(tables.workers).where(tables.workers.c.id == "busy"))
    await move(settings, to)

    with pytest.raises(InputError, match="not empty"):
        await move(settings, to)
    async with open_database(other) as moved:
        assert await everything(moved) == filled | {"sessions": []}
        assert await everything(db) == filled
        async with moved.write() as tx:
            await queue.add(tx, "new", MaintenanceTask(kind="expire"))
            assert await tx.scalar(select(j.id).where(j.key == "new")) == last + 1
            assert await repositories.get_or_create_team(tx, "new/team") == 2
            if tx.dialect.name == "postgresql":
                order = "SELECT collation_name FROM information_schema.columns WHERE column_name = 'rule_id'"
                assert set(await tx.scalars(text(order))) == {"C"}


async def test_what_is_written_during_a_backup_is_not_held_up_and_not_half_in_it(db, filled, settings):
    async with open_snapshot(settings) as snapshot:
        revision = await snapshot.run_sync(revision_of)
        pages = backup.dump(snapshot.sync_connection, revision)
        first = await snapshot.run_sync(lambda _: next(pages))
        async with db.write() as tx:
            await tx.execute(delete(tables.repos))
        rest = await snapshot.run_sync(lambda _: list(pages))

    assert {page.table for page in [first, *rest] if page.rows} == set(filled) - {"sessions"}


async def test_an_upgrade_keeps_every_row_and_one_that_fails_changes_nothing(db, filled, settings, release):
    release(then="op.execute('SELECT nonsense')")
    with pytest.raises(InputError, match="nonsense"):
        async with open_database(settings):
            pass
    assert not await has_new_column(settings)

    release()
    async with open_database(settings) as upgraded:
        assert await everything(upgraded) == filled
    assert await has_new_column(settings)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
async def test_a_damaged_or_newer_backup_is_refused_before_anything_is_written(db, filled, settings, tmp_path):
    await back_up(settings, file := tmp_path / "backup")
    good, target = file.read_bytes(), Settings(data_dir=tmp_path / "target")
    plain = gzip.decompress(good)
    damaged = [b"", b"text", good[:-1], good[: len(good) // 2], gzip.compress(b"[]\n"), gzip.compress(plain[:-6])]
    damaged += [good[:at] + bytes([good[at] ^ 16]) + good[at + 1 :] for at in (20, len(good) // 2, len(good) - 6)]
    newer = [plain.replace(b'"version":1', b'"version":2'), plain.replace(b'"revision":"', b'"revision":"9')]
    for complaint, contents in (("is damaged", damaged), ("newer Keeneye", map(gzip.compress, newer))):
        for content in contents:
            file.write_bytes(content)
            with pytest.raises(InputError, match=complaint):
                await restore(target, file)
    with pytest.raises(InputError, match=r"No such file.*a folder that you can write to"):
        await back_up(settings, tmp_path / "missing" / "backup")
    with pytest.raises(InputError, match=r"No such file.*the file that `backup` wrote"):
        await restore(target, tmp_path / "missing")
    with pytest.raises(InputError, match="no Keeneye database"):
        await back_up(target, tmp_path / "of-nothing")
    assert not target.data_dir.exists()

    async with db.write() as tx:
        await tx.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer Keeneye"):
        await back_up(settings, tmp_path / "of-newer")
