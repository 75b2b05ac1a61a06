"""GCC-UNet (arXiv 2409.11508)."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import torch
from monai.networks.blocks import ChannelSELayer
from monai.networks.layers import get_act_layer, get_norm_layer
from monai.utils import look_up_option
from torch import nn
from torch.nn import functional

from monai_vessel.networks.blocks import BGA, CGA, MSGF, SGA, SGAF, CapsuleConv, GraphCapsuleConv
from monai_vessel.networks.blocks.alternatives import CBAM, ConvFusion, NonLocal, SelfAttention, SKFusion
from monai_vessel.networks.blocks.layers import LayerSpec, conv_norm_act

_CAPSULES = {"graph": GraphCapsuleConv, "plain": CapsuleConv}
_FUSIONS = {"sgaf": SGAF, "sk": SKFusion, "conv": ConvFusion}
_BOTTLENECKS: dict[str, Callable[[int], nn.Module]] = {
    "bga": BGA,
    "cga": CGA,
    "sga": SGA,
    "se": partial(ChannelSELayer, 2),
    "cbam": CBAM,
    "non_local": NonLocal,
    "self_attention": SelfAttention,
    "none": nn.Identity,
}


class _Down(nn.Module):
    """An encoder stage. It returns its features, and the global ones alone for the decoder."""

    def __init__(self, first: nn.Module, context: nn.Module | None, fusion: nn.Module | None, serial: bool) -> None:
        super().__init__()
        self.first, self.context, self.fusion, self.serial = first, context, fusion, serial

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        local = self.first(x)
        if self.context is not None and self.fusion is not None:
            context = self.context(local if self.serial else x).contiguous(memory_format=torch.channels_last)
            return self.fusion(local, context), context
        return local, local


class _Up(nn.Module):
    """A decoder stage: U-Net's, and then a fusion with the encoder's global features."""

    def __init__(self, narrow: nn.Module, join: nn.Module, fusion: nn.Module | None) -> None:
        super().__init__()
        self.narrow, self.join, self.fusion = narrow, join, fusion

    def forward(self, x: torch.Tensor, skip: torch.Tensor, context: torch.Tensor) -> torch.Tensor:
        x = self.narrow(functional.interpolate(x, size=skip.shape[2:], mode="nearest"))
        x = self.join(torch.cat([x, skip], dim=1))
        if self.fusion is not None:
            x = self.fusion(x, context)
        return x


class GCCUNet(nn.Module):
    """A small U-Net that fuses convolutions with graph capsule convolutions, and attends over graphs.

    It returns logits of the input's size, which may be any. The defaults are the paper's full network, and the
    switches give every row of its Tables 5 to 9 but the undescribed one of Table 8.

    Args:
        spatial_dims: 2; the capsules and the spatial graph are two-dimensional.
        in_channels: channels of the input.
        out_channels: logits a pixel. One, under a sigmoid, equals two under a softmax.
        features: the width of each stage, finest first; multiples of ``capsules``.
        branches: ``both``, ``local`` (convolutions only) or ``global`` (capsule convolutions in their place).
        capsule: ``graph`` (GC-Conv) or ``plain``.
        fusion: ``sgaf``, ``sk`` or ``conv`` (1x1).
        arrangement: ``serial`` gives the capsules a stage's convolved features, ``parallel`` its input.
        bottleneck: ``bga``, ``cga``, ``sga``, ``se``, ``cbam``, ``non_local``, ``self_attention`` or ``none``.
        multi_scale: ``shared``, ``individual``, ``concat``, ``conv`` (1x1) or ``none``.
        capsules: capsules a pixel. A stage of width F gives them F / capsules atoms, and as many input channels.
        iterations: rounds of routing.
        act: the activation.
        norm: the normalisation.

    >>> GCCUNet()(torch.rand(2, 1, 48, 48)).shape
    torch.Size([2, 1, 48, 48])
    """

    def __init__(
        self,
        spatial_dims: int = 2,
        in_channels: int = 1,
        out_channels: int = 1,
        features: Sequence[int] = (16, 32, 64, 128),
        *,
        branches: str = "both",
        capsule: str = "graph",
        fusion: str = "sgaf",
        arrangement: str = "serial",
        bottleneck: str = "bga",
        multi_scale: str = "shared",
        capsules: int = 4,
        iterations: int = 3,
        act: LayerSpec = "relu",
        norm: LayerSpec = "batch",
    ) -> None:
        super().__init__()
        if spatial_dims != 2:
            raise ValueError(f"GCCUNet is two-dimensional, so spatial_dims must be 2, not {spatial_dims}.")
        if len(features) < 2 or any(width % capsules for width in features):
            raise ValueError(f"features must be two or more multiples of capsules ({capsules}), not {features}.")
        is_fused = look_up_option(branches, ("both", "local", "global")) == "both"
        serial = look_up_option(arrangement, ("serial", "parallel")) == "serial"
        look_up_option(multi_scale, ("shared", "individual", "concat", "conv", "none"))
        capsule_conv, fuse = look_up_option(capsule, _CAPSULES), look_up_option(fusion, _FUSIONS)

        def routed(before: int, after: int) -> nn.Module:
            atoms = after // capsules
            return nn.Sequential(
                conv_norm_act(2, before, atoms, 1, None, norm),  # the primary capsules
                capsule_conv(atoms, capsules, atoms, iterations=iterations),
                get_norm_layer(norm, 2, after),
                get_act_layer(act),
            )

        def layer(before: int, after: int) -> nn.Module:
            return routed(before, after) if branches == "global" else conv_norm_act(2, before, after, 3, act, norm)

        self.encoder = nn.ModuleList(
            _Down(
                layer(a, b), routed(b if serial else a, b) if is_fused else None, fuse(b) if is_fused else None, serial
            )
            for a, b in pairwise([in_channels, *features])
        )
        self.pool = nn.MaxPool2d(2, ceil_mode=True)
        self.bottleneck = look_up_option(bottleneck, _BOTTLENECKS)(features[-1])
        self.decoder = nn.ModuleList(
            _Up(layer(a, b), layer(2 * b, b), fuse(b) if is_fused else None) for a, b in pairwise(reversed(features))
        )
        self.multi_scale = None if multi_scale == "none" else MSGF(features[:-1], mode=multi_scale)
        self.head = nn.Conv2d(features[0], out_channels, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips: list[tuple[torch.Tensor, torch.Tensor]] = []
        for index, down in enumerate(self.encoder):
            x, context = down(self.pool(x) if index > 0 else x)
            skips.append((x, context))
        x = self.bottleneck(skips.pop()[0])
        stages: list[torch.Tensor] = []
        for up in self.decoder:
            skip, context = skips.pop()
            x = up(x, skip, context)
            stages.insert(0, x)
        if self.multi_scale is not None:
            x = self.multi_scale(stages)
        return self.head(x)
