"""Show a training patch as part of another view of the eye."""

from collections.abc import Hashable
from typing import Any

import cv2
import numpy as np
import torch
from monai.config import KeysCollection
from monai.transforms import MapTransform, Randomizable
from numpy.typing import NDArray

from monai_vessel.training.appearance import happens
from monai_vessel.transforms.bridge import Item

Plane = NDArray[np.float32]


class RandViewd(Randomizable, MapTransform):
    """Give (C, X, Y) patches of ``log_colour`` other light, another look of the disc, and another field of view.

    One camera's photographs all have the disc in one place. With a rim or a crop anywhere, a network cannot go by
    position, and it meets discs that are cut, and views without a disc or a fovea.

    Args:
        keys: the patch, and then its label, whose channels are the disc and the fovea.
        diameter: of a whole field of view, in pixels.
        small_pupil: the probability of each mark of an undilated pupil: glare at the rim, and a dark macula.
        haze: the probability of a veil over a part of the view, of the lens's reflexes, and of a view that goes
            on, without features, beyond the photograph's rim. A disc as dull as the retina is half as likely.
    """

    def __init__(self, keys: KeysCollection, diameter: int, small_pupil: float = 0.35, haze: float = 0.0) -> None:
        MapTransform.__init__(self, keys)
        self.radius = diameter / 2
        self.small_pupil = small_pupil
        self.haze = haze

    def _other_disc(self, disc: Plane) -> Plane:
        """The change of brightness that makes a disc pale or dull, or puts a crescent of atrophy beside it."""
        size = float(np.sqrt(disc.sum()))
        shift = np.column_stack([np.eye(2), self.R.normal(0, 0.13 * size, 2)])
        moved = cv2.warpAffine(cv2.GaussianBlur(disc, (0, 0), 0.1 * size), shift, disc.shape[::-1])
        mottling = cv2.resize(self.R.normal(1, 0.25, (24, 24)).astype(np.float32), disc.shape[::-1])
        atrophy = np.clip((moved * mottling - self.R.uniform(0.1, 0.4)) * 8, 0, 1) * (1 - disc) * mottling
        return np.asarray(atrophy * self.R.uniform(-1, 2.2) + disc * self.R.uniform(-0.6, 1), np.float32)

    def _glare(self, x: Plane, y: Plane, inside: NDArray[np.bool_]) -> Plane:
        """A pale crescent along the rim. The darker band inside it is easily taken for a macula."""
        depth = cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 3) / np.float32(self.R.uniform(8, 35))
        angle = self.R.uniform(0, 2 * np.pi)
        side = np.clip((x * np.cos(angle) + y * np.sin(angle)) / self.radius + self.R.uniform(0.2, 1), 0, 1)
        near, far = (np.exp(-np.square(np.minimum(depth / width, 5))) for width in (1, 3))
        profile = near - self.R.uniform(0, 0.4) * far
        colour = self.R.uniform([-0.2, 0.8, 0.8], [1, 1.2, 2])[:, None, None]
        return np.asarray(profile * side * self.R.uniform(1.5, 6) * colour, np.float32)

    def _shadow(self, x: Plane, y: Plane, fovea: Plane) -> Plane:
        """From 0 to 1, around the fovea."""
        centre = np.array([(axis * fovea).sum() / fovea.sum() for axis in (x, y)])
        centre = centre + self.R.normal(0, 0.06 * self.radius, 2)
        sizes = self.R.uniform(0.15, 0.4) * self.radius * self.R.uniform(0.8, 1.3, 2)
        return np.asarray(np.exp(-(((x - centre[0]) / sizes[0]) ** 2) - ((y - centre[1]) / sizes[1]) ** 2), np.float32)

    def _hazy(self, image: Plane, x: Plane, y: Plane, disc: Plane) -> None:
        if happens(self.R, self.haze / 2) and disc.sum() > 100:
            soft = cv2.GaussianBlur(disc, (0, 0), 3)
            around = cv2.blur(disc, (41, 41)) * (1 - soft)
            for plane in image[:3]:
                excess = np.average(plane, weights=disc) - np.average(plane, weights=around + 1e-9)
                plane -= soft * np.float32(excess * self.R.uniform(0.6, 1.1))
        if happens(self.R, self.haze):
            field = self.R.normal(self.R.uniform(-0.2, 0.6), 0.5, (4, 4)).astype(np.float32)
            veil = np.clip(cv2.resize(field, image.shape[:0:-1], interpolation=cv2.INTER_CUBIC), 0, 0.95)
            image[3:] *= veil < self.R.uniform(0.4, 0.9)
            colour = self.R.uniform(-2, 3) + self.R.uniform([-1, 0, 0], [0, 1.5, 3])
            image[:3] += veil * (colour.astype(np.float32)[:, None, None] - image[:3])
        for _ in range(self.R.randint(1, 4) if happens(self.R, self.haze) else 0):
            (left, top), sizes = self.R.normal(0, 0.3 * self.radius, 2), self.R.uniform(0.03, 0.13, 2) * self.radius
            reflex = np.exp(-np.square((x - left) / sizes[0])) * np.exp(-np.square((y - top) / sizes[1]))
            colour = self.R.uniform(1, 6) * self.R.uniform([0.4, 0.9, 1], [1, 1.1, 1.8])
            image[:3] += np.minimum(reflex * self.R.uniform(1, 2), 1).astype(np.float32) * colour[:, None, None]

    def _aperture(self, x: Plane, y: Plane) -> tuple[NDArray[np.bool_], Plane]:
        """What stays of the patch, and the squared distance from the view's centre, in radii."""
        centre = self.R.uniform(-0.5, 0.5, 2).astype(np.float32) * np.float32(self.radius)
        squared = ((x - centre[0]) ** 2 + (y - centre[1]) ** 2) / np.float32(self.radius**2)
        if (draw := self.R.rand()) < 0.2:
            left, right, top, bottom = self.R.uniform(0.25, 0.9, 4) * self.radius
            return (x > -left) & (x < right) & (y > -top) & (y < bottom), squared
        return squared < (1 if draw < 0.6 else np.inf), squared

    def __call__(self, data: Item) -> dict[Hashable, Any]:
        image_key, label_key = self.keys
        image, label = data[image_key].numpy().copy(), data[label_key].numpy()
        x, y = (
            (axis - (axis.size - 1) / 2).astype(np.float32) for axis in np.ogrid[: image.shape[1], : image.shape[2]]
        )
        inside, squared = self._aperture(x, y)
        seen = (image[0] != 0) | (image[1] != 0)
        if not inside.all() and happens(self.R, self.haze):
            image *= np.minimum(cv2.distanceTransform(seen.view(np.uint8), cv2.DIST_L2, 3) / 12, 1)
        else:
            inside &= seen
        slope = self.R.normal(0, 0.6 / self.radius, 2).astype(np.float32)
        light = slope[0] * x + slope[1] * y + np.float32(self.R.uniform(-3, 1)) * np.minimum(squared, 1.2)
        if self.R.rand() < 0.35 and (disc := np.nan_to_num(label[0])).sum() > 100:
            light += self._other_disc(disc)
        image[:3] += light * self.R.uniform(0.7, 1.2, (3, 1, 1)).astype(np.float32)
        if happens(self.R, self.small_pupil):
            image[:3] += self._glare(x, y, inside)
        if happens(self.R, self.small_pupil) and (fovea := np.nan_to_num(label[1])).any():
            shadow = self._shadow(x, y, fovea)
            image *= 1 - np.minimum(shadow * np.float32(self.R.uniform(0.5, 2)), 1)
            depths = self.R.uniform(2, 9) * self.R.uniform([0.9, 0.4, 0], [1.3, 1, 0.6])
            image[:3] -= shadow * depths.astype(np.float32)[:, None, None]
        self._hazy(image, x, y, np.nan_to_num(label[0]))
        if self.R.rand() < 0.25:  # a hazy photograph's mask lacks vessels
            image[3:] *= cv2.resize(self.R.normal(self.R.rand(), 1, (6, 6)), inside.shape[::-1]) > 0
        for plane in image[:3]:
            plane -= cv2.mean(plane, inside.view(np.uint8))[0] + self.R.normal(0, 0.3)
        return {**data, image_key: torch.from_numpy(image * inside), label_key: torch.from_numpy(label * inside)}
