"""Teach the selector of GCC-UNet's spatial graph attention which pixels are vessel."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from monai_vessel.networks.blocks import SGA


def vessel_cells(label: torch.Tensor, size: tuple[int, int]) -> torch.Tensor:
    """A (B, 1, X, Y) label on a coarser grid. A cell is 1 if a vessel one pixel wide crosses it, or more than that.

    >>> vessel_cells(torch.eye(4)[None, None], (2, 2)).squeeze().tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """
    return (functional.adaptive_avg_pool2d(label.float(), size) * label.shape[-1] / size[-1]).clamp(max=1)


class SelectorLoss:
    """A segmentation loss, plus the cross-entropy between each SGA block's selector and the downsampled label.

    Call it after the network's forward pass, as any loss. For a network without SGA it is ``loss`` alone. With several
    structures, the selectors learn where any of them is.

    Args:
        loss: the loss of the logits and the label.
        network: the network being trained, without any distributed wrapper.
        weight: multiplies the selectors' loss.

    >>> from monai_vessel.networks import GCCUNet
    >>> network, label = GCCUNet(), torch.ones(2, 1, 16, 16)
    >>> loss = SelectorLoss(nn.BCEWithLogitsLoss(), network)
    >>> loss(network(torch.rand(2, 1, 16, 16)), label).backward()
    """

    def __init__(self, loss: Callable[..., torch.Tensor], network: nn.Module, weight: float = 0.2) -> None:
        self.loss = loss
        self.weight = weight
        self._logits: dict[nn.Module, torch.Tensor] = {}
        for block in network.modules():
            if isinstance(block, SGA):
                block.selector.register_forward_hook(self._keep)

    def _keep(self, selector: nn.Module, inputs: Any, output: torch.Tensor) -> None:
        if selector.training:
            self._logits[selector] = (output[:, 1:] - output[:, :1]).float()

    def __call__(self, prediction: torch.Tensor, label: torch.Tensor) -> torch.Tensor:
        total = self.loss(prediction, label)
        while self._logits:
            logits = self._logits.popitem()[1]
            marked = label.as_subclass(torch.Tensor).nan_to_num().clamp(min=0).amax(dim=1, keepdim=True)
            target = vessel_cells(marked, (logits.shape[2], logits.shape[3]))
            total = total + self.weight * functional.binary_cross_entropy_with_logits(logits, target)
        return total
