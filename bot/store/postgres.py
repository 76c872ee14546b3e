"""A PostgreSQL address as hosts hand it out, in libpq's terms, turned into an engine for asyncpg."""

from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from sqlalchemy import URL
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from bot.domain.errors import InputError
from bot.settings import is_loopback

CONNECT_SECONDS = 5
COMMAND_SECONDS = 120
_READ_BY_SQLALCHEMY = ("host", "port", "prepared_statement_cache_size")
_FOR_OTHER_CLIENTS = (
    *("keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "tcp_user_timeout"),
    *("gssencmode", "sslsni", "sslcompression", "fallback_application_name"),
    *("connection_limit", "pool_timeout", "schema", "supa", "uselibpqcompat"),
)
_SSL_MODES = {"true": "require", "false": "disable", "no-verify": "require"}


def postgres_engine(url: URL, **options: Any) -> AsyncEngine:
    """Returns an engine for `url`. asyncpg sends a parameter that it does not know to the server, which names it."""
    given = {name: values[-1] for name, values in url.normalized_query.items()}
    parameters = {name: value for name, value in given.items() if name not in _FOR_OTHER_CLIENTS + _READ_BY_SQLALCHEMY}
    if parameters.pop("pgbouncer", "false") != "false":
        raise InputError("The PostgreSQL address names a transaction pooler (pgbouncer). Use the direct address.")
    arguments: dict[str, Any] = {"timeout": _connect_seconds(parameters), "command_timeout": COMMAND_SECONDS}
    arguments |= _tls(parameters, url.host)
    # asyncpg reads libpq's parameters only from an address. The rest of it still comes as SQLAlchemy parsed it.
    arguments["dsn"] = f"postgresql://?{urlencode(parameters)}"
    kept = {name: values for name, values in url.query.items() if name in _READ_BY_SQLALCHEMY}
    return create_async_engine(url.set(query=kept), connect_args=arguments, hide_parameters=True, **options)


def _connect_seconds(parameters: dict[str, str]) -> int | None:
    seconds = parameters.pop("connect_timeout", str(CONNECT_SECONDS))
    if not seconds.isdecimal():
        raise InputError("connect_timeout in the PostgreSQL address must be a whole number of seconds.")
    return int(seconds) or None  # to libpq, 0 is for ever


def _tls(parameters: dict[str, str], host: str | None) -> dict[str, Any]:
    """Rewrites the TLS parameters in asyncpg's terms, and returns any argument that an address cannot express."""
    if mode := parameters.pop("ssl", "") or parameters.get("sslmode"):
        parameters["sslmode"] = _SSL_MODES.get(mode, mode)
    for name in ("sslrootcert", "sslcert", "sslkey"):
        if (path := parameters.get(name, "system")) != "system" and not Path(path).is_file():
            raise InputError(f"{name} in the PostgreSQL address names {path}, which is no file. Give its full path.")
    # asyncpg has no channel binding. A verified certificate keeps out the same impostor.
    if parameters.pop("channel_binding", "") == "require" and host and not is_loopback(host):
        parameters.setdefault("sslrootcert", "system")
        parameters["sslmode"] = "verify-ca" if mode == "verify-ca" else "verify-full"
    return {"ssl": True} if parameters.get("sslrootcert") == "system" else {}
