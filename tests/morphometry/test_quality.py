import numpy as np
import pytest
import skimage.data

from monai_vessel import Segmenter
from monai_vessel.imaging import find_fov
from monai_vessel.morphometry.quality import assess
from tests.benchmarks.agreement import iccs
from tests.degradations import blurred, darkened, washed_out


def assessed(pixels):
    seen = Segmenter()(pixels)
    return assess(seen.photograph, seen.mask, seen.fov)


def test_a_good_photograph_passes_with_or_without_its_border(photograph):
    assert [assessed(pixels)["status"] for pixels in (photograph, photograph[60:520, 110:590])] == ["ok", "ok"]


@pytest.mark.parametrize(
    ("degrade", "flag"), [(blurred(0.005), "blurred"), (darkened(0.12), "dark"), (washed_out(0.25), "washed out")]
)
def test_each_fault_raises_its_own_flag(photograph, degrade, flag):
    row = assessed(degrade(photograph, find_fov(photograph)))
    assert row["status"] == "flagged"
    assert {"blurred", "dark", "washed out"} & set(row["message"].split(", ")) == {flag}


@pytest.mark.parametrize("name", ["astronaut", "camera", "coffee", "brick", "moon", "text"])
def test_other_pictures_get_no_numbers(name):
    row = assessed(getattr(skimage.data, name)())
    assert (row["status"], set(row)) == ("no retina", {"status", "message"})


def test_the_agreement_figures_are_those_of_shrout_and_fleiss():
    ratings = np.array([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]])
    assert iccs(ratings) == pytest.approx((0.29, 0.71), abs=0.005)
