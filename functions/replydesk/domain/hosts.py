"""Tells from a URL alone where it leads. No name is resolved: `tools/web.py` does that before it connects."""

import ipaddress
from urllib.parse import urlsplit

_PRIVATE_SUFFIXES = (".localhost", ".local", ".internal", ".lan", ".home.arpa")


def is_loopback(url: str) -> bool:
    """Whether `url` names this computer."""
    try:
        return (host := _host(url)) == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def is_public_https(url: str) -> bool:
    """Whether `url` is a public HTTPS address, which is the only kind that a stack calls.

    The functions are not in a VPC, so they cannot reach a private host, and customers' mail must not cross the internet
    unencrypted.
    """
    host = _host(url).rstrip(".")
    try:
        is_public = ipaddress.ip_address(host).is_global
    except ValueError:
        is_public = "." in host and not host.endswith(_PRIVATE_SUFFIXES)
    return is_public and urlsplit(url).scheme == "https"


def _host(url: str) -> str:
    """The URL's host in lower case, or an empty string if the URL is malformed."""
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""
