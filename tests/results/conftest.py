import pytest

from tests.helpers import command


@pytest.fixture
def segment(quick_bundle, desk):
    return lambda *arguments, out="out": command("segment", *arguments, "-o", out, "--model", quick_bundle)
