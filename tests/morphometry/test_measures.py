import cv2
import numpy as np
import pytest
from scipy.spatial import KDTree

from monai_vessel.errors import VesselError
from monai_vessel.formats import read_label
from monai_vessel.morphometry import COLUMNS, measure

Y, X = np.mgrid[:420, :420]
PLACES = X + 1j * Y
CENTRE = 210.3 + 209.6j


def ribbon(curve, width):
    """The pixels within width / 2 of a densely sampled curve, with square-cut ends."""
    distance, nearest = KDTree(np.column_stack([curve.real, curve.imag])).query(np.dstack([X, Y]), 1, 0, 2, width)
    return (distance <= width / 2) & (nearest > 0) & (nearest < len(curve) - 1)


def bar(start, end, width):
    local = (PLACES - start) * abs(end - start) / (end - start)
    return (local.real >= 0) & (local.real <= abs(end - start)) & (np.abs(local.imag) <= width / 2)


def assert_measures(mask, length, width, tortuosity, branch_points=0, end_points=2):
    found = measure(mask).summary
    expected = {"length_px": length, "mean_width_px": width, "tortuosity": tortuosity}
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0.03)
    assert (found["branch_points"], found["end_points"]) == (branch_points, end_points)
    return found


@pytest.mark.parametrize("width", [3, 4, 5, 8, 13, 20])
@pytest.mark.parametrize("degrees", [0, 3, 14, 22.5, 30, 44, 45, 60, 90, 117, 135, 171])
def test_bars(width, degrees):
    half = 120 * np.exp(1j * np.radians(degrees))
    mask = bar(CENTRE - half, CENTRE + half, width)
    # On an exact diagonal, pixels can draw only multiples of 0.71 px, so the width is that of what was drawn.
    found = assert_measures(mask, 240, mask.sum() / 240 if degrees % 90 == 45 else width, 1)
    assert found["tortuosity"] < 1.003
    assert found["curvature_rad_per_px"] < 0.003


@pytest.mark.parametrize(("radius", "angle", "width"), [(150, 1.5, 3), (100, np.pi, 8), (60, 4, 5), (120, 3, 20)])
def test_arcs(radius, angle, width):
    mask = ribbon(CENTRE + radius * np.exp(1j * np.linspace(0.4, 0.4 + angle, 3000)), width)
    found = assert_measures(mask, radius * angle, width, angle / (2 * np.sin(angle / 2)))
    assert found["curvature_rad_per_px"] == pytest.approx(1 / radius, rel=0.2)


@pytest.mark.parametrize(("amplitude", "period", "width"), [(10, 60, 3), (20, 100, 6), (30, 150, 12), (8, 50, 4)])
@pytest.mark.parametrize("angle", [0, 0.6])
def test_sine_waves(amplitude, period, width, angle):
    along = np.linspace(-150, 150, 4000)
    curve = CENTRE + (along + 1j * amplitude * np.sin(2 * np.pi * along / period)) * np.exp(1j * angle)
    length = np.abs(np.diff(curve)).sum()
    assert_measures(ribbon(curve, width), length, width, length / abs(curve[-1] - curve[0]))


@pytest.mark.parametrize("seed", range(12))
def test_trees(seed):
    random = np.random.default_rng(seed)
    heading, spread, trunk = np.exp(2j * np.pi * random.random()), random.uniform(0.55, 0.7), random.uniform(5, 11)
    branches, mask, total, area = [(CENTRE - 160 * heading, heading, 0)], np.zeros(X.shape, bool), 0, 0
    for start, direction, depth in branches:
        length, width = (120, 100, 70)[depth], trunk * 0.8**depth
        end = start + length * direction
        mask |= bar(start, end, width) | ((np.abs(PLACES - end) <= width / 2) & (depth < 2))
        total, area = total + length, area + length * width
        branches += [(end, direction * np.exp(1j * side * spread), depth + 1) for side in (-1, 1) if depth < 2]
    found = assert_measures(mask, total, area / total, 1, branch_points=3, end_points=5)
    assert found["branching_angle_deg"] == pytest.approx(np.degrees(2 * spread), abs=4)


def test_a_crossing_is_one_junction_and_bumps_and_pinholes_are_none():
    cross = bar(CENTRE - 150, CENTRE + 150, 9) | bar(CENTRE - 30 - 150j, CENTRE + 30 + 150j, 9)
    assert_measures(cross, 606, 9, 1, branch_points=1, end_points=4)
    cross[203:206, 100:103], cross[209:211, 300:302] = True, False
    assert_measures(cross, 606, 9, 1, branch_points=1, end_points=4)


def test_a_ring_has_no_chord_and_leaves_tortuosity_alone():
    ring = np.abs(np.abs(PLACES - CENTRE) - 80) <= 3
    assert np.isnan(measure(ring).summary["tortuosity"])
    assert_measures(ring | bar(20 + 20j, 220 + 30j, 6), 2 * np.pi * 80 + 200, 6, 1)


def test_fractal_dimensions():
    y, x = np.mgrid[:512, :512]
    for mask, expected in ((x & y) == 0, np.log2(3)), (x == y, 1):
        assert measure(mask).summary["fractal_dimension"] == pytest.approx(expected, abs=0.001)


def test_units_and_the_fov():
    mask, fov = bar(10.5 + 210j, 410.5 + 210j, 5), np.abs(PLACES - 210 - 210j) <= 100
    summary, segments = measure(mask, fov, 0.01)
    assert tuple(summary) == COLUMNS
    expected = {"density": 1000 / (np.pi * 100**2), "length_fov": 1, "length_mm": 2, "mean_width_fov": 0.025}
    assert {name: summary[name] for name in expected} == pytest.approx(expected, rel=0.01)
    ends = sorted([*segments["start_x_px"], *segments["end_x_px"]])
    assert [*ends, *segments["mean_width_mm"], *segments["end_y_px"]] == pytest.approx([110, 310, 0.05, 210], rel=0.01)
    bare = measure(mask).summary
    assert (bare["density"], bare["density_region"]) == (mask.mean(), "whole image")
    assert np.isnan([bare["length_fov"], bare["length_mm"]]).all()
    with pytest.raises(VesselError, match="above 0"):
        measure(mask, mm_per_px=0)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(60))
def test_any_mask_is_measured(seed):
    random = np.random.default_rng(seed)
    field = cv2.GaussianBlur(random.random(random.integers(1, 90, 2)), (0, 0), random.choice([0.1, 0.7, 2]))
    summary, segments = measure(field > np.quantile(field, random.choice([0.1, 0.5, 0.9, 1])))
    assert summary["length_px"] == pytest.approx(segments["length_px"].sum())
    assert np.isfinite(segments["mean_width_px"]).all()
    assert not (segments["tortuosity"] < 1 - 1e-6).any()


@pytest.mark.parametrize(
    "name", ["CHASE_DB1/Image_01L_1stHO.png", "CHASE_DB1/Image_09R_2ndHO.png", "HRF/manual1/01_h.tif"]
)
def test_turning_or_mirroring_a_real_mask_changes_little(open_data, name):
    mask = read_label(open_data / name)
    mask = np.pad(mask, [((int(np.hypot(*mask.shape)) - side) // 2,) * 2 for side in mask.shape])
    centre, size = (mask.shape[1] / 2, len(mask) / 2), mask.shape[::-1]
    turned = [cv2.warpAffine(mask * np.uint8(255), cv2.getRotationMatrix2D(centre, a, 1), size) > 127 for a in (20, 45)]
    names = ("density", "length_px", "mean_width_px", "tortuosity")
    expected, *others = (
        [*map(measure(each).summary.get, names)] for each in (mask, mask[::-1], np.rot90(mask), *turned)
    )
    for found in others:
        assert found == pytest.approx(expected, rel=0.02)
