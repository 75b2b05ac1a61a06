import cv2
import numpy as np
import pytest

from monai_vessel.data import find_cases, synthetic_fundus
from monai_vessel.errors import VesselError
from monai_vessel.formats import read_mask, read_photograph
from monai_vessel.imaging import Frame, find_fov
from tests.alterations import ALTERATIONS
from tests.helpers import iou


@pytest.mark.parametrize("alteration", ALTERATIONS)
def test_altered_photographs(alteration, photograph):
    # The sample's surround is clean and black, so a threshold gives its true FOV.
    for rgb, fov in ((photograph, photograph[..., 0] > 25), synthetic_fundus(1)[::2]):
        altered, truth = ALTERATIONS[alteration](rgb, fov)
        assert iou(find_fov(altered), truth) > 0.96


@pytest.mark.parametrize("seed", range(12))
def test_random_cuts_keep_the_fov_and_the_scale(seed):
    random = np.random.default_rng(seed)
    rgb, _, fov = synthetic_fundus(seed, (300, 340))
    cut = np.s_[random.integers(50) : 300 - random.integers(50), random.integers(80) :]
    found = find_fov(rgb[cut])
    assert iou(found, fov[cut]) > 0.98
    frame = Frame.around(found, 600)
    assert frame.working_shape[1] / frame.box[3] == pytest.approx(600 / fov.any(axis=0).sum(), rel=0.02)


@pytest.mark.parametrize("shade", [0, 90, 255])
def test_blank_picture_is_refused(shade):
    with pytest.raises(VesselError, match="no retina"):
        find_fov(np.full((100, 120, 3), shade, np.uint8))


@pytest.mark.parametrize("shape", [(16, 16), (16, 5000), (3000, 17), (64, 64)])
def test_any_shape_of_noise_gets_a_fov(shape):
    noise = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    assert find_fov(noise).mean() > 0.9


@pytest.mark.parametrize("diameter", [200, 900])
def test_rescale_and_restore_do_not_shift(diameter):
    fov = cv2.circle(np.zeros((400, 500), np.uint8), (280, 190), 170, 1, -1) > 0
    ramps = np.dstack(np.indices(fov.shape)).astype(np.float32)
    frame = Frame.around(fov, diameter)
    restored = frame.restore(frame.apply(ramps))
    assert frame.working_shape == (round(341 * diameter / 340),) * 2  # 341 pixels, whose centres span 340
    assert np.abs(restored - ramps)[100:280, 200:360].max() < 0.1
    assert not restored[~frame.fov()].any()


def worst_iou(pairs):
    return min(iou(find_fov(read_photograph(image)), read_mask(mask)) for image, mask in pairs)


@pytest.mark.slow
def test_hrf_masks(open_data):
    assert worst_iou((case.image, case.fov) for case in find_cases(open_data / "HRF")) >= 0.96


@pytest.mark.slow
def test_drive_and_stare_masks(benchmarks):
    assert worst_iou((case.image, case.fov) for case in find_cases(benchmarks / "DRIVE")) >= 0.96
    stare = find_cases(benchmarks / "STARE")
    assert worst_iou((case.image, benchmarks / "STARE_fov" / case.image.name) for case in stare) >= 0.96


@pytest.mark.parametrize("layout", ["side by side", "touching", "one above the other", "on white"])
def test_two_eyes_in_one_picture_are_refused(layout, photograph):
    first = ALTERATIONS["white surround" if layout == "on white" else "clean"](photograph, photograph[..., 0] > 25)[0]
    first = first[:, 15:-15] if layout == "touching" else first
    with pytest.raises(VesselError, match="two fields of view"):
        find_fov(np.concatenate([first, first[::-1, ::-1]], axis=0 if layout == "one above the other" else 1))
