"""The adaptive gated residual block of EFDG-UNet, and its upsampling form."""

from typing import Any

import torch
from monai.networks.layers import Conv, Dropout, Pool, get_act_layer
from torch import nn

from monai_vessel.networks.blocks.layers import ChannelGate, LayerSpec, conv_norm_act, resize_like


class AGRB(nn.Module):
    """Two convolutions, plus a shortcut that a gate computed from their result scales (Eq. 1-4).

    ::

        x2 = dropout(BN(Conv(ReLU(BN(Conv(x))))))
        g  = sigmoid(FC(ReLU(FC(mean(x2)))))
        y  = ReLU(x2 + g * shortcut(x))

    Args:
        spatial_dims: 2 or 3.
        in_channels: channels of the input.
        out_channels: channels of the output. Where they differ, the shortcut is a 1x1 convolution.
        gated: False leaves out gate and shortcut, which gives U-Net's double convolution.
        reduction: how many times narrower the gate's hidden layer is.
        dropout: the share of the main branch's channels that is dropped in training.
        act: the activation.
        norm: the normalisation.

    >>> AGRB(2, 1, 8)(torch.rand(2, 1, 12, 12)).shape
    torch.Size([2, 8, 12, 12])
    """

    def __init__(
        self,
        spatial_dims: int,
        in_channels: int,
        out_channels: int,
        *,
        gated: bool = True,
        reduction: int = 4,
        dropout: float = 0.1,
        act: LayerSpec = "relu",
        norm: LayerSpec = "batch",
    ) -> None:
        super().__init__()
        self.conv1 = conv_norm_act(spatial_dims, in_channels, out_channels, 3, act, norm)
        self.conv2 = conv_norm_act(spatial_dims, out_channels, out_channels, 3, None, norm)
        self.dropout = Dropout[Dropout.DROPOUT, spatial_dims](dropout)
        self.pool = Pool[Pool.ADAPTIVEAVG, spatial_dims](1)
        self.gate = ChannelGate(out_channels, reduction) if gated else None
        project = gated and in_channels != out_channels
        self.shortcut = Conv[Conv.CONV, spatial_dims](in_channels, out_channels, 1) if project else nn.Identity()
        self.act = get_act_layer(act)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        main = self.dropout(self.conv2(self.conv1(x)))
        if self.gate is not None:
            main = main + self.gate(self.pool(main)) * self.shortcut(x)
        return self.act(main)


class UpAGRB(nn.Module):
    """Enlarge the input to the size of a skip connection, concatenate the two, and apply an :class:`AGRB`.

    Args:
        spatial_dims: 2 or 3.
        in_channels: channels of the input.
        skip_channels: channels of the skip connection.
        out_channels: channels of the output.
        **options: keyword arguments of :class:`AGRB`.

    >>> UpAGRB(2, 16, 8, 8)(torch.rand(2, 16, 6, 6), torch.rand(2, 8, 12, 12)).shape
    torch.Size([2, 8, 12, 12])
    """

    def __init__(
        self, spatial_dims: int, in_channels: int, skip_channels: int, out_channels: int, **options: Any
    ) -> None:
        super().__init__()
        self.block = AGRB(spatial_dims, in_channels + skip_channels, out_channels, **options)

    def forward(self, x: torch.Tensor, skip: torch.Tensor) -> torch.Tensor:
        return self.block(torch.cat([resize_like(x, skip), skip], dim=1))
