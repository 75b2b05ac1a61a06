import json
import shutil

import numpy as np
import pytest

from monai_vessel.evaluation.anatomy import AnatomyTally
from monai_vessel.imaging.points import draw_dot
from tests.helpers import command, save


def row(text):
    """A for artery, V for vein, X for both, ? for a vessel of neither class."""
    letters = np.array([list(text)])
    return {"vessel": letters != ".", "artery": np.isin(letters, ["A", "X"]), "vein": np.isin(letters, ["V", "X"])}


def test_artery_and_vein_scores_by_hand():
    tally = AnatomyTally()
    tally.add("a", row("AAVX.V?AV"), row("AAAAAVVX."))  # six count: three right, one swapped, one both, one neither
    tally.add("b", row("AV"), row("AV"))
    assert tally.rows()["a"] == pytest.approx(
        {"artery_dice": 8 / 10, "vein_dice": 2 / 7, "artery_vein_accuracy": 3 / 6}
    )
    assert tally.scores("pooled")["artery_vein_accuracy"] == 5 / 8
    assert tally.scores("mean")["artery_vein_accuracy"] == 3 / 4


def write(folder, structure, name, mask):
    save(folder / structure / f"{name}.png", mask)


@pytest.fixture
def landmarks(desk):
    """Three images without vessels: the fovea is off by 5 px, by 13 px, and missed."""
    disc = np.zeros((80, 100), bool)
    disc[20:40, 20:40] = True
    for name, point in {"a": (53, 44), "b": (55, 52), "c": None}.items():
        write(desk / "truth", "fovea", name, draw_dot((50, 40), disc.shape, 200))
        write(desk / "ours", "fovea", f"{name}_fovea", draw_dot(point, disc.shape, 100))
        write(desk / "ours", "disc", name, np.roll(disc, 5, 1))
    write(desk / "truth", "disc", "a", disc)
    return desk


def test_landmarks_alone_with_every_output(landmarks):
    line = [
        "evaluate",
        "ours",
        "--labels",
        "truth",
        "--compare",
        "truth",
        "--json",
        "s.json",
        "--csv",
        "s.csv",
        "--report",
        "s.html",
    ]
    for _ in range(2):  # it knows its own files
        result = command(*line)
        assert result.exit_code == 0, result.output
    scores = json.loads((landmarks / "s.json").read_text())
    assert scores["mean"] == pytest.approx({"disc_dice": 0.75, "fovea_distance_px": 9, "fovea_presence": 2 / 3})
    assert [image["fovea_distance_px"] for image in scores["images"]] == [5, 13, None]
    assert scores["intervals"]["mean"]["fovea_distance_px"] == [5, 13]
    assert scores["comparison"]["mean"]["disc_dice"] == -0.25
    assert "leaves out the images" in result.output and "Distance, fovea" in (landmarks / "s.html").read_text()


def test_a_missing_structure_or_a_second_dot_is_named(landmarks):
    write(landmarks / "ours", "fovea", "c_fovea", np.eye(80, 100, dtype=bool) & (np.arange(100) % 40 == 0))
    assert "c_fovea.png: it has 2 dots" in command("evaluate", "ours", "--labels", "truth").output
    (landmarks / "ours" / "disc" / "a.png").unlink()
    assert "No prediction for" in command("evaluate", "ours", "--labels", "truth").output
    shutil.rmtree(landmarks / "ours" / "fovea")
    shutil.rmtree(landmarks / "truth" / "disc")
    assert command("evaluate", "ours", "--labels", "truth").exit_code == 1


def test_photographs_centred_on_the_disc_are_not_taken_for_its_labels(desk):
    for folder in ("labels", "ours"):
        for name in ("1", "1_disc", "disc/2"):
            save(desk / folder / f"{name}.png", np.eye(40, dtype=bool))
    assert command("evaluate", "ours", "--labels", "labels", "--json", "s.json").exit_code == 0
    scores = json.loads((desk / "s.json").read_text())
    assert (len(scores["images"]), "disc_dice" in scores["mean"]) == (3, False)
