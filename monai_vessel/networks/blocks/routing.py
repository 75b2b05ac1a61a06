"""Routing by agreement (Sabour et al. 2017), without ever forming the votes.

Child ``n`` at pixel ``p`` is a number ``u[n, p]``, and its vote for parent ``l`` is the vector ``u[n, p] W[l, :, n]``.
Both sums over the votes are therefore matrix products with ``W``::

    s[l]    = sum_n c[l, n] vote[l, n]  =  W[l] @ (c[l] * u)
    b[l, n] = vote[l, n] . sum of v[l]  =  u[n] * (W[l]^T @ sum of v[l])[n]

The logits are linear in the outputs so far, so their running sum stands in for them. What remains is V times smaller
than the votes. In training even that is not stored: the backward pass computes it again, in cache-sized blocks.
"""

import math
from collections.abc import Iterator
from functools import reduce
from typing import Any

import torch

_BLOCK_SIZE = 1 << 19  # coupling coefficients handled at a time on a CPU


def squash(s: torch.Tensor) -> torch.Tensor:
    """Scale the vectors along axis 2 to the length ``|s|^2 / (1 + |s|^2)``."""
    squared = (s * s).sum(2, keepdim=True)
    return s * (torch.sqrt(squared + 1e-12) / (1 + squared))


def coupling(children: torch.Tensor, weights: torch.Tensor, outputs: torch.Tensor) -> torch.Tensor:
    """The (B, L, N, P) share of each child that goes to each parent, given the sum of the parents' outputs so far."""
    return torch.softmax((weights.transpose(2, 3) @ outputs) * children, dim=1)


def _coupled_sum(children: torch.Tensor, weights: torch.Tensor, outputs: torch.Tensor) -> torch.Tensor:
    return weights @ (coupling(children, weights, outputs) * children)


def _coupled_sum_by_parent(children: torch.Tensor, weights: torch.Tensor, outputs: torch.Tensor) -> torch.Tensor:
    """:func:`_coupled_sum` for ONNX Runtime, whose softmax, maximum and sum over an outer axis are all slow."""
    u, matrices = children.squeeze(1), weights.unbind(1)
    logits = [(w.transpose(1, 2) @ v) * u for w, v in zip(matrices, outputs.unbind(1), strict=True)]
    largest = reduce(torch.maximum, logits)
    odds = [(each - largest).exp() for each in logits]
    scaled = u / reduce(torch.add, odds)
    return torch.stack([w @ (each * scaled) for w, each in zip(matrices, odds, strict=True)], dim=1)


def _shares(logits: torch.Tensor) -> torch.Tensor:
    """The softmax over axis 1, in place. In base 2 it takes half the time of torch's own over an outer axis."""
    odds = logits.sub_(logits.amax(1, keepdim=True)).mul_(math.log2(math.e)).exp2_()
    return odds.div_(odds.sum(1, keepdim=True))


def _pieces(*tensors: torch.Tensor) -> Iterator[tuple[torch.Tensor, ...]]:
    """Children, weights and further tensors, split along the batch."""
    children, weights = tensors[:2]
    size = max(_BLOCK_SIZE // (children[0].numel() * weights.shape[1]), 1) if children.is_cpu else len(children)
    return zip(*(tensor.split(size) for tensor in tensors), strict=True)


class _LeanCoupledSum(torch.autograd.Function):
    """:func:`_coupled_sum` that keeps only its arguments for the backward pass."""

    @staticmethod
    def forward(ctx: Any, *arguments: torch.Tensor) -> torch.Tensor:
        ctx.save_for_backward(*arguments)
        return torch.cat([w @ _shares((w.mT @ v).mul_(u)).mul_(u) for u, w, v in _pieces(*arguments)])

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, ...]:
        parts = []
        children, weights, outputs = ctx.saved_tensors
        for u, w, v, d_s in _pieces(children, weights, outputs, gradient.contiguous()):
            agreement = w.mT @ v
            shares = _shares(agreement * u)
            d_weights = d_s @ (shares * u).mT
            pull = (w.mT @ d_s).mul_(shares)
            d_children = pull.sum(1, keepdim=True)
            d_logits = pull.addcmul_(shares, d_children, value=-1).mul_(u)  # through the softmax
            d_children += agreement.mul_(d_logits).sum(1, keepdim=True)
            d_agreement = d_logits.mul_(u)
            parts.append((d_children, d_weights + v @ d_agreement.mT, w @ d_agreement))
        return tuple(torch.cat(gradients) for gradients in zip(*parts, strict=True))


@torch.jit.unused
def _lean_coupled_sum(children: torch.Tensor, weights: torch.Tensor, outputs: torch.Tensor) -> torch.Tensor:
    if torch.jit.is_tracing():
        return _coupled_sum_by_parent(children, weights, outputs)
    if torch.compiler.is_compiling():
        return _coupled_sum(children, weights, outputs)
    with torch.autocast(children.device.type, enabled=False):  # both passes must see one type
        dtype = torch.promote_types(weights.dtype, torch.float32)
        return _LeanCoupledSum.apply(children.to(dtype), weights.to(dtype), outputs.to(dtype))


def route(children: torch.Tensor, weights: torch.Tensor, iterations: int) -> torch.Tensor:
    """The (B, L, V, P) parent capsules of (B, N, P) children under (B, L, V, N) transformations."""
    uniform = (weights.flatten(1, 2) / weights.shape[1]) @ children  # at first, every parent gets the same share
    parents = squash(uniform.reshape(weights.shape[0], weights.shape[1], weights.shape[2], -1))
    children, outputs = children.unsqueeze(1), parents
    for iteration in range(1, iterations):
        if iteration > 1:
            outputs = outputs + parents
        if torch.jit.is_scripting():
            parents = squash(_coupled_sum(children, weights, outputs))
        else:
            parents = squash(_lean_coupled_sum(children, weights, outputs))
    return parents
