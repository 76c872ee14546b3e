"""What lies between Keeneye and a service in an office: a private certificate, and a SOCKS proxy. All on loopback."""

import asyncio
import ipaddress
import ssl
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

HOST = "127.0.0.1"


def write_certificate(path):
    """Writes a self-signed certificate for 127.0.0.1 and its key to one file."""
    key, name, now = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=Us"), datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(HOST))]), False)
    certificate = builder.add_extension(x509.BasicConstraints(True, None), True).sign(key, hashes.SHA256())
    path.write_bytes(
        certificate.public_bytes(Encoding.PEM) + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    )
    return path


@contextmanager
def tls_front(url, certificate):
    """Yields the https:// address of a front for `url`."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    with _serving(lambda *client: _forward(client, int(url.rpartition(":")[2])), ssl=context) as port:
        yield f"https://{HOST}:{port}"


@contextmanager
def socks_proxy():
    """Yields the proxy's address, and the list of ports that it was asked for."""
    ports = []

    async def serve(reader, writer):
        await reader.readexactly((await reader.readexactly(2))[1])
        writer.write(b"\5\0")
        ports.append(int.from_bytes((await reader.readexactly(10))[-2:]))
        writer.write(b"\5\0\0\1" + bytes(6))
        await _forward((reader, writer), ports[-1])

    with _serving(serve) as port:
        yield f"socks5://{HOST}:{port}", ports


async def _forward(client, port):
    async def copy(reader, writer):
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                writer.write(data)
        writer.close()

    service = await asyncio.open_connection(HOST, port)
    await asyncio.gather(copy(client[0], service[1]), copy(service[0], client[1]))


@contextmanager
def _serving(handler, **options):
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        server, loop = runner.run(asyncio.start_server(handler, HOST, 0, **options)), runner.get_loop()
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        try:
            yield server.sockets[0].getsockname()[1]
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            server.close()
