"""Assert on the stable code of an error, rather than on its message."""

import pytest

from rulewright import RulewrightError


def raises_code(code, match=None):
    """`match` checks that the message names the offending column, option or value."""
    return pytest.raises(RulewrightError, match=match, check=lambda error: error.code == code)
