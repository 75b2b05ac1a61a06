"""Capsule convolution, and GCC-UNet's graph capsule convolution."""

import torch
from torch import nn
from torch.nn import functional

from monai_vessel.networks.blocks.graph import ChannelGraph
from monai_vessel.networks.blocks.routing import route


class CapsuleConv(nn.Module):
    """A 2D convolution in which routing by agreement decides how much each input counts for each output capsule.

    At each pixel, each of the ``k^2 C`` input values in the window votes for each of ``L`` capsules of ``V`` atoms:
    the paper's ``[B, H, W, k^2, C, L, V]``. The output is the routed capsules, as ``L V`` channels.

    Args:
        in_channels: ``C``.
        capsules: ``L``.
        atoms: ``V``.
        kernel_size: ``k``, odd.
        iterations: rounds of routing. One is a plain convolution and a squash.

    >>> CapsuleConv(4, 2, 8)(torch.rand(2, 4, 9, 7)).shape
    torch.Size([2, 16, 9, 7])
    """

    def __init__(
        self, in_channels: int, capsules: int, atoms: int, *, kernel_size: int = 3, iterations: int = 3
    ) -> None:
        super().__init__()
        if kernel_size % 2 == 0 or iterations < 1:
            raise ValueError(f"kernel_size must be odd and iterations at least 1; got {kernel_size} and {iterations}.")
        self.kernel_size = kernel_size
        self.iterations = iterations
        children = kernel_size**2 * in_channels
        # Inputs of unit variance then give sums of about unit length, where the squash is steepest.
        self.weight = nn.Parameter(torch.randn(capsules, atoms, children) * capsules / (children * atoms) ** 0.5)

    def windows(self, x: torch.Tensor) -> torch.Tensor:
        """Each pixel's window, as (B, k^2 C, H W).

        Args:
            x: (B, C, H, W) features.
        """
        height, width, reach = x.shape[2], x.shape[3], self.kernel_size // 2
        padded = functional.pad(x, [reach, reach, reach, reach]).contiguous()
        shifted = []
        for row in range(self.kernel_size):
            for column in range(self.kernel_size):
                shifted.append(padded[:, :, row : row + height, column : column + width])
        return torch.cat(shifted, dim=1).flatten(2)

    def transformations(self, children: torch.Tensor) -> torch.Tensor:
        """The (B, L, V, k^2 C) weights that turn each image's children into votes.

        Args:
            children: the result of :meth:`windows`.
        """
        return self.weight.expand(children.shape[0], -1, -1, -1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        children = self.windows(x)
        parents = route(children, self.transformations(children), self.iterations)
        return parents.reshape(x.shape[0], -1, x.shape[2], x.shape[3])


class GraphCapsuleConv(CapsuleConv):
    """GC-Conv (Eq. 1-4): a :class:`CapsuleConv` whose votes two graphs reweight before they are routed.

    One graph has a node for each input channel, the other for each atom of each capsule. A node's value is the mean of
    its votes, and a vote is multiplied by the sum of its two nodes' weights. Neither step needs the votes themselves:
    their means follow from the children's means, and the factor goes into the transformation.

    Args:
        in_channels: channels of the input.
        capsules: capsules of the output.
        atoms: the length of each capsule.
        kernel_size: the window's side, which is odd.
        iterations: rounds of routing.

    >>> GraphCapsuleConv(4, 2, 8)(torch.rand(2, 4, 9, 7)).shape
    torch.Size([2, 16, 9, 7])
    """

    def __init__(
        self, in_channels: int, capsules: int, atoms: int, *, kernel_size: int = 3, iterations: int = 3
    ) -> None:
        super().__init__(in_channels, capsules, atoms, kernel_size=kernel_size, iterations=iterations)
        self.in_channels = in_channels
        self.channel_graph = ChannelGraph(in_channels)
        self.atom_graph = ChannelGraph(capsules * atoms)

    def transformations(self, children: torch.Tensor) -> torch.Tensor:
        capsules, atoms, count = self.weight.shape
        weight = self.weight.reshape(capsules * atoms, -1, self.in_channels)
        means = (weight * children.mean(2).reshape(children.shape[0], 1, -1, self.in_channels)).mean(2)  # (B, L V, C)
        factor = self.channel_graph(means.mean(1)).unsqueeze(1) + self.atom_graph(means.mean(2)).unsqueeze(2)
        return (weight * factor.unsqueeze(2)).reshape(-1, capsules, atoms, count)
