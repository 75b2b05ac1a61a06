"""Score one image, and add images up."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monai_vessel.errors import VesselError
from monai_vessel.evaluation.anatomy import AnatomyTally
from monai_vessel.evaluation.pixels import (
    BINS,
    CERTAIN,
    Counts,
    Floats,
    areas,
    confusion,
    confusion_scores,
    histogram,
    ratio,
)
from monai_vessel.evaluation.skeletal import skeletal_similarity
from monai_vessel.evaluation.topology import Mask, Vessels, connectivity_area_length, topology

TITLES = {
    "f1": "F1",
    "se": "Se",
    "sp": "Sp",
    "acc": "Acc",
    "precision": "Precision",
    "iou": "IoU",
    "mcc": "MCC",
    "auc": "ROC AUC",
    "pr_auc": "PR AUC",
    "cldice": "clDice",
    "component_error": "Component error",
    "c": "C",
    "a": "A",
    "l": "L",
    "cal": "CAL",
    "rse": "rSe",
    "rsp": "rSp",
    "racc": "rAcc",
}
"""Every score's key and printed name, in the order of reports."""
AREAS = ("auc", "pr_auc")
OF_SKELETONS = ("cldice", "component_error", "c", "a", "l", "cal", "rse", "rsp", "racc")
"""The scores that exist for each image and cannot be pooled."""


def threshold_map(prediction: NDArray[Any], threshold: float) -> Mask:
    """Where a mask, a float probability, or an 8- or 16-bit one is at least ``threshold``."""
    if prediction.dtype.kind == "u":
        return prediction >= np.ceil(round(threshold * np.iinfo(prediction.dtype).max, 6))
    return prediction if prediction.dtype == np.bool_ else prediction >= threshold


@dataclass
class Tally:
    """Scores over images, in memory that grows by one short row an image.

    Args:
        threshold: the least probability that counts as vessel.
        skeletons: False leaves out the scores that need them.
    """

    threshold: float = 0.5
    skeletons: bool = True
    names: list[str] = field(default_factory=list, init=False)
    counts: list[Counts] = field(default_factory=list, init=False)
    rows: list[dict[str, float]] = field(default_factory=list, init=False)
    histogram: Counts = field(default_factory=lambda: np.zeros((2, BINS), np.int64), init=False)
    graded: bool = field(default=False, init=False)
    """Whether any prediction had a value between 0 and 1. Otherwise there is no AUC."""
    anatomy: AnatomyTally = field(default_factory=AnatomyTally, init=False)
    """The scores of the other structures, which may be of other images."""

    def add(
        self, prediction: NDArray[Any], label: Mask, fov: Mask | None = None, name: str = "", mask: Mask | None = None
    ) -> Counts:
        """Score one image's vessels, and return its histogram of probabilities.

        Args:
            prediction: a (rows, columns) mask, or probabilities as floats or as 8- or 16-bit levels.
            label: the true vessels.
            fov: the pixels to score. None is all.
            name: the image's, for reports.
            mask: takes the place of the thresholded prediction, which then gives only the AUCs.
        """
        mask = threshold_map(prediction, self.threshold) if mask is None else mask
        inside = np.ones(label.shape, np.bool_) if fov is None else fov
        if not prediction.shape == label.shape == inside.shape:
            raise VesselError(
                f"prediction, label and FOV differ in shape: {prediction.shape}, {label.shape}, {inside.shape}"
            )
        values, truth = (prediction, label) if fov is None else (prediction[fov], label[fov])
        if not values.size:
            raise VesselError("the field of view is empty")
        own = histogram(values.view(np.uint8) * np.uint8(255) if values.dtype == np.bool_ else values, truth)
        counts = confusion(mask if fov is None else mask[fov], truth)
        row = {key: float(value) for key, value in (confusion_scores(counts) | areas(own)).items()}
        if self.skeletons:
            ours, theirs = Vessels.of(mask), Vessels.of(label)
            row |= topology(ours, theirs, inside) | connectivity_area_length(ours, theirs)
            row |= skeletal_similarity(ours, theirs, inside)
        self.graded |= bool(own[:, 1:CERTAIN].any())
        self.histogram += own
        self.names.append(name or str(len(self.names)))
        self.counts.append(counts)
        self.rows.append(row)
        return own

    def merge(self, other: "Tally") -> None:
        """Take in another tally's images.

        Args:
            other: that tally.
        """
        self.anatomy.images |= other.anatomy.images
        self.names += other.names
        self.counts += other.counts
        self.rows += other.rows
        self.histogram += other.histogram
        self.graded |= other.graded

    @property
    def keys(self) -> list[str]:
        """The scores that these images have."""
        known = TITLES if self.rows else ()
        return [
            key for key in known if (self.graded or key not in AREAS) and (self.skeletons or key not in OF_SKELETONS)
        ]

    def column(self, key: str) -> Floats:
        """One score of every image.

        Args:
            key: the score's key.
        """
        return np.array([row[key] for row in self.rows], np.float64)

    def pooled(self) -> dict[str, float]:
        """The scores of all pixels together."""
        if not self.rows:
            return {}
        scores = confusion_scores(np.sum(self.counts, axis=0)) | (areas(self.histogram) if self.graded else {})
        return {key: float(value) for key, value in scores.items()}

    def weighted_means(self, weights: NDArray[Any]) -> dict[str, Floats]:
        """Means over the images, each of which counts only for the scores that it defines.

        Args:
            weights: (..., images).
        """
        columns = {key: self.column(key) for key in self.keys}
        return {key: ratio(weights @ np.nan_to_num(x), weights @ np.isfinite(x)) for key, x in columns.items()}

    def scores(self, reduction: str) -> dict[str, float]:
        """The scores of the vessels and of the other structures.

        Args:
            reduction: ``pooled`` or ``mean``.
        """
        return (self.pooled() if reduction == "pooled" else self.mean()) | self.anatomy.scores(reduction)

    def mean(self) -> dict[str, float]:
        """The plain means over the images."""
        return {key: float(value) for key, value in self.weighted_means(np.ones(len(self.rows))).items()}
