import cv2
import numpy as np
import pytest
import skimage.data

from monai_vessel import Segmenter
from monai_vessel.data import sample_photograph
from monai_vessel.formats import read_photograph
from monai_vessel.formats.read import as_photograph
from monai_vessel.imaging import find_fov
from monai_vessel.imaging.frame import resize
from monai_vessel.morphometry.quality import FLAGS
from tests import helpers
from tests.benchmarks.agreement import iccs
from tests.degradations import blurred, darkened, flared, washed_out


def assessed(pixels):
    return helpers.assessed(Segmenter()(pixels))


def test_a_good_photograph_passes_with_or_without_its_border(photograph):
    assert [assessed(pixels)["status"] for pixels in (photograph, photograph[60:520, 110:590])] == ["ok", "ok"]


@pytest.mark.parametrize(
    ("degrade", "flag"),
    [
        (blurred(0.005), "blurred"),
        (darkened(0.12), "dark"),
        (washed_out(0.25), "washed out by haze"),
        (flared, "flare"),
    ],
)
def test_each_fault_raises_its_own_flag(photograph, degrade, flag):
    row = assessed(degrade(photograph, find_fov(photograph)))
    assert row["status"] == "flagged"
    assert {each.name for each in FLAGS} & set(row["message"].split(", ")) == {flag}
    assert row["quality"] < 0.5 < assessed(photograph)["quality"]


def test_a_disc_in_shadow_or_out_of_the_picture_is_named(photograph):
    segmenter = Segmenter(anatomy=True)
    y, x = np.nonzero(segmenter(photograph).masks["disc"])
    distance = np.hypot(*np.ogrid[-y.mean() : 640 - y.mean(), -x.mean() : 700 - x.mean()])[:640, :700, None]
    shaded = (photograph * (1 - 0.65 * np.exp(-((distance / 170) ** 4)))).astype(np.uint8)
    assert "shadow over the disc" in helpers.assessed(segmenter(shaded))["message"]
    row = helpers.assessed(segmenter(photograph[60:560, 250:620]))
    assert (row["message"], row["why_empty"]) == ("no disc found", "no disc")


def test_quality_is_the_same_with_any_model(photograph, quick_bundle):
    segmenters = (Segmenter(), Segmenter(quick_bundle), Segmenter(anatomy=True))
    assert len({helpers.assessed(segmenter(photograph))["quality"] for segmenter in segmenters}) == 1


def test_measures_do_not_follow_the_cameras_pixels():
    whole, segmenter = read_photograph(sample_photograph()), Segmenter(anatomy=True)
    small, large = (helpers.assessed(segmenter(resize(whole, (side, side)))) for side in (1000, 3000))
    names = "density length_fov mean_width_dd tortuosity curvature_rad_per_fov fractal_dimension crae_dd crve_dd avr"
    assert [small[name] for name in names.split()] == pytest.approx([large[name] for name in names.split()], 0.05)


OTHER_PICTURES = "astronaut camera coffee brick moon text immunohistochemistry chelsea rocket coins page gravel"


@pytest.mark.parametrize("name", OTHER_PICTURES.split())
@pytest.mark.parametrize("is_round", [False, True], ids=["plain", "in a round border"])
def test_other_pictures_get_no_numbers(name, is_round):
    pixels = as_photograph(getattr(skimage.data, name)())
    if is_round:
        pixels = cv2.resize(pixels, (512, 512)) * cv2.circle(np.zeros((512, 512, 1), np.uint8), (256, 256), 250, 1, -1)
    row = assessed(pixels)
    assert (row["status"], set(row)) == ("no retina", {"status", "message"})


def test_a_retina_passes_when_it_is_equalised_or_its_colours_are_swapped(photograph):
    equalised = cv2.merge([cv2.createCLAHE(4, (8, 8)).apply(plane) for plane in cv2.split(photograph)])
    assert Segmenter()(equalised * find_fov(photograph)[..., None]).shows_retina
    assert Segmenter()(photograph[..., ::-1]).shows_retina


def test_a_crop_has_no_diameter_and_a_small_one_keeps_its_vessels(photograph):
    row = assessed(photograph[60:520, 110:590])
    assert np.isnan([value for name, value in row.items() if "fov" in name]).all()
    assert row["mean_width_px"] > 0
    window = np.s_[100:240, 60:200]
    expected = Segmenter()(photograph).mask[window]
    automatic, unscaled = (helpers.dice(Segmenter(scale=s)(photograph[window]).mask, expected) for s in (None, 1))
    assert automatic > 0.9 > unscaled


@pytest.mark.parametrize("name", ["01R", "01L", "10L"])
def test_crops_of_real_photographs_pass(name, open_data):
    crop = read_photograph(open_data / "CHASE_DB1" / f"Image_{name}.jpg")[250:700, 250:750]
    assert assessed(crop)["mean_width_px"] > 0


def test_the_agreement_figures_are_those_of_shrout_and_fleiss():
    ratings = np.array([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]])
    assert iccs(ratings) == pytest.approx((0.29, 0.71), abs=0.005)
