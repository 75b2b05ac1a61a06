"""Synthetic fundus photographs with exact labels, for tests and the training demo."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.formats.write import write_picture

_CANVAS = 1536  # px across the FOV while vessels are drawn; they are then scaled down, which softens their edges


class SyntheticFundus(NamedTuple):
    photograph: NDArray[np.uint8]
    label: NDArray[np.bool_]
    fov: NDArray[np.bool_]


def _draw_vessels(random: np.random.Generator, disc: complex, macula: complex) -> NDArray[np.uint8]:
    """Trees that leave the disc, curve around the macula and fork by Murray's law. Wider vessels get higher values.

    Positions are complex numbers, with the FOV as the unit circle.
    """
    canvas = np.zeros((_CANVAS, _CANVAS), np.uint8)
    angles = (np.arange(8) + random.uniform(-0.3, 0.3, 8)) * np.pi / 4
    tips = [(disc, angle, random.uniform(0.018, 0.03)) for angle in angles]
    segments = []
    while tips:
        point, angle, width = tips.pop()
        path, turn = [point], 0.0
        for _ in range(random.integers(8, 22)):
            turn = 0.6 * turn + random.normal(0, 0.09)
            away = (point - macula) / np.exp(1j * angle)
            angle += turn + 0.004 * np.sign(away.imag) / max(abs(away), 0.05) ** 2
            point += 0.018 * np.exp(1j * angle)
            path.append(point)
        segments.append((width, np.array(path)))
        if abs(point) < 1 and width > 0.0075:
            share, side = random.uniform(0.08, 0.4), random.choice([-1, 1])
            tips.append((point, angle - side * share, 0.9 * width * (1 - share) ** (1 / 3)))
            tips.append((point, angle + side * (1.1 - share), 0.9 * width * share ** (1 / 3)))
    for width, points in sorted(segments, key=lambda segment: segment[0]):
        pixels = (np.column_stack([points.real, points.imag]) + 1) * _CANVAS / 2
        depth = int(min(110 + 6000 * width, 255))
        cv2.polylines(canvas, [pixels.astype(np.int32)], False, depth, max(round(width * _CANVAS / 2), 2))
    return canvas


def synthetic_fundus(seed: int = 0, shape: tuple[int, int] = (480, 512)) -> SyntheticFundus:
    """A retina with branching vessels, an optic disc, a macula, exudates and haemorrhages. One seed, one picture.

    >>> synthetic_fundus(1, (96, 128)).photograph.shape
    (96, 128, 3)
    """
    random = np.random.default_rng(seed)
    rows, columns = shape
    size = int(min(shape) * random.uniform(0.92, 0.98))
    axis = (np.arange(size, dtype=np.float32) + 0.5) * 2 / size - 1
    place = axis + 1j * axis[:, None]
    side = random.choice([-1, 1])
    disc = complex(side * random.uniform(0.4, 0.6), random.uniform(-0.1, 0.1))
    macula = disc - side * 0.65

    def spot(centre: complex, radius: float, power: int = 2) -> NDArray[np.float32]:
        return np.exp(-(np.minimum(np.abs(place - centre) / radius, 4) ** power))[..., None]

    def mottle(cells: int) -> NDArray[np.float32]:
        return cv2.resize(random.normal(size=(cells, cells)), (size, size), interpolation=cv2.INTER_CUBIC)[..., None]

    colour = np.array([random.uniform(170, 230), random.uniform(75, 120), random.uniform(25, 60)])
    retina = colour * (1 - 0.35 * np.abs(place)[..., None] ** 2 + 0.04 * mottle(6) + 0.015 * mottle(60))
    retina = retina * (1 - 0.3 * spot(macula, 0.16)) + spot(disc, 0.13, 4) * [45, 95, 70]
    for _ in range(random.integers(4, 14)):
        lesion = spot(complex(*random.uniform(-0.7, 0.7, 2)), random.uniform(0.012, 0.04), 4)
        retina = retina + lesion * [30, 60, 20] if random.random() < 0.5 else retina * (1 - lesion * [0.12, 0.3, 0.25])

    canvas = _draw_vessels(random, disc, macula)
    depth = cv2.GaussianBlur(cv2.resize(canvas, (size, size), interpolation=cv2.INTER_AREA), (0, 0), size / 800) / 255
    vessels = cv2.resize((canvas > 0).astype(np.float32), (size, size), interpolation=cv2.INTER_AREA) > 0.5
    retina *= 1 - depth[..., None] * random.uniform(0.8, 1.2) * np.array([0.14, 0.33, 0.25])

    inside = np.abs(place) <= 1
    top, left = (rows - size) // 2, (columns - size) // 2
    margins = (top, rows - size - top), (left, columns - size - left)
    photograph = np.pad(retina * inside[..., None], (*margins, (0, 0))) + random.normal(3, 1.5, (rows, columns, 3))
    return SyntheticFundus(
        photograph.clip(0, 255).astype(np.uint8), np.pad(vessels & inside, margins), np.pad(inside, margins)
    )


def write_synthetic_set(folder: str | Path, count: int, seed: int = 0, shape: tuple[int, int] = (480, 512)) -> Path:
    """Fill ``folder/images`` and ``folder/labels`` with ``count`` synthetic cases, and return ``folder``."""
    folder = Path(folder)
    for index in range(count):
        fundus = synthetic_fundus(seed * 100_000 + index, shape)
        write_picture(folder / "images" / f"synthetic_{index:03}.png", fundus.photograph)
        write_picture(folder / "labels" / f"synthetic_{index:03}.png", fundus.label)
    return folder
