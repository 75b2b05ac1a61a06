"""How the anatomy models hold up: python -m tests.benchmarks.anatomy validation|test DATA ANATOMY AV DRIVE [SECTION...]

`validation` is for development. `test` is for a frozen candidate.
"""

import csv
import sys
from pathlib import Path

import cv2
import numpy as np

from monai_vessel import Segmenter
from monai_vessel.errors import VesselError
from monai_vessel.evaluation.anatomy import AnatomyTally
from monai_vessel.formats import Label, read_photograph
from monai_vessel.imaging.fov import diameter_of
from monai_vessel.threads import in_threads
from tools.anatomy_data import artery_vein_parts, disc_fovea_parts

IDRID_SCALE = 4288 / 1429  # original pixels for each of ours
OTHER_EYE = {"left": "right", "right": "left"}


def scores(segmenter, entries, alter=np.asarray):
    def one(entry):
        photograph = read_photograph(entry["image"])
        result, label = segmenter(alter(photograph)), Label.parse(entry["label"])
        tally.add(entry["image"], result.masks, label.read(label.structures, photograph), result.fov)

    tally = AnatomyTally()
    list(in_threads(one, entries))
    return tally


def worst(tally, key, sign=1):
    rows = sorted((sign * row[key], Path(name).stem) for name, row in tally.rows().items() if row[key] == row[key])
    return ", ".join(f"{name} {sign * value:.3f}" for value, name in rows[:4])


def classes():
    segmenter, entries = Segmenter("artery_vein"), artery_vein_parts(DATA, AV, DRIVE)[PART]
    for name, alter in (("colour", np.asarray), ("red-free", lambda rgb: rgb[..., 1])):
        tally, key = scores(segmenter, entries, alter), "artery_vein_accuracy"
        print(f"DRIVE, {name}: accuracy {tally.scores('pooled')[key]:.4f}; worst: {worst(tally, key)}")


def guesses():
    """With every fovea that the network so much as guesses, so that no hard case drops out of the mean."""
    landmarks({"fovea": 0.02})


def landmarks(threshold=None):
    tally = scores(Segmenter("disc_fovea", threshold=threshold), disc_fovea_parts(ANATOMY / "IDRiD")[PART])
    mean, distances = tally.scores("mean"), [row["fovea_distance_px"] * IDRID_SCALE for row in tally.rows().values()]
    print(f"IDRiD: disc Dice {mean['disc_dice']:.4f}; worst: {worst(tally, 'disc_dice')}")
    print(f"  fovea found in {mean['fovea_presence']:.1%}, mean error {np.nanmean(distances):.1f} original pixels,")
    print(f"  median {np.nanmedian(distances):.1f}; worst, in our pixels: {worst(tally, 'fovea_distance_px', -1)}")


def deepdrid():
    with (ANATOMY / "DeepDRiD" / "index.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if int(row["person"]) % 2 == (PART == "test")]
    return [(ANATOMY / "DeepDRiD" / "images" / f"{row['id']}.jpg", row["eye"]) for row in rows]


def sides():
    segmenter, eyes = Segmenter("disc_fovea"), deepdrid()
    found = list(in_threads(lambda pair: segmenter(pair[0]).eye, eyes))
    missed = {path.stem: ours for (path, eye), ours in zip(eyes, found, strict=True) if ours != eye}
    print(f"DeepDRiD: the side is right in {len(eyes) - len(missed)} of {len(eyes)}. The others: {missed}")


def some_of_each_camera():
    people = range(11, 21) if PART == "test" else range(1, 11)
    return {
        "DRIVE": [entry["image"] for entry in artery_vein_parts(DATA, AV, DRIVE)[PART][::2]],
        "IDRiD": [entry["image"] for entry in disc_fovea_parts(ANATOMY / "IDRiD")[PART][::4][:10]],
        "RIDB": [min(ANATOMY.glob(f"RIDB/*_{person}.*")) for person in people],
        "DeepDRiD": [path for path, _ in deepdrid()[::17][:10]],
    }


def crops():
    """Squares and circles of 25 to 55% of the diameter, anywhere in the FOV that is clear of the disc."""
    segmenter, random, invented = Segmenter("disc_fovea"), np.random.default_rng(0), []
    for path in (path for paths in some_of_each_camera().values() for path in paths):
        whole, wanted = segmenter(path), len(invented) + 4
        for _ in range(200 * whole.masks["disc"].any()):
            side = round(random.uniform(0.25, 0.55) * diameter_of(whole.frame.outline))
            top, left = random.integers(np.subtract(whole.fov.shape, side))
            window = np.s_[top : top + side, left : left + side]
            if len(invented) < wanted and whole.fov[window].mean() > 0.95 and not whole.masks["disc"][window].any():
                y, x = np.ogrid[:side, :side]
                shown = np.hypot(y - side / 2, x - side / 2) < side / (1 + len(invented) % 2)
                try:
                    invented.append(segmenter(whole.photograph[window] * shown[..., None]).masks["disc"].any())
                except VesselError:
                    invented.append(False)
    print(f"Crops without a disc: {len(invented) - sum(invented)} of {len(invented)} are reported as such")


def turns():
    segmenter = Segmenter(anatomy=True)

    def turned(picture, degrees, flags=cv2.INTER_NEAREST):
        matrix = cv2.getRotationMatrix2D((picture.shape[1] / 2, picture.shape[0] / 2), degrees, 1)
        return cv2.warpAffine(picture, matrix, picture.shape[1::-1], flags=flags)

    def codes(result):
        return result.masks["artery"] + 2 * result.masks["vein"].view(np.uint8)

    def one(path):
        plain = segmenter(path)
        mirrored, rotated = (
            segmenter(plain.photograph[:, ::-1]),
            segmenter(turned(plain.photograph, 10, cv2.INTER_CUBIC)),
        )
        own, others = codes(plain), (turned(codes(rotated), -10), codes(mirrored)[:, ::-1])
        swapped = [np.sum(own * other == 2) / np.sum(own * other > 0) for other in others]
        return [*swapped, mirrored.eye == OTHER_EYE.get(plain.eye)]

    for name, paths in some_of_each_camera().items():
        shares = np.mean(list(in_threads(one, paths)), axis=0)
        print("{}: turning swaps {:.1%} of the pixels, mirroring {:.1%}, and the side in {:.0%}".format(name, *shares))


if __name__ == "__main__":
    PART, (DATA, ANATOMY, AV, DRIVE) = sys.argv[1], map(Path, sys.argv[2:6])
    for section in (classes, landmarks, guesses, sides, crops, turns):
        if section.__name__ in (sys.argv[6:] or [section.__name__]):
            section()
