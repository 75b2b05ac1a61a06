"""Show how training goes: on the terminal, and in TensorBoard."""

import logging
import time
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from ignite.engine import Engine, Events

from monai_vessel.training.steps import rank

log = logging.getLogger(__name__)


class Progress:
    """Log the mean loss and the time left, after each epoch and now and then within one.

    Args:
        every: seconds between two lines within an epoch.
    """

    def __init__(self, every: float = 20.0) -> None:
        self.every = every

    def attach(self, engine: Engine) -> None:
        if rank() == 0:
            engine.add_event_handler(Events.EPOCH_STARTED, self._begin_epoch)
            engine.add_event_handler(Events.ITERATION_COMPLETED, self._step)
        self._marks: list[tuple[float, int]] = []

    def _begin_epoch(self, engine: Engine) -> None:
        self._losses: list[float] = []
        self._shown = time.monotonic()
        self._marks = [*self._marks[-4:], (self._shown, engine.state.iteration)]  # the pace of recent epochs

    def _step(self, engine: Any) -> None:
        state, now = engine.state, time.monotonic()
        self._losses.append(state.output["loss"].item())
        state.metrics["loss"] = sum(self._losses) / len(self._losses)
        if len(self._losses) == state.epoch_length or now - self._shown > self.every:
            self._shown = now
            then, iteration = self._marks[0]
            left = (
                (now - then) / (state.iteration - iteration) * (state.max_epochs * state.epoch_length - state.iteration)
            )
            place = f"epoch {state.epoch}/{state.max_epochs}, step {len(self._losses)}/{state.epoch_length}"
            log.info("%s: loss %.4f, %s left", place, state.metrics["loss"], timedelta(seconds=round(left)))


class Board:
    """TensorBoard's files for a run: the loss, the learning rate, validation scores, and a validation picture."""

    def __init__(self, folder: Path, first_epoch: int) -> None:
        from torch.utils.tensorboard import SummaryWriter

        self.writer = SummaryWriter(str(folder), purge_step=first_epoch)

    def add_scalars(self, epoch: int, values: dict[str, Any]) -> None:
        for name, value in values.items():
            parts = {f"{name}/{key}": each for key, each in value.items()} if isinstance(value, dict) else {name: value}
            for tag, number in parts.items():
                self.writer.add_scalar(tag, number, epoch)
        self.writer.flush()

    def add_picture(self, epoch: int, item: dict[str, torch.Tensor]) -> None:
        """The network's input, the label and the probability, side by side. Several structures are drawn as one."""
        panels = (item["image"][:1] / 6 + 0.5, *(item[key].amax(dim=0, keepdim=True) for key in ("label", "pred")))
        sized = [
            torch.nn.functional.interpolate(
                panel.as_subclass(torch.Tensor)[None].float().cpu(),
                (max(512 * panel.shape[1] // panel.shape[2], 1), 512),
                mode="area",
            )[0]
            for panel in panels
        ]
        self.writer.add_image("input, label, prediction", torch.cat(sized, dim=1).clamp(0, 1), epoch, dataformats="CWH")
