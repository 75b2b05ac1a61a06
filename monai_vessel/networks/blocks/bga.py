"""GCC-UNet's bottleneck graph attention, and its two halves."""

import torch
from torch import nn
from torch.nn import functional

from monai_vessel.networks.blocks.graph import ChannelGraph, amplify, pool


class CGA(nn.Module):
    """Channel graph attention (Eq. 9-10): ``x * GC(mean(x)) + x``.

    Args:
        channels: channels of the input and of the output.

    >>> CGA(8)(torch.rand(2, 8, 6, 6)).shape
    torch.Size([2, 8, 6, 6])
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.graph = ChannelGraph(channels)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return amplify(x, self.graph(pool(x)))


def _neighbourhood_sum(x: torch.Tensor) -> torch.Tensor:
    return 9 * functional.avg_pool2d(x, 3, stride=1, padding=1)


class SGA(nn.Module):
    """Spatial graph attention (Eq. 11-16): graph convolutions over the pixels that look like vessel.

    A selector marks the pixels with ``p > threshold``. They are the nodes, and each is joined to those among its eight
    neighbours, so the convolution is a masked neighbourhood sum, linear in pixels. A graph over the vessel features'
    channels scales the result. Background pixels pass unchanged. The selector's step has a straight-through gradient.

    That gradient alone does not teach the selector what a vessel is: it ends by selecting every pixel or none. Train
    with :class:`~monai_vessel.training.SelectorLoss`.

    Args:
        channels: channels of the input and of the output.
        threshold: the probability above which a pixel is selected.

    >>> SGA(8)(torch.rand(2, 8, 6, 6)).shape
    torch.Size([2, 8, 6, 6])
    """

    def __init__(self, channels: int, *, threshold: float = 0.4) -> None:
        super().__init__()
        self.threshold = threshold
        self.selector = nn.Conv2d(channels, 2, 1)
        self.transform = nn.Conv2d(channels, channels, 1, bias=False)
        self.channel_graph = ChannelGraph(channels)

    def select(self, x: torch.Tensor) -> torch.Tensor:
        """The (B, 1, H, W) selection: exactly 1 on vessel pixels and 0 elsewhere, with the probability's gradient.

        Args:
            x: (B, C, H, W) features.
        """
        probability = torch.softmax(self.selector(x), dim=1)[:, 1:]
        return (probability > self.threshold).to(probability.dtype) + (probability - probability.detach())

    def spatial_graph(self, x: torch.Tensor, vessel: torch.Tensor) -> torch.Tensor:
        """``ReLU(D^-1/2 (A + I) D^-1/2 X W)`` on the vessel pixels, and 0 elsewhere.

        Args:
            x: (B, C, H, W) features.
            vessel: the result of :meth:`select`.
        """
        scale = vessel * _neighbourhood_sum(vessel.detach()).clamp(min=1).rsqrt()
        return torch.relu(self.transform(scale * _neighbourhood_sum(scale * x)))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        vessel = self.select(x)
        by_channel = self.channel_graph((x * vessel).sum([2, 3]) / vessel.detach().sum([2, 3]).clamp(min=1))
        return by_channel[:, :, None, None] * self.spatial_graph(x, vessel) + x * (1 - vessel)


class BGA(nn.Sequential):
    """Bottleneck graph attention (Eq. 9-16): :class:`CGA`, then :class:`SGA`.

    Args:
        channels: channels of the input and of the output.
        threshold: the probability above which :class:`SGA` selects a pixel.

    >>> BGA(8)(torch.rand(2, 8, 6, 6)).shape
    torch.Size([2, 8, 6, 6])
    """

    def __init__(self, channels: int, *, threshold: float = 0.4) -> None:
        super().__init__(CGA(channels), SGA(channels, threshold=threshold))
