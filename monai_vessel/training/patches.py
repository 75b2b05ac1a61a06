"""Draw augmented training patches from prepared photographs."""

from collections.abc import Hashable, Sequence
from typing import Any

import cv2
import numpy as np
import torch
from monai.config import KeysCollection
from monai.transforms import MapTransform, Randomizable
from numpy.typing import NDArray

from monai_vessel.transforms.bridge import Item


class RandPatchd(Randomizable, MapTransform):
    """One patch, centred anywhere in the FOV, with every geometric augmentation of EFDG-UNet in a single resampling.

    Only the patch's own pixels are computed, and they are interpolated once. The result holds ``keys`` alone, as
    plain tensors.

    Args:
        keys: (C, X, Y) images on one grid.
        size: the patch's side.
        fov_key: the mask of possible centres.
        on_grid: whether to draw the cells of a fixed grid, which do not overlap.
        spread: the share of the picture's sides, about its middle, in which centres lie. Lower it for large patches.
        flips: whether to mirror at random.
        rotation: the largest angle, in degrees.
        zoom: the largest factor by which a patch is enlarged or reduced; or the least and the greatest enlargement.
        stretch: the largest ratio of a patch's scales along two directions at a right angle. Its area stays.
        elastic: the standard deviation, in pixels, of a smooth random displacement.
        optical: the largest radial distortion, as in :class:`~monai_vessel.transforms.RandOpticalDistortion`.
    """

    def __init__(
        self,
        keys: KeysCollection,
        size: int = 48,
        *,
        fov_key: str = "fov",
        on_grid: bool = False,
        spread: float = 1.0,
        flips: bool = True,
        rotation: float = 180.0,
        zoom: float | Sequence[float] = 1.3,
        stretch: float = 1.0,
        elastic: float = 1.0,
        optical: float = 0.05,
    ) -> None:
        MapTransform.__init__(self, keys)
        self.fov_key = fov_key
        self.cell = size if on_grid else 1
        self.spread = spread
        self.flips = flips
        self.rotation = np.radians(rotation)
        self.log_steps = -np.log(zoom)[::-1] if isinstance(zoom, Sequence) else (-np.log(zoom), np.log(zoom))
        self.stretch = stretch
        self.elastic = elastic
        self.optical = optical
        axis = np.arange(size) - (size - 1) / 2
        self.grid = axis + 1j * axis[:, None]  # positions are complex: the last array axis is the real one
        self.radius_squared = np.abs(self.grid / self.grid[0, 0]) ** 2

    def _positions(self, fov: NDArray[Any]) -> NDArray[np.float32]:
        margin = (np.multiply(fov.shape, 1 - self.spread) / 2).astype(int)
        centre: NDArray[Any] = self.R.randint(margin, fov.shape - margin)
        for _ in range(100):  # a few tries are enough, as the FOV fills most of the picture
            if fov[tuple(centre)]:
                break
            centre = self.R.randint(margin, fov.shape - margin)
        if self.cell > 1 or self.rotation == 0:  # align with the pixels, to avoid interpolation
            centre = centre // self.cell * self.cell + (self.cell - 1) // 2 + (len(self.grid) + 1) % 2 / 2
        grid = self.grid.conj() if self.R.rand() < 0.5 * self.flips else self.grid
        grid = grid * (1 + self.R.uniform(-self.optical, self.optical) * self.radius_squared)
        if self.stretch > 1:
            half, direction = self.R.uniform(0, np.log(self.stretch) / 2), np.exp(2j * np.pi * self.R.rand())
            grid = grid * np.cosh(half) + grid.conj() * direction * np.sinh(half)
        turn = self.R.uniform(-self.rotation, self.rotation) + np.pi * self.R.randint(2) * self.flips  # both flips
        grid = grid * np.exp(self.R.uniform(*self.log_steps) + 1j * turn) + complex(*centre[::-1])
        wobble = cv2.resize(self.R.normal(0, self.elastic, (3, 3, 2)), grid.shape, interpolation=cv2.INTER_CUBIC)
        return (np.dstack([grid.real, grid.imag]) + wobble).astype(np.float32)

    def __call__(self, data: Item) -> dict[Hashable, Any]:
        positions = self._positions(data[self.fov_key].numpy()[0])
        return {
            key: torch.from_numpy(
                np.stack([cv2.remap(plane, positions, None, cv2.INTER_LINEAR) for plane in data[key].numpy()])
            )
            for key in self.key_iterator(data)
        }
