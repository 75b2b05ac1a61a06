"""Write the labels and the data list that ``general`` learns from.

    python -m tools.release_data OUT DATA [--anatomy ANATOMY --teacher RUN [--student RUN]]

Observers differ in how wide they draw, so each label in ``DATA`` is brought to the width that its photograph
shows. With a teacher, photographs of IDRiD and RIDB are model-labelled too. A network draws the vessels of sharp
photographs wider than their labels, so with a student each label is narrowed by as much as that draws it too wide.
What is in ``OUT`` is not made again.
"""

import argparse
import csv
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel import Segmenter
from monai_vessel.data import Case, find_cases, for_training
from monai_vessel.evaluation.widths import width_ratios
from monai_vessel.formats import read_label, read_photograph
from monai_vessel.formats.decode import decode
from monai_vessel.formats.write import write_picture
from monai_vessel.imaging import find_fov
from monai_vessel.imaging.fov import diameter_of, outline_of
from monai_vessel.imaging.thinning import thin
from monai_vessel.structures import Mask
from monai_vessel.threads import in_threads
from tools.recipes import RELEASE

THINNEST = 1 / 450  # of the FOV's diameter: about the narrowest line that a camera's blur lets a photograph show
LEVELS = (0.68, 0.45, 0.22)  # at which a blurred label is cut, from its narrowest to its widest
REPEATS = 3  # of each observer's label in the list, so that these are half of the patches
IDRID_PHOTOGRAPHS = 190
RED_LESIONS = (1, 2)  # microaneurysms and haemorrhages, in IDRiD's maps

Entry = dict[str, str]


def redrawn(label: Mask, photograph: NDArray[np.uint8], width: float = 1.0) -> Mask:
    """A label with its walls moved to a share of the visible width. No vessel is thinner than ``THINNEST``."""
    diameter = diameter_of(outline_of(find_fov(photograph)))
    sigma = diameter / 700
    lines, smooth = (cv2.GaussianBlur(mask.astype(np.float32), (0, 0), sigma) for mask in (thin(label), label))
    at_wall = np.exp(-((THINNEST * diameter / sigma) ** 2) / 8) / (sigma * (2 * np.pi) ** 0.5)
    cores = lines >= 0.85 * at_wall  # an oblique line has fewer pixels for its length
    ratios = [np.median(width_ratios(cores | (smooth >= level), photograph, diameter)) for level in LEVELS]
    return np.asarray(cores | (smooth >= np.interp(width, ratios, LEVELS)))


def observers_labels(data: Path, out: Path) -> dict[str, list[Entry]]:
    def entry(case: Case) -> Entry:
        if not (path := out / "observers" / f"{case.image.stem}.png").exists():
            write_picture(path, redrawn(read_label(str(case.label)), read_photograph(case.image)))
        return {"image": str(case.image), "label": str(path)}

    training, validation = for_training(find_cases(data), "all", validation=RELEASE["validation"])
    return {"training": list(map(entry, training)), "validation": list(map(entry, validation))}


def unlabelled(anatomy: Path, of_idrid: int | None = IDRID_PHOTOGRAPHS) -> Iterator[tuple[Path, Path | None]]:
    """Photographs, with any map of their lesions, of IDRiD's training part and of RIDB's people 1 to 10."""
    with (anatomy / "IDRiD" / "index.csv").open() as file:
        names = [row["id"] for row in csv.DictReader(file) if row["part"] == "training" and not row["same_as"]]
    lesions = {path.stem: path for path in (anatomy / "IDRiD" / "lesions").iterdir()}
    for name in sorted(names, key=lambda name: (name not in lesions, name[::-1]))[:of_idrid]:
        yield anatomy / "IDRiD" / "images" / f"{name}.jpg", lesions.get(name)
    yield from ((path, None) for path in sorted((anatomy / "RIDB").iterdir()) if int(path.stem.split("_")[1]) <= 10)


def model_labels(anatomy: Path, teacher: Path, out: Path) -> Iterator[Entry]:
    segmenter = Segmenter(teacher, flips=True)
    for image, lesions in unlabelled(anatomy):
        if not (path := out / "model" / f"{image.stem}.png").exists():
            mask = segmenter(image).mask
            write_picture(path, mask & ~np.isin(decode(lesions), RED_LESIONS) if lesions else mask)
        yield {"image": str(image), "label": str(path)}


def narrowed(entries: list[Entry], student: Path, out: Path) -> list[Entry]:
    segmenter = Segmenter(student)

    def new_label(entry: Entry) -> tuple[str, str]:
        if not (path := out / "narrowed" / Path(entry["label"]).name).exists():
            label, seen = read_label(entry["label"]), segmenter(entry["image"])
            diameter = diameter_of(seen.frame.outline)
            own, drawn = (float(np.median(width_ratios(m, seen.photograph, diameter))) for m in (label, seen.mask))
            write_picture(path, redrawn(label, seen.photograph, own / drawn) if drawn > 1 else label)
        return entry["label"], str(path)

    paths = dict(in_threads(new_label, {entry["label"]: entry for entry in entries}.values()))
    return [entry | {"label": paths[entry["label"]]} for entry in entries]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("out", "data", "--anatomy", "--teacher", "--student"):
        parser.add_argument(argument, type=lambda text: Path(text).resolve())
    given: Any = parser.parse_args()
    parts = observers_labels(given.data, given.out)
    if given.teacher:
        parts["training"] = [*parts["training"] * REPEATS, *model_labels(given.anatomy, given.teacher, given.out)]
    if given.student:
        parts["training"] = narrowed(parts["training"], given.student, given.out)
    name = "release" if given.student else "student" if given.teacher else "teacher"
    (given.out / f"{name}.json").write_text(json.dumps(parts, indent=1))
