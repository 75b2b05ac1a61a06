"""What a trained network does with each of its paper's mechanisms, and what it loses without each."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

from monai_vessel.imaging import Pipeline
from monai_vessel.networks.blocks import CGA, MSGF, PFAM, SGA, SGAF, ChannelGraph, GraphCapsuleConv, TransformerLayer
from monai_vessel.networks.blocks.agrb import AGRB
from monai_vessel.networks.blocks.layers import ChannelGate

GATES: dict[str, tuple[type[nn.Module], type[nn.Module]]] = {
    "GC-Conv's graphs": (GraphCapsuleConv, ChannelGraph),
    "SGAF's graphs": (SGAF, ChannelGraph),
    "CGA's graph": (CGA, ChannelGraph),
    "MSGF's graph": (MSGF, ChannelGraph),
    "AGRB's gates": (AGRB, ChannelGate),
    "PFAM's channel gate": (PFAM, ChannelGate),
}
"""Each kind of gate: the block that holds it, and its class."""


def real_tiles(
    pipeline: Pipeline, photograph: NDArray[np.uint8], label: NDArray[np.bool_], count: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """Tiles spread evenly over a photograph's FOV, as its network sees them, and their vessel labels."""
    picture, fov, frame = pipeline.prepare(photograph)
    planes = torch.from_numpy(np.dstack([picture, frame.apply(label), fov]).astype(np.float32).T.copy())
    tiles = planes.unfold(1, pipeline.tile, pipeline.tile).unfold(2, pipeline.tile, pipeline.tile).flatten(1, 2)
    inside = tiles.transpose(0, 1)[tiles[-1].mean((1, 2)) > 0.9]
    chosen = inside[torch.linspace(0, len(inside) - 1, count).round().long()]
    return chosen[:, :-2], chosen[:, -2:-1]


def of_kind(network: nn.Module, kind: type[nn.Module]) -> list[Any]:
    return [module for module in network.modules() if isinstance(module, kind)]


def _gates(network: nn.Module, name: str) -> list[nn.Module]:
    block, gate = GATES[name]
    return [each for holder in of_kind(network, block) for each in of_kind(holder, gate)]


@torch.no_grad()
def _observe(network: nn.Module, modules: list[Any], tiles: torch.Tensor) -> list[tuple[torch.Tensor, torch.Tensor]]:
    """Each module's input and output, as the network runs on some tiles."""
    seen: dict[nn.Module, tuple[torch.Tensor, torch.Tensor]] = {}
    with ExitStack() as hooks:
        for module in modules:
            hooks.enter_context(module.register_forward_hook(lambda own, x, y: seen.update({own: (x[0], y)})))
        network(tiles)
    return [seen[module] for module in modules]


def selection(network: nn.Module, tiles: torch.Tensor, labels: torch.Tensor) -> tuple[float, float]:
    """The share of its pixels that SGA selects, and the share of those that are vessel.

    One of its pixels covers 8 x 8 of the tile's. It counts as vessel if four or more of them are.
    """
    (block,) = of_kind(network, SGA)
    selected = block.select(_observe(network, [block], tiles)[0][0]).detach() > 0.5
    is_vessel = functional.adaptive_avg_pool2d(labels, selected.shape[2:]) >= 4 / 64
    return selected.float().mean().item(), is_vessel[selected].float().mean().item()


@torch.no_grad()
def entropies(network: nn.Module, tiles: torch.Tensor) -> list[float]:
    """The mean entropy of the hub's attention at each level, finest first, as a share of a plain average's."""
    shares, layers = [], of_kind(network, TransformerLayer)
    for layer, (tokens, _) in zip(layers, _observe(network, layers, tiles), strict=True):
        q, k, _ = layer.qkv(tokens).unflatten(2, (3, layer.heads, -1)).permute(2, 0, 3, 1, 4)
        every = max(q.shape[2] // 100, 1)  # about a hundred queries of each tile
        attention = (q[:, :, ::every] @ k.mT / q.shape[3] ** 0.5).softmax(3)
        shares.append(torch.special.entr(attention).sum(3).mean().item() / math.log(k.shape[2]))
    return shares


def _by_tile(name: str, gate: torch.Tensor, tiles: int) -> torch.Tensor:
    """A gate's output as (tiles, graphs, nodes). SGAF and MSGF put several graphs of each tile into one batch."""
    if name.startswith("SGAF"):
        return gate.reshape(2, tiles, -1).transpose(0, 1)
    return gate.reshape(tiles, -1, gate.shape[1])


def spreads(network: nn.Module, name: str, tiles: torch.Tensor) -> list[float]:
    """For each gate of one of ``GATES``, the standard deviation of its weights over the tiles, averaged over nodes."""
    outputs = _observe(network, _gates(network, name), tiles)
    return [_by_tile(name, gate, len(tiles)).std(0).mean().item() for _, gate in outputs]


def _constant(name: str, mean: torch.Tensor) -> Callable[..., torch.Tensor]:
    def hook(gate: nn.Module, inputs: Any, output: torch.Tensor) -> torch.Tensor:
        fixed = mean.expand(len(output) // len(mean), -1, -1)
        return (fixed.transpose(0, 1) if name.startswith("SGAF") else fixed).reshape(output.shape)

    return hook


def _mean_over_tokens(projection: nn.Module, inputs: Any, qkv: torch.Tensor) -> torch.Tensor:
    """With queries of zero, every token gets the plain average of the values."""
    return qkv * (torch.arange(qkv.shape[2]) >= qkv.shape[2] // 3)


def knock_outs(network: nn.Module) -> list[str]:
    """The names that :func:`knocked_out` takes for this network."""
    names = [name for name in GATES if _gates(network, name)]
    return ["SGA"] * bool(of_kind(network, SGA)) + ["attention"] * bool(of_kind(network, TransformerLayer)) + names


@contextmanager
def knocked_out(network: nn.Module, name: str, tiles: torch.Tensor) -> Iterator[None]:
    """For a while, SGA passes its input on, attention is a plain average, or a gate is its mean over ``tiles``."""
    if name == "SGA":
        hooks = [(block, lambda _, inputs, __: inputs[0]) for block in of_kind(network, SGA)]
    elif name == "attention":
        hooks = [(layer.qkv, _mean_over_tokens) for layer in of_kind(network, TransformerLayer)]
    else:
        gates = _gates(network, name)
        means = [_by_tile(name, output, len(tiles)).mean(0) for _, output in _observe(network, gates, tiles)]
        hooks = [(gate, _constant(name, mean)) for gate, mean in zip(gates, means, strict=True)]
    with ExitStack() as stack:
        for module, hook in hooks:
            stack.enter_context(module.register_forward_hook(hook))
        yield
