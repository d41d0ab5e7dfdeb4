import re

import pytest
from error_codes import raises_code

from rulewright.server.hosts import normalize_host, normalize_origin


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("rules.invalid:8443", "rules.invalid"),
        ("*.rules.invalid:8443", "*.rules.invalid"),
        ("::1", "[::1]"),
        ("[::1]:8443", "[::1]"),
        ("bücher.invalid", "xn--bcher-kva.invalid"),
        ("*", "*"),
    ],
)
def test_host_is_normalized_to_header_form(host, expected):
    assert normalize_host(host) == expected


@pytest.mark.parametrize("host", ["https://a.invalid", "a.invalid/x", "a,b", "a.*", "a:b", ""])
def test_invalid_host_is_rejected(host):
    with raises_code("invalid-option", match=re.escape(f'"{host}"')):
        normalize_host(host)


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        ("https://App.invalid:443/", "https://app.invalid"),
        ("http://[::1]:5173", "http://[::1]:5173"),
        ("*", "*"),
    ],
)
def test_origin_is_normalized_to_header_form(origin, expected):
    assert normalize_origin(origin) == expected


@pytest.mark.parametrize("origin", ["a.invalid", "https://a.invalid/x", "https://*.a.invalid", ""])
def test_invalid_origin_is_rejected(origin):
    with raises_code("invalid-option"):
        normalize_origin(origin)
