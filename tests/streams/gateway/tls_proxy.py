"""A reverse proxy that terminates TLS in front of a gateway.

The browser tunnels to it with CONNECT, so that it can have a public host name without DNS. A
loopback name would not do, since Chromium exempts those from its mixed-content rule.
"""

import asyncio
import re
import ssl
import subprocess
from contextlib import closing, contextmanager, suppress
from urllib.parse import urlsplit


def create_tls_context(directory):
    pem_path = directory / "proxy.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=proxy"
    subprocess.run([*command.split(), "-keyout", pem_path, "-out", pem_path], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem_path)
    return context


async def copy_stream(reader, writer):
    with closing(writer):
        while chunk := await reader.read(65536):
            writer.write(chunk)
            await writer.drain()


@contextmanager
def run_tls_proxy(gateway, context, path_prefix, host_headers):
    """Yield the proxy's address. It strips `path_prefix` and replaces Host with `host_headers`."""
    upstream = urlsplit(gateway.url)

    async def forward_request(reader, writer):
        with closing(writer), suppress(OSError, EOFError):
            await reader.readuntil(b"\r\n\r\n")
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await writer.start_tls(context)
            head = (await reader.readuntil(b"\r\n\r\n")).decode()
            if not head.split()[1].startswith(f"{path_prefix}/"):
                return
            head = head.replace(f" {path_prefix}/", " /", 1).replace("keep-alive", "close")
            head = re.sub(r"(?m)^Host: [^\r]*", "\r\n".join(host_headers), head)
            gateway_reader, gateway_writer = await asyncio.open_connection(
                upstream.hostname, upstream.port
            )
            gateway_writer.write(head.encode())
            await asyncio.gather(
                copy_stream(reader, gateway_writer), copy_stream(gateway_reader, writer)
            )

    starting = asyncio.start_server(forward_request, "127.0.0.1", 0)
    server = asyncio.run_coroutine_threadsafe(starting, gateway.loop).result()
    try:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        gateway.loop.call_soon_threadsafe(server.close)
