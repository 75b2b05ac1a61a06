import csv
import json
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from monai_vessel.data import synthetic_fundus
from tests import forms
from tests.helpers import command, dice, save
from tests.layouts import LAYOUTS

PHOTOGRAPH, LABEL, FOV = synthetic_fundus(0, (100, 120))
MASK = np.roll(LABEL, 1, 0) | LABEL
MAP = np.where(MASK, 0.6, 0.1) + 0.3 * np.random.default_rng(0).random(MASK.shape)


@pytest.fixture
def evaluate(tmp_path):
    for name in ("a", "b"):
        save(tmp_path / "labels" / f"{name}_manual1.gif", LABEL)

    def run(*options):
        against = [] if "--dataset" in options else ["--labels", tmp_path / "labels"]
        result = command("evaluate", tmp_path / "pred", *against, "--json", tmp_path / "s.json", *options)
        return result, json.loads((tmp_path / "s.json").read_text()) if result.exit_code == 0 else None

    return run


def predict(folder, pixels, ending=".png", names="ab"):
    folder.mkdir(exist_ok=True)
    for name in names:
        np.save(folder / name, pixels) if ending == ".npy" else save(folder / f"{name}{ending}", pixels)


@pytest.mark.parametrize(
    ("pixels", "ending", "has_auc"),
    [
        (MASK, "_mask.png", False),
        (MASK.astype(np.uint8), ".png", False),
        (MASK.astype(np.uint8) * 255, ".JPG", False),
        (MASK.astype(np.float32), ".tif", False),
        ((MAP * 255).astype(np.uint8), "_pred.png", True),
        ((MAP * 65535).astype(np.uint16), "_probability.png", True),
        (MAP.astype(np.float32), ".tif", True),
        (MAP[None], ".npy", True),
        (np.dstack([1 - MAP, MAP]), ".npy", True),
        (np.stack([1 - MAP, MAP / 2, MAP / 2]), ".npy", True),
        ((MAP * 255).astype(np.uint16), ".tif", True),
    ],
)
def test_anyones_masks_and_maps(pixels, ending, has_auc, evaluate, tmp_path):
    predict(tmp_path / "pred", pixels, ending)
    result, scores = evaluate()
    assert scores["pooled"]["f1"] == pytest.approx(dice(MASK, LABEL))
    assert ("auc" in scores["pooled"]) == ("auc" in scores["images"][0]) == ("ROC AUC" in result.output) == has_auc
    assert scores["protocol"]["region"] == "whole image"
    assert "whole image" in result.output


def test_the_output_of_segment_gives_its_own_mask_and_the_auc_of_its_map(evaluate, tmp_path):
    for pixels, ending in ((LABEL, "_mask.png"), ((MAP * 65535).astype(np.uint16), "_probability.png")):
        predict(tmp_path / "pred", pixels, ending)
    predict(tmp_path / "pred", FOV, "_fov.png")
    predict(tmp_path / "pred", PHOTOGRAPH, "_overlay.jpg")
    pooled = evaluate()[1]["pooled"]
    assert pooled["f1"] == 1
    assert 0.9 < pooled["auc"] < 1
    assert evaluate("--threshold", 0.5)[1]["pooled"]["f1"] == pytest.approx(dice(MASK, LABEL))


@pytest.mark.parametrize(("option", "pixels", "words"), [("--fov", FOV, "given"), ("--images", PHOTOGRAPH, "found")])
def test_what_lies_outside_the_fov_is_not_counted(option, pixels, words, evaluate, tmp_path):
    corner = LABEL.copy()
    corner[:8, :8] = True
    predict(tmp_path / "pred", corner)
    predict(tmp_path / "extra", pixels)
    scores = evaluate(option, tmp_path / "extra")[1]
    assert scores["pooled"]["f1"] == 1
    assert words in scores["protocol"]["region"]
    assert evaluate(option, tmp_path / "extra", "--whole-image")[1]["pooled"]["f1"] < 1


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda folder: (folder / "b.png").unlink(), "b_manual1.gif"),
        (lambda folder: save(folder / "c.png", MASK), "c.png"),
        (lambda folder: save(folder / "b.png", MASK.T), "b.png is 100 x 120"),
        (lambda folder: save(folder / "b.tif", MASK), "b.tif"),
        (lambda folder: (folder / "b.png").write_bytes(b""), "b.png: the file is empty"),
    ],
    ids=["missing", "extra", "wrong size", "twice", "empty"],
)
def test_nothing_is_scored_on_a_subset(harm, message, evaluate, tmp_path):
    predict(tmp_path / "pred", MASK)
    harm(tmp_path / "pred")
    result, _ = evaluate()
    assert result.exit_code == 1
    assert message in result.output
    assert not (tmp_path / "s.json").exists()


def test_a_public_set_finds_its_split_and_its_fovs(evaluate, tmp_path):
    for name in LAYOUTS["chase"]:
        save(tmp_path / "chase" / name, PHOTOGRAPH if name.endswith("jpg") else LABEL if "1st" in name else MASK)
    predict(tmp_path / "pred", MASK, "_mask.png", [f"Image_{n}{eye}" for n in range(11, 15) for eye in "LR"])
    options = ["--dataset", "chase", "--dataset-dir", tmp_path / "chase"]
    protocol = evaluate(*options)[1]["protocol"]
    assert (protocol["images"], protocol["region"]) == (8, "inside the FOV (found in the photographs)")
    assert "test part" in protocol["labels"]
    assert evaluate(*options, "--observer", 2)[1]["pooled"]["f1"] == 1
    assert "Image_01L_1stHO.png" in evaluate(*options, "--split", "all")[0].output


def test_drive_without_test_labels(evaluate, tmp_path):
    for name in LAYOUTS["drive"]:
        save(tmp_path / "drive" / name, FOV)
    shutil.move(tmp_path / "drive" / "test" / "1st_manual", tmp_path / "pred")
    result, _ = evaluate("--dataset", "drive", "--dataset-dir", tmp_path / "drive")
    assert result.exit_code == 1
    assert "without their labels" in result.output


def test_the_paired_interval_is_not_widened_by_what_both_share(evaluate, tmp_path):
    for folder in ("pred", "other"):
        predict(tmp_path / folder, LABEL, names="a")
        predict(tmp_path / folder, MASK, names="b")
    scores = evaluate("--compare", tmp_path / "other")[1]
    assert scores["intervals"]["mean"]["f1"] == pytest.approx([dice(MASK, LABEL), 1])
    assert scores["comparison"]["intervals"]["mean"]["f1"] == [0, 0]
    predict(tmp_path / "other", MASK)
    assert evaluate("--compare", tmp_path / "other")[1]["comparison"]["mean"]["f1"] == pytest.approx(
        (1 - dice(MASK, LABEL)) / 2
    )


def test_names_stay_text_and_the_page_needs_nothing_else(evaluate, tmp_path):
    names = ["=1+1", "<b>"]
    predict(tmp_path / "labels", LABEL, names=names)
    predict(tmp_path / "pred", (MAP * 255).astype(np.uint8), names=["a", "b", names[0]])
    predict(tmp_path / "pred", (MAP * 100).astype(np.uint8), names=names[1:])
    evaluate("--csv", tmp_path / "s.csv", "--report", tmp_path / "s.html")
    rows = csv.DictReader((tmp_path / "s.csv").read_text().splitlines())
    assert {row["name"] for row in rows} == {"'=1+1", "<b>", "a_manual1", "b_manual1"}
    page = (tmp_path / "s.html").read_text()
    assert "<b>" not in page
    assert '<a href="#map1">&lt;b&gt;</a>' in page  # the worst comes first
    assert page.count("src=") == page.count('src="data:image/png') == 4
    assert page.count("<polyline") == 2


@pytest.mark.parametrize(
    ("pixels", "ending", "words"),
    [
        (np.dstack([-5 * MAP, 5 * MAP]), ".npy", "do not add up to 1"),
        ((MAP * 4095).astype(np.uint16), ".png", "which is certainty"),
        ((MAP * 100).astype(np.uint8), ".png", "give --threshold"),
        (MASK * np.where(np.arange(120) < 60, 100, 200).astype(np.uint8), ".png", "several classes (0, 100, 200)"),
        (cv2.applyColorMap((MAP * 255).astype(np.uint8), cv2.COLORMAP_JET), ".png", "heat map"),
    ],
)
def test_a_prediction_of_unclear_meaning_is_refused(pixels, ending, words, evaluate, tmp_path):
    predict(tmp_path / "pred", pixels, ending)
    result, _ = evaluate()
    assert (result.exit_code, words in result.output) == (1, True)


@pytest.mark.parametrize("orientation", [3, 6])
def test_a_turned_photograph_has_one_alignment_whatever_the_options(orientation, quick_bundle, desk):
    photograph, label, fov = synthetic_fundus(1, (200, 260))
    forms.turned(desk / "images" / "eye.png", photograph, orientation)
    for folder, mask in {"labels": label, "fovs": fov}.items():
        save(desk / folder / "eye.png", Image.fromarray(mask).transpose(forms.UNDO_EXIF[orientation]))
    command("segment", "images", "-o", "out", "--fov", "--overlay", "--probability", "--model", quick_bundle)
    expected = dice(Image.open("out/eye_mask.png"), label)
    assert expected > 0.7
    for options in ["", "--fov out", "--fov fovs"]:
        for more in ["", "--images images", "--images images --whole-image"]:
            assert (
                command(
                    "evaluate", "out", "--labels", "labels", "--json", "s.json", *f"{options} {more}".split()
                ).exit_code
                == 0
            )
            assert json.loads((desk / "s.json").read_text())["pooled"]["f1"] == pytest.approx(expected, abs=0.01)
    command("evaluate", "labels", "--labels", "out", "--images", "images", "--json", "s.json")
    assert json.loads((desk / "s.json").read_text())["pooled"]["f1"] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("option", ["--json", "--csv", "--report"])
def test_only_its_own_file_is_replaced_unasked(option, quick_bundle, desk):
    command("segment", save(desk / "a.png", PHOTOGRAPH), "-o", "out", "--report", "--model", quick_bundle)
    line = ["evaluate", "out", "--labels", save(desk / "labels" / "a.png", LABEL).parent, option]
    (desk / "clinical.csv").write_text("name,region,diagnosis\n")
    for path in (desk / "clinical.csv", desk / "out" / "report.html", desk / "out" / "measurements.csv"):
        before = path.read_bytes()
        assert (command(*line, path).exit_code, path.read_bytes()) == (2, before)
    assert command(*line, "clinical.csv", "--overwrite").exit_code == 0
    assert command(*line, "clinical.csv").exit_code == 0


def test_bad_usage(tmp_path):
    assert command("evaluate", tmp_path).exit_code == 2
    assert command("evaluate", tmp_path, "--dataset", "dirve", "--dataset-dir", tmp_path).exit_code == 2
