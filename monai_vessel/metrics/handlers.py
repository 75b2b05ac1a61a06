"""Ignite handlers for the vessel scores, to give to MONAI's evaluators as metrics."""

from collections.abc import Sequence
from typing import Any

import torch
from ignite import distributed as idist
from ignite.engine import Engine
from ignite.metrics import Metric

from monai_vessel.evaluation.pixels import BINS, best_threshold, histogram
from monai_vessel.evaluation.tally import TITLES
from monai_vessel.metrics.vessel_metric import VesselMetric, plane_of
from monai_vessel.transforms.bridge import source_of


class _ItemMetric(Metric):
    """A metric that is updated with a list of items, in which the engine's batch and output are merged."""

    fov_key: str | None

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
    """

    def __init__(
        self,
        names: str | Sequence[str] = tuple(TITLES),
        *,
        reduction: str = "pooled",
        threshold: float = 0.5,
        fov_key: str | None = "fov",
    ) -> None:
        self.metric = VesselMetric(names, threshold=threshold)
        self.is_single = isinstance(names, str)
        self.reduction = reduction
        self.fov_key = fov_key
        super().__init__()

    def reset(self) -> None:
        self.metric.reset()

    def update(self, output: list[dict[Any, Any]]) -> None:
        for item in output:
            fov = [item[self.fov_key]] if self.fov_key in item else None
            self.metric([item["pred"]], [item["label"]], fov, [source_of(item["label"], "")])

    def compute(self) -> Any:
        self.tally = self.metric.tally()
        scores = self.metric.reduce(self.tally, self.reduction)
        return scores.get(self.metric.names[0], float("nan")) if self.is_single else scores

    def completed(self, engine: Engine, name: str) -> None:
        super().completed(engine, name)
        details = vars(engine.state).setdefault("metric_details", {})
        for key in set(self.metric.names) & set(self.tally.keys):
            details[name if self.is_single else key] = torch.from_numpy(self.tally.column(key))[:, None]


class BestF1(_ItemMetric):
    """For validation: the highest F1 that one threshold gives. That threshold goes to ``metrics["threshold"]``.

    Pixels are pooled with equal weight for each photograph, or the camera with the most pixels would choose alone.
    """

    def __init__(self, *, fov_key: str | None = "fov") -> None:
        self.fov_key = fov_key
        super().__init__()

    def reset(self) -> None:
        self.shares = torch.zeros(2, BINS, dtype=torch.float64)

    def update(self, output: list[dict[Any, Any]]) -> None:
        for item in output:
            inside = plane_of(item[self.fov_key]) >= 0.5 if self.fov_key in item else ...
            counts = histogram(plane_of(item["pred"])[inside], plane_of(item["label"])[inside] >= 0.5)
            self.shares += torch.from_numpy(counts / counts.sum())

    def compute(self) -> float:
        self.threshold, f1 = best_threshold(torch.as_tensor(idist.all_reduce(self.shares.clone())).cpu().numpy())
        return f1

    def completed(self, engine: Engine, name: str) -> None:
        super().completed(engine, name)
        engine.state.metrics["threshold"] = self.threshold
