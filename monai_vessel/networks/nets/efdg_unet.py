"""EFDG-UNet (doi 10.1038/s41598-025-33694-0)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from monai.networks.layers import Conv, Pool
from torch import nn

from monai_vessel.networks.blocks import AGRB, PFAM, FNHub, UpAGRB
from monai_vessel.networks.blocks.layers import LayerSpec


class EFDGUNet(nn.Module):
    """A U-Net of gated residual blocks, with parallel attention at the bottom and a Transformer hub on the skips.

    It returns logits of the input's size, which need not be a multiple of anything. With the hub it is a network for
    tiles: see :class:`~monai_vessel.networks.blocks.FNHub`.

    Args:
        spatial_dims: 2 or 3.
        in_channels: channels of the input.
        out_channels: logits a pixel. One, under a sigmoid, equals two under a softmax.
        features: the width of each stage, finest first.
        use_agrb: False gives plain double convolutions.
        use_pfam: False leaves the bottleneck empty.
        use_hub: False gives plain skip connections.
        hub_channels: the hub's ``C_h``.
        hub_heads: the hub's attention heads.
        hub_depth: the hub's Transformer layers at each level.
        hub_training_keys: in training, how many pixels, drawn at random, each pixel attends to. None is all.
        max_tokens: the most pixels that the hub accepts.
        dropout: spatial dropout in each stage.
        act: the activation.
        norm: the normalisation.

    >>> EFDGUNet()(torch.rand(2, 1, 48, 48)).shape
    torch.Size([2, 1, 48, 48])
    """

    def __init__(
        self,
        spatial_dims: int = 2,
        in_channels: int = 1,
        out_channels: int = 1,
        features: Sequence[int] = (16, 32, 64, 128),
        *,
        use_agrb: bool = True,
        use_pfam: bool = True,
        use_hub: bool = True,
        hub_channels: int = 8,
        hub_heads: int = 1,
        hub_depth: int = 1,
        hub_training_keys: int | None = None,
        max_tokens: int = 128 * 128,
        dropout: float = 0.1,
        act: LayerSpec = "relu",
        norm: LayerSpec = "batch",
    ) -> None:
        super().__init__()
        layers: dict[str, Any] = {"act": act, "norm": norm}
        stage: dict[str, Any] = {"gated": use_agrb, "dropout": dropout, **layers}
        hub: dict[str, Any] = {"hidden_channels": hub_channels, "heads": hub_heads, "depth": hub_depth, **layers}
        hub |= {"training_keys": hub_training_keys, "max_tokens": max_tokens}
        self.encoder = nn.ModuleList(AGRB(spatial_dims, a, b, **stage) for a, b in pairwise([in_channels, *features]))
        self.pool = Pool[Pool.MAX, spatial_dims](2, ceil_mode=True)
        self.bottleneck = PFAM(spatial_dims, features[-1], **layers) if use_pfam else nn.Identity()
        self.hub = FNHub(spatial_dims, features, **hub) if use_hub else None
        self.decoder = nn.ModuleList(
            UpAGRB(spatial_dims, a, b, b, **stage) for a, b in pairwise([features[-1], *reversed(features)])
        )
        self.head = Conv[Conv.CONV, spatial_dims](features[0], out_channels, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if self.hub is not None:
            self.hub.check_size(x)  # before the encoder spends memory on it
        skips = []
        for stage in self.encoder:
            x = stage(x)
            skips.append(x)
            x = self.pool(x)
        x = self.bottleneck(x)
        if self.hub is not None:
            skips = self.hub(skips)
        for stage in self.decoder:
            x = stage(x, skips.pop())
        return self.head(x)
