"""Scores of every structure but the vessels: overlap, artery and vein accuracy, and a point's distance."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monai_vessel.evaluation.pixels import Floats, ratio
from monai_vessel.imaging.points import centre_of
from monai_vessel.structures import STRUCTURES, VESSEL, VESSEL_CLASSES, Mask, Masks

Fraction = tuple[Any, Any]
"""A numerator and a denominator. Every score here is one, so that it can be pooled over images as well as averaged."""

ACCURACY = "artery_vein_accuracy"
_FURTHER = [structure for structure in STRUCTURES.values() if structure.name != VESSEL]
ANATOMY_TITLES = {f"{each.name}_dice": f"Dice, {each.name}" for each in _FURTHER if each.shape != "point"}
"""Every score's key and printed name, in the order of reports."""
ANATOMY_TITLES[ACCURACY] = "Artery and vein accuracy"
for _name in (each.name for each in _FURTHER if each.shape == "point"):
    ANATOMY_TITLES |= {f"{_name}_distance_px": f"Distance, {_name} (px)", f"{_name}_presence": f"Presence, {_name}"}


def _point_scores(name: str, predicted: Mask, true: Mask) -> dict[str, Fraction]:
    ours, theirs = centre_of(predicted), centre_of(true)
    distance = (math.dist(ours, theirs), 1) if ours and theirs else (0, 0)
    return {f"{name}_distance_px": distance, f"{name}_presence": ((ours is None) == (theirs is None), 1)}


def _accuracy(masks: Masks, truths: Mapping[str, NDArray[Any]], inside: Mask) -> Fraction:
    """Of the pixels that both sides call vessel, without the label's crossings, those with the right class alone."""
    artery, vein = (masks[name] for name in VESSEL_CLASSES)
    is_artery, is_vein = (truths[name] > 0 for name in VESSEL_CLASSES)
    counted = (is_artery ^ is_vein) & (artery | vein | masks.get(VESSEL, False)) & inside
    return np.count_nonzero(counted & (artery == is_artery) & (vein == is_vein)), np.count_nonzero(counted)


def anatomy_scores(masks: Masks, truths: Mapping[str, NDArray[Any]], fov: Mask | None = None) -> dict[str, Fraction]:
    """One image's scores, for the structures that both sides have.

    Args:
        masks: the predictions.
        truths: the labels: 1, 0, and negative where they do not say. Such pixels do not count.
        fov: the pixels to score. None is all.
    """
    scores: dict[str, Fraction] = {}
    shared = [name for name in masks if name in truths and name != VESSEL]
    inside: Any = True if fov is None else fov
    for name in shared:
        if STRUCTURES[name].shape == "point":
            scores |= _point_scores(name, masks[name], truths[name] > 0)
        else:
            ours, theirs = masks[name] & (truths[name] >= 0) & inside, (truths[name] > 0) & inside
            scores[f"{name}_dice"] = (
                2 * np.count_nonzero(ours & theirs),
                np.count_nonzero(ours) + np.count_nonzero(theirs),
            )
    return scores | ({ACCURACY: _accuracy(masks, truths, inside)} if set(shared) >= set(VESSEL_CLASSES) else {})


@dataclass
class AnatomyTally:
    """The :func:`anatomy_scores` of some images, by their names. An image counts only for the scores that it has."""

    images: dict[str, dict[str, Fraction]] = field(default_factory=dict)

    def add(self, name: str, masks: Masks, truths: Mapping[str, NDArray[Any]], fov: Mask | None = None) -> None:
        """Score an image, if it has any such structure on both sides."""
        if scores := anatomy_scores(masks, truths, fov):
            self.images[name] = scores

    def _fractions(self) -> dict[str, Floats]:
        """Each score's (2, images) numerators and denominators."""
        keys = (key for key in ANATOMY_TITLES if any(key in scores for scores in self.images.values()))
        return {key: np.array([scores.get(key, (0, 0)) for scores in self.images.values()], float).T for key in keys}

    def rows(self) -> dict[str, dict[str, float]]:
        """Each image's scores, with NaN for those that it lacks."""
        columns = {key: ratio(*fractions).tolist() for key, fractions in self._fractions().items()}
        return {name: {key: column[row] for key, column in columns.items()} for row, name in enumerate(self.images)}

    def weighted(self, weights: NDArray[Any]) -> dict[str, dict[str, Floats]]:
        """The ``pooled`` and the ``mean`` scores, for (..., images) weights."""
        fractions = self._fractions().items()
        return {
            "pooled": {key: ratio(weights @ top, weights @ bottom) for key, (top, bottom) in fractions},
            "mean": {
                key: ratio(weights @ ratio(top, bottom, 0), weights @ np.sign(bottom))
                for key, (top, bottom) in fractions
            },
        }

    def scores(self, reduction: str) -> dict[str, float]:
        """The ``pooled`` or the ``mean`` scores."""
        return {key: float(value) for key, value in self.weighted(np.ones(len(self.images)))[reduction].items()}
