"""A results folder over several runs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pydicom
import pytest
from PIL import Image

from monai_vessel.data import synthetic_fundus
from monai_vessel.formats import read_mask
from tests.dicom import mask_in_seg, photograph_file
from tests.helpers import TABLES, command, files, save, table
from tests.results.painting import EDITORS, correct, eye

TABLE = "out/measurements.csv"


def set_aside(name):
    return list(Path("out/set_aside").rglob(name))


@pytest.fixture
def visits(segment):
    for seed, name in enumerate(["visit1/OD.jpg", "visit1/OS.jpg", "visit2/OD.jpg"]):
        save(Path("Jane Doe", name), eye(seed))
    segment("Jane Doe/visit1", "--report")
    return Path("Jane Doe")


def test_monai_labels_own_labels_are_left_out_but_no_other_folder_of_that_name(segment):
    for seed, name in enumerate(["studies/a.png", "other/labels/final/b.png"]):
        save(Path("all", name), eye(seed))
    save(Path("all/studies/labels/final/a.png"), synthetic_fundus(0).label)
    Path("all/studies/datastore_v2.json").write_text("{}")
    assert segment("all", "--measure").exit_code == 0
    assert set(table(TABLE)) == {"studies/a.png", "other/labels/final/b.png"}
    assert segment("all/studies").exit_code == 0


def test_a_second_visit_keeps_the_first_and_the_table_covers_both(segment, visits):
    first = Path("out/OD_mask.png").read_bytes()
    assert segment(visits / "visit2", "--report").exit_code == 0
    masks = {"OD.jpg": "OD_mask.png", "OS.jpg": "OS_mask.png", "visit2/OD.jpg": "visit2/OD_mask.png"}
    assert {name: row["mask"] for name, row in table(TABLE).items()} == masks
    assert first == Path("out/OD_mask.png").read_bytes() != Path("out/visit2/OD_mask.png").read_bytes()
    before = files(Path("out"))
    assert segment("vist3", "--report").exit_code == 1
    assert "0 segmented, 3 up to date" in segment(visits).output
    assert files(Path("out")).keys() == before.keys()
    assert Path("out/report.html").read_text().count("<img") == 3
    assert not [path for path in Path("out").rglob("*") if path.is_file() and b"Jane" in path.read_bytes()]


def test_a_note_in_the_table_is_set_aside_with_a_message(segment, visits):
    Path(TABLE).write_text(noted := Path(TABLE).read_text().replace('"OS.jpg"', '"OS.jpg: blinked"'))
    assert "set_aside" in segment(visits / "visit1").output
    assert [path.read_text() for path in set_aside("measurements.csv")] == [noted]
    assert "set_aside" not in segment(visits / "visit1").output


@pytest.mark.parametrize("editor", EDITORS)
@pytest.mark.parametrize("out", ["out", "in"])
def test_every_derived_result_shows_a_correction(editor, out, segment):
    source = photograph_file(Path("in/eye.dcm"), eye(0))
    segment("in", "--report", "--dicom-seg", out=out)
    before, report = table(f"{out}/measurements.csv")["eye.dcm"], Path(out, "report.html").read_text()
    mask = correct(Path(out, "eye_mask.png"), editor)
    assert segment("in", out=out).exit_code == 0
    ((name, row),) = table(f"{out}/measurements.csv").items()
    assert (name, before["corrected"], row["corrected"]) == ("eye.dcm", "0", "1")
    assert row["length_px"] != before["length_px"]
    np.testing.assert_array_equal(mask_in_seg(Path(out, "eye_seg.dcm"), source), mask)
    assert pydicom.dcmread(Path(out, "eye_seg.dcm")).SegmentSequence[0].SegmentAlgorithmType == "SEMIAUTOMATIC"
    blue = np.asarray(Image.open(Path(out, "eye_overlay.jpg")))[..., 2]
    assert blue[70:72, 60:110].mean() > 130 > blue[80:84, 60:110].max()
    pictures = [text.partition("base64,")[2][:9000] for text in (report, Path(out, "report.html").read_text())]
    assert pictures[0] != pictures[1]


def test_a_correction_of_another_visit_is_noticed(segment, visits):
    overlay, density = Path("out/OD_overlay.jpg").read_bytes(), table(TABLE)["OD.jpg"]["density"]
    correct(Path("out/OD_mask.png"))
    segment(visits / "visit2")
    assert Path("out/OD_overlay.jpg").read_bytes() != overlay
    assert table(TABLE)["OD.jpg"]["density"] != density
    correct(Path("out/OD_mask.png"), row=30)
    density = table(TABLE)["OD.jpg"]["density"]
    assert "Removed the outdated overlay" in segment(save(Path("far/away/new.jpg"), eye(7))).output
    assert not Path("out/OD_overlay.jpg").exists()
    assert table(TABLE)["OD.jpg"]["density"] != density
    segment(visits / "visit1")
    assert Path("out/OD_overlay.jpg").exists()


def test_a_correction_stands_until_its_photograph_changes(segment, visits):
    mask = correct(path := Path("out/OD_mask.png"))
    save(visits / "visit1" / "OD.tif", eye(5))
    assert segment(visits / "visit1", "--threshold", 0.6, "--probability").exit_code == 0
    (visits / "visit1" / "OD.jpg").rename(visits / "visit1" / "right.jpg")
    assert "Its mask is still OD_mask.png" in segment((visits / "visit1").rename("moved")).output
    np.testing.assert_array_equal(read_mask(path), mask)
    masks = {"OD.tif": "OD.tif_mask.png", "OS.jpg": "OS_mask.png", "right.jpg": "OD_mask.png"}
    assert {name: row["mask"] for name, row in table(TABLE).items()} == masks
    save(Path("moved/right.jpg"), eye(6))
    assert "its photograph has changed" in segment("moved").output
    np.testing.assert_array_equal(read_mask(*set_aside("OD_mask.png")), mask)
    assert table(TABLE)["right.jpg"]["corrected"] == "0"


def test_overwrite_replaces_a_correction_and_keeps_a_copy(segment, visits):
    original, mask = Path("out/OD_mask.png").read_bytes(), correct(Path("out/OD_mask.png"))
    segment(visits / "visit1", "--overwrite")
    assert Path("out/OD_mask.png").read_bytes() == original
    np.testing.assert_array_equal(read_mask(*set_aside("OD_mask.png")), mask)
    command("measure", "out", "-o", "again.csv")
    assert list(table("again.csv")) == ["OD_mask.png", "OS_mask.png"]


def test_nothing_stale_looks_current(segment, visits):
    before = table(TABLE)["OS.jpg"]["density"]
    (visits / "visit1" / "OD.jpg").write_bytes(b"broken")
    assert segment(visits / "visit1", "--threshold", 0.9).exit_code == 1
    assert set(files(Path("out"))) == {"OS_mask.png", "OS_overlay.jpg", "report.html", *TABLES}
    assert (table(TABLE)["OD.jpg"]["status"], table(TABLE)["OD.jpg"]["density"]) == ("failed", "")
    assert float(table(TABLE)["OS.jpg"]["density"]) < float(before)
    (visits / "visit1" / "OD.jpg").unlink()
    Path("out/OS_mask.png").unlink()
    segment(visits / "visit2")
    assert (len(table(TABLE)), Path("out/OS_overlay.jpg").exists()) == (1, False)


def test_an_edited_fov_is_measured_and_an_edited_overlay_is_kept(segment, visits):
    segment(visits / "visit1", "--fov")
    fov, drawn = read_mask("out/OD_fov.png"), save(Path("out/OD_overlay.jpg"), eye(9)).read_bytes()
    fov[:40] = False
    save(Path("out/OD_fov.png"), fov)
    segment(visits / "visit1")
    assert float(table(TABLE)["OD.jpg"]["density"]) == pytest.approx(read_mask("out/OD_mask.png")[fov].mean(), 1e-5)
    assert [path.read_bytes() for path in set_aside("*.jpg")] == [drawn]


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (lambda path: save(path, ~read_mask(path)), "bright vessels on a dark ground"),
        (lambda path: save(path, read_mask(path)[::2, ::2]), "85 x 75 pixels"),
        (lambda path: path.write_bytes(path.read_bytes()[:400]), "truncated"),
    ],
)
def test_a_correction_that_cannot_be_used_is_named_and_kept(harm, words, segment, visits):
    harm(path := Path("out/OD_mask.png"))
    saved, result = path.read_bytes(), segment(visits / "visit1", "--threshold", 0.6)
    assert (result.exit_code, path.read_bytes(), "--overwrite" in result.output) == (1, saved, False)
    assert words in table(TABLE)["OD.jpg"]["message"]


def test_twins_are_named(segment, visits):
    shutil.copy(visits / "visit1" / "OD.jpg", visits / "visit2" / "copy.jpg")
    segment(visits / "visit2" / "copy.jpg")
    rows = table(TABLE)
    assert [rows[name]["twin"] for name in ("OD.jpg", "OS.jpg", "copy.jpg")] == ["copy.jpg", "", "OD.jpg"]
    assert (rows["copy.jpg"]["status"], "the same file as OD.jpg" in rows["copy.jpg"]["message"]) == ("flagged", True)


def test_a_users_own_mask_is_used_if_it_fits_and_never_replaced(segment):
    segment(save(Path("a.jpg"), eye(0)), out="scratch")
    own = {
        name: save(Path("out", name), read_mask("scratch/a_mask.png")).read_bytes()
        for name in ("a_mask.png", "b_mask.png")
    }
    assert "b_mask.png is not of" in segment("a.jpg", save(Path("b.jpg"), eye(1)), "--measure").output
    assert [(row["mask"], row["corrected"]) for row in table(TABLE).values()] == [
        ("a_mask.png", "1"),
        ("b.jpg_mask.png", "0"),
    ]
    assert files(Path("out")).items() > own.items()


def test_a_copy_without_its_records_is_taken_over(segment, visits):
    correct(Path("out/OD_mask.png"), "keeps the comment")
    segment(visits / "visit1")
    before = files(Path("out"))
    shutil.rmtree("out/.results")
    segment(visits / "visit1")
    assert files(Path("out")) == before


def test_the_scale_is_remembered(segment, visits):
    segment(visits / "visit1", "--mm-per-px", 0.05)
    segment(visits)
    assert [row["mm_per_px"] for row in table(TABLE).values()] == ["0.05", "0.05", ""]


def test_what_is_not_read_is_named_or_counted(segment, visits, monkeypatch):
    (visits / "phone.heic").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")
    (visits / "notes.txt").write_text("no picture")
    photograph_file(visits / "DICOMDIR", eye(0)[:0], SOPClassUID=pydicom.uid.MediaStorageDirectoryStorage)
    scandir = os.scandir

    def forbidding(path):
        if str(path).endswith("visit2"):
            raise PermissionError(13, "Permission denied", str(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", forbidding)
    result = segment(visits)
    assert result.exit_code == 1
    assert "visit2: permission denied" in result.output
    assert "2 up to date, 2 failed" in result.output
    assert "2 other files passed over" in result.stdout.splitlines()[-1]
    rows = table(TABLE)
    assert "HEIC, which is not supported" in rows["phone.heic"]["message"]
    assert rows["visit2/"]["message"] == "permission denied"
    assert "Cannot read the folder" in command("evaluate", "out", "--labels", visits).output


@pytest.mark.slow
def test_two_runs_at_once(quick_bundle, segment):
    for seed in range(40):
        save(Path("ab"[seed % 2], f"{seed // 2}.png"), eye(seed))
    line = [sys.executable, "-m", "monai_vessel", "segment", "-o", "out", "--report", "--model", quick_bundle]
    runs = [subprocess.Popen([*line, *inputs]) for inputs in (["a"], ["b"], ["a", "b"])]
    assert [run.wait() for run in runs] == [0, 0, 0]
    segment("a", "b", "--measure", out="alone")
    together, alone = (
        sorted(row["length_px"] for row in table(f"{name}/measurements.csv").values()) for name in ("out", "alone")
    )
    assert (together, len(list(Path("out").rglob("*_mask.png")))) == (alone, 40)


def test_photographs_named_after_their_view_are_no_results(quick_bundle, desk):
    line = ["segment", "study", "-o", "study", "--model", quick_bundle, "--measure", "--overwrite"]
    for seed, name in enumerate(["1.png", "1_disc.png", "1_fovea.png"]):
        before = save(desk / "study" / name, synthetic_fundus(seed, (260, 280)).photograph).read_bytes()
        assert command(*line).exit_code == 0
        assert (desk / "study" / name).read_bytes() == before
    rows = table(desk / "study" / "measurements.csv")
    assert {name: row["corrected"] for name, row in rows.items()} == {
        "1.png": "0",
        "1_disc.png": "0",
        "1_fovea.png": "0",
    }
