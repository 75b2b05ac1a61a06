"""Ignite handlers for the vessel scores, to give to MONAI's evaluators as metrics."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from ignite import distributed as idist
from ignite.engine import Engine
from ignite.metrics import Metric
from numpy.typing import NDArray

from monai_vessel.evaluation.pixels import BINS, best_threshold, histogram
from monai_vessel.evaluation.tally import TITLES
from monai_vessel.imaging import Pipeline
from monai_vessel.metrics.vessel_metric import VesselMetric, plane_of, planes_of, reduced
from monai_vessel.structures import VESSEL, Mask
from monai_vessel.transforms.bridge import source_of
from monai_vessel.transforms.logits import FINDINGS


def _by_structure(image: torch.Tensor, structures: Sequence[str]) -> dict[str, NDArray[Any]]:
    """The (rows, columns) plane of each structure in a (C, X, Y) tensor."""
    planes = planes_of(image, True) if len(structures) > 1 else [plane_of(image, True)]
    return dict(zip(structures, planes, strict=True))


def _labels(image: torch.Tensor, structures: Sequence[str]) -> dict[str, NDArray[Any]]:
    """:func:`_by_structure`, without the structures that are not labelled."""
    return {name: plane for name, plane in _by_structure(image, structures).items() if plane.max() >= 0}


class _ItemMetric(Metric):
    """A metric that is updated with a list of items, in which the engine's batch and output are merged."""

    fov_key: str | None

    def _fov(self, item: Mapping[Any, Any]) -> Mask | None:
        return plane_of(item[self.fov_key], True) >= 0.5 if self.fov_key in item else None

    def iteration_completed(self, engine: Engine) -> None:
        batch: Any = engine.state.batch
        output: Any = engine.state.output
        if isinstance(output, list):
            self.update([{**given, **made} for given, made in zip(batch, output, strict=True)])
        else:
            merged = {**batch, **output}
            keys = [key for key in ("pred", "label", self.fov_key) if key in merged]
            self.update([{key: merged[key][index] for key in keys} for index in range(len(merged["pred"]))])


class VesselScores(_ItemMetric):
    """Put :class:`VesselMetric`'s scores into ``engine.state.metrics``, each under its key.

    It reads ``pred`` and ``label`` from the engine's output, and ``fov_key`` from the output or the batch if it is
    there. Given one name it gives a plain number, as a key metric must. The scores of each image go to
    ``engine.state.metric_details``, where ``MetricsSaver`` looks for them.

    Args:
        names: the keys of the scores to give.
        reduction: ``pooled`` or ``mean``.
        threshold: the least probability that counts as vessel.
        fov_key: None scores whole images.
        pipeline: a bundle's. Then the masks are those of :class:`~monai_vessel.transforms.DecodeLogitsd`, the label
            has a channel for each of its ``structures``, and the scores of all of those are given.
    """

    def __init__(
        self,
        names: str | Sequence[str] = tuple(TITLES),
        *,
        reduction: str = "pooled",
        threshold: float = 0.5,
        fov_key: str | None = "fov",
        pipeline: Pipeline | None = None,
    ) -> None:
        self.pipeline = pipeline
        self.thresholds = pipeline.thresholds if pipeline else {VESSEL: threshold}
        self.metric = VesselMetric(names, threshold=threshold)
        self.is_single = isinstance(names, str)
        self.reduction = reduction
        self.fov_key = fov_key
        super().__init__()

    def reset(self) -> None:
        self.metric.reset()

    def update(self, output: list[dict[Any, Any]]) -> None:
        for item in output:
            has_one_file = self.pipeline is None or self.pipeline.structures == (VESSEL,)
            name = source_of(item["label" if has_one_file else "image"], "")
            if self.pipeline is None:
                self.metric(
                    [item["pred"]], [item["label"]], [item[self.fov_key]] if self.fov_key in item else None, [name]
                )
                continue
            (masks, probabilities), fov = item[FINDINGS.format("pred")], self._fov(item)
            truths, tally = _labels(item["label"], self.pipeline.structures), self.metric.own_tally
            tally.anatomy.add(name, masks, truths, fov)
            if VESSEL in truths:
                tally.add(probabilities[VESSEL], truths[VESSEL] >= 0.5, fov, name, masks[VESSEL])

    def compute(self) -> Any:
        self.tally = self.metric.tally()
        scores = reduced(self.tally, self.metric.names, self.reduction)
        return scores.get(self.metric.names[0], float("nan")) if self.is_single else scores

    def completed(self, engine: Engine, name: str) -> None:
        super().completed(engine, name)
        details = vars(engine.state).setdefault("metric_details", {})
        for key in set(self.metric.names) & set(self.tally.keys):
            details[name if self.is_single else key] = torch.from_numpy(self.tally.column(key))[:, None]


class BestF1(_ItemMetric):
    """For validation: the highest F1 that one threshold gives. That threshold goes to ``metrics["threshold"]``.

    Pixels are pooled with equal weight for each photograph, or the camera with the most pixels would choose alone.
    With several structures it is the mean of their F1s, the threshold is a dictionary, and each F1 is in
    ``metrics["f1_by_structure"]``. A structure that no photograph shows is left out.

    Args:
        fov_key: None scores whole images.
        structures: those of the channels of ``pred``, which holds probabilities, and of ``label``. A label's negative
            pixels do not count.
    """

    def __init__(self, *, fov_key: str | None = "fov", structures: Sequence[str] = (VESSEL,)) -> None:
        self.fov_key = fov_key
        self.structures = list(structures)
        super().__init__()

    def reset(self) -> None:
        self.shares = torch.zeros(len(self.structures), 2, BINS, dtype=torch.float64)

    def update(self, output: list[dict[Any, Any]]) -> None:
        for item in output:
            probabilities, fov = _by_structure(item["pred"], self.structures), self._fov(item)
            for name, label in _labels(item["label"], self.structures).items():
                counted = label >= 0 if fov is None else fov & (label >= 0)
                counts = histogram(probabilities[name][counted], label[counted] >= 0.5)
                self.shares[self.structures.index(name)] += torch.from_numpy(counts / max(int(counts.sum()), 1))

    def compute(self) -> float:
        shares = torch.as_tensor(idist.all_reduce(self.shares.clone())).cpu().numpy()
        is_alone = len(self.structures) == 1
        shown = (each for each in zip(self.structures, shares, strict=True) if is_alone or each[1][1].any())
        best = {name: best_threshold(counts) for name, counts in shown}
        self.f1s = {name: f1 for name, (_, f1) in best.items()}
        self.threshold: Any = best[self.structures[0]][0] if is_alone else {name: at for name, (at, _) in best.items()}
        return float(np.mean(list(self.f1s.values()) or 0))

    def completed(self, engine: Engine, name: str) -> None:
        super().completed(engine, name)
        engine.state.metrics["threshold"] = self.threshold
        if len(self.structures) > 1:
            engine.state.metrics["f1_by_structure"] = self.f1s
