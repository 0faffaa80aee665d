"""The transport, against replies that are written byte by byte."""

import asyncio
import shutil
import ssl
import subprocess

import httpx
import pytest

from harness.backends.direct import DirectTransport

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
LARGE = b"x" * 5_000_000


def fetch(reply, times=1, closes=False, method="GET", tls=(None, None), headers=None):
    """The bodies that a server with this reply gives, and how many connections that took."""
    connections = []

    async def serve(reader, writer):
        connections.append(writer)
        while await reader.readline():
            await reader.readuntil(b"\r\n\r\n")
            writer.write(reply)
            if closes:
                break
        writer.close()

    async def ask():
        async with await asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls[0]) as server:
            scheme = "https" if tls[0] else "http"
            url = f"{scheme}://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
            patience = 0.2 if not reply else 30
            async with httpx.AsyncClient(
                transport=DirectTransport(tls[1]), timeout=patience
            ) as web:
                replies = [await web.request(method, url, headers=headers) for _ in range(times)]
                return [each.content for each in replies]

    return asyncio.run(ask()), len(connections)


@pytest.mark.parametrize(
    "reply",
    [OK, CHUNKED + b"1\r\nh\r\n1\r\ni\r\n0\r\n\r\n", b"HTTP/1.1 103 Early Hints\r\n\r\n" + OK],
)
def test_one_connection_serves_several_requests(reply):
    assert fetch(reply, times=3) == ([b"hi"] * 3, 1)


@pytest.mark.parametrize(
    ("reply", "closes"),
    [
        (b"HTTP/1.0 200 OK\r\n\r\nhi", True),
        (OK.replace(b"Content", b"Connection: close\r\nContent"), True),
        (OK + OK.replace(b"hi", b"no"), False),
    ],
)
def test_a_connection_that_is_closed_or_out_of_step_is_not_used_again(reply, closes):
    assert fetch(reply, times=2, closes=closes) == ([b"hi"] * 2, 2)


def test_a_large_body_and_a_head_request():
    head = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(LARGE)
    assert fetch(head + LARGE, times=2) == ([LARGE] * 2, 1)
    assert fetch(head, method="HEAD")[0] == [b""]


@pytest.mark.parametrize(
    "reply",
    [OK[:-1], OK[:20], CHUNKED + b"1\r\nh\r\n", b"SSH-2.0\r\n", b"HTTP/1.1 200 OK\r\nA: " + LARGE],
    ids=["short body", "short head", "no last chunk", "not HTTP", "endless head"],
)
def test_a_reply_that_is_not_whole_is_an_error(reply):
    with pytest.raises(httpx.RemoteProtocolError):
        fetch(reply, closes=True)


def test_silence_times_out_and_a_header_cannot_hold_a_line_break():
    with pytest.raises(httpx.ReadTimeout):
        fetch(b"")
    with pytest.raises(httpx.LocalProtocolError):
        fetch(OK, headers={"Authorization": "a\r\nX: b"})


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_a_certificate_is_verified(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    words = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext"
    made = [*words.split(), "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(made, check=True, capture_output=True)
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.load_cert_chain(certificate, key)
    trusting = ssl.create_default_context(cafile=certificate)
    assert fetch(OK, times=2, tls=(server, trusting)) == ([b"hi"] * 2, 1)
    with pytest.raises(httpx.ConnectError, match="certificate"):
        fetch(OK, tls=(server, ssl.create_default_context()))
