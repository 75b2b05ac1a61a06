"""From a study's list, or from anyone's masks, to the table for a paper."""

import csv
import json
import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from monai_vessel.errors import VesselError
from monai_vessel.results.study_list import read_list
from tests.helpers import command, save, table
from tests.morphometry.drawn import Canvas
from tests.morphometry.test_calibre import CRAE, CRVE


def rows_of(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_a_list_gives_the_table_the_eyes_the_dictionary_and_the_methods(photograph, desk):
    save(desk / "study/p1/a.png", photograph)
    save(desk / "study/p1/b.png", cv2.resize(photograph, None, fx=1.5, fy=1.5))
    save(desk / "study/p1/soft.png", cv2.GaussianBlur(photograph, (0, 0), 3.5))
    save(desk / "study/p2/a.png", photograph[:, ::-1])
    Path("study/list.csv").write_text(
        "path,id,person,mm_per_px,eye,status,=sum(A1),refraction\n"
        "p1/a.png,001,07,0.02,,case,=1+1,-1.5\n"
        "p1/b.png,002,07,,OS,case,1/2,-1.5\n"
        "p1/soft.png,003,07,0.02,L,case,,-1.5\n"
        "p2/a.png,004,08,0.021,left,control,,+2\n"
        "p3/a.png,005,09,0.02,R,control,,\n"
    )
    assert command("segment", "--list", "study/list.csv", "-o", "out", "--report").exit_code == 1
    rows = {row["id"]: row for row in rows_of("out/measurements.csv")}
    assert [row["status"] for row in rows.values()] == ["ok", "ok", "flagged", "flagged", "failed"]
    first, second, missing = rows["001"], rows["002"], rows["005"]
    passed = [first[name] for name in ("file", "person", "list_status", "'=sum(A1)", "refraction")]
    assert passed == ["p1/a.png", "07", "case", "'=1+1", "-1.5"]
    assert (missing["file"], missing["list_status"]) == ("p3/a.png", "control")
    assert float(first["crve_mm"]) == pytest.approx(0.02 * float(first["crve_px"]), 1e-4)
    assert (second["crve_mm"], float(second["crve_dd"])) == ("", pytest.approx(float(first["crve_dd"]), 0.03))
    assert rows["004"]["message"] == "the list states a left eye, but the photograph shows a right one"

    eye, *others = rows_of("out/measurements_by_eye.csv")
    counted = [eye[name] for name in ("person", "eye", "photographs", "usable", "refraction")]
    assert counted == ["07", "left", "3", "2", "-1.5"]
    assert float(eye["avr"]) == pytest.approx((float(first["avr"]) + float(second["avr"])) / 2, 1e-4)
    assert (eye["crae_px"], [other["usable"] for other in others]) == ("", ["0", "0"])  # they differ in size

    dictionary = {row["column"]: row for row in rows_of("out/measurements_dictionary.csv")}
    assert list(dictionary) == list(first)
    assert all(row["definition"] for row in dictionary.values())
    assert (dictionary["crae_dd"]["unit"], dictionary["components"]["repeats"]) == ("disc diameters", "no")
    methods = Path("out/measurements_methods.txt").read_text()
    assert re.search(r"artery_vein, disc_fovea, general.*Knudtson.*Of 5 files, 2 passed.*10.1076/ceyr", methods, re.S)
    assert f"AVR {float(first['avr']):.4g}" in Path("out/report.html").read_text("utf-8")

    # The folder remembers the list, and follows a new one.
    command("segment", "study/p1/a.png", "-o", "out")
    assert table("out/measurements.csv")["p1/a.png"] == first
    Path("study/list.csv").write_text("path,id,mm_per_px\np1/a.png,x1,\n")
    assert "0 segmented, 1 up to date" in command("segment", "--list", "study/list.csv", "-o", "out").output
    again = table("out/measurements.csv")["p1/a.png"]
    assert (again["id"], again["person"], again["crve_mm"], again["crve_px"]) == ("x1", "", "", first["crve_px"])


@pytest.mark.parametrize(
    "text",
    [
        'path,id,mm_per_px,Note\né/a.jpg,01,0.0065,"x, y"\n',
        "\ufeffPath;ID;mm per px;Note;;\r\né\\a.jpg;01;0,0065;x, y;;\r\n;;;;;\r\n",
        "sep=;\nStudy 7;;\n\npath ;id;MM_PER_PX;Note\n é/a.jpg\xa0;01;6,5E-03;x, y\n",
        "id\tpath\tmm_per_px\tNote\r01\t./e\u0301/a.jpg\t.0065\tx, y",
    ],
)
def test_a_list_as_spreadsheets_save_it(text, desk):
    photograph = save(desk / "é" / "a.jpg", np.zeros((8, 8), np.uint8)).resolve()
    Path("list.csv").write_bytes(text.encode())
    ((path, row),) = read_list(Path("list.csv"), print).items()
    assert (path, row.cells, row.mm_per_px) == (photograph, {"id": "01", "Note": "x, y"}, 0.0065)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"file,id\na.jpg,1\n", "no column `path`"),
        (b"path,id,ID\na.jpg,1,2\n", "two columns `id`"),
        (b"path\na.jpg\n./a.jpg\n", "line 3: ./a.jpg is listed twice"),
        (b"path,mm_per_px\na.jpg,6 um\n", "line 2: mm_per_px has to be a number above 0, not '6 um'"),
        (b"path,mm_per_px\na.jpg,0,0065\n", "line 2 has a value in a column without a name"),
        (b"path\n.\n", "is a folder"),
        (b"path\n", "names no photograph"),
        ("path\né.jpg\n".encode("cp1252"), "CSV UTF-8"),
        ("path\na.jpg\n".encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_a_list_that_cannot_be_used_names_the_cause(content, words, desk):
    Path("list.csv").write_bytes(content)
    with pytest.raises(VesselError, match=re.escape(words)):
        read_list(Path("list.csv"), print)


def test_measure_takes_anyones_arteries_veins_and_disc_in_any_layout(desk):
    masks = Canvas(0.5).eye()
    masks["mask"] = masks["artery"] | masks["vein"]
    for name, mask in masks.items():
        save(desk / name / "07.tif", mask)
        save(desk / "together" / f"07_{name}.png", mask)
    shutil.copytree("together", "classes_only", ignore=shutil.ignore_patterns("*_mask.png"))
    save(desk / "maps" / "07.png", np.dstack([masks["artery"], masks["disc"] * False, masks["vein"]]) * np.uint8(255))
    Path("maps/classes.json").write_text(json.dumps({"artery": "#ff0000", "vein": "#0000ff"}))
    folders = ["--artery", "artery", "--vein", "vein", "--disc", "disc"]
    for arguments in (["mask", *folders], folders, ["together"], ["classes_only"], ["maps", "--disc", "disc"]):
        assert command("measure", *arguments, "-o", "a.csv").exit_code == 0
        (row,) = rows_of("a.csv")
        assert [float(row["crae_px"]), float(row["crve_px"])] == pytest.approx([CRAE / 2, CRVE / 2], 0.02)
    assert "Knudtson" in Path("a_methods.txt").read_text()
    assert "MONAI" not in Path("a_methods.txt").read_text()

    save(desk / "mask" / "08.png", masks["mask"])
    save(desk / "disc" / "07.tif", masks["disc"][1:])
    command("measure", "mask", "--disc", "disc", "-o", "a.csv")
    assert [row["status"] for row in rows_of("a.csv")] == ["failed", "flagged"]
    assert table("a.csv")["08.png"]["message"] == "there is no disc mask for it"
    assert command("measure", "--artery", "artery", "-o", "a.csv").exit_code == 2


def test_a_methods_text_that_someone_has_written_or_edited_is_kept(desk):
    save(Path("bar.png"), np.pad(np.ones((5, 200), bool), 20))
    Path("a_methods.txt").write_text("mine")
    command("measure", "bar.png", "-o", "a.csv")
    Path("a_methods.txt").write_text(edited := Path("a_methods.txt").read_text() + "And more.")
    command("measure", "bar.png", "-o", "a.csv")
    assert {path.read_text() for path in desk.glob("set_aside/*/a_methods.txt")} == {"mine", edited}
