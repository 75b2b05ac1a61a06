import cv2
import numpy as np
import pytest

from monai_vessel import Segmenter
from monai_vessel.evaluation.widths import width_ratios
from monai_vessel.formats import read_label, read_photograph
from monai_vessel.imaging import Frame, Pipeline, find_fov
from monai_vessel.imaging.fov import diameter_of
from monai_vessel.imaging.trees import heights, whole_trees

SIDE = 300


def pieces(mask):
    return cv2.connectedComponents(mask.view(np.uint8))[0] - 1


def bar(row, width, height, columns=np.s_[20:280]):
    """A level vessel with soft walls, whose probability is half its height at the true walls."""
    plane = np.zeros((SIDE, SIDE), np.float32)
    plane[row : row + width, columns] = height
    return cv2.GaussianBlur(plane, (0, 0), 0.7)


@pytest.mark.parametrize("threshold", [0.15, 0.3, 0.4])
def test_the_threshold_chooses_the_vessels_and_leaves_their_walls(threshold):
    mask = heights(bar(50, 8, 1) + bar(100, 4, 0.45) + bar(150, 4, 0.2), threshold, 0.5, SIDE) >= 0.5
    expected = [*range(50, 58), *range(100, 104), *range(150, 154 if threshold < 0.2 else 150)]
    assert np.flatnonzero(mask[:, 150]).tolist() == expected


@pytest.mark.parametrize(("gap", "expected"), [(0.2, 1), (0.1, 2)])
def test_pieces_are_joined_across_a_faint_gap_but_not_across_an_empty_one(gap, expected):
    broken = bar(50, 3, 1, np.s_[20:140]) + bar(50, 3, gap, np.s_[140:160]) + bar(50, 3, 1, np.s_[160:280])
    assert pieces(heights(broken, 0.4, 0.5, SIDE) >= 0.5) == expected


def test_specks_and_faint_loose_ends_go():
    mask = (
        heights(
            bar(50, 3, 1, np.s_[20:140]) + bar(50, 3, 0.2, np.s_[140:]) + bar(200, 5, 1, np.s_[9:14]), 0.4, 0.5, SIDE
        )
        >= 0.5
    )
    assert mask[51, 22:138].all()
    assert not mask[100:].any()
    assert not mask[:, 145:].any()


def test_the_gap_between_an_artery_and_the_vein_beside_it_stays_open():
    pair = np.maximum(bar(50, 6, 1) + bar(59, 6, 1), bar(50, 15, 0.3))
    assert (heights(pair, 0.4, 0.5, SIDE) >= 0.5)[57, 25:275].mean() < 0.02


@pytest.mark.parametrize("side", [170, 300, 333, 420, 1500])
@pytest.mark.parametrize("seed", range(3))
def test_a_link_stays_whole_on_a_photograph_of_any_size(side, seed):
    direction = np.exp(1j * np.random.default_rng(seed).uniform(0, np.pi))
    points = [(round(at.real), round(at.imag)) for at in 150 + 150j + direction * np.array([-120, -12, 12, 120])]
    plane = cv2.line(np.zeros((SIDE, SIDE), np.float32), points[0], points[3], 0.25, 4)
    for ends in (points[:2], points[2:]):
        cv2.line(plane, *ends, 1, 4)
    frame = Frame(
        (side, side), (0, 0, side, side), (SIDE, SIDE), np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (side - 1.0)
    )
    assert pieces(whole_trees(plane, frame, 0.4, 0.5)) == 1


def test_validation_places_the_wall_if_there_is_one_and_else_the_threshold():
    assert Pipeline(threshold=0.3).calibrated(0.6) == Pipeline(threshold=0.6)
    assert Pipeline(threshold=0.3, wall=0.5).calibrated(0.6) == Pipeline(threshold=0.3, wall=0.6)


@pytest.mark.parametrize("degrees", [0, 25, 45, 100])
@pytest.mark.parametrize("drawn", [0.8, 1, 1.3])
def test_visible_width_is_the_full_width_at_half_depth(degrees, drawn):
    y, x = np.mgrid[:400, :400] - 200.3
    distance = np.abs(x * np.sin(np.radians(degrees)) - y * np.cos(np.radians(degrees)))
    green = 150 * np.exp(-0.5 / (1 + (distance / 10) ** 8) + x / 900)  # 20 wide, in uneven light
    ratios = width_ratios(distance < 10 * drawn, np.dstack([green] * 3).round().astype(np.uint8), 1000)
    assert np.median(ratios) == pytest.approx(drawn, rel=0.03)


@pytest.mark.parametrize(
    ("image", "label", "observer"),
    [
        ("CHASE_DB1/Image_14R.jpg", "CHASE_DB1/Image_14R_1stHO.png", 0.87),
        ("HRF/images/15_g.jpg", "HRF/manual1/15_g.tif", 0.90),
    ],
)
def test_the_default_model_draws_true_widths_where_observers_do_not(image, label, observer, open_data):
    result = Segmenter()(read_photograph(open_data / image))
    ours, theirs = (
        np.median(width_ratios(mask, result.photograph, diameter_of(result.frame.outline)))
        for mask in (result.mask, read_label(open_data / label))
    )
    assert 0.95 <= ours <= 1.07
    assert theirs == pytest.approx(observer, abs=0.03)


def test_slight_blur_leaves_the_default_models_widths(photograph):
    sharp, soft = (Segmenter()(each).mask for each in (photograph, cv2.GaussianBlur(photograph, (0, 0), 0.002 * 700)))
    before, after = (np.median(width_ratios(mask, photograph, 700)) for mask in (sharp, soft))
    assert after == pytest.approx(before, rel=0.03)


def test_the_default_models_trees_are_whole_and_its_threshold_leaves_their_width(photograph):
    masks = [Segmenter(threshold=threshold)(photograph).mask for threshold in (0.2, None, 0.8)]
    assert pieces(masks[1]) <= 15
    assert masks[0].sum() > masks[1].sum() > masks[2].sum()
    assert np.ptp([np.median(width_ratios(mask, photograph, 700)) for mask in masks]) < 0.02


@pytest.mark.parametrize("edge", ["flare", "mosaic", "dark rim"])
def test_an_edge_is_no_vessel(edge, photograph):
    y, x = np.mgrid[: len(photograph), : photograph.shape[1]]
    beyond, gain = {
        "flare": (np.hypot(x - 250, y - 290) - 330, 1.5),
        "mosaic": (x + 0.2 * y - 480, 0.65),
        "dark rim": (
            8 - cv2.distanceTransform(np.pad(find_fov(photograph), 40, "edge").view(np.uint8), 2, 5)[40:-40, 40:-40],
            0.6,
        ),
    }[edge]
    altered = cv2.convertScaleAbs(photograph * (1 + (gain - 1) * (1 + np.tanh(beyond / 1.5)) / 2)[..., None])
    clean, result = Segmenter()(photograph), Segmenter()(altered)
    near = (np.abs(beyond) < 4) & clean.fov
    assert (result.mask & ~clean.mask)[near].mean() < 1 / 16  # a line of single pixels along the edge would be 1/8
