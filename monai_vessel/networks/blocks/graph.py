"""Graph convolution, and the graph over channels that GCC-UNet builds with it."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional


class GraphConv(nn.Module):
    """Kipf and Welling's layer, ``D^-1/2 (A + I) D^-1/2 H W + b``, where ``D`` holds the row sums of ``A + I``.

    Args:
        in_features: features of each node in the input.
        out_features: features of each node in the output.

    >>> GraphConv(3, 5)(torch.rand(2, 4, 3), torch.ones(4, 4)).shape
    torch.Size([2, 4, 5])
    """

    def __init__(self, in_features: int, out_features: int) -> None:
        super().__init__()
        self.linear = nn.Linear(in_features, out_features)

    def forward(self, nodes: torch.Tensor, adjacency: torch.Tensor) -> torch.Tensor:
        """From (B, N, in_features) nodes and their non-negative (N, N) adjacency to (B, N, out_features)."""
        scale = (adjacency.sum(-1, keepdim=True) + 1).rsqrt()
        scaled = scale * nodes
        return self.linear(scale * (adjacency @ scaled + scaled))


class _NodeNorm(nn.Module):
    """Batch normalisation of (B, nodes) values, without scale or shift. A batch of one uses the running statistics."""

    def __init__(self, nodes: int) -> None:
        super().__init__()
        self.mean: torch.Tensor
        self.variance: torch.Tensor
        self.batches: torch.Tensor
        self.register_buffer("mean", torch.zeros(nodes))
        self.register_buffer("variance", torch.ones(nodes))
        self.register_buffer("batches", torch.tensor(0))  # seen so far; -1 fixes the statistics

    def forward(self, pooled: torch.Tensor) -> torch.Tensor:
        if self.training and pooled.shape[0] > 1 and int(self.batches) >= 0:
            # A plain mean at first: the true variance may be a millionth of the starting value.
            momentum = max(1 / int(self.batches.add_(1)), 0.02)
            values = pooled.to(self.mean.dtype)
            return functional.batch_norm(values, self.mean, self.variance, None, None, True, momentum, 1e-8)
        return (pooled - self.mean) * (self.variance + 1e-8).rsqrt()


def _open_weights_without_norm(graph: nn.Module, weights: dict[str, torch.Tensor], prefix: str, *_: Any) -> None:
    """Weights stored by version 0.2.0 or earlier have no node statistics. They get fixed ones that change nothing."""
    if f"{prefix}bias" in weights and f"{prefix}norm.mean" not in weights:
        bias = weights[f"{prefix}bias"]
        identity = {"mean": torch.zeros_like(bias), "variance": torch.ones_like(bias), "batches": torch.tensor(-1)}
        weights.update({f"{prefix}norm.{name}": value for name, value in identity.items()})


class ChannelGraph(nn.Module):
    """A weight between 0 and 1 for each channel, from a graph whose nodes are the channels' pooled values.

    Each node has a learned position, and ``A = ReLU(E E^T)`` off the diagonal joins the nodes whose positions point the
    same way. A node hears only from its neighbours, and all nodes share the same two small layers::

        weight = sigmoid(FC(ReLU(GraphConv(BN(pooled), A))) + bias of the node)

    A pooled value differs little from one image to the next, in GC-Conv by about a thousandth. Without the batch
    normalisation, the weights would be the same for every image.

    Args:
        nodes: the number of channels.
        rank: the length of a node's position.
        hidden: the features of a node after the graph convolution.

    >>> ChannelGraph(16)(torch.rand(2, 16)).shape
    torch.Size([2, 16])
    """

    def __init__(self, nodes: int, *, rank: int = 8, hidden: int = 8) -> None:
        super().__init__()
        # At this scale a node's neighbours together start with about the weight of the node itself.
        self.positions = nn.Parameter(torch.randn(nodes, rank) * (0.4 * nodes * rank**0.5) ** -0.5)
        self.norm = _NodeNorm(nodes)
        self.conv = GraphConv(1, hidden)
        self.readout = nn.Linear(hidden, 1, bias=False)
        self.bias = nn.Parameter(torch.zeros(nodes))
        self.off_diagonal: torch.Tensor
        self.register_buffer("off_diagonal", 1 - torch.eye(nodes), persistent=False)
        self.register_load_state_dict_pre_hook(_open_weights_without_norm)

    def adjacency(self) -> torch.Tensor:
        """The (nodes, nodes) weights of the edges."""
        return torch.relu(self.positions @ self.positions.T) * self.off_diagonal

    def forward(self, pooled: torch.Tensor) -> torch.Tensor:
        """From (B, nodes) values to (B, nodes) weights."""
        features = torch.relu(self.conv(self.norm(pooled).unsqueeze(2), self.adjacency()))
        return torch.sigmoid(self.readout(features).squeeze(2) + self.bias)


def pool(x: torch.Tensor) -> torch.Tensor:
    """The mean of each channel: from (B, C, H, W) to (B, C)."""
    return x.mean([2, 3])


def amplify(x: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """``x * Expand(weights) + x`` for (B, C) weights, as in Eq. 7, 10 and 19."""
    return x * (1 + weights)[:, :, None, None]
