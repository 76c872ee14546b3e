"""The loopback HTTP server under both fakes. Unlike an ASGI server, it can hang up at any byte."""

import contextlib
import gzip
import json
import threading
import traceback
from collections.abc import Iterable
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body) if self.body else {}


@dataclass
class Response:
    status: int
    body: bytes | Iterable[bytes] = b""
    """An iterable is streamed, and may raise HangUp on the way."""
    headers: dict[str, str] = field(default_factory=dict)


class HangUp(Exception):
    """Closes the connection without finishing the answer."""


def json_response(status, data, headers=None):
    return Response(status, json.dumps(data).encode(), {"Content-Type": "application/json"} | (headers or {}))


class Server(ThreadingHTTPServer):
    """Answers each request with `self.answer(request)`, in a thread of its own. It outlives many tests' fakes."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answer = lambda request: Response(503)
        self.crashes = []
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def take_crashes(self):
        """Tracebacks of the fake's own bugs, and of a test's callbacks, since this was last asked."""
        crashes, self.crashes = self.crashes, []
        return crashes

    def handle_error(self, request, client_address):
        self.crashes.append(traceback.format_exc())

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(HangUp, ConnectionError):
            super().handle()

    def log_message(self, *arguments):
        """Each fake keeps its own record."""

    def _serve(self):
        address = urlsplit(self.path)
        request = Request(self.command, address.path, dict(parse_qsl(address.query)), self.headers, self._read())
        self._write(self.server.answer(request))

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = _serve

    def _read(self):
        if self.headers["Transfer-Encoding"] == "chunked":
            body = b"".join(iter(self._read_chunk, b""))
        else:
            body = self._read_exactly(int(self.headers["Content-Length"] or 0))
        return gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body

    def _read_chunk(self):
        size = int(self.rfile.readline() or b"0", 16)
        return self._read_exactly(size + 2)[:size]

    def _read_exactly(self, size):
        data = self.rfile.read(size)
        if len(data) < size:  # the client was killed in mid-request
            raise HangUp
        return data

    def _write(self, response):
        whole = isinstance(response.body, bytes)
        framing = {"Content-Length": len(response.body)} if whole else {"Transfer-Encoding": "chunked"}
        self.send_response(response.status)
        for name, value in (response.headers | framing).items():
            self.send_header(name, str(value))
        self.end_headers()
        if whole:
            self.wfile.write(response.body)
            return
        for chunk in response.body:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")
