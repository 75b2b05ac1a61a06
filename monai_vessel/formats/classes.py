"""Label maps: one picture in which class numbers or colours stand for several structures."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.errors import VesselError, listing
from monai_vessel.formats.levels import split_alpha
from monai_vessel.structures import CLASSES, CROSSING, STRUCTURES, VESSEL, VESSEL_CLASSES, Mask, implied_by

Classes = dict[str, list[int | str]]
"""For each class, the numbers or the colours (``#rrggbb``) that stand for it."""
Truth = NDArray[np.int8]
"""A structure's label: 1 inside it, 0 outside it, and ``UNLABELLED`` where the label does not say."""

UNLABELLED = -1
CLASSES_FILE = "classes.json"
_BACKGROUND = "background"


def checked_classes(given: Any) -> Classes:
    """Classes as JSON holds them, such as ``{"artery": [1, 3], "vein": "#0000ff"}``, with a list for each."""
    if not isinstance(given, Mapping) or not given.keys() & STRUCTURES.keys():
        raise VesselError('expected classes such as {"artery": 1, "vein": 2, "crossing": 3}')
    classes = {name: list(values) if isinstance(values, list | tuple) else [values] for name, values in given.items()}
    for name, values in classes.items():
        if name not in (*CLASSES, _BACKGROUND):
            raise VesselError(f"there is no class '{name}'. Known: {', '.join([*CLASSES, _BACKGROUND])}")
        for value in values:
            if not re.fullmatch(r"\d+" if isinstance(value, int) else r"#[0-9a-fA-F]{6}", str(value)):
                raise VesselError(f"{value!r} is neither a class number nor a colour such as #ff0000")
    return classes


def read_classes(folder: Path) -> Classes | None:
    """The content of a folder's ``classes.json``, if it has one."""
    if not (path := folder / CLASSES_FILE).exists():
        return None
    try:
        return checked_classes(json.loads(path.read_bytes()))
    except (OSError, ValueError) as error:
        raise VesselError(f"Cannot use {path}: {error}.") from error


def _class_masks(pixels: NDArray[Any], classes: Classes) -> dict[str, Mask]:
    """The pixels of each class. Any level that is neither listed nor black is an error."""
    colour, visible = split_alpha(pixels)
    colour = colour if visible is None else colour * visible[..., None]
    is_rgb = colour.shape[2] == 3
    levels = colour.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32) if is_rgb else colour[..., 0]

    def level_of(value: int | str) -> int:
        if isinstance(value, int):
            return value * 0x010101 if is_rgb else value
        grey, is_tinted = divmod(packed := int(value[1:], 16), 0x010101)
        return packed if is_rgb else -1 if is_tinted else grey

    masks, is_listed = {}, levels == 0
    for name, values in classes.items():
        masks[name] = np.logical_or.reduce([np.zeros_like(is_listed), *(levels == level_of(v) for v in values)])
        is_listed |= masks[name]
    if not is_listed.all():
        others, counts = np.unique(levels[~is_listed], return_counts=True)
        named = (f"#{level:06x}" if is_rgb else f"{level:g}" for level in others[np.argsort(-counts)].tolist())
        raise VesselError(
            f"its classes do not list {listing(named, 5)}. List them, as background if they mean nothing, "
            "or save it without smoothed edges"
        )
    return masks


def _distance_to(mask: Mask) -> NDArray[np.float32]:
    return np.asarray(cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3))


def _continued_under(area: Mask, cover: Mask) -> Mask:
    """An area with the parts that other classes hide. A hidden pixel is like the nearest one that is not hidden."""
    if not (area.any() and cover.any()):
        return area
    return np.asarray(area | (cover & (_distance_to(area) < _distance_to(~area & ~cover))))


def split_classes(pixels: NDArray[Any], classes: Classes) -> dict[str, Truth]:
    """The label of each structure in a label map.

    A pixel has one class, so classes hide each other. An area such as the disc goes on under the vessels that cross
    it. Lines are unlabelled inside an area or a dot that none crosses, because it may have been painted over them.
    A vessel that is neither artery nor vein is unlabelled for both.

    Args:
        pixels: the decoded picture.
        classes: what its numbers or colours mean.
    """
    painted = _class_masks(pixels, classes)
    nothing = np.zeros_like(next(iter(painted.values())))

    def union(*names: str) -> Mask:
        return np.logical_or.reduce([nothing, *(painted[name] for name in names if name in painted)])

    lines = union(*(name for name in CLASSES if CLASSES[name].shape == "lines"))
    masks = {name: union(name) for name in implied_by(classes)}
    hides_lines = nothing
    for name in masks:
        if name == VESSEL:
            masks[name] = union(VESSEL, CROSSING.name, *VESSEL_CLASSES)
        elif name in VESSEL_CLASSES:
            masks[name] = union(name, CROSSING.name)
        elif STRUCTURES[name].shape != "lines":
            masks[name] = _continued_under(masks[name], union(*(other for other in CLASSES if other != name)))
            if not (cv2.erode(masks[name].view(np.uint8), np.ones((5, 5))).view(np.bool_) & lines).any():
                hides_lines = hides_lines | painted[name]
    unclassed = union(VESSEL) & ~union(CROSSING.name, *VESSEL_CLASSES)
    truths = {name: mask.astype(np.int8) for name, mask in masks.items()}
    for name, truth in truths.items():
        if STRUCTURES[name].shape == "lines":
            truth[(hides_lines | unclassed if name in VESSEL_CLASSES else hides_lines) & ~masks[name]] = UNLABELLED
    return truths
