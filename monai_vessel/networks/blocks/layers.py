"""Small layers that several blocks share."""

from typing import Any

import torch
from monai.networks.blocks import Convolution
from torch import nn
from torch.nn import functional

LayerSpec = str | tuple[str, dict[str, Any]]
"""A name from one of MONAI's layer factories, alone or with its arguments."""


def conv_norm_act(
    spatial_dims: int, in_channels: int, out_channels: int, kernel_size: int, act: LayerSpec | None, norm: LayerSpec
) -> Convolution:
    """A size-keeping convolution without bias, a normalisation and, unless ``act`` is None, an activation."""
    return Convolution(spatial_dims, in_channels, out_channels, kernel_size=kernel_size, act=act, norm=norm, bias=False)


@torch.jit.unused
def _keep_gradient_layout(x: torch.Tensor) -> None:
    """A concatenation hands back a slice of its gradient, on which interpolation is five times slower."""
    if x.requires_grad and x.is_contiguous(memory_format=torch.channels_last):
        x.register_hook(lambda gradient: gradient.contiguous(memory_format=torch.channels_last))


def resize_like(x: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    """Interpolate ``x`` linearly to the spatial size of ``like``."""
    mode = "bilinear" if x.dim() == 4 else "trilinear"
    resized = functional.interpolate(x, size=like.shape[2:], mode=mode, align_corners=False)
    if not torch.jit.is_scripting():
        _keep_gradient_layout(resized)
    return resized


def channel_summary(x: torch.Tensor) -> torch.Tensor:
    """The mean and the maximum over channels, as two channels."""
    return torch.cat([x.mean(1, keepdim=True), x.amax(1, keepdim=True)], dim=1)


class ChannelGate(nn.Module):
    """``sigmoid(FC2(ReLU(FC1(descriptor))))``: from (B, C, 1, ...) descriptors to weights of the same shape."""

    def __init__(self, channels: int, reduction: int) -> None:
        super().__init__()
        hidden = max(channels // reduction, 1)
        self.fc1 = nn.Linear(channels, hidden)
        self.fc2 = nn.Linear(hidden, channels)

    def forward(self, descriptor: torch.Tensor) -> torch.Tensor:
        return torch.sigmoid(self.fc2(torch.relu(self.fc1(descriptor.flatten(1))))).reshape(descriptor.shape)
