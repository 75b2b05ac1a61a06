"""Scores of a mask's shape: connectivity, area and length, clDice, and the number of components."""

from typing import NamedTuple

import cv2
import numpy as np

from monai_vessel.evaluation.pixels import ratio
from monai_vessel.imaging.thinning import thin
from monai_vessel.structures import Mask


class Vessels(NamedTuple):
    """A mask with its skeleton, which several scores share."""

    mask: Mask
    skeleton: Mask

    @classmethod
    def of(cls, mask: Mask) -> "Vessels":
        return cls(np.ascontiguousarray(mask), thin(mask))


def dilate(mask: Mask, squared_radius: int) -> Mask:
    """Grow by every offset with ``dy^2 + dx^2 <= squared_radius``."""
    reach = np.arange(-int(squared_radius**0.5), int(squared_radius**0.5) + 1)
    footprint = reach**2 + reach[:, None] ** 2 <= squared_radius
    return cv2.dilate(mask.view(np.uint8), footprint.view(np.uint8)).view(np.bool_)


def _components(mask: Mask) -> int:
    return int(cv2.connectedComponents(mask.view(np.uint8), connectivity=8)[0]) - 1


def connectivity_area_length(prediction: Vessels, label: Vessels) -> dict[str, float]:
    """C, A, L and their product (Gegundez-Arias et al. 2012), with tolerances of 2 pixels. They use no FOV."""
    near_label, near_prediction = dilate(label.mask, 4), dilate(prediction.mask, 4)

    def agreement(ours: Mask, theirs: Mask) -> float:
        matched = np.count_nonzero(ours & near_label | theirs & near_prediction)
        return float(ratio(matched, np.count_nonzero(ours | theirs), 1.0))

    breaks = abs(_components(label.mask) - _components(prediction.mask))
    c = float(1 - np.minimum(1, ratio(breaks, np.count_nonzero(label.mask))))
    area, length = agreement(prediction.mask, label.mask), agreement(prediction.skeleton, label.skeleton)
    return {"c": c, "a": area, "l": length, "cal": c * area * length}


def topology(prediction: Vessels, label: Vessels, fov: Mask) -> dict[str, float]:
    """clDice (Shit et al. 2021), and by how many the counts of 8-connected components differ, inside the FOV."""
    ours, theirs = prediction.skeleton & fov, label.skeleton & fov
    precision = ratio(np.count_nonzero(ours & label.mask), np.count_nonzero(ours), not theirs.any())
    recall = ratio(np.count_nonzero(theirs & prediction.mask), np.count_nonzero(theirs), not ours.any())
    return {
        "cldice": float(ratio(2 * precision * recall, precision + recall, 0.0)),
        "component_error": abs(_components(prediction.mask & fov) - _components(label.mask & fov)),
    }
