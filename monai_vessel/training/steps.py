"""What happens in each training step, and how that changes as training goes on."""

import math
from collections.abc import Callable
from typing import Any

import torch
from ignite.engine import Engine, Events
from monai.inferers import Inferer
from torch import distributed, nn

from monai_vessel.errors import VesselError
from monai_vessel.networks.blocks import TransformerLayer
from monai_vessel.networks.running import forward


def rank() -> int:
    """This process's number among those that train together."""
    return distributed.get_rank() if distributed.is_initialized() else 0


def share_done(engine: Engine) -> float:
    """How far training is, from 0 to 1, read from the engine so that it holds after a resume or a host's override."""
    state = engine.state
    return state.iteration / ((state.max_epochs or 1) * (state.epoch_length or 1))


class PatchInferer(Inferer):
    """Run a batch of patches through a network, in the channels-last layout.

    Args:
        mixed_precision: whether to use float16 on CUDA, and bfloat16 on a CPU that has it.
    """

    def __init__(self, mixed_precision: bool = True) -> None:
        self.mixed_precision = mixed_precision

    def __call__(self, inputs: torch.Tensor, network: Callable[..., Any], *args: Any, **kwargs: Any) -> torch.Tensor:
        return forward(network, inputs, self.mixed_precision)  # type: ignore[arg-type]


class CosineSchedule:
    """Raise the learning rate linearly at first, and then let it fall as half a cosine.

    Args:
        optimizer: whose rate is set before each step.
        peak: the highest rate.
        warmup: the share of training over which it rises.
    """

    def __init__(self, optimizer: torch.optim.Optimizer, peak: float, warmup: float = 0.03) -> None:
        self.optimizer = optimizer
        self.peak = peak
        self.warmup = warmup

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.ITERATION_STARTED, self)

    def __call__(self, engine: Engine) -> None:
        done = share_done(engine)
        for group in self.optimizer.param_groups:
            group["lr"] = self.peak * min(done / self.warmup, 0.01 + 0.99 * (1 + math.cos(math.pi * done)) / 2)


class PlateauSchedule:
    """Divide the learning rate by ten when ten validations have not raised the key metric.

    After a resume, the count starts again at zero.

    Args:
        optimizer: whose rate is lowered.
        evaluator: the validation engine.
    """

    def __init__(self, optimizer: torch.optim.Optimizer, evaluator: Any) -> None:
        self.scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, "max", factor=0.1, patience=10)
        self.evaluator = evaluator

    def attach(self, engine: Engine) -> None:
        self.evaluator.add_event_handler(Events.COMPLETED, self)

    def __call__(self, evaluator: Any) -> None:
        self.scheduler.step(evaluator.state.metrics[evaluator.state.key_metric_name])


class LateAttention:
    """Skip the self-attention of new Transformer layers during the first ``share`` of training.

    A new layer's attention adds exactly zero, so the network's output is the same, at a fraction of the cost. Layers
    whose attention has been trained are never skipped.

    Args:
        network: its layers of the class :class:`~monai_vessel.networks.blocks.TransformerLayer` are switched.
        share: from 0 to 1.
    """

    def __init__(self, network: nn.Module, share: float) -> None:
        self.layers = [module for module in network.modules() if isinstance(module, TransformerLayer)]
        self.share = share

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.EPOCH_STARTED, self)

    def __call__(self, engine: Engine) -> None:
        for layer in self.layers:
            layer.attend = share_done(engine) >= self.share or bool(layer.out.weight.any() or layer.out.bias.any())


class SeedEachEpoch:
    """Derive each epoch's randomness from a seed, the epoch and the rank, so that resuming changes nothing.

    Args:
        seed: the run's seed.
    """

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.EPOCH_STARTED, self)

    def __call__(self, engine: Any) -> None:
        seed = hash((self.seed, engine.state.epoch, rank())) % 2**32
        torch.manual_seed(seed)
        engine.data_loader.dataset.transform.set_random_state(seed)


class StopOnNaN:
    """End training with its cause once the loss is not a number."""

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.ITERATION_COMPLETED, self)

    def __call__(self, engine: Any) -> None:
        if not engine.state.output["loss"].isfinite():
            raise VesselError(f"The loss is not finite at step {engine.state.iteration}. Lower --learning_rate.")
