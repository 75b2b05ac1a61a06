"""Every vessel score as one MONAI metric."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np
import torch
from monai.config import TensorOrList
from monai.metrics import Metric
from numpy.typing import NDArray
from torch import distributed

from monai_vessel.evaluation import Tally
from monai_vessel.evaluation.tally import OF_SKELETONS, TITLES
from monai_vessel.imaging.layout import row_major


def planes_of(image: torch.Tensor, width_first: bool = False) -> list[NDArray[Any]]:
    """The channels of a (C, ., .) tensor, each transposed to rows first if it is ``width_first``."""
    if image.ndim != 3:
        raise ValueError(f"Expected batches of shape (B, C, X, Y); an item has {tuple(image.shape)}.")
    plain = image.detach().as_subclass(torch.Tensor).cpu()
    array = (plain if plain.element_size() == 1 else plain.float()).numpy()
    return [row_major(plane.T) if width_first else plane for plane in array]


def plane_of(image: torch.Tensor, width_first: bool = False) -> NDArray[Any]:
    """The vessels' channel of :func:`planes_of`: the only one, or the second of two."""
    if image.ndim != 3 or len(image) > 2:
        raise ValueError(f"Expected batches of shape (B, 1, X, Y) or (B, 2, X, Y); an item has {tuple(image.shape)}.")
    return planes_of(image[-1:], width_first)[0]


class VesselMetric(Metric):
    """The scores of both papers, pooled and for each image, with the life cycle of MONAI's cumulative metrics.

    Call it with batches, then :meth:`aggregate`, then :meth:`reset`. It keeps one histogram and a row of numbers for
    each image, never pixels. Under ``torch.distributed`` every rank must aggregate, and each gets the scores of all.
    Give each image to one rank, as ``DistributedSampler(even_divisible=False)`` does: padding would count some twice.

    Args:
        names: the keys of the scores to give; all by default. Skeletons are computed only if a score needs them.
        threshold: the least probability that counts as vessel.
        width_first: True for MONAI's (B, C, X, Y), False for (B, C, rows, columns). Only skeletons depend on it.

    >>> metric = VesselMetric(["f1", "auc"])
    >>> metric(torch.tensor([[[[0.9, 0.4, 0.3, 0.1]]]]), torch.tensor([[[[1, 1, 0, 0]]]]))
    tensor([[0.6667, 1.0000]], dtype=torch.float64)
    >>> metric.aggregate()["auc"]
    1.0
    """

    def __init__(
        self, names: str | Sequence[str] = tuple(TITLES), *, threshold: float = 0.5, width_first: bool = True
    ) -> None:
        self.names = [names] if isinstance(names, str) else list(names)
        if unknown := set(self.names) - TITLES.keys():
            raise ValueError(f"Unknown scores {sorted(unknown)}. Known: {', '.join(TITLES)}.")
        self.threshold = threshold
        self.width_first = width_first
        self.reset()

    def reset(self) -> None:
        """Forget every image."""
        self.own_tally = Tally(self.threshold, skeletons=not set(self.names).isdisjoint(OF_SKELETONS))

    def __call__(
        self, y_pred: TensorOrList, y: TensorOrList, fov: TensorOrList | None = None, ids: Sequence[str] | None = None
    ) -> torch.Tensor:
        """Add a batch, and return its (B, len(names)) scores. The AUCs are NaN while all predictions are binary.

        Args:
            y_pred: probabilities or a mask, as a batch or a list of (C, X, Y). Of two channels the second is vessel.
            y: the labels, 0 and 1.
            fov: the pixels to score; all by default.
            ids: the images' names, for reports.
        """
        if len(y_pred) != len(y):
            raise ValueError(f"There are {len(y_pred)} predictions and {len(y)} labels.")
        first = len(self.own_tally.rows)
        rank = distributed.get_rank() if distributed.is_initialized() else 0
        for prediction, label, inside, name in zip(y_pred, y, repeat(None) if fov is None else fov, ids or repeat("")):  # noqa: B905
            values = plane_of(prediction, self.width_first)
            self.own_tally.add(
                values.astype(np.float32) if values.dtype == np.uint8 and values.max() <= 1 else values,
                plane_of(label, self.width_first) >= 0.5,
                None if inside is None else plane_of(inside, self.width_first) >= 0.5,
                name or f"{rank}:{len(self.own_tally.rows)}",
            )
        return self._table(self.own_tally, first)

    def _table(self, tally: Tally, first: int = 0) -> torch.Tensor:
        keys = tally.keys
        rows = [[row[name] if name in keys else np.nan for name in self.names] for row in tally.rows[first:]]
        return torch.tensor(rows, dtype=torch.float64)

    def tally(self) -> Tally:
        """The images of every rank."""
        if not distributed.is_initialized():
            return self.own_tally
        tallies: list[Any] = [None] * distributed.get_world_size()
        distributed.all_gather_object(tallies, self.own_tally)
        for other in tallies[1:]:
            tallies[0].merge(other)
        return tallies[0]

    def get_buffer(self) -> torch.Tensor:
        """The (images, len(names)) scores of each image."""
        return self._table(self.tally())

    def aggregate(self, reduction: str = "pooled") -> dict[str, float]:
        """The scores of every rank's images, by key.

        Args:
            reduction: ``mean`` over images, or ``pooled`` over pixels. The scores of skeletons are always means.
        """
        return reduced(self.tally(), self.names, reduction)


def reduced(tally: Tally, names: Sequence[str], reduction: str) -> dict[str, float]:
    """:meth:`VesselMetric.aggregate` for a tally that is gathered already, with any further structures' scores."""
    if reduction not in ("pooled", "mean"):
        raise ValueError(f"reduction must be 'pooled' or 'mean', not {reduction!r}.")
    if not (tally.rows or tally.anatomy.images):
        raise ValueError("There is nothing to aggregate: call the metric with a batch first.")
    scores = tally.mean() | (tally.pooled() if reduction == "pooled" else {})
    return {name: scores[name] for name in names if name in scores} | tally.anatomy.scores(reduction)
