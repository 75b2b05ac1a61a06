"""Say whether fine-tuning helped: the masks that users would get, before and after, on the validation photographs."""

import math
from typing import Any

import numpy as np
import torch
from monai.engines.utils import IterationEvents
from scipy.special import stdtrit

from monai_vessel.evaluation.pixels import confusion, confusion_scores
from monai_vessel.evaluation.topology import Vessels, topology
from monai_vessel.imaging import Pipeline
from monai_vessel.metrics.vessel_metric import plane_of
from monai_vessel.structures import VESSEL
from monai_vessel.transforms import DecodeLogits
from monai_vessel.transforms.restore import frame_of

Scores = dict[str, list[float]]
"""Each validation photograph's ``f1``, ``cldice`` and ``width``."""

_CLDICE_TOLERANCE = 0.005
_FEWEST = 3  # validation photographs
_ROWS = {"start": "the start", "threshold_alone": "the start, at its best threshold", "kept": "this run's model"}


def _width(vessels: Vessels) -> float:
    return np.count_nonzero(vessels.mask) / max(int(np.count_nonzero(vessels.skeleton)), 1)


class MaskScorer:
    """Keeps the logits of an evaluator's last run, and scores the masks that any threshold makes of them."""

    def __init__(self, evaluator: Any, pipeline: Pipeline) -> None:
        self.evaluator, self.pipeline = evaluator, pipeline
        self._logits: list[torch.Tensor] = []
        evaluator.add_event_handler(IterationEvents.FORWARD_COMPLETED, self._keep)

    def _keep(self, evaluator: Any) -> None:
        if evaluator.state.iteration == 1:
            self._logits = []
        self._logits.extend(evaluator.state.output["pred"].cpu())

    def scores(self, threshold: float) -> Scores:
        """With ``threshold`` in the role that validation's best one gets. ``width`` is the mask's over the label's."""
        decode, rows = DecodeLogits(self.pipeline.calibrated(threshold)), []
        for logits, item in zip(self._logits, self.evaluator.data_loader.dataset, strict=True):
            mask, label = decode.with_findings(logits, item["image"])[1].masks[VESSEL], plane_of(item["label"], True)
            fov = plane_of(item["fov"], True) >= 0.5 if "fov" in item else frame_of(item["image"]).fov()
            counted = fov & (label >= 0)
            ours, theirs = Vessels.of(mask & counted), Vessels.of((label >= 0.5) & counted)
            f1 = confusion_scores(confusion(mask[counted], theirs.mask[counted]))["f1"]
            rows.append((f1, topology(ours, theirs, counted)["cldice"], _width(ours) / max(_width(theirs), 1)))
        return dict(zip(("f1", "cldice", "width"), np.array(rows).T.tolist(), strict=True))

    def of_start(self, own: float, best: float) -> tuple[dict[str, Scores], float]:
        """The starting weights' scores at their ``own`` threshold and at the ``best`` one, and the one to keep."""
        start, moved = self.scores(own), self.scores(best)
        kept, threshold = (moved, best) if is_no_worse(moved, start, start) else (start, own)
        return {"start": start, "threshold_alone": moved, "kept": kept}, threshold

    def accepts(self, threshold: float, comparison: dict[str, Scores]) -> bool:
        """Whether the last run's masks are no worse than a comparison's ``kept``, which they then replace."""
        if is_better := is_no_worse(scores := self.scores(threshold), comparison["kept"], comparison["start"]):
            comparison["kept"] = scores
        return is_better


def is_no_worse(new: Scores, kept: Scores, start: Scores) -> bool:
    """Whether masks overlap the labels as well as the best so far, and keep the fine vessels of the start."""
    f1, cldice = (np.mean(new[key]) - np.mean(old[key]) for key, old in (("f1", kept), ("cldice", start)))
    return bool(f1 >= 0 and cldice >= -_CLDICE_TOLERANCE)


def kept_scores(record: dict[str, Any]) -> dict[str, Any]:
    """A run's ``best``, with the F1 of its masks if those were scored: their threshold need not be the best one."""
    kept = record.get("comparison", {}).get("kept")
    return dict(record["best"]) | ({"f1": float(np.mean(kept["f1"]))} if kept else {})


def _on_so_many(gain: str, count: int) -> str:
    doubt = f", but the labels are too few to tell if that is real: {count} of them validated"
    return f"{gain}{doubt if count < _FEWEST else ''}."


def verdict(record: dict[str, Any]) -> str:
    """A sentence on whether a run that was compared with its start has helped."""
    comparison = record["comparison"]
    if not record["best"]["epoch"]:
        ending = ", with a better threshold." if comparison.get("kept") != comparison.get("start") else "."
        return f"Training did not help on validation, so the starting weights are kept{ending}"
    if "kept" not in comparison:
        rise = f"Validation F1 rose from {comparison['start_f1']:.4f} to {record['best']['f1']:.4f}"
        return _on_so_many(rise, len(record["split"]["validation"]))
    before = max(comparison["start"]["f1"], comparison["threshold_alone"]["f1"], key=sum)
    gains = np.subtract(comparison["kept"]["f1"], before)
    gain = f"F1 is {gains.mean():+.4f} against the start at its best threshold"
    if (count := len(gains)) < _FEWEST:
        return _on_so_many(gain, count)
    margin = stdtrit(count - 1, 0.975) * gains.std(ddof=1) / math.sqrt(count)
    ending = "Training helped." if gains.mean() > margin else "The labels are too few to tell if that is real."
    return f"{gain} (95% interval {gains.mean() - margin:+.4f} to {gains.mean() + margin:+.4f}). {ending}"


def summary(record: dict[str, Any]) -> str:
    """The means before and after as a Markdown table, and the :func:`verdict`."""
    comparison, lines = record["comparison"], []
    if "kept" in comparison:
        lines = [f"| {'On validation':32} | F1     | clDice | Width over the labels' |", "|---|---|---|---|"]
        for key, title in _ROWS.items():
            f1, cldice, width = map(np.mean, comparison[key].values())
            lines.append(f"| {title:32} | {f1:.4f} | {cldice:.4f} | {width:.2f} |")
    return "\n".join([*lines, *[""] * bool(lines), verdict(record)])
