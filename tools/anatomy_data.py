"""Write the data lists that ``artery_vein`` and ``disc_fovea`` learn from, and those that they are scored on.

    python -m tools.anatomy_data artery_vein OUT DATA ANATOMY --labels AV --drive DRIVE [--teacher RUN]
    python -m tools.anatomy_data disc_fovea OUT DATA ANATOMY [--teacher RUN]

Each has labels of one camera. With a teacher, which has learned those, other photographs are model-labelled and join
the list. What is in ``OUT`` is not made again.
"""

import argparse
import csv
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from monai_vessel import Segmentation, Segmenter
from monai_vessel.data.checks import fault_of_label
from monai_vessel.formats import Label
from monai_vessel.formats.write import write_picture
from monai_vessel.structures import Masks
from tools.release_data import unlabelled

Entry = dict[str, Any]
Parts = dict[str, list[Entry]]

HRF_CLASSES = {"artery": "#ff0000", "vein": "#0000ff", "crossing": "#00ff00"}
DRIVE_CLASSES = {"artery": 1, "vein": 2, "crossing": 3}
REPEATS = {"artery_vein": (1, 7), "disc_fovea": (4, 8)}
"""How often the teacher's list, and the student's, name each photograph that has an observer's mask."""
SURE = 0.4  # the least difference between the probabilities of artery and of vein, where a teacher's class is kept


def artery_vein_parts(data: Path, labels: Path, drive: Path) -> Parts:
    """HRF to learn from. DRIVE's training half validates, and its test half reports."""

    def entries(images: Path, folder: Path, classes: Entry) -> list[Entry]:
        return [
            {"image": str(image), "label": {"file": str(next(folder.glob(f"{image.stem}[._]*"))), "classes": classes}}
            for image in sorted(images.iterdir())
        ]

    return {
        "training": entries(data / "HRF" / "images", labels / "HRF_AV", HRF_CLASSES),
        "validation": entries(drive / "training" / "images", labels / "DRIVE_AV" / "training", DRIVE_CLASSES),
        "test": entries(drive / "test" / "images", labels / "DRIVE_AV" / "test", DRIVE_CLASSES),
    }


def disc_fovea_parts(idrid: Path) -> Parts:
    """IDRiD, with every eighth photograph of its training part to validate. Test rows have only their own task."""
    parts: Parts = {"training": [], "validation": [], "test": []}
    with (idrid / "index.csv").open() as file:
        rows = list(csv.DictReader(file))
    twins = {name for row in rows if row["same_as"] for name in (row["id"], row["same_as"])}
    for number, row in enumerate(rows):
        label: Entry = {}
        if (disc := idrid / "disc" / f"{row['id']}.png").exists() and row["test_of"] in ("", "disc"):
            label["disc"] = str(disc)
        if row["fovea_x"] and row["test_of"] in ("", "centres"):
            label["fovea"] = [float(row["fovea_x"]), float(row["fovea_y"])]
        entry = {"image": str(idrid / "images" / f"{row['id']}.jpg"), "label": label}
        if row["test_of"]:
            parts["test"].append(entry)
        elif row["part"] == "training":
            parts["validation" if number % 8 == 0 and row["id"] not in twins else "training"].append(entry)
    return parts


def _sure_classes(seen: Segmentation) -> Masks:
    artery, vein = seen.masks["artery"], seen.masks["vein"]
    lean = seen.probabilities["artery"] - seen.probabilities["vein"]
    return {"artery": artery & (vein | (lean > SURE)), "vein": vein & (artery | (lean < -SURE))}


def model_labelled(photographs: Iterable[Path], teacher: Path, names: list[str], out: Path) -> Iterator[Entry]:
    """Entries with the teacher's masks. What it does not find, or is unsure of, stays unlabelled."""
    segmenter = Segmenter(teacher, flips=True)
    for image in photographs:
        paths = {name: out / name / f"{image.stem}.png" for name in names}
        if not any(path.exists() for path in paths.values()):
            seen = segmenter(image)
            masks = _sure_classes(seen) if "artery" in names else seen.masks
            for name in (name for name in names if masks[name].any()):
                write_picture(paths[name], masks[name])
        label = {name: str(path) for name, path in paths.items() if path.exists()}
        if label and not fault_of_label(str(image), Label.parse(label), names):  # training would refuse it
            yield {"image": str(image), "label": label}


def other_cameras(data: Path, anatomy: Path, for_classes: bool) -> list[Path]:
    photographs = [*sorted(data.glob("CHASE_DB1/*.jpg")), *sorted(data.glob("FIVES/images/*"))]
    if for_classes:
        return photographs + [path for path, _ in unlabelled(anatomy, None)]
    ridb = [path for path, _ in unlabelled(anatomy) if "RIDB" in path.parts]
    return [*photographs, *ridb[::2], *sorted(data.glob("HRF/images/*"))]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", choices=["artery_vein", "disc_fovea"])
    for argument in ("out", "data", "anatomy", "--labels", "--drive", "--teacher"):
        parser.add_argument(argument, type=lambda text: Path(text).resolve())
    given: Any = parser.parse_args()
    if for_classes := given.bundle == "artery_vein":
        parts = artery_vein_parts(given.data, given.labels, given.drive)
    else:
        parts = disc_fovea_parts(given.anatomy / "IDRiD")
    own = parts["training"]
    outlined = [entry for entry in own if for_classes or "disc" in entry["label"]]
    if given.teacher:
        others = other_cameras(given.data, given.anatomy, for_classes)
        names = given.bundle.split("_")
        own = own + list(model_labelled(others, given.teacher, names, given.out))
    repeats = REPEATS[given.bundle][bool(given.teacher)]
    parts["training"] = own + outlined * (repeats - 1)
    given.out.mkdir(parents=True, exist_ok=True)
    (given.out / ("student.json" if given.teacher else "teacher.json")).write_text(json.dumps(parts, indent=1))
    if given.teacher:  # only the disc-centred views show the nasal vessels, and that no fovea lies among them
        centred = [entry for entry in own if "CHASE_DB1" in entry["image"]]
        parts["training"] += centred * 4 if for_classes else [e for e in centred if "fovea" in e["label"]] * 10
        (given.out / "release.json").write_text(json.dumps(parts, indent=1))
