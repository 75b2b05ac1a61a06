"""How the table holds up: python -m tests.benchmarks.repeatability validation|test ANATOMY DATA [SECTION...]

`validation` is for development. `test` is for a frozen candidate, and writes the figures of the data dictionary.
"""

import csv
import json
import sys
from pathlib import Path

import cv2
import numpy as np
from scipy.stats import mannwhitneyu

from monai_vessel import Segmenter
from monai_vessel.errors import VesselError
from monai_vessel.formats import read_photograph
from monai_vessel.imaging import find_fov
from monai_vessel.imaging.frame import resize
from monai_vessel.morphometry import measures, repeatability
from monai_vessel.threads import in_threads
from tests.helpers import assessed

EQUIVALENTS = ("crae_px", "crve_px", "avr")
NOT_OF_THE_EYE = ("disc_x", "disc_y", "fovea_x", "fovea_y", "fov_diameter", "mm_per_px", "coverage")
COLUMNS = [
    name
    for each in measures.QUANTITIES
    for name in each.columns
    if not each.name.endswith(NOT_OF_THE_EYE) and not name.endswith(("_mm", "_fov"))
]


def icc_and_cv(groups):
    """ICC(1,1), and the within-subject standard deviation over the mean, of subjects with any number of values."""
    groups = [np.array(values, float) for values in groups if len(values) > 1]
    sizes, everything = np.array(list(map(len, groups))), np.concatenate(groups)
    within = sum(((values - values.mean()) ** 2).sum() for values in groups) / (sizes - 1).sum()
    between = sizes @ (np.array(list(map(np.mean, groups))) - everything.mean()) ** 2 / (len(groups) - 1)
    size = (sizes.sum() - (sizes**2).sum() / sizes.sum()) / (len(groups) - 1)
    return (between - within) / (between + (size - 1) * within), within**0.5 / abs(everything.mean())


def row_of(photograph):
    try:
        return assessed(SEGMENTER(photograph))
    except VesselError:
        return {"status": "failed", "message": "failed"}


def has(row, name):
    return isinstance(row.get(name), int | float) and row[name] == row[name]


def repeats():
    paths = [path for path in sorted((ANATOMY / "RIDB").glob("IM*")) if (int(path.stem[9:]) > 10) == (PART == "test")]
    rows = dict(zip(paths, in_threads(row_of, paths), strict=True))
    for path, row in rows.items():
        if row["status"] != "ok" or not has(row, "avr"):
            print(f"  {path.stem}: {row['message']}; {row.get('why_empty')}")
    figures = {}
    for name in COLUMNS:
        kept = [(path.stem[9:], row[name]) for path, row in rows.items() if row["status"] == "ok" and has(row, name)]
        if kept:
            figures[name] = icc_and_cv([value for each, value in kept if each == person] for person in dict(kept))
            print("{}: ICC {:.2f}, CV {:.1%}, keeping {} of {}".format(name, *figures[name], len(kept), len(rows)))
    return figures


def large_photographs():
    """Twelve of HRF's, which are over 3,000 pixels wide."""
    return sorted((DATA / "HRF" / "images").iterdir())[PART == "test" :: 3][:12]


def resized():
    def change(path):
        photograph = read_photograph(path)
        shape = photograph.shape
        small, large = (row_of(resize(photograph, (side * shape[0] // shape[1], side))) for side in (1000, 3000))
        both = (name for name in COLUMNS if has(small, name) and has(large, name) and large[name])
        scales = {name: 1 / 3 if name.endswith("per_px") else 3 if name.endswith("_px") else 1 for name in both}
        return {name: abs(small[name] * scale / large[name] - 1) for name, scale in scales.items()}

    changes, medians = list(in_threads(change, large_photographs())), {}
    for name in COLUMNS:
        if values := [each[name] for each in changes if name in each]:
            medians[name] = float(np.median(values))
            print(f"{name}: median {medians[name]:.1%}, worst {max(values):.1%} of {len(values)}")
    return medians


def blurred():
    def change(path):
        photograph = read_photograph(path)
        sigma = 0.002 * find_fov(photograph).any(axis=0).sum()
        return row_of(photograph), row_of(cv2.GaussianBlur(photograph, (0, 0), sigma))

    ridb = [ANATOMY / "RIDB" / "IM000002_"] * 10
    paths = [next(p.parent.glob(f"{p.name}{n + 10 * (PART == 'test')}.*")) for n, p in enumerate(ridb, 1)]
    pairs = [pair for pair in in_threads(change, [*paths, *large_photographs()]) if pair[0]["status"] == "ok"]
    print(f"blur: {sum(soft['status'] != 'ok' for _, soft in pairs)} of {len(pairs)} are flagged")
    for name in EQUIVALENTS:
        kept = [(a, b) for a, b in pairs if b["status"] == "ok" and has(a, name) and has(b, name)]
        changes = np.array([soft[name] / sharp[name] - 1 for sharp, soft in kept])
        print(f"  {name}: median {np.median(changes):+.1%}, worst {np.abs(changes).max():.1%},", end=" ")
        print(f"{(np.abs(changes) <= 0.03).sum()} of {len(changes)} within 3%")


def verdicts():
    with (ANATOMY / "DeepDRiD" / "index.csv").open() as file:
        index = [row for row in csv.DictReader(file) if int(row["person"]) % 2 == (PART == "test")]
    rows = list(in_threads(row_of, (ANATOMY / "DeepDRiD" / "images" / f"{entry['id']}.jpg" for entry in index)))
    good, bad = ([row for row, entry in zip(rows, index, strict=True) if entry["gradable"] == v] for v in "10")
    pairs = mannwhitneyu(*([row.get("quality", 0) for row in group] for group in (good, bad))).statistic
    print(f"DeepDRiD: AUC {pairs / len(good) / len(bad):.3f}")
    for title, group in (("rejected", bad), ("accepted", good)):
        print(f"  {sum(row['status'] != 'ok' for row in group)} of the {len(group)} {title} are flagged")


if __name__ == "__main__":
    PART, ANATOMY, DATA, SEGMENTER = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), Segmenter(anatomy=True)
    found = {name: globals()[name]() for name in sys.argv[4:] or ("repeats", "resized", "blurred", "verdicts")}
    if PART == "test" and found.keys() >= {"repeats", "resized"}:
        lines = (
            f'"{name}": {json.dumps([round(value, 3) for value in (*figures, found["resized"][name])])}'
            for name, figures in found["repeats"].items()
        )
        repeatability.FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
