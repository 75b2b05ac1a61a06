"""Show a training patch as another camera would have seen it."""

from collections.abc import Hashable
from typing import Any

import cv2
import numpy as np
import torch
from monai.config import KeysCollection
from monai.transforms import MapTransform, Randomizable
from numpy.typing import NDArray

from monai_vessel.transforms.bridge import Item

Patch = NDArray[np.float32]
_SHEET = 512  # px; textures are cut from sheets of noise that are made once


def happens(random: np.random.RandomState, probability: float) -> bool:
    """Whether a change is made. One that is switched off draws no number, and so leaves the others as they were."""
    return bool(probability and random.rand() < probability)


class RandAppearanced(Randomizable, MapTransform):
    """Change the eye and the camera of (3, X, Y) patches of local contrast. Vessels stay where they are.

    In turn, and each at random: exudates, haemorrhages and the choroid's pattern; edges that are no vessels; colour,
    down to red-free; uneven contrast; blur or sharpening; noise; JPEG's blocks or a palette's bands. What is 0, outside
    the FOV, stays 0.

    Args:
        keys: the patches, of at most 256 px. Channels after the third, which are masks, pass unchanged.
        disease: the probability of each kind of lesion and pattern.
        camera: the probability of each fault of the camera.
        edges: the probability of the edge of a flare or of a mosaic's tile. A band along the FOV's rim is three times
            as likely.
        pale: the probability of a pale fundus, through which the choroid's vessels show as soft, dark bands.
        defocus: the probability of blur, of up to 2.2 px, after which the contrast is normalised again as a blurred
            photograph's is. It takes the place of the camera's milder blur, and teaches widths that blur leaves alone.
        fade: the probability that the colours fade away in a large part of the patch. The masks stay, so a network
            that classifies them learns to follow a vessel from where its class shows.
    """

    def __init__(
        self,
        keys: KeysCollection,
        *,
        disease: float = 0.2,
        camera: float = 0.25,
        edges: float = 0.0,
        pale: float = 0.0,
        defocus: float = 0.0,
        fade: float = 0.0,
    ) -> None:
        MapTransform.__init__(self, keys)
        self.disease = disease
        self.camera = camera
        self.edges = edges
        self.pale = pale
        self.defocus = defocus
        self.fade = fade
        self.white = np.random.default_rng(0).standard_normal((_SHEET, _SHEET, 3), np.float32)
        smooth = [cv2.GaussianBlur(self.white[..., 0], (0, 0), sigma) for sigma in (1.5, 2.5, 4, 7, 12, 20)]
        self.sheets = [sheet / sheet.std() for sheet in smooth]

    def _cut(self, sheet: Patch, like: Patch) -> Patch:
        rows, columns = like.shape[:2]
        top, left = self.R.randint(_SHEET - rows), self.R.randint(_SHEET - columns)
        return sheet[top : top + rows, left : left + columns]

    def _noise(self, like: Patch, finest: int, coarsest: int) -> Patch:
        return self._cut(self.sheets[self.R.randint(finest, coarsest + 1)], like)

    def _tinted(self, plane: Patch, colour: tuple[float, float, float]) -> Patch:
        return np.asarray(cv2.merge([plane * (value * self.R.uniform(0.7, 1.3)) for value in colour]))

    def _lesions(self, patch: Patch, colour: tuple[float, float, float]) -> Patch:
        """Clusters of ragged spots, from specks to blots."""
        field = self._noise(patch, 0, 4) + 0.25 * self._noise(patch, 0, 1) + 0.6 * self._noise(patch, 4, 5)
        cover = np.clip((field - self.R.uniform(1.2, 2.4)) * self.R.uniform(1, 3), 0, 1)
        return self._tinted(cover * self.R.uniform(0.8, 4), colour)

    def _choroid(self, patch: Patch) -> Patch:
        """Broad, bright, winding bands. The dark gaps between them are easily taken for vessels."""
        bands = 1 / (1 + np.square(self._noise(patch, 2, 4) * self.R.uniform(1, 3)))
        return self._tinted(cv2.blur(bands - bands.mean(), (3, 3)) * self.R.uniform(0.5, 2), (1.2, 0.8, 0.4))

    def _pale_fundus(self, patch: Patch) -> Patch:
        """The ridges of noise that is stretched along one direction. They are softer than the retina's vessels."""
        along = np.exp(2j * np.pi * self.R.rand())
        axes = np.array([[along.real, along.imag], [-along.imag, along.real]]) / [[self.R.uniform(2, 5)], [1]]
        warp, size = np.column_stack([axes, self.R.uniform(0, _SHEET, 2)]), patch.shape[1::-1]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        field = cv2.warpAffine(self.sheets[self.R.randint(2, 5)], warp, size, None, flags, cv2.BORDER_REFLECT)
        field += 0.2 * self._noise(patch, 2, 3)
        bands = cv2.GaussianBlur(1 / (1 + np.square(field * self.R.uniform(1.5, 5))), (0, 0), self.R.uniform(1.2, 2.5))
        bands = (bands - bands.mean()) * np.clip(0.7 + 0.4 * self._noise(patch, 5, 5), 0, 1.3)
        return self._tinted(bands * self.R.uniform(1, 3.5), (-0.25, -1, -0.45))

    def _step(self, patch: Patch) -> Patch:
        """A step in brightness along an arc, less the background, which follows it slowly."""
        y, x = np.ogrid[: patch.shape[0], : patch.shape[1]]
        radius = np.exp(self.R.uniform(4.5, 8))
        centre = complex(*self.R.uniform(0, patch.shape[1::-1])) + radius * np.exp(2j * np.pi * self.R.rand())
        beyond = (np.hypot(x - centre.real, y - centre.imag) - radius).astype(np.float32)
        step = np.tanh(beyond / np.exp(self.R.uniform(-0.5, 1.8))) - np.tanh(beyond / self.R.uniform(7, 14))
        return self._tinted(step * float(self.R.uniform(-4, 4)), (0.8, 1, 1))

    def _rim(self, inside: NDArray[np.uint8]) -> Patch:
        """A dark or bright band that runs along the FOV's rim, or close to it."""
        depth = cv2.distanceTransform(inside, cv2.DIST_L2, 3) - float(self.R.uniform(0, 3) ** 2 / 1.5)
        band = np.exp(-np.square(np.minimum(depth, 40) / float(self.R.uniform(1, 5))))
        return self._tinted(band * float(self.R.uniform(-5, 3)), (0.8, 1, 0.8))

    def _fading(self, patch: Patch) -> Patch:
        """What is left of the contrast: all of it in one part, and little in the other."""
        coarse = self.R.normal(0.3, 3, (3, 3)).astype(np.float32)
        field = cv2.resize(coarse, patch.shape[1::-1], interpolation=cv2.INTER_CUBIC)
        return np.asarray(cv2.merge([np.clip(field, self.R.uniform(0.02, 0.3), 1)] * 3))

    def _colour(self) -> NDArray[np.float64]:
        if self.R.rand() < self.camera / 2:  # one channel: red-free, or a grey copy
            red = self.R.choice([0, 0.45])
            return np.tile([red, 1 - red / 2, 0], (3, 1))
        leak = self.R.uniform(0, 1, 2) ** 2 * [0.6, 0.9]
        mixing = np.array([[1 - leak[0], leak[0], 0], [0, 1, 0], [0, leak[1], 1 - leak[1]]])
        return mixing * [[self.R.uniform(0.3, 1.5)], [1], [self.R.uniform(0.1, 1.3)]]

    def _focus(self, patch: Patch) -> Patch:
        draw, blurred = self.R.rand(), self.defocus or self.camera
        if draw < self.defocus:
            soft = cv2.GaussianBlur(patch, (0, 0), self.R.uniform(0.5, 2.2))
            before, after = (float(np.abs(each[..., 1]).mean()) + 1e-6 for each in (patch, soft))
            return np.asarray(soft * min(before / after, 2))
        if draw < blurred:
            return np.asarray(cv2.GaussianBlur(patch, (0, 0), self.R.uniform(0.5, 1.6)))
        if draw < blurred + self.camera / 2:
            patch += self.R.uniform(0.3, 1.2) * (patch - cv2.GaussianBlur(patch, (0, 0), 1.2))
        return patch

    def _saved(self, patch: Patch) -> Patch:
        per_unit = self.R.uniform(4, 12)  # 8-bit levels
        levels = cv2.convertScaleAbs(patch, alpha=per_unit, beta=128)
        if self.R.rand() < 0.25:
            step = self.R.randint(2, 5)
            levels = levels // step * step + step // 2
        else:
            file = cv2.imencode(".jpg", levels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, self.R.randint(50, 95)])[1]
            levels = cv2.imdecode(file, cv2.IMREAD_COLOR)[..., ::-1]
        return np.asarray((levels.astype(np.float32) - 128) / per_unit)

    def _change(self, patch: Patch) -> Patch:
        inside = ((patch[..., 0] != 0) | (patch[..., 1] != 0)).view(np.uint8)
        for colour in ((0.5, 1.2, 0.6), (-0.35, -0.7, -0.45)):
            if self.R.rand() < self.disease:
                patch += self._lesions(patch, colour)
        if happens(self.R, self.fade):
            patch *= self._fading(patch)
        if self.R.rand() < self.disease:
            patch += self._choroid(patch)
        if happens(self.R, self.pale):
            patch += self._pale_fundus(patch)
        if happens(self.R, self.edges):
            patch += self._step(patch)
        if happens(self.R, 3 * self.edges) and inside.mean() < 0.97:
            patch += self._rim(inside)
        patch = cv2.transform(patch, self._colour() * np.exp(self.R.uniform(-0.4, 0.4)))
        if self.R.rand() < self.camera:
            patch *= cv2.merge([np.exp(0.3 * self._noise(patch, 5, 5))] * 3)
            patch += self._tinted(self._noise(patch, 4, 5), (0.3, 0.3, 0.3))
        patch = self._focus(patch)
        if self.R.rand() < 1.5 * self.camera:
            grain = cv2.GaussianBlur(self._cut(self.white, patch), (3, 3), self.R.uniform(0.3, 1))
            patch += cv2.transform(grain, (np.diag(self.R.uniform(0, 0.5, 3)) + self.R.uniform(0, 0.2)) * self.R.rand())
        patch = np.clip(patch, -8, 8)
        return np.asarray(cv2.copyTo(self._saved(patch) if self.R.rand() < self.camera else patch, inside))

    def __call__(self, data: Item) -> dict[Hashable, Any]:
        item = dict(data)
        for key in self.key_iterator(data):
            colours = torch.from_numpy(self._change(cv2.merge(list(data[key][:3].numpy())))).permute(2, 0, 1)
            item[key] = torch.cat([colours, data[key][3:]]) if len(data[key]) > 3 else colours
        return item
