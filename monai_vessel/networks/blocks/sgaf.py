"""GCC-UNet's selective graph attention fusion."""

import torch
from torch import nn

from monai_vessel.networks.blocks.graph import ChannelGraph, amplify, pool


class SGAF(nn.Module):
    """Fuse local and global features of one shape, through four graphs and two graph convolutions (Eq. 5-8).

    ::

        refined = x * GC_x(mean(x)) * GC_x(mean(local + global)) + x      for x in (local, global)
        y       = refined local + refined global

    Args:
        channels: channels of each input, and of the output.

    >>> SGAF(8)(torch.rand(2, 8, 6, 6), torch.rand(2, 8, 6, 6)).shape
    torch.Size([2, 8, 6, 6])
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.local_graph = ChannelGraph(channels)
        self.global_graph = ChannelGraph(channels)

    def forward(self, local: torch.Tensor, context: torch.Tensor) -> torch.Tensor:
        near, far = pool(local), pool(context)
        fused = near + far
        # One call for both of a convolution's graphs, so that they share the batch statistics as they do the layers.
        by_local = self.local_graph(torch.cat([near, fused])).reshape(2, -1, near.shape[1])
        by_global = self.global_graph(torch.cat([far, fused])).reshape(2, -1, far.shape[1])
        return amplify(local, by_local[0] * by_local[1]) + amplify(context, by_global[0] * by_global[1])
