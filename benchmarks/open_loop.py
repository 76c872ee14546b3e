"""Sending requests on a fixed schedule, from a process that does nothing else."""

import asyncio
import gc
import multiprocessing
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

PATIENCE_SECONDS = 10  # GitHub's


class Answer(NamedTuple):
    status: int | None
    seconds: float
    """From when the request was due, so that a server which holds the sender up gains nothing by it."""


def send_at_rate(port: int, requests: Sequence[bytes], per_second: float) -> list[Answer]:
    """Each on a new connection to loopback, whether or not the earlier ones have been answered."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as sender:
        return sender.submit(_run, port, requests, per_second).result()


def post(path: str, headers: dict[str, str], body: bytes) -> bytes:
    headers = headers | {"Host": "127.0.0.1", "Connection": "close", "Content-Length": str(len(body))}
    lines = [f"POST {path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
    return "\r\n".join(lines).encode() + body


def _run(port: int, requests: Sequence[bytes], per_second: float) -> list[Answer]:
    gc.disable()  # its pauses would count as the server's
    return asyncio.run(_send_all(port, requests, per_second))


async def _send_all(port: int, requests: Sequence[bytes], per_second: float) -> list[Answer]:
    began, sent = time.monotonic(), []
    for number, request in enumerate(requests):
        due = began + number / per_second
        await asyncio.sleep(due - time.monotonic())
        sent.append(asyncio.create_task(_send(port, request, due)))
    return await asyncio.gather(*sent)


async def _send(port: int, request: bytes, due: float) -> Answer:
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            try:
                writer.write(request)
                status = int((await reader.readuntil(b"\r\n\r\n")).split()[1])
            finally:
                writer.close()
    except (OSError, asyncio.IncompleteReadError):
        status = None
    return Answer(status, time.monotonic() - due)
