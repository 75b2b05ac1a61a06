"""The tiler, as a MONAI inferer."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from monai.inferers import Inferer
from numpy.typing import NDArray

from monai_vessel.imaging import Pipeline
from monai_vessel.imaging.tiling import Predictor
from monai_vessel.networks.running import forward

__all__ = ["TileInferer"]


def torch_predictor(network: Any, device: torch.device) -> Predictor:
    """Run tiles through a network: in mixed precision on CUDA, and on a CPU in float32, as its export does."""

    @torch.no_grad()
    def predict(tiles: NDArray[np.float32]) -> NDArray[np.float32]:
        return forward(network, torch.from_numpy(tiles).to(device), device.type == "cuda").cpu().numpy()

    return predict


def pixels_at_once(device: torch.device) -> int:
    return (16 if device.type == "cpu" else 256) * 48 * 48


class TileInferer(Inferer):
    """Logits for (B, C, X, Y) inputs of any size, from the tiles that ``pipeline`` describes.

    Tiles that are zero throughout, as :class:`~monai_vessel.transforms.PrepareFundus` leaves those outside the field
    of view, are skipped. No gradient passes.

    Args:
        pipeline: gives the tile's size, the overlap and the flips.
    """

    def __init__(self, pipeline: Pipeline | None = None) -> None:
        self.pipeline = pipeline or Pipeline()

    def _backend(self, network: Callable[..., Any], device: torch.device) -> tuple[Predictor, int]:
        return torch_predictor(network, device), pixels_at_once(device)

    def __call__(self, inputs: torch.Tensor, network: Callable[..., Any], *args: Any, **kwargs: Any) -> torch.Tensor:
        bound = (lambda tiles: network(tiles, *args, **kwargs)) if args or kwargs else network
        backend = self._backend(bound, inputs.device)
        logits = [self.pipeline.logits(picture, *backend) for picture in inputs.detach().float().cpu().numpy()]
        return torch.from_numpy(np.stack(logits)).to(inputs.device)
