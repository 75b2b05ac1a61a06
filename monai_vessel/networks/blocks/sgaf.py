"""GCC-UNet's selective graph attention fusion."""

import torch
from torch import nn

from monai_vessel.networks.blocks.graph import ChannelGraph, amplify, pool


class SGAF(nn.Module):
    """Fuse local and global features of one shape, through four graphs and two graph convolutions (Eq. 5-8).

    ::

        refined = x * GC_x(mean(x)) * GC_x(mean(local + global)) + x      for x in (local, global)
        y       = refined local + refined global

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
        return amplify(local, self.local_graph(near) * self.local_graph(fused)) + amplify(
            context, self.global_graph(far) * self.global_graph(fused)
        )
