"""Find and read anyone's predictions."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from monai_vessel.data.cases import index_folder, match, only
from monai_vessel.errors import VesselError, listing
from monai_vessel.evaluation.references import References
from monai_vessel.imaging.decode import decode, named_errors
from monai_vessel.imaging.files import existing_folder
from monai_vessel.imaging.read import as_levels, as_mask


class Prediction(NamedTuple):
    path: Path
    probability: Path | None = None
    """The map behind the mask ``path``, where ``segment --probability`` wrote both."""


def find_predictions(folder: Path, references: References) -> dict[str, Prediction]:
    """Exactly one prediction for each reference.

    Raises:
        VesselError: naming every missing and every extra one.
    """
    index: dict[str, list[Path]] = {}
    for name, paths in index_folder(existing_folder(folder)).items():
        index.setdefault(name.rpartition("/")[2] if references.is_flat else name, []).extend(paths)
    maps = {}
    for stem in [name.removesuffix("_mask") for name in index if name.endswith("_mask")]:
        index.pop(f"{stem}_fov", None)
        index.pop(f"{stem}_overlay", None)
        maps[index[f"{stem}_mask"][0]] = only(index.pop(f"{stem}_probability", []))

    matched = match(references.by_name, index)
    used = set(matched.values())
    problems = []
    if missing := [references.by_name[name].label for name, path in matched.items() if path is None]:
        problems.append(f"No prediction for {listing(missing)}.")
    if extra := [paths[0] for paths in index.values() if used.isdisjoint(paths)]:
        problems.append(f"No label for {listing(extra)}.")
    if problems:
        raise VesselError(f"{folder} does not match {references.description}. {' '.join(problems)}")
    return {name: Prediction(path, maps.get(path)) for name, path in matched.items() if path}


def _is_mask(levels: NDArray[Any], is_jpeg: bool) -> bool:
    low, high = levels.min(), levels.max()
    if is_jpeg:  # compression frays both levels, but leaves next to nothing half way
        return bool(np.count_nonzero((levels > 96) & (levels < 160)) <= 0.002 * np.count_nonzero(levels >= 160))
    if low == high:
        return low in (0, 1, 255, 65535)
    return bool(0 <= low <= 0.1 * high and not ((levels > low) & (levels < high)).any())


def read_prediction(path: Path, is_map: bool = False) -> NDArray[Any]:
    """A mask if the file has two levels; else probabilities, as floats or as 8- or 16-bit levels."""
    with named_errors(path):
        levels = as_levels(decode(path))
        if levels.dtype.kind == "f" and not np.isfinite(levels).all():
            raise VesselError("it holds NaN or infinite values")
        if not is_map and _is_mask(levels, path.suffix.lower() in (".jpg", ".jpeg")):
            return as_mask(levels)
        if levels.dtype.kind == "f":
            return levels
        if levels.min() < 0 or levels.max() > 65535:
            raise VesselError("a probability map holds floats from 0 to 1, or 8- or 16-bit levels")
        if 1 < levels.max() <= 16 and not is_map:
            raise VesselError("it holds several class numbers: expected a mask of two levels, or a probability map")
        is_deep = levels.dtype.itemsize == 2 or levels.max() > 255
        return levels.astype(np.uint16 if is_deep else np.uint8)
