"""Normalize allowed hosts and origins to the form in which Starlette compares the headers."""

import ipaddress
import re
from contextlib import suppress

from rulewright.core.errors import OptionError, quote_value

_HOST_AND_PORT = re.compile(r"(\*|(?:\*\.)?[\w.-]+|\[[0-9a-f:.]+\])(?::[0-9]{1,5})?", re.I)


def normalize_host(host: str) -> str:
    """Drop the port, which is never compared; bracket an IPv6 address; encode a name as IDNA."""
    with suppress(ValueError):
        return f"[{ipaddress.IPv6Address(host)}]"
    if match := _HOST_AND_PORT.fullmatch(host):
        with suppress(UnicodeError):
            return match[1].encode("idna").decode()
    hint = "give a name such as example.com or *.example.com, without a scheme or path."
    raise OptionError(f"invalid host name {quote_value(host)}", hint, code="invalid-option")


def normalize_origin(origin: str) -> str:
    """Write `origin` as a browser does: in lower case, without a default port or a final slash."""
    if origin == "*":
        return origin
    if match := re.fullmatch(r"(https?)://([^*/]+?)(:[0-9]{1,5})?/?", origin.lower()):
        scheme, host, port = match.groups("")
        is_default_port = (scheme, port) in (("http", ":80"), ("https", ":443"))
        return f"{scheme}://{normalize_host(host)}{'' if is_default_port else port}"
    hint = "give a scheme and a host, such as https://app.example.com, or * for any origin."
    raise OptionError(f"invalid origin {quote_value(origin)}", hint, code="invalid-option")
