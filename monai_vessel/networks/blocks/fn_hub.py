"""The feature navigation hub of EFDG-UNet."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import nn

from monai_vessel.networks.blocks.layers import LayerSpec, conv_norm_act, resize_like
from monai_vessel.networks.blocks.transformer import TransformerLayer


class _Level(nn.Module):
    """Eq. 13-18 for one decoder level."""

    def __init__(self, encoder: nn.Module, project: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder
        self.project = project

    def forward(self, unified: list[torch.Tensor], like: torch.Tensor) -> torch.Tensor:
        stacked = torch.cat([resize_like(skip, like) for skip in unified], dim=1)
        tokens = self.encoder(stacked.flatten(2).transpose(1, 2))
        fused = tokens.reshape(tokens.shape[0], tokens.shape[1], len(unified), -1).mean(2)
        return self.project(fused.transpose(1, 2).reshape(like.shape))


class FNHub(nn.Module):
    """Rebuild each skip connection from all of them, through a Transformer (Eq. 12-19).

    A 3x3 convolution brings every skip to ``hidden_channels``. For each level, all are resized to that level, each
    pixel becomes one token, a Transformer encodes the tokens, the skips' shares of a token are averaged, and a 1x1
    convolution restores the level's width. Attention is quadratic in pixels, so large inputs are refused.

    Args:
        spatial_dims: 2 or 3.
        channels: the width of each skip, finest first.
        hidden_channels: the paper's ``C_h``. A token is ``len(channels) * hidden_channels`` wide.
        heads: attention heads.
        depth: Transformer layers at each level.
        training_keys: in training, how many tokens, drawn at random, each token attends to. None is all.
        max_tokens: the most pixels that the finest skip may have.
        act: the activation after each convolution.
        norm: the normalisation after each convolution.

    >>> [tuple(s.shape) for s in FNHub(2, (4, 8))([torch.rand(2, 4, 8, 8), torch.rand(2, 8, 4, 4)])]
    [(2, 4, 8, 8), (2, 8, 4, 4)]
    """

    def __init__(
        self,
        spatial_dims: int,
        channels: Sequence[int],
        *,
        hidden_channels: int = 8,
        heads: int = 1,
        depth: int = 1,
        training_keys: int | None = None,
        max_tokens: int = 128 * 128,
        act: LayerSpec = "relu",
        norm: LayerSpec = "batch",
    ) -> None:
        super().__init__()
        self.max_tokens = max_tokens
        self.unify = nn.ModuleList(conv_norm_act(spatial_dims, c, hidden_channels, 3, act, norm) for c in channels)
        layer = partial(TransformerLayer, len(channels) * hidden_channels, heads=heads, training_keys=training_keys)
        self.levels = nn.ModuleList(
            _Level(
                nn.Sequential(*(layer() for _ in range(depth))),
                conv_norm_act(spatial_dims, hidden_channels, c, 1, act, norm),
            )
            for c in channels
        )

    def check_size(self, x: torch.Tensor) -> None:
        """Refuse an input with more than ``max_tokens`` pixels.

        Args:
            x: (B, C, ...) features.
        """
        if torch.jit.is_tracing():
            return
        tokens = 1
        for size in x.shape[2:]:
            tokens *= size
        if tokens > self.max_tokens:
            raise ValueError(
                f"FN-Hub's attention is quadratic in pixels: this input has {tokens}, and the limit (max_tokens) is "
                f"{self.max_tokens}. Run the network on 48x48 tiles, with monai_vessel.Segmenter or TileInferer."
            )

    def forward(self, skips: list[torch.Tensor]) -> list[torch.Tensor]:
        self.check_size(skips[0])
        unified = []
        for index, unify in enumerate(self.unify):
            unified.append(unify(skips[index]))
        outputs = []
        for index, level in enumerate(self.levels):
            outputs.append(level(unified, unified[index]))
        return outputs
