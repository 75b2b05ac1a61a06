import cv2
import numpy as np
import pytest

from monai_vessel import Segmenter
from monai_vessel.imaging import Frame, Pipeline, find_fov
from monai_vessel.imaging.scale import automatic_scale
from tests.alterations import ALTERATIONS
from tests.helpers import dice


def wide_field(pixels):
    """Three times the angle each way, and so vessels a third as wide, with no round border."""
    middle = pixels[60:520, 120:580]
    return np.pad(middle, [(460, 460), (460, 460), (0, 0)][: pixels.ndim], "symmetric")


@pytest.mark.parametrize("form", ALTERATIONS)
def test_an_ordinary_photograph_keeps_its_scale(photograph, form):
    altered = ALTERATIONS[form](photograph, photograph[..., 0] > 25)[0]
    assert automatic_scale(altered, Frame.around(find_fov(altered), 640)) == 1


def test_a_wide_field_is_enlarged_and_keeps_its_vessels(photograph):
    wide, expected = wide_field(photograph), wide_field(Segmenter()(photograph).mask)
    assert 2 < automatic_scale(wide, Frame.around(find_fov(wide), 640)) <= 4
    automatic, explicit, unscaled = (dice(Segmenter(scale=scale)(wide).mask, expected) for scale in (None, 2.8, 1))
    assert explicit > 0.9
    assert automatic > 0.85 > unscaled


def test_local_contrast_is_blind_to_colour_and_light_and_is_zero_outside(photograph):
    pipeline = Pipeline(channel="colour", clahe_clip=None)
    picture, fov, frame = pipeline.prepare(photograph)
    assert np.percentile(np.abs(picture[fov][:, 1]), 90) == pytest.approx(1, abs=0.05)
    assert not picture[~fov].any()
    light = np.linspace(0.5, 1, fov.shape[1])[:, None] * [0.6, 1, 0.8]
    relit = pipeline.enhance(cv2.convertScaleAbs(frame.apply(photograph) * light), fov)
    assert np.corrcoef(picture[fov][:, 1], relit[fov][:, 1])[0, 1] > 0.98
