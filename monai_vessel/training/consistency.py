"""Teach a network to give the same answer for another copy of a patch, so that repeat photographs agree."""

from collections.abc import Callable
from typing import Any

import torch

from monai_vessel.training.steps import PatchInferer


class TwinInferer(PatchInferer):
    """Run a batch of patches, and after them a turned and noisier twin of the first few. See :class:`ConsistencyLoss`.

    Args:
        twins: how many.
        noise: its greatest standard deviation.
        mixed_precision: whether to use float16 on CUDA, and bfloat16 on a CPU that has it.

    >>> TwinInferer(2)(torch.rand(6, 1, 8, 8), torch.nn.Identity()).shape
    torch.Size([8, 1, 8, 8])
    """

    def __init__(self, twins: int = 4, noise: float = 0.15, mixed_precision: bool = True) -> None:
        super().__init__(mixed_precision)
        self.twins = twins
        self.noise = noise

    def __call__(self, inputs: torch.Tensor, network: Callable[..., Any], *args: Any, **kwargs: Any) -> torch.Tensor:
        twins = inputs[: self.twins].flip(2, 3)
        grain = torch.randn_like(twins[:, :1]) * torch.rand_like(twins[:, :1, :1, :1]) * self.noise
        logits = super().__call__(torch.cat([inputs, twins + grain * (twins != 0)]), network)
        return torch.cat([logits[: len(inputs)], logits[len(inputs) :].flip(2, 3)])


class ConsistencyLoss:
    """A loss, plus ``weight * sum((p - q)^2) / sum(p + q)`` for the probabilities of patches and of their twins.

    Args:
        loss: of the logits that have a label. The further ones are those of :class:`TwinInferer`'s twins.
        weight: of the disagreement.

    >>> logits = torch.tensor([30.0, -30.0]).reshape(2, 1, 1, 1)
    >>> ConsistencyLoss(lambda logits, label: 0, weight=2)(logits, torch.ones(1, 1, 1, 1)).item()
    2.0
    """

    def __init__(self, loss: Callable[..., torch.Tensor], weight: float = 2.0) -> None:
        self.loss = loss
        self.weight = weight

    def __call__(self, logits: torch.Tensor, label: torch.Tensor) -> torch.Tensor:
        twins = logits[len(label) :].sigmoid()
        own = logits[: len(twins)].sigmoid()
        disagreement = (own - twins).square().sum() / (own + twins).sum().detach().clamp(min=1)
        return self.loss(logits[: len(label)], label) + self.weight * disagreement
