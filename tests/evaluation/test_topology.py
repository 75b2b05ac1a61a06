import numpy as np
import pytest
from scipy import ndimage
from skimage import morphology

from monai_vessel.data import synthetic_fundus
from monai_vessel.evaluation.segments import number_segments
from monai_vessel.evaluation.skeletal import skeletal_similarity
from monai_vessel.evaluation.topology import Vessels, connectivity_area_length, topology
from monai_vessel.imaging.thinning import thin


def blobs(seed):
    random = np.random.default_rng(seed)
    return ndimage.gaussian_filter(random.normal(size=random.integers(5, 70, 2)), random.uniform(0, 3)) > 0


@pytest.mark.parametrize("seed", range(25))
def test_thinning_is_scikit_images(seed):
    for mask in (blobs(seed), blobs(seed).T):
        np.testing.assert_array_equal(thin(mask), morphology.thin(mask))


@pytest.mark.parametrize("seed", range(25))
def test_every_score_is_a_fraction_on_any_mask(seed):
    label, fov = blobs(seed), np.ones(blobs(seed).shape, bool)
    pair = Vessels.of(np.roll(label, 2, 0)), Vessels.of(label)
    scores = connectivity_area_length(*pair) | skeletal_similarity(*pair, fov)
    assert all(0 <= value <= 1 or np.isnan(value) for value in scores.values())


def test_a_broken_line_by_hand():
    label = np.zeros((9, 30), bool)
    label[4, 5:25] = True
    prediction = label.copy()
    prediction[4, 10:16] = False  # six pixels, of which four lie within two of what is left
    pair = Vessels.of(prediction), Vessels.of(label)
    assert connectivity_area_length(*pair) == pytest.approx({"c": 0.95, "a": 0.9, "l": 0.9, "cal": 0.95 * 0.81})
    assert topology(*pair, np.ones_like(label)) == pytest.approx({"cldice": 2 * 0.7 / 1.7, "component_error": 1})


@pytest.mark.parametrize(("length", "sizes"), [(3, []), (29, [29]), (30, [15, 15]), (47, [15, 16, 16])])
def test_a_line_is_cut_into_nominal_lengths(length, sizes):
    line = np.pad(np.ones((1, length), bool), 2)
    assert np.bincount(number_segments(line)[line], minlength=1)[1:].tolist() == sizes


def test_a_closed_loop_is_cut_too():
    y, x = np.indices((41, 41)) - 20
    loop = abs(y) + abs(x) == 15
    assert np.bincount(number_segments(loop)[loop]).tolist() == [0, 15, 15, 15, 15]


def test_skeletal_similarity_forgives_a_pixel_and_not_a_missing_half():
    _, label, fov = synthetic_fundus(0)
    half = label & (np.arange(len(label))[:, None] < np.median(label.nonzero()[0]))
    perfect, shifted, halved = (
        skeletal_similarity(Vessels.of(mask), Vessels.of(label), fov) for mask in (label, np.roll(label, 1, 1), half)
    )
    assert perfect["rse"] > 0.97
    assert perfect["rsp"] == halved["rsp"] == 1
    assert shifted["rse"] > 0.9
    assert halved["rse"] == pytest.approx(0.5, abs=0.08)
