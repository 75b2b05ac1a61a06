"""The Transformer encoder layer inside the feature navigation hub."""

import torch
from torch import nn
from torch.nn import functional


class TransformerLayer(nn.Module):
    """A standard post-norm encoder layer on (B, tokens, width), with full self-attention (Eq. 16 and 19).

    It computes what ``torch.nn.TransformerEncoderLayer`` does without dropout, and exports at any length.

    Attention's output projection starts at zero, so a new layer gives the same result whether or not
    ``attend`` is set. Training can therefore leave out the quadratic part at first, and switch it on without a jump.

    Args:
        width: the length of a token.
        heads: attention heads.
        expansion: how many times wider the feed-forward layer is.
        training_keys: in training, attend to only so many tokens, drawn anew at each step, which makes the cost linear
            in tokens. None attends to all, as evaluation always does.

    >>> TransformerLayer(32, heads=2)(torch.rand(2, 9, 32)).shape
    torch.Size([2, 9, 32])
    """

    def __init__(self, width: int, *, heads: int = 1, expansion: int = 2, training_keys: int | None = None) -> None:
        super().__init__()
        if width % heads:
            raise ValueError(f"The token width ({width}) must be a multiple of the number of heads ({heads}).")
        self.heads = heads
        self.attend = True
        self.training_keys = training_keys or 0
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)
        self.norm1 = nn.LayerNorm(width)
        self.mlp = nn.Sequential(nn.Linear(width, expansion * width), nn.ReLU(), nn.Linear(expansion * width, width))
        self.norm2 = nn.LayerNorm(width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if self.attend:
            q, k, v = self.qkv(x).reshape(x.shape[0], x.shape[1], 3, self.heads, -1).permute(2, 0, 3, 1, 4).unbind(0)
            if self.training and 0 < self.training_keys < x.shape[1]:
                drawn = torch.randperm(x.shape[1], device=x.device)[: self.training_keys]
                k, v = k.index_select(2, drawn), v.index_select(2, drawn)
            if self.training and k.shape[2] <= 256 and q.dtype == torch.bfloat16 and q.is_cpu:
                mixed = torch.softmax(q @ (k * k.shape[3] ** -0.5).mT, dim=3) @ v  # twice as fast as torch's kernel
            else:
                mixed = functional.scaled_dot_product_attention(q, k, v)
            x = x + self.out(mixed.transpose(1, 2).flatten(2))
        x = self.norm1(x)
        return self.norm2(x + self.mlp(x))
