import re
from math import hypot, pi

import numpy as np
import pytest

from monai_vessel.errors import VesselError
from monai_vessel.morphometry import measure
from monai_vessel.morphometry.calibre import equivalent
from tests.benchmarks.repeatability import icc_and_cv
from tests.morphometry.drawn import ARTERIES, DISC, DISC_DIAMETER, FOV_DIAMETER, VEINS, Canvas, at

# Six widths give three, of which the middle one passes on; then two; then one.
CRAE = 0.88 * hypot(0.88 * hypot(0.88 * hypot(14, 7), 0.88 * hypot(11, 9)), 0.88 * hypot(12.5, 8))
CRVE = 0.95 * hypot(0.95 * hypot(0.95 * hypot(19, 8), 0.95 * hypot(13, 11)), 0.95 * hypot(17, 9.5))


@pytest.fixture(scope="module")
def canvas():
    return Canvas()


@pytest.fixture(scope="module")
def eye(canvas):
    return canvas.eye()


def test_knudtsons_formula_by_hand():
    assert equivalent(ARTERIES[:6], 0.88) == pytest.approx(CRAE)
    assert equivalent([3, 12, 4, 5], 1) == pytest.approx((9 + 144 + 16 + 25) ** 0.5)
    five = 0.9 * hypot(0.9 * hypot(0.9 * hypot(10, 2), 6), 0.9 * hypot(8, 4))
    assert equivalent([2, 4, 6, 8, 10], 0.9) == pytest.approx(five)


@pytest.mark.parametrize("zoom", [0.5, 1, 1.7])
def test_a_drawn_eye_in_each_unit(zoom):
    canvas = Canvas(zoom)
    found = measure(canvas.eye(), canvas.fov(), 0.008 / zoom).summary
    for name, expected in (("crae", CRAE), ("crve", CRVE)):
        units = {"px": zoom, "mm": 0.008, "dd": 1 / DISC_DIAMETER, "fov": 1 / FOV_DIAMETER}
        assert [found[f"{name}_{unit}"] / factor for unit, factor in units.items()] == pytest.approx(
            [expected] * 4, 0.02
        )
    assert [float(width) / zoom for width in found["crve_widths"].split()] == pytest.approx(VEINS[:6], 0.03)
    expected = {
        "avr": CRAE / CRVE,
        "disc_diameter_px": DISC_DIAMETER * zoom,
        "disc_fovea_distance_dd": hypot(480, 50) / DISC_DIAMETER,
        "disc_fovea_angle_deg": np.degrees(np.arctan(50 / 480)),
        "artery_arcade_angle_deg": 245 - 125,
        "vein_arcade_angle_deg": 262 - 110,
        "artery_zone_b_density": sum(ARTERIES) * 0.5 / (pi * (1.5**2 - 1) * DISC_DIAMETER),
        "zone_c_density": sum(ARTERIES + VEINS) * 1.5 / (pi * (2.5**2 - 1) * DISC_DIAMETER),
        "vein_zone_b_mean_width_dd": np.mean(VEINS) / DISC_DIAMETER,
        "artery_mean_width_mm": np.mean(ARTERIES) * 0.008,
        "vein_zone_c_tortuosity": 1,
        "zone_c_coverage": 1,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, 0.02)
    assert (found["eye"], found["why_empty"], found["vein_zone_c_branch_points_per_dd"]) == ("right", "", 0)


@pytest.mark.parametrize(("radius", "counted"), [(1.3, [14]), (1.42, [14]), (0.8, [12, 10])])
def test_a_trunk_counts_and_not_its_branches(radius, counted, canvas, eye):
    fork = at(radius, 125)
    branches = [
        canvas.bar(fork, fork + 200 * np.exp(1j * np.radians(125 + turn)), w) for turn, w in ((-15, 12), (50, 10))
    ]
    others = canvas.eye([0, *ARTERIES[1:6]])["artery"]
    arteries = np.logical_or.reduce([others, canvas.spoke(125, 14, outer=radius), canvas.circle(fork, 14), *branches])
    found = measure(eye | {"artery": arteries}, canvas.fov()).summary
    assert found["crae_px"] == pytest.approx(equivalent(sorted(counted + ARTERIES[1:6])[-6:], 0.88), 0.02)


def test_a_vessel_is_whole_through_a_crossing_and_across_the_gap_that_another_tool_leaves_there(canvas):
    ring = (np.abs(np.abs(canvas.places - 800 - 750j) - 400) <= 5) & (canvas.places.imag < 750)
    veins = np.logical_or.reduce([canvas.bar(x + 200j, x + 700j, 12) for x in (600, 800, 1000)])
    for arteries in (ring, ring & ~veins):
        found = measure({"artery": arteries, "vein": veins}, canvas.fov()).summary
        assert [found["artery_tortuosity"], found["vein_tortuosity"]] == pytest.approx([pi / 2, 1], 0.01)
        assert found["artery_curvature_rad_per_px"] == pytest.approx(1 / 400, 0.1)


@pytest.mark.parametrize("gap", [(1.09, 1.15), (1.03, 1.2), (0.3, 1.18)], ids=["short", "long", "from the disc on"])
def test_a_vessel_counts_once_though_it_is_hidden_where_vessels_are_counted(gap, canvas, eye):
    arteries = eye["artery"] & ~canvas.spoke(125, 20, *gap)
    assert measure(eye | {"artery": arteries}, canvas.fov()).summary["crae_px"] == pytest.approx(CRAE, 0.02)


@pytest.mark.parametrize("tip", [1.08, 1.15])
@pytest.mark.parametrize("is_hidden", [False, True])
def test_a_twig_that_points_at_the_disc_is_not_taken_for_its_vessel(tip, is_hidden, canvas, eye):
    arteries = eye["artery"] & ~(canvas.spoke(125, 20, 0.3, 1.14) & is_hidden)
    arteries |= canvas.bar(at(tip, 137), at(1.32 if is_hidden else 1.22, 125), 4)
    assert measure(eye | {"artery": arteries}, canvas.fov()).summary["crae_px"] == pytest.approx(CRAE, 0.02)


def test_a_vessel_that_runs_through_the_disc_counts_on_both_sides(canvas, eye):
    through = canvas.bar(at(2.5, 125), at(2.5, 305), 14) | canvas.eye([0, 12.5, 11, 9])["artery"]
    assert len(measure(eye | {"artery": through}).summary["crae_widths"].split()) == 5


def test_a_value_that_the_picture_cannot_give_is_empty_with_its_reason(canvas, eye):
    nothing, left = np.zeros_like(eye["disc"]), canvas.places.real < DISC.real + 0.7 * DISC_DIAMETER
    cases = [
        (
            eye | {"disc": nothing},
            canvas.fov(),
            "no disc",
            ["crae_px", "length_dd", "zone_b_density"],
            "artery_density",
        ),
        (eye | {"fovea": nothing}, canvas.fov(), "no fovea", ["vein_arcade_angle_deg", "fovea_x_px"], "avr"),
        (canvas.eye(ARTERIES[:3]), canvas.fov(), "fewer than 4 arteries in zone B", ["crae_px", "avr"], "crve_px"),
        (eye | {"vein": nothing}, None, "no vein is marked", ["crve_px", "vein_tortuosity"], "crae_dd"),
        (eye, canvas.fov() & left, "only 69% of zone B", ["avr", "vein_zone_b_density"], "disc_diameter_px"),
    ]
    for masks, fov, reason, empty, kept in cases:
        found = measure(masks, fov).summary
        assert reason in found["why_empty"]
        assert np.isnan([found[name] for name in empty]).all()
        assert found[kept] > 0


@pytest.mark.parametrize(("reach", "is_known"), [(0.4, True), (0.2, True), (-0.15, False)])
def test_a_disc_that_the_edge_cuts_is_completed(reach, is_known, canvas, eye):
    step = (canvas.places - DISC) / DISC_DIAMETER
    oval, fov = np.hypot(step.real * 1.04, step.imag / 1.04) <= 0.5, step.real < reach
    found = measure(eye | {"disc": oval & fov}, fov).summary
    expected = [DISC.real, DISC.imag, DISC_DIAMETER] if is_known else [np.nan] * 3
    assert [found[f"disc_{name}_px"] for name in ("x", "y", "diameter")] == pytest.approx(expected, abs=3, nan_ok=True)


def test_the_vessels_own_columns_do_not_depend_on_the_anatomy(canvas, eye):
    alone, together = (measure(masks, canvas.fov()).summary for masks in (eye["artery"] | eye["vein"], eye))
    np.testing.assert_equal({name: together[name] for name in alone}, alone)
    with pytest.raises(VesselError, match="both the arteries and the veins"):
        measure({"artery": eye["artery"]})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(30))
def test_any_masks_are_measured(seed):
    random, canvas = np.random.default_rng(seed), Canvas(0.1)

    def place():
        return complex(*random.uniform(-100, 1600, 2))

    def lines():
        bars = [canvas.bar(place(), place(), random.uniform(5, 40)) for _ in range(random.integers(12))]
        return np.logical_or.reduce([canvas.circle(place(), 30), *bars])

    dots = {name: canvas.circle(place(), random.choice([0, 12, 200, 900])) for name in ("disc", "fovea")}
    found = measure({"artery": lines(), "vein": lines()} | dots, canvas.fov() if seed % 2 else None).summary
    assert not np.isinf([value for value in found.values() if isinstance(value, float)]).any()
    assert found["avr"] > 0 or found["why_empty"]


def test_the_repeatability_figures_are_those_of_shrout_and_fleiss():
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    assert icc_and_cv(ratings) == pytest.approx((0.17, 6.26**0.5 / np.mean(ratings)), abs=0.005)


def test_a_vessel_that_leaves_the_picture_inside_zone_b_counts(canvas, eye):
    fov = canvas.fov() & (((canvas.places - DISC) * np.exp(-1j * np.radians(20))).real < 1.07 * DISC_DIAMETER)
    assert measure(eye, fov).summary["crae_px"] == pytest.approx(CRAE, 0.02)


def test_what_no_eye_has_is_doubted(canvas, eye):
    assert measure(eye).summary["message"] == ""
    strange = canvas.eye([26, *ARTERIES[1:]]) | {"fovea": canvas.circle(at(4.6, 180), 40)}
    assert re.fullmatch("the fovea is 4.6 disc .*, an artery is far wider .*", measure(strange).summary["message"])
