import pytest

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.versioned import current_fields

MIGRATIONS = {3: lambda fields: {"mm": fields["cm"] * 10}, 1: lambda fields: {"cm": fields["m"] * 100}}


def read(**content):
    return current_fields({"format": "ruler", **content}, "ruler", 4, "the ruler", "Measure again.", MIGRATIONS)


def test_every_version_is_migrated_in_order_to_the_current_fields():
    assert read(version=1, m=2) == read(version=2, cm=200) == read(version=4, mm=2000) == {"mm": 2000}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"version": 5}, "newer version"),
        ({"version": True}, "no valid version"),
        ({"version": 0}, "no valid version"),
        ({"version": 1}, "damaged"),
        ({"version": 4, "format": "scale"}, "not 'ruler'"),
    ],
)
def test_other_content_is_refused(content, cause):
    with pytest.raises(InputError, match=cause):
        read(**content)
