"""Find and read anyone's predictions."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from monai_vessel.data.label_folder import LabelFolder
from monai_vessel.data.pairing import single_file
from monai_vessel.errors import VesselError, listing, named_errors
from monai_vessel.evaluation.references import References
from monai_vessel.formats import Label
from monai_vessel.formats.decode import decode
from monai_vessel.formats.levels import as_levels, as_mask, has_few_levels, has_several_classes
from monai_vessel.formats.stamps import is_result
from monai_vessel.imaging.layout import channels_last


class Prediction(NamedTuple):
    """One image's predictions.

    Args:
        label: where they are. A file without classes is a mask of the vessels, or a probability map.
        structures: those that are predicted and labelled.
        probability: the map behind the vessels' mask, where ``segment --probability`` wrote both.
    """

    label: Label
    structures: list[str]
    probability: Path | None = None


def find_predictions(folder: Path, references: References) -> dict[str, Prediction]:
    """The predictions for each reference that labels a structure which the folder has.

    Raises:
        VesselError: naming every missing and every extra one.
    """
    found = LabelFolder.at(folder)
    if references.is_flat:
        found.flatten()
    index, maps = dict(found.everything), {}
    of_anatomy = {path for files in found.by_structure.values() for paths in files.values() for path in paths}
    for stem in [name.removesuffix("_mask") for name in index if name.endswith("_mask")]:
        for other in (
            "_fov",
            "_overlay",
            "_seg",
            *[""] * is_result(index[f"{stem}_mask"][0]),
        ):  # "" drops the photograph
            index.pop(stem + other, None)
        maps[index[f"{stem}_mask"][0]] = single_file(index.pop(f"{stem}_probability", []))
    index = {name: paths for name, paths in index.items() if of_anatomy.isdisjoint(paths)}

    matched = found.match(references.by_name, index)
    offered = {name for label in matched.values() for name in label.structures}
    wanted = {name: [s for s in each.label.structures if s in offered] for name, each in references.by_name.items()}
    used = {label.file for label in matched.values()}
    problems = []
    lacking = (name for name, label in matched.items() if not offered or set(wanted[name]) - set(label.structures))
    if missing := [references.by_name[name].label.files[0] for name in lacking]:
        problems.append(f"No prediction for {listing(missing)}.")
    elif not any(wanted.values()):
        problems.append(f"It has only {', '.join(sorted(offered))}, and the labels are of other structures.")
    if extra := [paths[0] for paths in index.values() if used.isdisjoint(paths)]:
        problems.append(f"No label for {listing(extra)}.")
    if problems:
        raise VesselError(f"{folder} does not match {references.description}. {' '.join(problems)}")
    return {
        name: Prediction(label, wanted[name], maps.get(label.file) if label.file else None)
        for name, label in matched.items()
        if wanted[name]
    }


def _is_mask(levels: NDArray[Any], is_jpeg: bool) -> bool:
    low, high = levels.min(), levels.max()
    if is_jpeg:  # JPEG adds noise around both levels, but few pixels get half way
        return bool(np.count_nonzero((levels > 96) & (levels < 160)) <= 0.002 * np.count_nonzero(levels >= 160))
    if low == high:
        return low in (0, 1, 255, 65535)
    return bool(0 <= low <= 0.1 * high and not ((levels > low) & (levels < high)).any())


def _levels(path: Path) -> NDArray[Any]:
    levels = as_levels(pixels := channels_last(decode(path)))
    if levels.dtype.kind == "f" and not np.isfinite(levels).all():
        raise VesselError("it holds NaN or infinite values")
    if pixels.shape[2] >= 3 and pixels.dtype.kind != "f":
        colours = pixels[::4, ::4, :3].reshape(-1, 3).astype(np.float32)
        spread = np.linalg.eigvalsh(colours.T @ colours)  # grey, or shades of one colour, lie on one line
        is_painted = has_few_levels(colours @ [[1], [2], [4]]) or (np.median(levels) < 32 and _is_mask(levels, True))
        if spread[1] > 0.003 * spread[2] and not is_painted:
            raise VesselError("it has many colours, as a photograph or a heat map does: expected a mask or a grey map")
    return levels


def _is_jpeg(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\xff\xd8"


def read_painted_mask(path: Path) -> NDArray[np.bool_]:
    """A mask of one class or a few, and not a probability map."""
    with named_errors(path):
        levels = _levels(path)
        if not (has_few_levels(levels) or _is_mask(levels, _is_jpeg(path))):
            raise VesselError("it has many grey levels, as a photograph or a probability map does: expected a mask")
        return as_mask(levels)


def read_prediction(path: Path, is_map: bool = False) -> NDArray[Any]:
    """A mask if the file has two levels; else probabilities, as floats or as 8- or 16-bit levels.

    Args:
        path: the file.
        is_map: whether it is known to be a probability map over its type's whole range, as ``segment`` writes them.
    """
    with named_errors(path):
        levels = _levels(path)
        if not is_map and _is_mask(levels, _is_jpeg(path)):
            return as_mask(levels)
        if levels.dtype.kind == "f":
            return levels
        low, high = int(levels.min()), int(levels.max())
        if low < 0 or high > 65535:
            raise VesselError("a probability map holds floats from 0 to 1, or 8- or 16-bit levels")
        if is_map:
            return levels.astype(np.uint16 if levels.dtype.itemsize > 1 else np.uint8)
        if 1 < high <= 16 or (low == 0 and has_few_levels(levels) and has_several_classes(levels)):
            named = listing(np.unique(levels).tolist())
            raise VesselError(
                f"it holds several classes ({named}): expected a mask of two levels, or a probability map"
            )
        if 255 < high < 1 << 14:
            raise VesselError(
                f"its levels end at {high}, so it is unclear which is certainty: 255 or 65535 are expected"
            )
        return levels.astype(np.uint16 if high > 255 else np.uint8)
