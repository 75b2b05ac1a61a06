"""Losses over several structures, of which a photograph may have only some labelled."""

from collections.abc import Callable

import torch
from torch.nn import functional

_SURELY_NOT = -30.0  # a logit whose sigmoid is practically 0


class StructureLoss:
    """The mean of a one-channel loss over the structures, without what is not labelled.

    Each structure has a sigmoid of its own, so a pixel can be both artery and vein. Where a label is negative or NaN,
    its logit gets no gradient. A channel without any label in the batch is left out of the mean. For one channel that
    is labelled throughout, this is ``loss`` itself.

    Args:
        loss: takes (B, 1, X, Y) logits and a label of that shape.

    >>> loss = StructureLoss(torch.nn.BCEWithLogitsLoss())
    >>> round(loss(torch.zeros(1, 2, 1, 1), torch.tensor([1.0, -1.0]).reshape(1, 2, 1, 1)).item(), 3)  # log 2
    0.693
    """

    def __init__(self, loss: Callable[..., torch.Tensor]) -> None:
        self.loss = loss

    def __call__(self, logits: torch.Tensor, label: torch.Tensor) -> torch.Tensor:
        is_known = label >= 0
        if label.shape[1] == 1 and is_known.all():
            return self.loss(logits, label)
        logits, label = logits.where(is_known, _SURELY_NOT), label.where(is_known, 0)
        labelled = is_known.transpose(0, 1).flatten(1).any(dim=1).nonzero().flatten().tolist() or [0]
        return torch.stack([self.loss(logits[:, [index]], label[:, [index]]) for index in labelled]).mean()


class VesselClassLoss:
    """Cross-entropy for a network that says of each vessel pixel whether it is artery, vein or both.

    It takes (B, 2, X, Y) logits and a label of that shape. A pixel counts as far as a vessel covers it, so the
    background, and whatever is not labelled (negative or NaN), gets no gradient.

    >>> label = torch.tensor([[1.0, 0.0], [0.0, 0.0]]).reshape(1, 2, 2, 1)
    >>> round(VesselClassLoss()(torch.zeros(1, 2, 2, 1), label).item(), 3)  # log 2
    0.693
    """

    def __call__(self, logits: torch.Tensor, label: torch.Tensor) -> torch.Tensor:
        label = label.as_subclass(torch.Tensor)
        is_known = label >= 0
        label = label.where(is_known, 0)
        covered = label.amax(dim=1, keepdim=True)
        weight = covered * is_known
        total = functional.binary_cross_entropy_with_logits(
            logits, label / covered.clamp(min=1e-6), weight, reduction="sum"
        )
        return total / weight.sum().clamp(min=1)
