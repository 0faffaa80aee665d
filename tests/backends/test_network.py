"""Proxies, certificates and odd replies. Nothing here connects to more than its own mocks."""

import asyncio
import os
import shutil
import socket
import ssl
import subprocess

import httpx
import pytest
from mock_server import MockServer, document

from harness.backends.connection import Connection, Outage
from harness.backends.network import proxy_for
from harness.errors import InputError, ServerFault, ServerRefusal

PROXY = "http://proxy.test:3128"
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n42"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n4\r\n1\r\n2\r\n0\r\n\r\n"


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)


async def get(address, timeout=30):
    async with Connection(address, timeout=timeout) as connection:
        return await connection.json("GET", "/answer")


def replying(reply):
    async def serve(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(reply)
        writer.close()

    return serve


def fetch(serve, address, tls=None, timeout=30):
    """The answer at `address(port)`, where `serve` listens on that port."""

    async def ask():
        async with await asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls) as server:
            return await get(address(server.sockets[0].getsockname()[1]), timeout)

    return asyncio.run(ask())


def behind_socks(monkeypatch):
    def address(port):
        monkeypatch.setenv("all_proxy", f"socks5://127.0.0.1:{port}")
        return "http://models.test"

    return address


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("box.test", "http://a.box.test:8080", "http://sandbox.test"),
        (".box.test", "http://a.box.test", "http://sandbox.test"),
        ("*.box.test", "http://a.box.test", "http://sandbox.test"),
        ("other.test, BOX.test:8080", "http://box.test:8080", "http://box.test:8081"),
        ("box.test:443", "https://box.test", "http://box.test"),
        ("192.0.2.5:8080", "http://192.0.2.5:8080", "http://192.0.2.5:80"),
        ("http://box.test:8080/", "http://box.test:8080", "https://box.test:8080"),
        ("all://*.box.test", "https://a.box.test", "https://other.test"),
        ("192.0.2.0/25", "http://192.0.2.77:8080", "http://192.0.2.200"),
        ("192.0.2.9/25", "http://192.0.2.77", "http://box.test"),
        ("2001:db8::/64", "http://[2001:db8::5]:8080", "http://192.0.2.5"),
        ("2001:db8::5", "http://[2001:db8::5]:8080", "http://[2001:db8::6]"),
        ("[2001:db8::5]:8080", "http://[2001:db8::5]:8080", "http://[2001:db8::5]:81"),
        ("", "http://localhost:8080", "http://localhost.test"),
        (",", "http://[::1]:8080", "http://box.test."),
    ],
)
def test_no_proxy(monkeypatch, no_proxy, direct, proxied):
    monkeypatch.setenv("ALL_PROXY", PROXY)
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert proxy_for(httpx.URL(direct)) is None
    assert proxy_for(httpx.URL(proxied)) == PROXY


def test_each_scheme_has_its_proxy_and_a_star_turns_all_off(monkeypatch):
    monkeypatch.setenv("https_proxy", "proxy.test:3128")
    assert proxy_for(httpx.URL("https://box.test")) == PROXY
    assert proxy_for(httpx.URL("http://box.test")) is None
    monkeypatch.setenv("no_proxy", "other.test,*")
    assert proxy_for(httpx.URL("https://box.test")) is None


def test_a_proxy_is_used_except_for_this_machine(monkeypatch):
    proxy = MockServer(routes={"http://models.test/answer": document("relayed")})
    with proxy, MockServer(routes={"/answer": document("direct")}) as server:
        monkeypatch.setenv("http_proxy", proxy.root)
        assert asyncio.run(get("http://models.test")) == "relayed"
        assert asyncio.run(get(server.root)) == "direct"


def test_a_socks_proxy_is_given_the_hosts_name(monkeypatch):
    asked = []

    async def socks(reader, writer):
        for reply in (b"\5\0", b"\5\0\0\1" + bytes(6)):  # no password; connected
            asked.append(await reader.read(100))
            writer.write(reply)
        await replying(OK)(reader, writer)

    assert fetch(socks, behind_socks(monkeypatch)) == 42
    assert b"models.test" in asked[1]


@pytest.mark.parametrize("reply", [b"HTTP/1.1 400 Bad Request\r\n\r\n", b""])
def test_a_proxy_that_does_not_speak_socks_is_a_fault(monkeypatch, reply):
    async def serve(reader, writer):
        writer.write(reply)
        await reader.read()
        writer.close()

    with pytest.raises(ServerFault, match=r"through the proxy|said nothing"):
        fetch(serve, behind_socks(monkeypatch), timeout=0.3)


def test_a_proxy_that_fails_is_named_without_its_password(monkeypatch):
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{dead.getsockname()[1]}"
        for scheme, error, words in [("http", Outage, place), ("ftp", InputError, "HTTP_PROXY")]:
            monkeypatch.setenv("http_proxy", f"{scheme}://me:secret@{place}")
            with pytest.raises(error, match=words) as caught:
                asyncio.run(get("http://models.test"))
            assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    "reply",
    [
        CHUNKED.replace(b"Transfer", b"Content-Length: 2\r\nTransfer"),
        CHUNKED.replace(b"chunked", b"chunked\r\nContent-Length: 999"),
        OK.replace(b"Content", b"Content-Length: 2\r\nContent"),
        OK.replace(b"\r\n", b"\n"),
        b"HTTP/1.1 103 Early Hints\r\n\r\n" + OK,
        b"HTTP/1.0 200 OK\r\n\r\n42",
    ],
)
def test_a_reply_that_a_gateway_has_framed_oddly_is_read(reply):
    assert fetch(replying(reply), "http://127.0.0.1:{}".format) == 42


@pytest.mark.parametrize("reply", [OK[:-1], OK[:20], CHUNKED[:-5], b"SSH-2.0\r\n"])
def test_a_reply_that_is_not_whole_is_a_fault(reply):
    with pytest.raises(ServerFault, match="the connection broke"):
        fetch(replying(reply), "http://127.0.0.1:{}".format)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_a_certificate_is_verified_and_each_failure_has_its_advice(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    words = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext"
    made = [*words.split(), "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(made, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)

    def ask(host):
        return fetch(replying(OK), lambda port: f"https://{host}:{port}", tls)

    with pytest.raises(ServerRefusal, match="set SSL_CERT_FILE"):
        ask("127.0.0.1")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert ask("127.0.0.1") == 42
    with pytest.raises(ServerRefusal, match="use the host name"):
        ask("localhost")
    monkeypatch.setenv("SSL_CERT_FILE", str(key))
    with pytest.raises(InputError, match=r"cannot read certificates from .*key\.pem"):
        ask("127.0.0.1")
