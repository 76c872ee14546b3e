"""Opens SQLite or PostgreSQL so that both behave alike, and brings the schema up to date.

A PostgreSQL address is taken as hosts hand it out, in libpq's terms. `inspect_database` creates and migrates nothing.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from datetime import UTC, datetime
from enum import Enum, auto
from pathlib import Path
from ssl import SSLCertVerificationError, SSLContext, create_default_context
from typing import Any
from urllib.parse import urlencode

from filelock import AsyncFileLock
from sqlalchemy import URL, Connection, NullPool, Table, event, func, inspect, make_url, select, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from bot.domain.errors import InputError
from bot.domain.redaction import redact
from bot.settings import Settings, is_loopback
from bot.store.tables import jobs

Tx = AsyncConnection
DATABASE_ERRORS = (SQLAlchemyError, OSError)
"""What a query can raise. asyncpg lets a refused connection through as it is."""
MIGRATIONS = Path(__file__).with_name("migrations")
VERSION_TABLE = "alembic_version"

_URL_VARIABLE = "KEENEYE_DATABASE_URL"
_MIGRATION_LOCK = 0x4B45454E  # any number will do, as long as every process uses it
_CONNECT_SECONDS = 5
_COMMAND_SECONDS = 120
_MIN_IDLE_SECONDS = 3
_TRANSIENT_STATES = ("08", "53", "57")  # PostgreSQL's codes: a lost connection, no room, and starting or stopping

# Parameters of a PostgreSQL address.
_READ_BY_SQLALCHEMY = ("host", "port", "prepared_statement_cache_size")
_FOR_OTHER_CLIENTS = (
    *("keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "tcp_user_timeout"),
    *("gssencmode", "sslsni", "sslcompression", "fallback_application_name"),
    *("connection_limit", "pool_timeout", "schema", "supa", "uselibpqcompat"),
)
_SSL_MODES = {"true": "require", "false": "disable", "no-verify": "require"}


class DatabaseUnavailableError(InputError):
    """PostgreSQL cannot be opened just now."""


class InspectionError(Exception):
    """The database could not be inspected. The message is the driver's."""


class SchemaState(Enum):
    ABSENT = auto()
    OLDER = auto()
    CURRENT = auto()
    NEWER = auto()


class Database:
    def __init__(self, engine: AsyncEngine) -> None:
        self._engine = engine
        # SQLite has one writer at a time. Waiting here is fair and quick, where its own waiting is neither.
        lock: type[AbstractAsyncContextManager[Any]] = asyncio.Lock if engine.dialect.name == "sqlite" else nullcontext
        self._waiting, self._lock = lock(), lock()

    @asynccontextmanager
    async def read(self) -> AsyncIterator[Tx]:
        """Gives a connection for queries that change nothing."""
        async with _without_driver_errors(), self._engine.connect() as tx:
            yield tx

    async def ping(self) -> None:
        """Raises one of DATABASE_ERRORS unless the tables can be read."""
        async with self.read() as tx:
            await tx.execute(select(jobs.c.id).limit(1))

    @asynccontextmanager
    async def write(self, *, urgent: bool = False) -> AsyncIterator[Tx]:
        """Runs one transaction, inside which no network call may be made.

        On SQLite an urgent one passes the writers that are waiting, so that no webhook waits for every running job.
        """
        waiting = nullcontext() if urgent else self._waiting
        async with waiting, self._lock, _without_driver_errors(), _write_transaction(self._engine) as tx:
            yield tx


@asynccontextmanager
async def open_database(settings: Settings, *, for_service: bool = False) -> AsyncIterator[Database]:
    """Migrates the database and opens it. `for_service` is for a server or a worker, whose locks others wait for."""
    async with open_for_schema_change(settings) as tx:
        await tx.run_sync(migrate)
    engine = _engine(database_url(settings), foreign_keys=True)
    if for_service and engine.dialect.name == "postgresql":  # a command may rightly idle, writing to a slow pipe
        _end_idle_transactions(engine, max(settings.lease_seconds / 2, _MIN_IDLE_SECONDS))
    try:
        yield Database(engine)
    finally:
        await engine.dispose()


@asynccontextmanager
async def open_for_schema_change(settings: Settings, named_by: str = _URL_VARIABLE) -> AsyncIterator[Tx]:
    """Runs one transaction on the database without migrating it first."""
    async with _engine_for_one_use(settings, named_by) as engine:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Two processes that switch a new SQLite file to WAL at once fail instead of waiting for each other.
        async with AsyncFileLock(settings.data_dir / "migration.lock"), _write_transaction(engine) as tx:
            yield tx


@asynccontextmanager
async def open_snapshot(settings: Settings) -> AsyncIterator[Tx]:
    """Gives a view of the database as it is at the first read. Writers go on meanwhile."""
    async with _engine_for_one_use(settings, _URL_VARIABLE) as engine, engine.connect() as tx:
        if tx.dialect.name == "sqlite":
            await tx.exec_driver_sql("BEGIN")
        else:
            await tx.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)
        yield tx


@asynccontextmanager
async def inspect_database(url: URL) -> AsyncIterator[tuple[SchemaState, Tx | None]]:
    """Gives the schema's state and a connection, or no connection if the SQLite file does not exist."""
    async with AsyncExitStack() as stack:
        try:
            engine = await asyncio.to_thread(_existing_engine, url)
            tx = await stack.enter_async_context(engine.connect()) if engine else None
            schema = await tx.run_sync(_schema_state) if tx else SchemaState.ABSENT
        except Exception as error:  # asyncpg's refusals share no base class with the rest
            cause = error.orig if isinstance(error, DBAPIError) else error
            raise InspectionError(str(cause).rstrip(".") or type(cause).__name__) from error
        yield schema, tx


def database_url(settings: Settings, named_by: str = _URL_VARIABLE) -> URL:
    """Returns the database's address with its async driver. Errors name the setting as `named_by`."""
    if settings.database_url is None:
        return URL.create("sqlite+aiosqlite", database=str(settings.data_dir / "keeneye.db"))
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite+aiosqlite")
    if url.get_backend_name() in ("postgres", "postgresql"):
        if "@" in f"{url.host}{url.database}":  # errors show the host, which would be the rest of the password
            raise InputError(f"{named_by} has an @ too many. Percent-encode the password: %40 stands for @.")
        return url.set(drivername="postgresql+asyncpg")
    raise InputError(f"{named_by} must look like postgresql://user:password@host/name or sqlite:///path.db.")


def now() -> datetime:
    return datetime.now(UTC)


def dialect_insert(tx: Tx, table: Table) -> postgresql.Insert | sqlite.Insert:
    """Returns an INSERT that supports ON CONFLICT."""
    return sqlite.insert(table) if tx.dialect.name == "sqlite" else postgresql.insert(table)


def migrate(connection: Connection, to: str = "head") -> None:
    """Upgrades the schema to a revision, one process at a time."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    if revision_of(connection) == max(_known_revisions()):
        return
    from alembic import command  # only now, since it would stay in a server's memory and slow every command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, to)


def revision_of(connection: Connection) -> str | None:
    """Returns the schema's revision, or None if there are no tables. Raises InputError if a newer release made it."""
    revision = _stored_revision(connection)
    if revision and not is_known_revision(revision):
        raise InputError(
            f"The database was written by a newer Keeneye (schema revision {revision}). Upgrade this one, or restore "
            "a backup from before the upgrade."
        )
    return revision


def is_known_revision(revision: str) -> bool:
    return revision in _known_revisions()


def _known_revisions() -> set[str]:
    """Returns the revisions that this release has. A migration's file is named after its own."""
    return {file.stem.partition("_")[0] for file in MIGRATIONS.glob("versions/[!._]*.py")}


def _stored_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    revision: str | None = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    return revision


def _schema_state(connection: Connection) -> SchemaState:
    revision, known = _stored_revision(connection), _known_revisions()
    if revision is None:
        return SchemaState.ABSENT
    if revision not in known:
        return SchemaState.NEWER
    return SchemaState.CURRENT if revision == max(known) else SchemaState.OLDER


@asynccontextmanager
async def _engine_for_one_use(settings: Settings, named_by: str) -> AsyncIterator[AsyncEngine]:
    """Gives an engine that is disposed of afterwards, and turns any failure into advice."""
    url = database_url(settings, named_by)
    # SQLite alters a table by rebuilding it, which with foreign keys on would delete the rows that refer to it.
    engine = _engine(url, foreign_keys=False)
    try:
        yield engine
    except InputError:
        raise
    except Exception as error:  # asyncpg's refusals share no base class with the rest
        root = error.orig if isinstance(error, DBAPIError) else error
        if isinstance(root, SSLCertVerificationError):
            raise InputError(
                f"The certificate of the database at {url.host} is not trusted ({root.verify_message}). "
                f"In {named_by}, name the host's CA file with sslrootcert=PATH."
            ) from error
        lost = isinstance(root, OSError) or "connection is closed" in str(root)  # which has no code
        transient = lost or str(getattr(root, "sqlstate", "")).startswith(_TRANSIENT_STATES)
        kind = DatabaseUnavailableError if transient and engine.dialect.name == "postgresql" else InputError
        cause = redact(str(root), settings.secrets)
        variable = named_by if settings.database_url else "KEENEYE_DATA_DIR"
        shown = url.difference_update_query(["password", "sslpassword"])
        raise kind(f"The database at {shown} cannot be opened: {cause}. Check {variable}.") from error
    finally:
        await engine.dispose()


def _existing_engine(url: URL) -> AsyncEngine | None:
    if url.get_backend_name() != "sqlite":
        return postgres_engine(url, poolclass=NullPool)
    file = Path(url.database or "").absolute()
    # Opened read-only, SQLite would leave its two side files behind, perhaps owned by the wrong user.
    existing = url.set(database=file.as_uri(), query={"mode": "rw", "uri": "true"})
    return create_async_engine(existing, poolclass=NullPool, hide_parameters=True) if file.exists() else None


def _engine(url: URL, foreign_keys: bool) -> AsyncEngine:
    if url.get_backend_name() != "sqlite":
        return postgres_engine(url, pool_pre_ping=True)
    engine = create_async_engine(url, connect_args={"timeout": 8, "isolation_level": None}, hide_parameters=True)

    @event.listens_for(engine.sync_engine, "connect")
    def configure(connection: Any, _: object) -> None:
        cursor = connection.cursor()
        cursor.execute(f"PRAGMA foreign_keys = {'ON' if foreign_keys else 'OFF'}")
        cursor.execute("PRAGMA journal_mode = WAL")
        cursor.execute("PRAGMA secure_delete = ON")  # or expired text would stay in the file's free pages
        cursor.close()

    return engine


@asynccontextmanager
async def _write_transaction(engine: AsyncEngine) -> AsyncIterator[Tx]:
    """Runs a transaction. On SQLite it holds the lock from the start, or one that reads first could lose an update."""
    async with engine.begin() as tx:
        if tx.dialect.name == "sqlite":
            await tx.exec_driver_sql("BEGIN IMMEDIATE")
        yield tx


def postgres_engine(url: URL, **options: Any) -> AsyncEngine:
    """Returns an engine for `url`. asyncpg sends a parameter that it does not know to the server, which names it."""
    given = {name: values[-1] for name, values in url.normalized_query.items()}
    parameters = {name: value for name, value in given.items() if name not in _FOR_OTHER_CLIENTS + _READ_BY_SQLALCHEMY}
    if parameters.pop("pgbouncer", "false") != "false":
        raise InputError("The PostgreSQL address names a transaction pooler (pgbouncer). Use the direct address.")
    arguments: dict[str, Any] = {"timeout": _connect_seconds(parameters), "command_timeout": _COMMAND_SECONDS}
    arguments |= _tls_arguments(parameters, given.get("host", url.host))
    # asyncpg reads libpq's parameters only from an address. The rest of it still comes as SQLAlchemy parsed it.
    arguments["dsn"] = f"postgresql://?{urlencode(parameters)}"
    kept = {name: values for name, values in url.query.items() if name in _READ_BY_SQLALCHEMY}
    return create_async_engine(url.set(query=kept), connect_args=arguments, hide_parameters=True, **options)


def _connect_seconds(parameters: dict[str, str]) -> int | None:
    seconds = parameters.pop("connect_timeout", str(_CONNECT_SECONDS))
    if not seconds.isdecimal():
        raise InputError("connect_timeout in the PostgreSQL address must be a whole number of seconds.")
    return int(seconds) or None  # to libpq, 0 is for ever


def _tls_arguments(parameters: dict[str, str], host: str | None) -> dict[str, Any]:
    """Rewrites the TLS parameters in asyncpg's terms, and returns any argument that an address cannot express."""
    if mode := parameters.pop("ssl", "") or parameters.get("sslmode"):
        parameters["sslmode"] = _SSL_MODES.get(mode, mode)
    for name in ("sslrootcert", "sslcert", "sslkey"):
        if (path := parameters.get(name, "system")) != "system" and not Path(path).is_file():
            raise InputError(f"{name} in the PostgreSQL address names {path}, which is no file. Give its full path.")
    # asyncpg has no channel binding. A verified certificate keeps out the same impostor.
    is_remote = host and not host.startswith("/") and not is_loopback(host)
    if parameters.pop("channel_binding", "") == "require" and is_remote:
        parameters.setdefault("sslrootcert", "system")
        parameters["sslmode"] = "verify-ca" if mode == "verify-ca" else "verify-full"
    return {"ssl": _system_tls_context(parameters)} if parameters.get("sslrootcert") == "system" else {}


def _system_tls_context(parameters: dict[str, str]) -> SSLContext:
    """Trusts the system's authorities, and presents any client certificate. asyncpg can do only one or the other."""
    context = create_default_context()
    context.set_alpn_protocols(["postgresql"])  # which sslnegotiation=direct requires
    if certificate := parameters.get("sslcert"):
        try:
            context.load_cert_chain(certificate, parameters.get("sslkey"), parameters.get("sslpassword", ""))
        except OSError as error:
            raise InputError(
                f"The client certificate {certificate} cannot be loaded: {error}. "
                "Check sslcert, sslkey and sslpassword in the PostgreSQL address."
            ) from error
    return context


def _end_idle_transactions(engine: AsyncEngine, seconds: float) -> None:
    """Has PostgreSQL end a transaction that idles, or a frozen process would keep its row locks for good."""

    @event.listens_for(engine.sync_engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.cursor().execute(f"SET idle_in_transaction_session_timeout = {round(seconds * 1000)}")
        connection.commit()


@asynccontextmanager
async def _without_driver_errors() -> AsyncIterator[None]:
    """Turns asyncpg's own errors, which SQLAlchemy lets through while it connects, into ConnectionError."""
    try:
        yield
    except Exception as error:
        if type(error).__module__.startswith("asyncpg."):  # by name, since importing it would slow every command
            raise ConnectionError(str(error)) from error
        raise
