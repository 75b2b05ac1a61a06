"""Give a bundle's ``inference.json`` the speed of ``segment``."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import torch

from monai_vessel.imaging import Pipeline
from monai_vessel.imaging.tiling import Predictor
from monai_vessel.inference.backends import load_predictor
from monai_vessel.inference.bundle import Bundle
from monai_vessel.inference.inferer import TileInferer

__all__ = ["ExportInferer"]


class ExportInferer(TileInferer):
    """A :class:`~monai_vessel.inference.inferer.TileInferer` that runs a bundle's faster ONNX export on a CPU.

    A config or a host may replace the network or its weights. So the export stands in only for a network that gives the
    same logits on a trial tile, and the trial is repeated whenever that network's weights change.

    Args:
        pipeline: gives the tile's size, the overlap and the flips.
        bundle_root: the bundle's folder.
    """

    def __init__(self, pipeline: Pipeline, bundle_root: str) -> None:
        super().__init__(pipeline)
        self.bundle_root = bundle_root
        self._tried: list[tuple[int, int]] | None = None
        self._export: tuple[Predictor, int] | None = None

    def _equal_export(self, predict: Predictor) -> tuple[Predictor, int] | None:
        shape = 1, self.pipeline.channels, self.pipeline.tile, self.pipeline.tile
        tile = np.random.default_rng(0).standard_normal(shape, np.float32)
        with suppress(Exception):  # a network of the user's own may have no export, or take another tile
            export, wanted = load_predictor(Bundle(self.bundle_root), "cpu"), predict(tile)
            if np.abs(export[0](tile) - wanted).mean() <= 1e-4 * np.abs(wanted).mean():
                return export
        return None

    def _backend(self, network: Callable[..., Any], device: torch.device) -> tuple[Predictor, int]:
        plain = super()._backend(network, device)
        if device.type != "cpu" or not isinstance(network, torch.nn.Module) or network.training:
            return plain
        state = [(id(tensor), tensor._version) for tensor in (*network.parameters(), *network.buffers())]
        if state != self._tried:
            self._export, self._tried = self._equal_export(plain[0]), state
        return self._export or plain
