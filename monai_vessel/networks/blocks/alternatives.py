"""The modules that GCC-UNet's Tables 6 and 7 compare with. Squeeze-and-excitation is MONAI's own."""

import torch
from monai.networks.blocks import SABlock
from torch import nn
from torch.nn import functional

from monai_vessel.networks.blocks.layers import channel_summary


def _squeeze(channels: int, outputs: int) -> nn.Sequential:
    hidden = max(channels // 8, 8)
    return nn.Sequential(nn.Conv2d(channels, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, outputs, 1))


class ConvFusion(nn.Module):
    """Fuse two maps by a 1x1 convolution over both."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(2 * channels, channels, 1)

    def forward(self, local: torch.Tensor, context: torch.Tensor) -> torch.Tensor:
        return self.conv(torch.cat([local, context], dim=1))


class SKFusion(nn.Module):
    """Selective-kernel fusion (Li et al. 2019): for each channel, a softmax chooses between two maps."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.select = _squeeze(channels, channels)

    def forward(self, local: torch.Tensor, context: torch.Tensor) -> torch.Tensor:
        share = self.select((local + context).mean([2, 3], keepdim=True)).sigmoid()  # equals a softmax over two
        return share * local + (1 - share) * context


class CBAM(nn.Module):
    """The convolutional block attention module (Woo et al. 2018): channel attention, then spatial attention."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channel = _squeeze(channels, channels)
        self.spatial = nn.Conv2d(2, 1, 7, padding=3)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x * (self.channel(x.mean([2, 3], keepdim=True)) + self.channel(x.amax([2, 3], keepdim=True))).sigmoid()
        return x * self.spatial(channel_summary(x)).sigmoid()


class NonLocal(nn.Module):
    """The embedded-Gaussian non-local block (Wang et al. 2018): ``x + W softmax(theta(x) phi(x)^T) g(x)``."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.embed = nn.Linear(channels, 3 * max(channels // 2, 1))
        self.out = nn.Linear(max(channels // 2, 1), channels)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        theta, phi, g = self.embed(x.flatten(2).transpose(1, 2).unsqueeze(1)).chunk(3, dim=3)
        mixed = self.out(functional.scaled_dot_product_attention(theta, phi, g, scale=1.0))
        return x + mixed.transpose(2, 3).reshape(x.shape)


class SelfAttention(nn.Module):
    """MONAI's self-attention over a map's pixels, as a pre-norm residual."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(channels)
        self.attention = SABlock(channels, num_heads=1, use_flash_attention=True)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.attention(self.norm(x.flatten(2).transpose(1, 2))).transpose(1, 2).reshape(x.shape)
