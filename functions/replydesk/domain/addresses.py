"""Validates the email addresses in settings and commands, and compares a sender with them."""

import re
from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator

_DOMAIN = r"@[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)+"
_LOCAL_PART = r"[a-z0-9!#$%&'*+/=?^_`{|}~.-]+"


def _address(value: str) -> str:
    if not re.fullmatch(_LOCAL_PART + _DOMAIN, value := value.strip().lower()):
        raise ValueError(f"{value!r} is not an address. Write it like help@acme.example")
    return value


def _address_or_domain(value: str) -> str:
    if not re.fullmatch(f"({_LOCAL_PART})?{_DOMAIN}", value := value.strip().lower()):
        raise ValueError(f"{value!r} is not an address or a domain. Write a domain like @acme.example")
    return value


Address = Annotated[str, AfterValidator(_address)]
AddressOrDomain = Annotated[str, AfterValidator(_address_or_domain)]


def untagged(address: str) -> str:
    """Remove a `+tag` from an address: `help+token@acme.example` becomes `help@acme.example`."""
    return re.sub(r"\+[^@]*@", "@", address, count=1)


def is_listed(address: str, entries: Iterable[str]) -> bool:
    """Whether an address is one of `entries`, or is in a domain that they give as `@acme.example`."""
    names = {address, untagged(address), "@" + address.rpartition("@")[2]}
    return not names.isdisjoint(entries)
