import errno
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from monai_vessel import Segmenter
from monai_vessel.results.files import Files
from tests.dicom import mask_in_seg, photograph_file
from tests.helpers import command, save, table

FIRST_COLUMNS = "file density length_px mean_width_px tortuosity branch_points end_points fractal_dimension"


@pytest.fixture
def cohort(photograph, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "in" / "=1+1.jpg", photograph)
    save(tmp_path / "in" / "<b>.png", cv2.GaussianBlur(photograph, (0, 0), 3.5))
    save(tmp_path / "in" / "black.png", photograph * 0)
    save(tmp_path / "in" / "sub #1" / "é.tif", photograph[:, ::-1], dpi=(300, 300))
    (tmp_path / "in" / "zero.jpg").touch()


def test_every_input_has_a_row_and_trouble_is_named(cohort):
    result = command("segment", "in", "-o", "out", "--measure", "--fov")
    rows = table("out/measurements.csv")
    assert {name: row["status"] for name, row in rows.items()} == {
        "<b>.png": "flagged",
        "'=1+1.jpg": "ok",
        "black.png": "no retina",
        "sub #1/é.tif": "ok",
        "zero.jpg": "failed",
    }
    assert result.exit_code == 1
    assert re.search(r"flagged: .*<b>\.png: blurred", result.output)
    assert list(rows["zero.jpg"])[:8] == FIRST_COLUMNS.split()
    assert rows["black.png"]["density"] == rows["sub #1/é.tif"]["length_mm"] == ""
    assert command("measure", "out", "--fov", "out", "-o", "again.csv").exit_code == 0
    again = table("again.csv")["sub #1/é_mask.png"]
    assert all(again[name] == rows["sub #1/é.tif"][name] for name in [*FIRST_COLUMNS.split()[1:], "length_fov"])


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [(KeyboardInterrupt(), 130, "interrupted"), (OSError(errno.ENOSPC, "No space left on device"), 1, "no space left")],
)
def test_a_stopped_run_says_so_in_a_line_and_goes_on_to_the_same_table(cohort, fault, status, words, monkeypatch):
    command("segment", "in", "-o", "whole", "--measure")
    write = Files.write

    def failing(files, *arguments):
        if files.record.name.endswith(".tif"):
            raise fault
        write(files, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Files, "write", failing)
        stopped = command("segment", "in", "-o", "out", "--measure")
    assert stopped.exit_code == status
    assert words in stopped.output.splitlines()[-1]
    assert "1 segmented, 2 up to date" in command("segment", "in", "-o", "out", "--measure").output
    assert Path("out/measurements.csv").read_bytes() == Path("whole/measurements.csv").read_bytes()


def test_an_output_folder_that_cannot_be_written_is_refused_at_once(cohort):
    result = command("segment", "in", "-o", "in/zero.jpg/out")
    assert (result.exit_code, len(result.output.splitlines())) == (2, 1)
    assert "Cannot write to" in result.output


def test_a_corrected_mask_is_what_gets_measured(cohort):
    from monai_vessel.formats.write import read_comment, write_picture

    command("segment", "in/=1+1.jpg", "-o", "out", "--measure")
    before, path = float(table("out/measurements.csv")["'=1+1.jpg"]["density"]), Path("out/=1+1_mask.png")
    mask = np.array(Image.open(path))
    share = mask[150:].sum() / mask.sum()
    mask[:150] = 0
    write_picture(path, mask, read_comment(path))
    command("segment", "in/=1+1.jpg", "-o", "out", "--measure")
    assert float(table("out/measurements.csv")["'=1+1.jpg"]["density"]) == pytest.approx(before * share, rel=1e-4)


def test_the_report_pages_put_trouble_first_and_keep_names_as_text(cohort, monkeypatch):
    monkeypatch.setattr("monai_vessel.reports.cohort.PER_PAGE", 3)
    command("segment", "in", "-o", "out", "--report")
    first, second = (Path("out", name).read_text("utf-8") for name in ("report.html", "report_pages/page_2.html"))
    assert first.index("zero.jpg") < first.index("black.png") < first.index("&lt;b&gt;.png")
    assert "<b>" not in first + second
    assert 'href="../sub%20%231/%C3%A9_overlay.jpg"' in second
    monkeypatch.setattr("monai_vessel.reports.cohort.PER_PAGE", 5)
    command("segment", "in/black.png", "-o", "out", "--report")
    assert not list(Path("out/report_pages").iterdir())


@pytest.mark.parametrize("name", ["measurements.csv", "report.html"])
def test_a_users_own_file_is_replaced_only_on_request(cohort, name):
    Path(name).write_text("file,diagnosis\n")
    assert command("segment", "in/=1+1.jpg", "-o", ".", "--report").exit_code == 2
    assert Path(name).read_text() == "file,diagnosis\n"
    assert command("segment", "in/=1+1.jpg", "-o", ".", "--report", "--overwrite").exit_code == 0


def test_dicom_gives_a_seg_and_millimetres(cohort, photograph):
    source = photograph_file(Path("dicom/eye.dcm"), photograph[:-1, :-1], side="L", PixelSpacing=[0.02, 0.02])
    options = ["dicom", "in/=1+1.jpg", "-o", "dicom", "--dicom-seg", "--measure"]
    assert "1 photographs are not DICOM" in command("segment", *options).output
    np.testing.assert_array_equal(mask_in_seg("dicom/eye_seg.dcm", source), Segmenter()(source).mask)
    row = table("dicom/measurements.csv")["eye.dcm"]
    assert float(row["length_mm"]) == pytest.approx(0.02 * float(row["length_px"]), rel=1e-4)
    assert "0 segmented, 2 up to date" in command("segment", *options).output


def test_measuring_anyones_masks(photograph, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bar = np.pad(np.ones((5, 200), np.uint8), 20)
    save(Path("masks/21_manual1.gif"), bar * 255)
    save(Path("masks/ones.png"), bar, dpi=(300, 300))
    save(Path("masks/photograph.jpg"), photograph)
    save(Path("masks/inverted.png"), bar == 0)
    save(Path("fov/21_training_mask.gif"), np.ones_like(bar, bool))
    assert command("measure", "masks", "-o", "a.csv", "--segments", "s.csv", "--mm-per-px", 0.01).exit_code == 1
    rows = table("a.csv")
    assert [row["status"] for row in rows.values()] == ["ok", "failed", "ok", "failed"]
    assert (rows["ones.png"]["density_region"], rows["ones.png"]["length_fov"]) == ("whole image", "")
    assert float(table("s.csv")["ones.png"]["length_mm"]) == pytest.approx(2, rel=0.01)
    command("measure", "masks", "-o", "a.csv", "--fov", "fov")
    rows = table("a.csv")
    assert rows["21_manual1.gif"]["density_region"] == "fov"
    assert "no FOV mask" in rows["ones.png"]["message"]
    assert command("measure", "masks", "-o", "masks/ones.png").exit_code == 2


@pytest.mark.parametrize(
    ("written", "mm_per_px", "words"),
    [
        (b"0,023\\0,023", "0.023", ""),
        (b"\\", "", ""),
        (b"1\\1", "", "mm wide"),
        (b"0.2645\\.2645", "", "mm wide"),
        (b"0.02\\0.03", "", "not square"),
        (b"abc\\abc", "", "not two numbers"),
    ],
)
def test_a_spacing_as_devices_write_it(written, mm_per_px, words, photograph, quick_bundle, desk):
    path = photograph_file(desk / "eye.dcm", photograph, PixelSpacing=["0.7777", "0.777"])
    path.write_bytes(path.read_bytes().replace(b"0.7777\\0.777", written.ljust(12)))
    assert command("segment", path, "-o", "out", "--measure", "--dicom-seg", "--model", quick_bundle).exit_code == 0
    row = table("out/measurements.csv")["eye.dcm"]
    assert (row["mm_per_px"], bool(row["length_mm"])) == (mm_per_px, bool(mm_per_px))
    assert words in row["message"]
    assert ("no millimetres" in row["message"]) == bool(words)


@pytest.mark.parametrize("mm_per_px", [6, 0.000006])
def test_micrometres_or_metres_give_no_millimetres(mm_per_px, desk):
    save(Path("bar.png"), np.pad(np.ones((5, 200), bool), 20))
    command("measure", "bar.png", "-o", "a.csv", "--segments", "s.csv", "--mm-per-px", mm_per_px)
    row = table("a.csv")["bar.png"]
    assert (row["status"], row["length_mm"], table("s.csv")["bar.png"]["length_mm"]) == ("flagged", "", "")
    assert "and not about 0.1" in row["message"]


@pytest.mark.parametrize("fault", [ZeroDivisionError("a fault of ours"), MemoryError()])
def test_whatever_one_file_raises_the_rest_are_done(fault, cohort, monkeypatch):
    from monai_vessel.morphometry.measures import summary_of

    def failing(fundus):
        if (mask := fundus.masks["vessel"])[:, :350].sum() < mask[:, 350:].sum():  # the mirrored photograph
            raise fault
        return summary_of(fundus)

    monkeypatch.setattr("monai_vessel.morphometry.measures.summary_of", failing)
    assert command("segment", "in", "-o", "out", "--report").exit_code == 1
    assert command("measure", "out", "-o", "a.csv").exit_code == 1
    for name, (good, bad) in {
        "out/measurements.csv": ("=1+1.jpg", "é.tif"),
        "a.csv": ("=1+1_mask.png", "é_mask.png"),
    }.items():
        assert (table(name)[f"'{good}"]["status"], table(name)[f"sub #1/{bad}"]["status"]) == ("ok", "failed")


def test_measure_reads_every_class_and_keeps_a_note_typed_into_its_table(desk):
    bars = np.zeros((80, 240), np.uint8)
    bars[20:25, 20:220], bars[50:55, 20:220] = 29, 76
    command("measure", save(Path("bars.png"), bars), "-o", "a.csv")
    assert float(table("a.csv")["bars.png"]["length_px"]) == pytest.approx(400, rel=0.01)
    command("measure", "bars.png", "-o", "a.csv")
    assert not Path("set_aside").exists()
    Path("a.csv").write_text(noted := Path("a.csv").read_text().replace('"ok"', '"ok, but see the notes"'))
    assert "kept as set_aside" in command("measure", "bars.png", "-o", "a.csv").output
    assert [path.read_text() for path in desk.glob("set_aside/*/a.csv")] == [noted]
