"""The way to a host: which proxy, if any, and which certificates are trusted."""

import os
import re
import ssl
from contextlib import suppress
from functools import cache
from ipaddress import ip_address, ip_network
from urllib.request import getproxies, proxy_bypass

import httpx

from harness.errors import InputError

# uvicorn closes a connection after 5 idle seconds, and a request must not cross with that.
_LIMITS = httpx.Limits(keepalive_expiry=4)
_THIS_MACHINE = re.compile(r"localhost|127\.[.\d]+|::1|0\.0\.0\.0")


def transport_to(url: httpx.URL) -> httpx.AsyncHTTPTransport:
    """A pool for one host. Each worker has its own, as a shared one is slow at 32 connections."""
    # Certificates are slow to load, so plain HTTP gets a context that trusts nobody.
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if url.scheme == "https":
        tls = _trusting(os.getenv("SSL_CERT_FILE") or os.getenv("SSL_CERT_DIR"))
    try:
        return httpx.AsyncHTTPTransport(verify=tls, proxy=proxy_for(url), limits=_LIMITS)
    except (ValueError, httpx.InvalidURL):  # Its text may hold the proxy's password.
        raise InputError(
            f"the proxy in {url.scheme.upper()}_PROXY or ALL_PROXY cannot be used; "
            "write it like http://host:3128 or socks5://host:1080."
        ) from None


@cache
def _trusting(certificates: str | None) -> ssl.SSLContext:
    """httpx reads the variables itself. The argument lets a notebook change them between runs."""
    try:
        return httpx.create_ssl_context()
    except OSError:
        problem = f"cannot read certificates from {certificates}"
        raise InputError(f"{problem}; set SSL_CERT_FILE to a PEM file.") from None


def certificate_advice(trouble: str) -> str | None:
    """What to do about a failure to connect, if it was over the server's certificate."""
    if "CERTIFICATE_VERIFY_FAILED" not in trouble:
        return None
    if "mismatch" in trouble:
        return "use the host name that the certificate was issued for"
    if re.search("expired|not yet valid", trouble):
        return "renew the certificate, or correct this machine's clock"
    return "to trust it, set SSL_CERT_FILE to a PEM file with the certificate of its issuer"


def proxy_for(url: httpx.URL) -> str | None:
    """The system's proxy for this address, or None to connect directly.

    httpx's own choice is not used: it takes a range in NO_PROXY for its first address alone, fails
    on a range of IPv6, and ignores the exceptions in the settings of macOS and Windows.
    """
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or _THIS_MACHINE.fullmatch(url.host) or proxy_bypass(url.host):
        return None
    exceptions = proxies.get("no", "").lower().replace(",", " ").split()
    if any(_covers(entry, url) for entry in exceptions):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _covers(entry: str, url: httpx.URL) -> bool:
    """Whether an entry of NO_PROXY, which is a range or [scheme://]host[:port], has the address."""
    with suppress(ValueError):
        return ip_address(url.host) in ip_network(entry, strict=False)
    scheme, _, place = entry.rstrip("/").rpartition("://")
    if scheme not in ("", "all", url.scheme):
        return False
    host = f"[{url.host}]" if ":" in url.host else url.host
    port = url.port or (443 if url.scheme == "https" else 80)
    # With a dot before both, a name covers its subdomains, and not a name that merely ends in it.
    ending = "." + place.lstrip("*.")
    return place == "*" or f".{host}".endswith(ending) or f".{host}:{port}".endswith(ending)
