"""The network of the default model."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from monai.networks.blocks import Convolution
from monai.networks.layers import get_act_layer
from monai.utils import ensure_tuple_rep
from torch import nn
from torch.nn import functional

from monai_vessel.networks.blocks.layers import LayerSpec, conv_norm_act


class _Residual(nn.Module):
    """``act(x + norm(conv(x)))``, which ONNX Runtime fuses into one operation."""

    def __init__(self, channels: int, act: LayerSpec, norm: LayerSpec) -> None:
        super().__init__()
        self.conv = conv_norm_act(2, channels, channels, 3, None, norm)
        self.act = get_act_layer(act)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.act(x + self.conv(x))


class LeanUNet(nn.Module):
    """A residual U-Net that never works at full resolution, where layers cost most.

    A strided convolution opens it, and its head predicts 2x2 pixels at once. Skips are added, not concatenated.
    Nothing pools over the input, so it can learn from patches and then take a whole photograph of any size.

    Args:
        spatial_dims: 2.
        in_channels: channels of the input.
        out_channels: logits a pixel.
        features: the width of each stage, from half resolution down.
        depth: residual convolutions in each stage, on the way down and again on the way up: one number, or one each.
        act: the activation.
        norm: the normalisation.

    >>> LeanUNet()(torch.rand(2, 3, 50, 37)).shape
    torch.Size([2, 1, 50, 37])
    """

    def __init__(
        self,
        spatial_dims: int = 2,
        in_channels: int = 3,
        out_channels: int = 1,
        features: Sequence[int] = (16, 32, 64, 96),
        *,
        depth: int | Sequence[int] = 2,
        act: LayerSpec = "relu",
        norm: LayerSpec = "batch",
    ) -> None:
        super().__init__()
        if spatial_dims != 2:
            raise ValueError(f"LeanUNet is two-dimensional, so spatial_dims must be 2, not {spatial_dims}.")

        depths = ensure_tuple_rep(depth, len(features))

        def stage(index: int) -> list[nn.Module]:
            return [_Residual(features[index], act, norm) for _ in range(depths[index])]

        def halve(before: int, after: int, kernel_size: int) -> nn.Module:
            return Convolution(2, before, after, 2, kernel_size, act=act, norm=norm, bias=False)

        self.encoder = nn.ModuleList(
            nn.Sequential(halve(a, b, 3 if index else 5), *stage(index))
            for index, (a, b) in enumerate(pairwise([in_channels, *features]))
        )
        self.narrow = nn.ModuleList(conv_norm_act(2, a, b, 1, None, norm) for a, b in pairwise(reversed(features)))
        self.decoder = nn.ModuleList(nn.Sequential(*stage(index)) for index in reversed(range(len(features) - 1)))
        self.head = nn.Sequential(nn.Conv2d(features[0], 4 * out_channels, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        height, width = x.shape[2], x.shape[3]
        step = 1 << len(self.encoder)
        x = functional.pad(x, [0, (step - width % step) % step, 0, (step - height % step) % step])
        skips = []
        for down in self.encoder:
            x = down(x)
            skips.append(x)
        skips.pop()
        for narrow, up in zip(self.narrow, self.decoder):  # noqa: B905 (TorchScript has no `strict`)
            x = up(skips.pop() + functional.interpolate(narrow(x), scale_factor=2.0))
        return self.head(x)[:, :, :height, :width]
