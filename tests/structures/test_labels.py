"""One label, saved in each of the ways that people save several structures, reads the same."""

import json
import re

import numpy as np
import pytest
import torch
from monai.losses import DiceCELoss
from monai.transforms import Compose

from monai_vessel import transforms as t
from monai_vessel.data import find_cases, for_training, listed_cases, synthetic_anatomy
from monai_vessel.errors import VesselError
from monai_vessel.formats import Label
from monai_vessel.formats.classes import checked_classes
from monai_vessel.imaging import Pipeline
from monai_vessel.imaging.layout import turn
from monai_vessel.imaging.points import centre_of, draw_dot, most_probable_point
from monai_vessel.structures import CLASSES, STRUCTURES, label_map
from monai_vessel.training import StructureLoss
from tests.anatomy import OUTPUTS, partly_labelled_set
from tests.forms import turned
from tests.helpers import ROOT, dice, save
from tests.test_docs import blocks

PHOTOGRAPH, MASKS, FOV = synthetic_anatomy(3, (300, 340))
ARTERY, VEIN = MASKS["artery"], MASKS["vein"]
NUMBERS = {name: row.value for name, row in CLASSES.items()}


def read(folder):
    (case,) = find_cases(folder)
    return case.labels.read(STRUCTURES, PHOTOGRAPH, case.image)


def with_map(folder, pixels, classes):
    save(folder / "images" / "eye.png", PHOTOGRAPH)
    save(folder / "labels" / "eye.png", pixels)
    (folder / "labels" / "classes.json").write_text(json.dumps(classes), "utf-8-sig")  # as Notepad saves it
    return folder


def test_the_table_has_no_name_or_value_twice():
    assert len({row.value for row in CLASSES.values()}) == len({row.colour for row in CLASSES.values()}) == len(CLASSES)


@pytest.mark.parametrize("seed", range(4))
def test_synthetic_labels_are_what_the_photograph_shows(seed):
    photograph, masks, _ = synthetic_anatomy(seed)
    red, green, blue = photograph.transpose(2, 0, 1).astype(float)
    artery, vein, outside = masks["artery"], masks["vein"], ~masks["disc"]
    assert np.array_equal(artery | vein, masks["vessel"])
    assert np.median((red / (green + 1))[artery & ~vein & outside]) > 1.04 * np.median(
        (red / (green + 1))[vein & outside]
    )
    assert green[masks["disc"] & ~masks["vessel"]].mean() > 1.3 * np.median(green[masks["vessel"]])
    assert (blue / (green + 1))[masks["fovea"]].mean() < 0.7 * np.median((blue / (green + 1))[masks["vessel"]])


def test_a_folder_for_each_structure(tmp_path):
    save(tmp_path / "images" / "Eye.jpg", PHOTOGRAPH)
    for name, file in zip(OUTPUTS, ("eye.png", "eye_vein.tif", "EYE_mask.bmp", "eye.gif"), strict=True):
        save(tmp_path / name.title() / file, MASKS[name].astype(np.uint8) * (1 if name == "vein" else 255))
    truths = read(tmp_path)
    for name in ("vessel", "artery", "vein", "disc"):
        np.testing.assert_array_equal(truths[name], MASKS[name])
    assert centre_of(truths["fovea"] > 0) == pytest.approx(centre_of(MASKS["fovea"]), abs=0.2)


@pytest.mark.parametrize(
    ("pixels", "classes"),
    [
        (ARTERY + 2 * VEIN.astype(np.uint8), {"artery": 1, "vein": 2, "crossing": 3}),
        (np.dstack([ARTERY + 2 * VEIN.astype(np.uint8)] * 3), {"artery": [1, 3], "vein": [2, 3]}),
        (
            np.dstack([ARTERY & ~VEIN, ARTERY & VEIN, VEIN & ~ARTERY]) * np.uint8(255),
            {"artery": "#FF0000", "vein": "#0000ff", "crossing": "#00ff00"},
        ),
    ],
    ids=["numbers", "numbers as RGB", "colours"],
)
def test_a_crossing_is_both_artery_and_vein(pixels, classes, tmp_path):
    truths = read(with_map(tmp_path, pixels, classes))
    assert (ARTERY & VEIN).any() and list(truths) == ["vessel", "artery", "vein"]
    for name, truth in truths.items():
        np.testing.assert_array_equal(truth, MASKS[name])


def test_a_disc_goes_on_under_its_vessels(tmp_path):
    truths = read(with_map(tmp_path, label_map(MASKS), NUMBERS))
    assert dice(truths["disc"], MASKS["disc"]) > 0.97 > 0.9 > dice(MASKS["disc"] & ~MASKS["vessel"], MASKS["disc"])
    np.testing.assert_array_equal(truths["artery"][MASKS["disc"]], ARTERY[MASKS["disc"]])


def test_what_a_label_map_hides_is_not_taken_for_background(tmp_path):
    pixels = np.where(MASKS["disc"], NUMBERS["disc"], label_map(MASKS)).astype(np.uint8)
    unclassed = MASKS["vessel"] & (np.arange(300) < 60)[:, None]
    pixels[unclassed] = NUMBERS["vessel"]
    truths = read(with_map(tmp_path, pixels, NUMBERS))
    assert (truths["vessel"][MASKS["disc"]] == -1).all() and (truths["vessel"][unclassed] == 1).all()
    assert (truths["artery"][unclassed] == -1).all() and (truths["vein"][unclassed] == -1).all()


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        ({"artery": 1, "vein": 2}, "eye.png: its classes do not list 3"),
        ({"artery": 1, "veins": 2}, "classes.json: there is no class 'veins'"),
        ({"artery": "red"}, "neither a class number nor a colour"),
        ({"1": "artery"}, "expected classes such as"),
    ],
)
def test_classes_that_do_not_fit_are_named(classes, message, tmp_path):
    with pytest.raises(VesselError, match=message):
        read(with_map(tmp_path, ARTERY + 2 * VEIN.astype(np.uint8), classes))


@pytest.mark.parametrize("orientation", [3, 6])
@pytest.mark.parametrize("as_stored", [True, False])
def test_labels_of_a_turned_photograph(orientation, as_stored, tmp_path):
    source = turned(tmp_path / "eye.jpg", PHOTOGRAPH, orientation, quality=95)
    back = {3: 3, 6: 8}[orientation] if as_stored else 1
    files = {name: save(tmp_path / f"{name}.png", turn(MASKS[name], back)) for name in ("disc", "artery")}
    for name, truth in Label(separate=files).read(files, PHOTOGRAPH, source).items():
        np.testing.assert_array_equal(truth, MASKS[name])


def test_a_list_with_positions_and_gaps(tmp_path):
    save(tmp_path / "eye.png", PHOTOGRAPH)
    save(tmp_path / "av.png", ARTERY + 2 * VEIN.astype(np.uint8))
    labels = [{"file": "av.png", "fovea": [100.5, 200]}, {"fovea": [], "disc": None}, {"fovea": [400, 10]}]
    entries = [{"image": "eye.png", "label": label} for label in labels]
    (tmp_path / "list.json").write_text(
        json.dumps({"classes": {"artery": [1, 3], "vein": [2, 3]}, "training": entries})
    )
    load = Compose(
        [
            t.LoadImageRGBd("image"),
            t.LoadMaskd("label", structures=STRUCTURES),
            t.EnsureFundusLayoutd(["image", "label"]),
        ]
    )
    full, absent, outside = (case.as_item() for case in listed_cases(tmp_path / "list.json"))
    label = load(full)["label"].numpy().transpose(0, 2, 1)
    assert centre_of(label[4] > 0) == pytest.approx((100.5, 200))
    assert np.array_equal(label[1], ARTERY) and (label[3] == -1).all()
    assert [plane.unique().tolist() for plane in load(absent)["label"]] == [[-1]] * 4 + [[0]]
    prepared = t.PrepareFundusd(["image", "label"], Pipeline(diameter=128))(load(full))["label"]
    assert prepared.isnan().flatten(1).float().mean(1).tolist() == [0, 0, 0, 1, 0]
    with pytest.raises(RuntimeError) as caught:
        load(outside)
    assert "lies outside" in str(caught.value.__cause__)


@pytest.mark.parametrize("seed", range(5))
def test_each_structure_is_on_both_sides_of_a_drawn_split(seed, tmp_path_factory):
    folder = tmp_path_factory.getbasetemp() / "partly"
    cases = find_cases(folder if folder.exists() else partly_labelled_set(folder, 6))
    for part in for_training(cases, seed=seed, structures=OUTPUTS):
        assert {name for case in part for name in case.labels.structures} == set(STRUCTURES)
    assert sum(map(len, for_training(cases, seed=seed))) == 4  # two have neither arteries nor veins


def test_the_loss_skips_what_is_not_labelled():
    torch.manual_seed(0)
    plain, logits = DiceCELoss(sigmoid=True, batch=True), torch.randn(2, 3, 8, 8, requires_grad=True)
    label = (torch.rand(2, 3, 8, 8) > 0.7).float()
    assert StructureLoss(plain)(logits[:, :1], label[:, :1]) == plain(logits[:, :1], label[:, :1])
    label[:, 2] = -1
    expected = (plain(logits[:, :1], label[:, :1]) + plain(logits[:, 1:2], label[:, 1:2])) / 2
    torch.testing.assert_close(StructureLoss(plain)(logits, label), expected)
    label[0, 1, :4] = torch.nan
    StructureLoss(plain)(logits, label).backward()
    assert torch.equal(logits.grad != 0, label >= 0)


@pytest.mark.parametrize("seed", range(20))
def test_a_dot_gives_its_point_back_anywhere_in_the_picture(seed):
    point = tuple(np.random.default_rng(seed).random(2) ** (1, 4) * (119, 79))
    assert centre_of(draw_dot(point, (80, 120), 600)) == pytest.approx(point, abs=0.5)


def test_a_point_is_the_region_with_the_most_probability():
    probability = np.zeros((20, 30), np.float32)
    probability[2, 2], probability[10, 20:22] = 1, (0.6, 0.9)
    assert most_probable_point(probability, 0.5) == pytest.approx((20.6, 10))
    assert most_probable_point(probability / 3, 0.5) is None


def test_a_peaks_foot_places_a_point_and_its_top_says_whether_there_is_one():
    probability = np.float32([[0, 0.1, 0.1, 0.2, 0]])
    assert most_probable_point(probability, 0.15) == (3, 0)
    assert most_probable_point(probability, 0.15, foot=0.05) == pytest.approx((2.25, 0))
    assert most_probable_point(probability, 0.25, foot=0.05) is None


def test_the_manuals_table_and_examples_are_right(tmp_path):
    page = ROOT / "docs" / "structures.md"
    for row in STRUCTURES.values():
        assert re.search(
            rf"^\| `{row.name}` .* {row.value} \| {row.code[0]} \|$", page.read_text("utf-8"), re.MULTILINE
        )
    classes, data_list = blocks(page, "json")
    assert checked_classes(json.loads(classes))["crossing"] == ["#00ff00"]
    (tmp_path / "list.json").write_text(data_list)
    assert [len(case.labels.structures) for case in listed_cases(tmp_path / "list.json")] == [3, 5, 1]
