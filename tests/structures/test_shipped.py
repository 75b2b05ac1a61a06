"""The bundles artery_vein and disc_fovea, on a real photograph that no model has learned from."""

import math

import cv2
import numpy as np
import pytest
from PIL import Image

from monai_vessel import Segmenter
from monai_vessel.formats import read_mask
from monai_vessel.imaging.landmarks import diameter_of_area, eye_of
from monai_vessel.imaging.points import centre_of, draw_dot
from monai_vessel.imaging.vessel_classes import fitted
from monai_vessel.inference.bundle import ANATOMY_MODELS, shipped_bundles
from tests.dicom import photograph_file
from tests.helpers import TABLES, command, dice, files, python, run_bundle, save, table

DISC, FOVEA = (108, 262), (351, 288)  # read off the photograph, which is of a left eye


@pytest.fixture(scope="module")
def segmenter():
    return Segmenter(anatomy=True)


@pytest.fixture(scope="module")
def seen(segmenter, photograph):
    return segmenter(photograph)


def on_disk(folder, stem="eye"):
    return [read_mask(folder / f"{stem}_{kind}.png") for kind in ("mask", "artery", "vein")]


def test_arteries_and_veins_divide_the_plain_mask(seen, photograph):
    artery, vein = seen.masks["artery"], seen.masks["vein"]
    np.testing.assert_array_equal(artery | vein, Segmenter()(photograph).mask)
    assert 0.3 < artery.sum() / seen.mask.sum() < 0.6
    assert 0 < (artery & vein).sum() < 0.05 * seen.mask.sum()
    depth = cv2.morphologyEx(photograph[..., 0], cv2.MORPH_BLACKHAT, np.ones((15, 15)))
    assert depth[vein].mean() > 1.2 * depth[artery].mean()  # venous blood absorbs more red
    assert not seen.probabilities["artery"][~seen.mask].any()


def test_the_disc_the_fovea_and_the_side(seen):
    assert math.dist(centre_of(seen.masks["disc"]), DISC) < 12
    assert 75 < diameter_of_area(seen.masks["disc"]) < 120
    assert math.dist(seen.fovea, FOVEA) < 15
    assert seen.eye == "left"


def test_a_mirror_swaps_the_side_and_keeps_the_classes(segmenter, seen, photograph):
    mirrored = segmenter(photograph[:, ::-1])
    swapped = sum(
        (seen.masks[a] > seen.masks[b]) & (mirrored.masks[b] > mirrored.masks[a])[:, ::-1]
        for a, b in (("artery", "vein"), ("vein", "artery"))
    )
    assert swapped.sum() < 0.03 * seen.mask.sum()
    assert mirrored.eye == "right"


def test_what_is_not_in_the_picture_is_absent(segmenter, photograph):
    macula, around_disc = segmenter(photograph[130:450, 220:560]), segmenter(photograph[130:400, 30:240])
    assert (macula.masks["disc"].any(), macula.fovea is None, macula.eye) == (False, False, None)
    assert (around_disc.masks["disc"].any(), around_disc.fovea, around_disc.eye) == (True, None, "left")


@pytest.mark.parametrize("number", [23, 31])
def test_no_fovea_is_invented_in_a_view_of_the_nasal_retina(number, segmenter, benchmarks):
    found = segmenter(benchmarks / f"DRIVE/training/images/{number}_training.tif")
    assert (found.fovea, found.eye) == (None, "left")


def test_a_disc_that_the_edge_cuts_is_found(segmenter, seen, photograph):
    assert dice(segmenter(photograph[:, DISC[0] :]).masks["disc"], seen.masks["disc"][:, DISC[0] :]) > 0.85


@pytest.mark.parametrize(("fovea", "eye"), [((20, 55), "right"), ((80, 45), "left"), ((52, 90), None), (None, None)])
def test_the_fovea_is_temporal_to_the_disc(fovea, eye):
    assert eye_of({"disc": draw_dot((50, 50), (99, 99), 400), "fovea": draw_dot(fovea, (99, 99), 100)}) == eye


def test_without_a_fovea_the_vessels_on_the_disc_tell_the_side(seen):
    def eye(change):
        return eye_of({name: change(seen.masks[name]) for name in ("disc", "vessel")})

    assert [eye(change) for change in (np.asarray, np.flipud, np.fliplr)] == ["left", "left", "right"]
    assert eye(np.rot90) is None
    assert eye(lambda mask: mask[:, : DISC[0]]) is None  # in its nasal half alone, the vessels lie temporally


def test_a_new_branch_takes_the_class_that_it_leaves_and_not_the_nearest():
    artery, vein, vessels = np.zeros((3, 30, 60), bool)
    artery[5], vein[20] = True, True
    vessels[[5, 20], :50], vessels[5:18, 30], vessels[25, 10:20] = True, True, True
    result = fitted({"vessel": vessels, "artery": artery, "vein": vein})
    np.testing.assert_array_equal(result["artery"], vessels & (np.arange(30) < 19)[:, None])
    np.testing.assert_array_equal(result["vein"], vessels > result["artery"])


@pytest.mark.parametrize("name", ANATOMY_MODELS)
def test_a_bundles_own_config_gives_the_same_masks(name, seen, photograph, desk):
    root = shipped_bundles()[name]
    run_bundle("inference", root, bundle_root=root, dataset_dir=save(desk / "in/eye.png", photograph).parent)
    for structure in name.split("_"):
        assert dice(Image.open(f"out/eye_{structure}.png"), seen.masks[structure]) > 0.995


def test_plain_segment_loads_neither_bundle_and_anatomy_needs_no_torch(photograph, desk):
    script = f"""import sys
from monai_vessel import Segmenter
assert Segmenter().name == "general"
Segmenter(anatomy=True)({str(save(desk / "eye.png", photograph))!r})
assert not {{"torch", "monai"}} & sys.modules.keys()"""
    assert (result := python("-c", script)).returncode == 0, result.stderr


@pytest.fixture
def study(photograph, desk):
    save(desk / "in/eye.png", photograph)
    assert command("segment", "in", "-o", "out", "--measure").exit_code == 0
    return desk / "out"


def test_measuring_implies_anatomy_and_a_plain_run_then_redoes_nothing(study, seen):
    row, before = table(study / "measurements.csv")["eye.png"], files(study)
    assert (row["eye"], float(row["fovea_x_px"])) == ("left", pytest.approx(seen.fovea[0], abs=0.01))
    assert "1 up to date" in command("segment", "in", "-o", "out").output
    assert files(study) == before
    command("segment", "in", "-o", "bare", "--measure", "--no-anatomy")
    assert set(files(study.with_name("bare"))) == {"eye_mask.png", *TABLES}


def test_a_photograph_that_joins_a_study_gets_its_columns_or_the_reason(study, photograph, desk):
    for name, *options in (["later.png"], ["bare.png", "--no-anatomy"]):
        command("segment", save(desk / name, photograph[:, ::-1][len(name) :]), "-o", "out", *options)
    rows = table(study / "measurements.csv")
    assert (rows["later.png"]["eye"], rows["later.png"]["anatomy_model"]) == ("right", rows["eye.png"]["anatomy_model"])
    assert "no mask" not in rows["later.png"]["why_empty"]
    reasons = {f"no mask of the {name}" for name in ("artery", "vein", "disc", "fovea")}
    assert set(rows["bare.png"]["why_empty"].split(", ")) == reasons


@pytest.mark.parametrize(
    "options", [["--anatomy"], [], ["--no-anatomy"]], ids=["by the network", "by default", "by their neighbours"]
)
def test_the_classes_follow_a_corrected_mask(options, study):
    mask, artery, vein = on_disk(study)
    painted = mask.copy()
    painted[:100], painted[300:303, 400:560] = False, True
    saved = save(study / "eye_mask.png", painted).read_bytes()
    assert command("segment", "in", "-o", "out", *options).exit_code == 0
    _, new_artery, new_vein = on_disk(study)
    np.testing.assert_array_equal(new_artery | new_vein, painted)
    assert dice(new_artery[200:], artery[200:]) > 0.9
    assert (study / "eye_mask.png").read_bytes() == saved
    assert "1 up to date" in command("segment", "in", "-o", "out", *options).output
    (study / "eye_mask.png").unlink()
    command("segment", "in", "-o", "out", "--anatomy")
    np.testing.assert_array_equal(on_disk(study), [mask, artery, vein])


def test_the_mask_follows_a_corrected_class_and_a_contradiction_is_flagged(study):
    mask, artery, vein = on_disk(study)
    artery[:100], artery[300:303, 400:560] = False, True
    save(study / "eye_artery.png", artery)
    command("segment", "in", "-o", "out", "--measure")
    np.testing.assert_array_equal(on_disk(study), [artery | vein, artery, vein])
    assert "1 up to date" in command("segment", "in", "-o", "out", "--measure").output
    save(study / "eye_mask.png", mask)
    command("segment", "in", "-o", "out")
    np.testing.assert_array_equal(on_disk(study)[:2], [mask, artery])
    assert "are not the corrected vessels" in table(study / "measurements.csv")["eye.png"]["message"]


def test_another_vessel_model_leaves_no_stale_classes(study):
    command("segment", "in", "-o", "out", "--threshold", 0.9)
    mask, artery, vein = on_disk(study)
    np.testing.assert_array_equal(artery | vein, mask)


@pytest.mark.parametrize(
    ("stated", "eye", "status"), [("L", "left", "ok"), ("R", "right", "flagged"), ("B", "left", "ok")]
)
def test_a_stated_side_wins_and_a_disagreement_is_flagged(stated, eye, status, segmenter, photograph, desk):
    photograph_file(desk / "eye.dcm", photograph, ImageLaterality=stated)
    command("segment", "eye.dcm", "-o", "out", "--measure")
    row = table("out/measurements.csv")["eye.dcm"]
    assert (row["eye"], segmenter("eye.dcm").eye, row["status"]) == (eye, eye, status)
    assert ("shows a left one" in row["message"]) == (status == "flagged")


@pytest.mark.slow
@pytest.mark.parametrize("name", ANATOMY_MODELS)
def test_fine_tuning_keeps_what_the_bundle_knows(name, seen, photograph, desk):
    for stem, flip in (("a", np.s_[:]), ("b", np.s_[:, ::-1]), ("c", np.s_[::-1])):
        save(desk / "data/images" / f"{stem}.png", photograph[flip])
        for structure in name.split("_"):
            save(desk / "data" / structure / f"{stem}.png", seen.masks[structure][flip])
    root = shipped_bundles()[name]
    run_bundle("training", root, bundle_root=root, dataset_dir="data", epochs=1, steps_per_epoch=10)
    (run,) = (desk / "runs").iterdir()
    tuned = Segmenter(run, anatomy=True)
    assert len(tuned.name.split("+")) == 3
    assert dice(tuned(photograph).masks[first := name.split("_")[0]], seen.masks[first]) > 0.9
    run_bundle("evaluation", run, bundle_root=run, dataset_dir="data", output_dir="scores")
    assert f"{first}_dice" in (desk / "scores/scores.json").read_text()
