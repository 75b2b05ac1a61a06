"""Folders that versions 0.1.0 and 0.2.0 wrote. Never remake them."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from monai_vessel.formats import read_mask
from tests.helpers import ROOT, TABLES, files, save, table
from tests.results.painting import EDITORS, correct, eye

MASKS = {"a.jpg": "a_mask.png", "b.jpg": "b_mask.png", "sub/c.jpg": "sub/c_mask.png"}


def assert_measured_again(row, old):
    """A row of table format 1 keeps what has not changed its definition."""
    same = {"file", "density", "fractal_dimension", "fov_diameter_px", "model", "mask", "corrected"} & old.keys()
    assert {name: row[name] for name in same} == {name: old[name] for name in same}
    assert float(row["length_px"]) == pytest.approx(float(old["length_px"]), 0.05)
    assert (row["format_version"], row["sharpness"], "not checked" in row["message"]) == ("2", "", True)


@pytest.fixture(params=["0.1.0", "0.2.0"])
def version(request, desk):
    """0.1.0's folder was made with a threshold of its own, so only its pictures say whose its masks are."""
    shutil.copytree(ROOT / "tests/stored/folders/photographs", "photographs")
    shutil.copytree(ROOT / f"tests/stored/folders/results_{request.param}", "out")
    return request.param


@pytest.mark.parametrize("editor", EDITORS)
def test_results_and_corrections_are_taken_over(editor, version, segment):
    mask, before = correct(Path("out/sub/c_mask.png"), editor), set(files(Path("out")))
    assert segment("photographs", "--measure").exit_code == 0
    rows = table("out/measurements.csv")
    assert {name: row["mask"] for name, row in rows.items()} == MASKS
    assert [row["corrected"] for row in rows.values()] == ["0", "0", "1"]
    np.testing.assert_array_equal(read_mask("out/sub/c_mask.png"), mask)
    assert {name for name in files(Path("out")) if "set_aside" not in name} == before | TABLES


def test_a_namesake_of_another_eye_leaves_the_old_results_and_their_rows(version, segment):
    correct(Path("out/b_mask.png"))
    masks = {name: content for name, content in files(Path("out")).items() if name.endswith(".png")}
    segment(save(Path("visit2/a.jpg"), np.pad(eye(3), ((25, 25), (25, 25), (0, 0)))), "--measure")
    assert files(Path("out")).items() > masks.items()
    rows = table("out/measurements.csv")
    assert {name: row["mask"] for name, row in rows.items()} == MASKS | {"visit2/a.jpg": "visit2/a_mask.png"}
    assert (rows["b.jpg"]["corrected"], "not checked" in rows["b.jpg"]["message"]) == ("1", True)
    if version == "0.2.0":
        old = table(ROOT / "tests/stored/folders/results_0.2.0/measurements.csv")
        assert_measured_again(rows["a.jpg"], old["a.jpg"])
        assert table(*Path("out").glob("set_aside/*/measurements.csv")) == old
        assert (Path("out/a_overlay.jpg").exists(), Path("out/b_overlay.jpg").exists()) == (True, False)
    segment("photographs")
    assert table("out/measurements.csv").keys() == rows.keys()
    assert "not checked" not in Path("out/measurements.csv").read_text()


def test_a_lone_correction_without_its_comment_beside_its_photograph(version, segment):
    shutil.copy("out/a_mask.png", "photographs")
    mask = correct(Path("photographs/a_mask.png"))
    assert segment("photographs", "--measure", out="photographs").exit_code == 0
    assert {name: row["mask"] for name, row in table("photographs/measurements.csv").items()} == MASKS
    np.testing.assert_array_equal(read_mask("photographs/a_mask.png"), mask)


def tables_after_a_run(name, segment):
    """A stored folder's table after another photograph is added, and as it was stored."""
    stored = ROOT / "tests/stored/folders" / name
    shutil.copytree(stored, "out")
    segment(save(Path("new.png"), eye(0)))
    return table("out/measurements.csv"), table(stored / "measurements.csv")


def test_records_of_format_1_open_whole(segment):
    """One of its masks is corrected, and none of its photographs is at hand."""
    rows, then = tables_after_a_run("records_1", segment)
    assert [row["corrected"] for row in then.values()] == ["0", "1", "0"]
    for name, row in then.items():
        assert_measured_again(rows[name], row)
    assert [table(path) for path in Path("out").glob("set_aside/*/*")] == [then]


def test_records_of_format_2_open_whole(segment):
    """They came from a list, and none of their photographs is at hand."""
    rows, then = tables_after_a_run("records_2", segment)
    assert [row["person"] for row in then.values()] == ["01", "01", "02"]
    assert all(rows[name].items() >= row.items() for name, row in then.items())
    assert not Path("out/set_aside").exists()


def test_a_stored_crae_that_left_out_a_hidden_artery_is_measured_again(segment):
    rows, then = tables_after_a_run("records_2_anatomy", segment)
    new, old = rows["a.png"], then["a.png"]
    widths, old_widths = (row["crae_widths"].split() for row in (new, old))
    assert widths[:1] + widths[2:] == old_widths[:5]
    assert float(new["crae_px"]) > 1.08 * float(old["crae_px"])
    same = ("status", "sharpness", "quality", "density", "artery_density", "anatomy_model")
    assert [new[name] for name in same] == [old[name] for name in same]
