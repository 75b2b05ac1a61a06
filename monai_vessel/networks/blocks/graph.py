"""Graph convolution, and the graph over channels that GCC-UNet builds with it."""

import torch
from torch import nn


class GraphConv(nn.Module):
    """Kipf and Welling's layer, ``D^-1/2 (A + I) D^-1/2 H W + b``, where ``D`` holds the row sums of ``A + I``.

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


class ChannelGraph(nn.Module):
    """A weight between 0 and 1 for each channel, from a graph whose nodes are the channels' pooled values.

    Each node has a learned position, and ``A = ReLU(E E^T)`` off the diagonal joins the nodes whose positions point the
    same way. A node hears only from its neighbours, and all nodes share the same two small layers::

        weight = sigmoid(FC(ReLU(GraphConv(pooled, A))) + bias of the node)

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
        self.conv = GraphConv(1, hidden)
        self.readout = nn.Linear(hidden, 1, bias=False)
        self.bias = nn.Parameter(torch.zeros(nodes))
        self.off_diagonal: torch.Tensor
        self.register_buffer("off_diagonal", 1 - torch.eye(nodes), persistent=False)

    def adjacency(self) -> torch.Tensor:
        return torch.relu(self.positions @ self.positions.T) * self.off_diagonal

    def forward(self, pooled: torch.Tensor) -> torch.Tensor:
        """From (B, nodes) values to (B, nodes) weights."""
        features = torch.relu(self.conv(pooled.unsqueeze(2), self.adjacency()))
        return torch.sigmoid(self.readout(features).squeeze(2) + self.bias)


def pool(x: torch.Tensor) -> torch.Tensor:
    """The mean of each channel: from (B, C, H, W) to (B, C)."""
    return x.mean([2, 3])


def amplify(x: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """``x * Expand(weights) + x`` for (B, C) weights, as in Eq. 7, 10 and 19."""
    return x * (1 + weights)[:, :, None, None]
