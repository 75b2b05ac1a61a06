"""Scores as the plain data that tables, files and pages are made from."""

import math
from dataclasses import dataclass
from typing import Any

from monai_vessel import __version__
from monai_vessel.evaluation.bootstrap import RESAMPLES, Bootstrap, intervals
from monai_vessel.evaluation.pixels import best_threshold
from monai_vessel.evaluation.tally import Tally

Summary = dict[str, Any]
FORMAT_VERSION = 1


@dataclass
class Scored:
    """A set of predictions, scored and resampled."""

    tally: Tally
    bootstrap: Bootstrap

    def scores(self) -> dict[str, dict[str, float]]:
        return {reduction: self.tally.scores(reduction) for reduction in ("pooled", "mean")}

    def images(self) -> list[dict[str, Any]]:
        """Each image's name and scores, with NaN for those that only other images have."""
        tally, anatomy = self.tally, self.tally.anatomy.rows()
        keys = list(tally.scores("mean"))
        rows = [(name, row | anatomy.pop(name, {})) for name, row in zip(tally.names, tally.rows, strict=True)]
        return [
            {"name": name} | {key: row.get(key, math.nan) for key in keys} for name, row in [*rows, *anatomy.items()]
        ]

    def summary(self, protocol: dict[str, Any]) -> Summary:
        """The protocol, the scores with their intervals, and each image's scores."""
        tally, images = self.tally, self.images()
        method = f"95% percentile bootstrap over images, {RESAMPLES} resamples"
        summary = {
            "format_version": FORMAT_VERSION,
            "protocol": protocol
            | {"images": len(images), "intervals": method, "scorer": f"monai_vessel {__version__}"},
            **self.scores(),
            "intervals": intervals(self.bootstrap.samples(tally)) if len(images) > 1 else {},
            "images": images,
        }
        if tally.graded:
            summary["oracle"] = dict(zip(("threshold", "f1"), best_threshold(tally.histogram), strict=True))
        return summary

    def minus(self, other: "Scored") -> Summary:
        """These scores less those of other predictions for the same images, with paired intervals."""

        def difference(ours: dict[str, dict[str, Any]], theirs: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
            return {
                kind: {key: value - theirs[kind][key] for key, value in scores.items() if key in theirs[kind]}
                for kind, scores in ours.items()
            }

        images = list(dict.fromkeys([*self.tally.anatomy.images, *other.tally.anatomy.images]))
        for anatomy in (self.tally.anatomy, other.tally.anatomy):  # so that both resample the same images
            anatomy.images = {name: anatomy.images.get(name, {}) for name in images}
        resampled = difference(self.bootstrap.samples(self.tally), other.bootstrap.samples(other.tally))
        paired = intervals(resampled) if len(self.images()) > 1 else {}
        return {**difference(self.scores(), other.scores()), "intervals": paired}
