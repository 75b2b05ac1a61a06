"""The parallel feature attention module of EFDG-UNet."""

import torch
from monai.networks.layers import Conv
from torch import nn

from monai_vessel.networks.blocks.layers import ChannelGate, LayerSpec, channel_summary, conv_norm_act


class PFAM(nn.Module):
    """Channel and spatial attention, applied side by side to one input and then fused (Eq. 5-11).

    ::

        ca = x * sigmoid(FC(ReLU(FC(mean(x) + max(x)))))     pooled over space
        sa = x * sigmoid(Conv7([mean(x); max(x)]))           pooled over channels
        y  = ReLU(BN(Conv1([ca; sa])))

    Args:
        spatial_dims: 2 or 3.
        channels: channels of the input and of the output.
        reduction: the paper's compression ratio ``r``.
        act: the activation after the fusion.
        norm: the normalisation after the fusion.

    >>> PFAM(2, 16)(torch.rand(2, 16, 3, 3)).shape
    torch.Size([2, 16, 3, 3])
    """

    def __init__(
        self,
        spatial_dims: int,
        channels: int,
        *,
        reduction: int = 16,
        act: LayerSpec = "relu",
        norm: LayerSpec = "batch",
    ) -> None:
        super().__init__()
        self.space = list(range(2, 2 + spatial_dims))
        self.channel_gate = ChannelGate(channels, reduction)
        self.spatial_gate = Conv[Conv.CONV, spatial_dims](2, 1, 7, padding=3)
        self.fuse = conv_norm_act(spatial_dims, 2 * channels, channels, 1, act, norm)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        by_channel = self.channel_gate(x.mean(self.space, keepdim=True) + x.amax(self.space, keepdim=True))
        by_place = self.spatial_gate(channel_summary(x)).sigmoid()
        return self.fuse(torch.cat([x * by_channel, x * by_place], dim=1))
