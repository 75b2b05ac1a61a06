"""CRAE and CRVE against labels and against a peer: python -m tests.benchmarks.calibre --help"""

import argparse
import csv
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from scipy.stats import spearmanr

from monai_vessel import Segmenter
from monai_vessel.formats import Label, read_photograph
from monai_vessel.imaging import find_fov
from monai_vessel.imaging.frame import resize
from monai_vessel.morphometry import measure
from tests.benchmarks.agreement import iccs
from tests.benchmarks.ratios import SEGMENT, run, warm_seconds
from tests.helpers import save
from tools.anatomy_data import artery_vein_parts

NAMES = ("crae_px", "crve_px", "avr")
SIDE = 1024  # VascX's own


def squared(picture, fov):
    """The FOV in the middle of a square of the peer's size."""
    left, top, columns, rows = cv2.boundingRect(fov.view(np.uint8))
    crop, side = picture[top : top + rows, left : left + columns], max(rows, columns)
    margins = [((side - length) // 2, (side - length + 1) // 2) for length in (rows, columns)]
    padded = np.pad(crop, margins + [(0, 0)] * (crop.ndim - 2))
    return resize(padded * np.uint8(255), (SIDE, SIDE)) > 127 if padded.dtype == bool else resize(padded, (SIDE, SIDE))


def labelled(entry):
    photograph = read_photograph(entry["image"])
    truths = Label.parse(entry["label"]).read(["artery", "vein"], photograph)
    return photograph, {name: truth > 0 for name, truth in truths.items()}


def write_masks(folder, name, masks, fov):
    for kind, mask in {**masks, "fov": fov}.items():
        save(Path(folder, f"{name}_{kind}.png"), mask)


def peers_rows(folder):
    run(OPTIONS.peer, input=folder, output=Path(folder, "peer.csv"))
    with Path(folder, "peer.csv").open() as file:
        return {
            row.pop("name"): {key: float(text or "nan") for key, text in row.items()} for row in csv.DictReader(file)
        }


def ranks():
    """On HRF's labels, with our disc and fovea."""
    entries = [entry for part in PARTS.values() for entry in part if "HRF" in str(entry["image"])]
    with TemporaryDirectory() as folder:
        ours = {}
        for entry in entries:
            photograph, labels = labelled(entry)
            seen, name = SEGMENTER(photograph), Path(entry["image"]).stem
            masks = seen.masks | labels | {"vessel": labels["artery"] | labels["vein"]}
            masks, fov = {kind: squared(mask, seen.fov) for kind, mask in masks.items()}, squared(seen.fov, seen.fov)
            ours[name] = measure(masks, fov).summary
            write_masks(folder, name, masks, fov)
        theirs = peers_rows(folder)
    for column in NAMES[:2]:
        pairs = {name: (row[column], theirs[name][column]) for name, row in ours.items()}
        pairs = {name: pair for name, pair in pairs.items() if np.isfinite(pair).all()}
        ratios = {name: a / b for name, (a, b) in pairs.items()}
        usual = np.median([*ratios.values()])
        worst = sorted(ratios, key=lambda name: -abs(np.log(ratios[name] / usual)))[:4]
        print(
            f"{column}: Spearman {spearmanr([*pairs.values()]).statistic:.3f} on {len(pairs)} of {len(ours)},", end=" "
        )
        print(f"median ratio {usual:.3f}; furthest:", *(f"{name} {ratios[name]:.2f}" for name in worst))


def agreement():
    """On DRIVE, our masks against the labels, both with our disc."""
    values = []
    for entry in PARTS[OPTIONS.part]:
        photograph, labels = labelled(entry)
        seen = SEGMENTER(photograph)
        rows = [measure(masks, seen.fov).summary for masks in (labels | {"disc": seen.masks["disc"]}, seen.masks)]
        values.append([[row[name] for row in rows] for name in NAMES])
    for name, table in zip(NAMES, np.transpose(values, (1, 0, 2)), strict=True):
        table = table[np.isfinite(table).all(axis=1)]
        ratios = table[:, 1] / table[:, 0] - 1
        print("{}: ICC(2,1) {:.2f}, ICC(3,1) {:.2f},".format(name, *iccs(table)), end=" ")
        print(f"difference {ratios.mean():+.1%}, SD {ratios.std(ddof=1):.1%}, on {len(table)} of {len(values)}")


def speed():
    """Photograph to row, against the peer's measuring of the masks that we make of it."""
    with TemporaryDirectory() as folder, TemporaryDirectory() as masks:
        paths = []
        for path in sorted((OPTIONS.data / "HRF" / "images").iterdir())[::7]:
            photograph = read_photograph(path)
            paths.append(save(Path(folder, f"{path.stem}.jpg"), squared(photograph, find_fov(photograph)), quality=95))
            seen = SEGMENTER(paths[-1])
            write_masks(masks, path.stem, seen.masks, seen.fov)
        theirs = np.mean([row["seconds"] for row in peers_rows(masks).values()][1:])
        ours = warm_seconds(f"{SEGMENT} --measure", paths, 30)
        alone = warm_seconds(f"{SEGMENT} --anatomy", paths, 30)
    print(
        f"photograph to row {ours:.3f} s, of which measuring {ours - alone:.3f} s; the peer's measuring {theirs:.2f} s"
    )
    print(f"  {theirs / ours:.1f}x, and {theirs / (ours - alone):.1f}x for measuring alone")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for folder in ("data", "av", "drive"):
        parser.add_argument(folder, type=Path)
    parser.add_argument("--part", choices=["validation", "test"], default="validation", help="of DRIVE")
    parser.add_argument(
        "--peer",
        help="a command that measures the masks NAME_KIND.png in {input}, and writes the table {output} with the "
        "columns name, crae_px, crve_px and seconds",
    )
    parser.add_argument("--only", nargs="+", default=["ranks", "agreement", "speed"])
    OPTIONS, SEGMENTER = parser.parse_args(), Segmenter(anatomy=True)
    PARTS = artery_vein_parts(OPTIONS.data, OPTIONS.av, OPTIONS.drive)
    for section in OPTIONS.only:
        globals()[section]()
