"""A loss over several structures, of which a photograph may have only some labelled."""

from collections.abc import Callable

import torch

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
