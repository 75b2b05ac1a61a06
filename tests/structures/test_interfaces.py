"""A bundle with four outputs, through every interface that needs no host. `tests/hosts` has Label and Deploy."""

import json
import math
import shutil

import numpy as np
import pytest
import torch
from monai.bundle import verify_net_in_out

from monai_vessel import Segmenter
from monai_vessel.data import synthetic_anatomy, write_synthetic_set
from monai_vessel.errors import VesselError
from monai_vessel.formats import read_mask, read_photograph
from monai_vessel.formats.stamps import KINDS
from monai_vessel.imaging.points import centre_of, draw_dot
from monai_vessel.inference.bundle import Bundle
from monai_vessel.structures import STRUCTURES
from tests.anatomy import OUTPUTS, SHAPE, partly_labelled_set, train
from tests.dicom import masks_in_seg, photograph_file
from tests.helpers import ROOT, command, dice, files, python, run_bundle, save, table

pytestmark = pytest.mark.slow
EYE = synthetic_anatomy(500, (260, 300))


def test_it_has_learned_each_structure_from_partly_labelled_photographs(anatomy_bundle):
    found = Segmenter(anatomy_bundle)(EYE.photograph)
    assert list(found.masks) == list(found.probabilities) == list(STRUCTURES)
    for name, least in {"artery": 0.65, "vein": 0.65, "disc": 0.85}.items():
        assert dice(found.masks[name], EYE.masks[name]) > least
    assert dice(found.masks["artery"], EYE.masks["vein"]) < 0.25
    assert math.dist(found.points["fovea"], centre_of(EYE.masks["fovea"])) < 3
    np.testing.assert_array_equal(found.mask, found.masks["artery"] | found.masks["vein"])


def test_its_run_folder_says_what_it_is(anatomy_bundle):
    configs = anatomy_bundle / "configs"
    verify_net_in_out("network_def", str(configs / "metadata.json"), str(configs / "inference.json"), "cpu")
    best = json.loads((anatomy_bundle / "run.json").read_text())["best"]
    assert Bundle(anatomy_bundle).pipeline.thresholds == best["threshold"]
    assert list(best["f1_by_structure"]) == OUTPUTS
    values = Bundle(anatomy_bundle).config("metadata")["network_data_format"]["outputs"]["pred"]["channel_def"]
    assert list(values.values()) == ["background", "vessel", "artery", "vein", "crossing", "disc", "fovea"]


def test_every_interface_gives_the_same_masks_and_scores(anatomy_bundle, desk):
    data = write_synthetic_set(desk / "data", 3, 9, (240, 260), OUTPUTS)
    (data / "disc" / "synthetic_001.png").unlink()
    assert command("segment", data / "images", "-o", "command", "--model", anatomy_bundle).exit_code == 0
    run_bundle("inference", anatomy_bundle, dataset_dir=data / "images", output_dir="config")
    for path in (data / "images").iterdir():
        for name, mask in Segmenter(anatomy_bundle)(path).masks.items():
            file = f"{path.stem}_{KINDS[name]}.png"
            np.testing.assert_array_equal(read_mask(desk / "command" / file), mask)
            assert dice(read_mask(desk / "config" / file), mask) > 0.995

    run_bundle("evaluation", anatomy_bundle, dataset_dir=data, output_dir="scores")
    assert (
        command("evaluate", "command", "--labels", data, "--images", data / "images", "--json", "s.json").exit_code == 0
    )
    of_config, of_command = (json.loads(path.read_text()) for path in (desk / "scores/scores.json", desk / "s.json"))
    for scores in (of_config, of_command):
        assert scores["pooled"]["artery_vein_accuracy"] > 0.9 and scores["mean"]["fovea_distance_px"] < 3
        assert [image["disc_dice"] is None for image in scores["images"]] == [False, True, False]
    for key in ("f1", "artery_dice", "vein_dice", "disc_dice", "artery_vein_accuracy"):
        assert of_config["pooled"][key] == pytest.approx(of_command["pooled"][key], abs=0.003)


def test_corrections_reach_the_table_the_overlay_and_the_seg(anatomy_bundle, quick_bundle, desk):
    source, out = photograph_file(desk / "eye.dcm", EYE.photograph), desk / "out"

    def segment(model=anatomy_bundle):
        result = command("segment", source, "-o", out, "--model", model, "--report", "--dicom-seg", "--no-anatomy")
        return result, table(out / "measurements.csv")["eye.dcm"]

    assert "disc_x_px" not in segment(quick_bundle)[1]
    row = segment()[1]
    assert float(row["disc_diameter_px"]) == pytest.approx(2 * math.sqrt(EYE.masks["disc"].sum() / math.pi), rel=0.1)
    assert "Optic disc, diameter" in (out / "report.html").read_text()
    before = files(out)
    assert "1 up to date" in segment()[0].output and files(out) == before

    save(out / "eye_fovea.png", dot := draw_dot((150, 60), EYE.fov.shape, 400))
    row = segment()[1]
    assert [float(row[name]) for name in ("fovea_x_px", "fovea_y_px", "corrected")] == [150, 60, 1]
    expected = 0.35 * EYE.photograph[60, 150] + 0.65 * np.array(STRUCTURES["fovea"].colour)
    assert read_photograph(out / "eye_overlay.jpg")[60, 150] == pytest.approx(expected, abs=20)
    in_seg, corrected = masks_in_seg(out / "eye_seg.dcm", source)
    assert corrected == ["fovea"] and list(in_seg) == list(STRUCTURES)
    for name, mask in in_seg.items():
        np.testing.assert_array_equal(mask, read_mask(out / f"eye_{KINDS[name]}.png"))

    save(out / "eye_fovea.png", dot | np.roll(dot, 40, 0))
    assert "eye_fovea.png cannot be used: it has 2 dots" in segment()[1]["message"]
    (out / "eye_fovea.png").unlink()
    row = segment(quick_bundle)[1]  # another model leaves the structures that it does not find
    assert "fovea_x_px" not in row and row["disc_x_px"] and row["corrected"] == "0"
    assert command("measure", out, "-o", "again.csv").exit_code == 0
    assert list(table(desk / "again.csv")) == ["eye_mask.png"]


def test_thresholds_by_structure(anatomy_bundle, desk):
    usual, strict = (Segmenter(anatomy_bundle, threshold=given)(EYE.photograph).masks for given in (None, 0.99))
    assert strict["vein"].sum() < usual["vein"].sum() and np.array_equal(strict["disc"], usual["disc"])
    line = ["segment", save(desk / "eye.png", EYE.photograph), "-o", "out", "--model", anatomy_bundle]
    assert command(*line, "--threshold", "disc=0.01").exit_code == 0
    assert read_mask(desk / "out" / "eye_disc.png").sum() > usual["disc"].sum()
    with pytest.raises(VesselError, match="finds only: vessel"):
        Segmenter(threshold={"disc": 0.5})


def test_a_bundle_takes_anothers_mask_as_an_input(quick_bundle, desk):
    data = write_synthetic_set(desk / "data", 3, 2, SHAPE, ["disc"])
    more = {"pipeline#inputs": ["vessel"], "pipeline#input_model": str(quick_bundle), "pretrained": True}
    more |= {"network_def#features": [16, 32, 48, 64], "network_def#depth": 1, "learning_rate": 1e-4}
    run = train(data, desk / "runs", ["disc"], 2, **more | {"train#preprocessing#transforms#6#_disabled_": False})
    key = "encoder.1.0.conv.weight"
    assert (torch.load(Bundle(run).weights)[key] - torch.load(Bundle().weights)[key]).abs().max() < 0.001

    alone = Segmenter(run)
    assert (alone.name, alone.structures) == (f"quick+{run.name}", ("vessel", "disc"))
    found = alone(EYE.photograph)
    np.testing.assert_array_equal(found.mask, Segmenter(quick_bundle)(EYE.photograph).mask)
    other_vessels = Segmenter([quick_bundle, run], threshold=0.95)(EYE.photograph)
    assert np.abs(other_vessels.probabilities["disc"] - found.probabilities["disc"]).max() > 0.001

    save(desk / "photos" / "eye.png", EYE.photograph)
    run_bundle("inference", run, dataset_dir="photos", output_dir="out")
    assert list(files(desk / "out")) == ["eye_disc.png"]
    assert (read_mask(desk / "out" / "eye_disc.png") != found.masks["disc"]).mean() < 0.001
    run_bundle("evaluation", run, dataset_dir=data, output_dir="scores")
    assert list(json.loads((desk / "scores" / "scores.json").read_text())["mean"]) == ["disc_dice"]


def test_training_names_a_structure_that_nothing_labels(labelled, tmp_path):
    with pytest.raises(RuntimeError) as caught:
        train(labelled, tmp_path / "runs", ["vessel", "disc"], 1)
    assert "No photograph has a label of: disc" in str(caught.value.__cause__)


CUP = """
from pathlib import Path
import monai_vessel
from tests.anatomy import train
from tests.helpers import command

assert Path(monai_vessel.__file__).is_relative_to(Path.cwd())
run = train(Path("data"), Path("runs"), ["artery", "vein", "cup"], 150, Path.cwd())
for line in (
    f"segment photos -o out --model {run} --report --dicom-seg --no-anatomy",
    "evaluate out --labels truth --json s.json",
):
    result = command(*line.split())
    assert result.exit_code == 0, result.output
"""


def test_a_further_structure_takes_one_row(desk):
    for folder in ("monai_vessel", "bundles/general"):
        shutil.copytree(ROOT / folder, desk / folder)
    (desk / "tests").symlink_to(ROOT / "tests")
    module = desk / "monai_vessel" / "structures.py"
    row = 'Structure("cup", "area", 7, (9, 9, 9), "Optic cup", ("CUP", "Optic cup")),'
    module.write_text(module.read_text().replace("\n]\nSTRUCTURES", f"\n{row}\n]\nSTRUCTURES"))
    (partly_labelled_set(desk / "data", 6) / "disc").rename(desk / "data" / "cup")
    photograph_file(desk / "photos" / "eye.dcm", EYE.photograph)
    save(desk / "truth" / "cup" / "eye.png", EYE.masks["disc"])
    result = python("-c", CUP, cwd=desk)
    assert result.returncode == 0, result.stderr
    assert json.loads((desk / "s.json").read_text())["mean"]["cup_dice"] > 0.7
    assert float(table(desk / "out" / "measurements.csv")["eye.dcm"]["cup_diameter_px"]) > 10
    assert b"Optic cup" in (desk / "out" / "eye_seg.dcm").read_bytes()
