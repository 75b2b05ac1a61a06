"""GCC-UNet's multi-scale graph fusion."""

from collections.abc import Sequence

import torch
from monai.utils import look_up_option
from torch import nn

from monai_vessel.networks.blocks.graph import ChannelGraph, amplify, pool
from monai_vessel.networks.blocks.layers import resize_like


class MSGF(nn.Module):
    """Fuse feature maps of several scales into one of the finest one's shape (Eq. 17-20).

    A 1x1 convolution brings each to that width, a channel graph amplifies each, and a 1x1 convolution joins them.
    Interpolation commutes with all three, so it comes last, and the coarse maps stay small until then.

    Args:
        channels: the width of each map, finest first.
        mode: ``shared`` gives all scales one graph convolution, as in Eq. 18. Table 8's others are ``individual`` (one
            each), ``concat`` (one graph over all their channels) and ``conv`` (no graph).

    >>> MSGF((4, 8))([torch.rand(2, 4, 8, 8), torch.rand(2, 8, 4, 4)]).shape
    torch.Size([2, 4, 8, 8])
    """

    def __init__(self, channels: Sequence[int], *, mode: str = "shared") -> None:
        super().__init__()
        width, scales = channels[0], len(channels)
        sizes = {"shared": [width], "individual": [width] * scales, "concat": [width * scales], "conv": []}
        self.graphs = nn.ModuleList(ChannelGraph(nodes) for nodes in look_up_option(mode, sizes))
        self.nodes = width * scales if mode == "concat" else width
        self.match = nn.ModuleList([nn.Identity(), *(nn.Conv2d(coarse, width, 1) for coarse in channels[1:])])
        self.join = nn.ModuleList(nn.Conv2d(width, width, 1, bias=scale == 0) for scale in range(scales))

    def _amplified(self, maps: list[torch.Tensor]) -> list[torch.Tensor]:
        if len(self.graphs) == 0:
            return maps
        pooled = torch.stack([pool(x) for x in maps], dim=1)
        weights = []
        for index, graph in enumerate(self.graphs):  # a single graph gets all scales, as a batch or joined
            own = pooled if len(self.graphs) == 1 else pooled[:, index : index + 1]
            weights.append(graph(own.reshape(-1, self.nodes)).reshape(own.shape))
        by_scale = torch.cat(weights, dim=1)
        return [amplify(x, by_scale[:, index]) for index, x in enumerate(maps)]

    def forward(self, maps: list[torch.Tensor]) -> torch.Tensor:
        matched = []
        for index, match in enumerate(self.match):
            matched.append(match(maps[index]))
        amplified = self._amplified(matched)
        joined = []
        for index, join in enumerate(self.join):
            joined.append(join(amplified[index]))
        fused = joined[0]
        for coarse in joined[1:]:
            fused = fused + resize_like(coarse, fused)
        return fused
