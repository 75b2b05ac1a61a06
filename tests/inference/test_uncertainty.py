import pytest

from monai_vessel import Segmenter
from monai_vessel.imaging import find_fov
from monai_vessel.inference.uncertainty import uncertainty
from tests.degradations import blurred, darkened, washed_out


@pytest.mark.parametrize("degrade", [blurred(0.006), darkened(0.1), washed_out(0.15)], ids=["blur", "dark", "haze"])
def test_a_poor_photograph_is_less_sure_than_a_good_one(photograph, degrade):
    segmenter = Segmenter()
    good, poor = (uncertainty(segmenter, segmenter(p)) for p in (photograph, degrade(photograph, find_fov(photograph))))
    assert 0 < good < poor < 1


def test_averaging_over_flips_does_not_hide_it(photograph):
    segmenter = Segmenter(flips=True)
    assert uncertainty(segmenter, segmenter(darkened(0.1)(photograph, None))) > 0.02
