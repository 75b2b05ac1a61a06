"""The Muon optimiser, for convolutions."""

from collections.abc import Callable, Iterable
from typing import Any

import torch

from monai_vessel.networks.running import cpu_has_bfloat16


def orthogonalise(matrix: torch.Tensor) -> torch.Tensor:
    """The matrix with all its singular values near 1, by five Newton-Schulz steps with Jordan's coefficients."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    x = matrix / (matrix.norm() + 1e-7)
    if x.is_cpu and cpu_has_bfloat16():
        x = x.bfloat16()
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.to(matrix.dtype)


class Muon(torch.optim.AdamW):
    """Orthogonalised momentum (Jordan et al. 2024) for convolution kernels, and AdamW for all other parameters.

    Its steps are scaled to the size of AdamW's (Liu et al. 2025), so one learning rate serves both. Unlike
    ``torch.optim.Muon`` it takes kernels as well as a whole network, and never emulates bfloat16, which is slow.
    A step clears the kernels' gradients.

    Args:
        params: a network's parameters.
        lr: the learning rate.
        weight_decay: decoupled, as in AdamW.
    """

    def __init__(self, params: Iterable[torch.Tensor], lr: float, weight_decay: float = 0.05) -> None:
        kernels: list[torch.Tensor] = []
        others: list[torch.Tensor] = []
        for parameter in params:
            is_kernel = parameter.ndim == 4 and len(parameter) >= 8 and parameter[0].numel() >= 8
            (kernels if is_kernel else others).append(parameter)
        super().__init__([{"params": others}, {"params": kernels}], lr, weight_decay=weight_decay)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:  # type: ignore[override]
        """Update every parameter that has a gradient, and return what ``closure`` does.

        Args:
            closure: computes the loss and its gradients. It is called first.
        """
        with torch.enable_grad():
            loss = closure() if closure else None
        self._update_kernels()
        super().step()
        return loss

    @torch.no_grad()
    def _update_kernels(self) -> None:
        group = self.param_groups[1]
        for kernel in group["params"]:
            if kernel.grad is None:
                continue
            if not (state := self.state[kernel]):
                state.update(step=torch.zeros(()), momentum=torch.zeros_like(kernel))  # load_state_dict needs `step`
            update = orthogonalise(kernel.grad.lerp(state["momentum"].lerp_(kernel.grad, 0.1), 0.9).flatten(1))
            kernel.mul_(1 - group["lr"] * group["weight_decay"])
            kernel.add_(update.reshape(kernel.shape), alpha=-group["lr"] * 0.2 * max(update.shape) ** 0.5)
            kernel.grad = None  # AdamW then leaves the kernel alone
