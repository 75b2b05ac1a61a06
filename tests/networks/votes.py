"""GC-Conv with the votes in memory: a straightforward reference, and the benchmark's baseline."""

import torch
from torch.nn import functional


def squash(s):
    squared = s.square().sum(-1, keepdim=True)
    return squared / (1 + squared) * s / (squared + 1e-12).sqrt()


def votes_of(layer, x):
    """[B, H, W, k^2, C, L, V], reweighted by the two graphs if the layer has them."""
    batch, channels, height, width = x.shape
    capsules, atoms, _ = layer.weight.shape
    windows = functional.unfold(x, layer.kernel_size, padding=layer.kernel_size // 2)
    children = windows.reshape(batch, channels, -1, height, width).permute(0, 3, 4, 2, 1).contiguous()
    weight = layer.weight.reshape(capsules, atoms, -1, channels).permute(2, 3, 0, 1).contiguous()
    votes = children[..., None, None] * weight
    if not hasattr(layer, "channel_graph"):
        return votes
    pooled = votes.mean((1, 2, 3))
    by_channel = layer.channel_graph(pooled.mean((2, 3)))[:, :, None, None]
    by_atom = layer.atom_graph(pooled.mean(1).flatten(1)).reshape(batch, 1, capsules, atoms)
    return votes * (by_channel + by_atom)[:, None, None, None]


def vectorised(layer, x):
    votes = votes_of(layer, x).flatten(3, 4)
    logits = torch.zeros_like(votes[..., 0])
    for iteration in range(layer.iterations):
        parents = squash((logits.softmax(-1)[..., None] * votes).sum(3, keepdim=True))
        if iteration < layer.iterations - 1:
            logits = logits + (votes * parents).sum(-1)
    return parents.flatten(3).permute(0, 3, 1, 2)


def batched(layer, x):
    """The fastest form that keeps the votes: they lie so that both sums over them are batched matrix products."""
    batch, channels, height, width = x.shape
    capsules, atoms, count = layer.weight.shape
    windows = functional.unfold(x, layer.kernel_size, padding=layer.kernel_size // 2)
    children = windows.reshape(batch, channels, -1, height * width).transpose(1, 2).flatten(1, 2)
    votes = layer.transformations(children)[:, None] * children.mT.contiguous()[:, :, None, None]  # [B, P, L, V, N]
    votes, logits = votes.reshape(-1, atoms, count), x.new_zeros(batch * height * width, capsules, count)
    for iteration in range(layer.iterations):
        parents = squash(torch.bmm(logits.softmax(1).reshape(-1, 1, count), votes.mT))
        if iteration < layer.iterations - 1:
            logits = logits + torch.bmm(parents, votes).reshape(logits.shape)
    return parents.reshape(batch, height, width, -1).permute(0, 3, 1, 2)
