"""A model's widths, and how its masks hold up: python -m tests.benchmarks.trees MODEL DATA DRIVE STARE"""

import io
import sys

import numpy as np
from PIL import Image

from monai_vessel import Segmenter
from monai_vessel.data import find_cases, for_scoring, for_training
from monai_vessel.evaluation.widths import width_ratios
from monai_vessel.formats import read_label
from monai_vessel.imaging.fov import diameter_of
from tests.benchmarks.ratios import HELD_OUT
from tests.helpers import dice

VIEWS = {"30 degrees": (0.66, 0), "a crop of 0.4": (0.4, 0.17), "a crop of 0.25": (0.25, -0.2)}  # side and offset


def as_jpeg(photograph):
    Image.fromarray(photograph).save(file := io.BytesIO(), "JPEG", quality=95)
    return np.asarray(Image.open(file))


def part_of(whole, name):
    """A window on a segmentation's photograph, and what of it a narrower camera or a crop would show."""
    side, offset = (round(share * diameter_of(whole.frame.outline)) for share in VIEWS[name])
    top, left, rows, columns = whole.frame.box
    side = min(side, rows)
    top, left = top + (rows - side) // 2, left + (columns - side) // 2 + offset
    y, x = np.ogrid[:side, :side]
    shown = np.hypot(y - side / 2, x - side / 2) < (side / 2 - 2 if "degrees" in name else side)
    return np.s_[top : top + side, left : left + side], shown


def width(mask, photograph, whole):
    ratios = width_ratios(mask, photograph, diameter_of(whole.frame.outline))
    return np.median(ratios) if len(ratios) else np.nan


if __name__ == "__main__":
    model, data, drive, stare = sys.argv[1:]
    segmenter, held_out = Segmenter(model), for_training(find_cases(data), "all", validation=HELD_OUT)[1]
    sets = {name: [case for case in held_out if name in case.image.parts] for name in ("CHASE_DB1", "HRF", "FIVES")}
    sets |= {"DRIVE test": for_scoring(find_cases(drive)), "STARE": for_scoring(find_cases(stare), "all")}
    parts = {name: [] for name in VIEWS}
    for name, cases in sets.items():
        widths, agreement = [], []
        for case in cases:
            whole, label = segmenter(case.image), read_label(case.label)
            widths.append([width(mask, whole.photograph, whole) for mask in (whole.mask, label)])
            agreement.append(dice(whole.mask, segmenter(as_jpeg(whole.photograph)).mask))
            for view in VIEWS if case in held_out else ():
                window, shown = part_of(whole, view)
                pixels = whole.photograph[window] * shown[..., None]
                masks = segmenter(pixels).mask & shown, whole.mask[window] & shown
                scores = [dice(mask, label[window] & shown) for mask in masks]
                parts[view].append([*scores, *(width(mask, pixels, whole) for mask in masks)])
        ours, theirs = np.median(widths, axis=0)
        jpeg = f"{np.median(agreement):.3f}, at worst {min(agreement):.3f}"
        print(f"{name} ({len(cases)}): width {ours:.3f} (observer {theirs:.2f}); Dice with its JPEG {jpeg}", flush=True)
    for view, rows in parts.items():
        print("{}: F1 {:.3f} (within the whole {:.3f}), width {:.2f} ({:.2f})".format(view, *np.nanmean(rows, axis=0)))
