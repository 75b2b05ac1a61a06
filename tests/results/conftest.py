import pytest

from tests.helpers import command


@pytest.fixture
def segment(quick_bundle, desk):
    """The command, for the vessels alone unless it is given --anatomy."""
    return lambda *arguments, out="out": command(
        "segment", "--no-anatomy", *arguments, "-o", out, "--model", quick_bundle
    )
