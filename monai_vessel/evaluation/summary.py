"""Scores as the plain data that tables, files and pages are made from."""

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
        return {"pooled": self.tally.pooled(), "mean": self.tally.mean()}

    def summary(self, protocol: dict[str, Any]) -> Summary:
        """The protocol, the scores with their intervals, and each image's scores."""
        tally, keys = self.tally, self.tally.keys
        method = f"95% percentile bootstrap over images, {RESAMPLES} resamples"
        summary = {
            "format_version": FORMAT_VERSION,
            "protocol": protocol
            | {"images": len(tally.rows), "intervals": method, "scorer": f"monai_vessel {__version__}"},
            **self.scores(),
            "intervals": intervals(self.bootstrap.samples(tally)) if len(tally.rows) > 1 else {},
            "images": [
                {"name": name} | {key: row[key] for key in keys}
                for name, row in zip(tally.names, tally.rows, strict=True)
            ],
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

        resampled = difference(self.bootstrap.samples(self.tally), other.bootstrap.samples(other.tally))
        paired = intervals(resampled) if len(self.tally.rows) > 1 else {}
        return {**difference(self.scores(), other.scores()), "intervals": paired}
