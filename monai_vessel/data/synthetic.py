"""Synthetic fundus photographs with exact labels, for tests and the training demo."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from monai_vessel.formats.write import write_picture
from monai_vessel.imaging.points import draw_dot
from monai_vessel.structures import VESSEL

_CANVAS = 1536  # px across the FOV while vessels are drawn; they are then scaled down, which softens their edges
_ABSORBED = {"artery": (0.02, 0.33, 0.25), "vein": (0.14, 0.33, 0.25)}  # of red, green and blue: arteries are redder
_DISC_RADIUS = 0.13  # of the FOV's radius


class SyntheticAnatomy(NamedTuple):
    """A synthetic photograph with all its structures.

    Args:
        photograph: 8-bit RGB, (rows, columns, 3).
        masks: those of ``vessel``, ``artery``, ``vein``, ``disc`` and ``fovea``.
        fov: the field of view.
    """

    photograph: NDArray[np.uint8]
    masks: dict[str, NDArray[np.bool_]]
    fov: NDArray[np.bool_]


class SyntheticFundus(NamedTuple):
    """A synthetic photograph with its vessels.

    Args:
        photograph: 8-bit RGB, (rows, columns, 3).
        label: the mask of the vessels.
        fov: the field of view.
    """

    photograph: NDArray[np.uint8]
    label: NDArray[np.bool_]
    fov: NDArray[np.bool_]


def _draw_vessels(random: np.random.Generator, disc: complex, macula: complex) -> NDArray[np.uint8]:
    """Trees that leave the disc, curve around the macula and fork by Murray's law. Wider vessels get higher values.

    There is a canvas for the arteries and one for the veins, which take turns around the disc. Positions are complex
    numbers, with the FOV as the unit circle.
    """
    canvases = np.zeros((2, _CANVAS, _CANVAS), np.uint8)
    angles = (np.arange(8) + random.uniform(-0.3, 0.3, 8)) * np.pi / 4
    tips = [(disc, angle, random.uniform(0.018, 0.03), canvases[tree % 2]) for tree, angle in enumerate(angles)]
    segments = []
    while tips:
        point, angle, width, canvas = tips.pop()
        path, turn = [point], 0.0
        for _ in range(random.integers(8, 22)):
            turn = 0.6 * turn + random.normal(0, 0.09)
            away = (point - macula) / np.exp(1j * angle)
            angle += turn + 0.004 * np.sign(away.imag) / max(abs(away), 0.05) ** 2
            point += 0.018 * np.exp(1j * angle)
            path.append(point)
        segments.append((width, np.array(path), canvas))
        if abs(point) < 1 and width > 0.0075:
            share, side = random.uniform(0.08, 0.4), random.choice([-1, 1])
            tips.append((point, angle - side * share, 0.9 * width * (1 - share) ** (1 / 3), canvas))
            tips.append((point, angle + side * (1.1 - share), 0.9 * width * share ** (1 / 3), canvas))
    for width, points, canvas in sorted(segments, key=lambda segment: segment[0]):
        pixels = (np.column_stack([points.real, points.imag]) + 1) * _CANVAS / 2
        depth = int(min(110 + 6000 * width, 255))
        cv2.polylines(canvas, [pixels.astype(np.int32)], False, depth, max(round(width * _CANVAS / 2), 2))
    return canvases


def synthetic_anatomy(seed: int = 0, shape: tuple[int, int] = (480, 512)) -> SyntheticAnatomy:
    """A retina with branching arteries and veins, an optic disc, a fovea, exudates and haemorrhages.

    Args:
        seed: the same seed gives the same picture.
        shape: rows and columns.

    >>> list(synthetic_anatomy(1, (96, 128)).masks)
    ['vessel', 'artery', 'vein', 'disc', 'fovea']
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
    retina = retina * (1 - 0.3 * spot(macula, 0.16)) + spot(disc, _DISC_RADIUS, 4) * [45, 95, 70]
    retina *= 1 - spot(macula, 0.045) * [0.3, 0, 0.6]  # the fovea, whose pigment absorbs blue
    for _ in range(random.integers(4, 14)):
        lesion = spot(complex(*random.uniform(-0.7, 0.7, 2)), random.uniform(0.012, 0.04), 4)
        retina = retina + lesion * [30, 60, 20] if random.random() < 0.5 else retina * (1 - lesion * [0.12, 0.3, 0.25])

    def shrunk(canvas: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(cv2.resize(canvas, (size, size), interpolation=cv2.INTER_AREA))

    arteries, veins = _draw_vessels(random, disc, macula)
    canvas = np.maximum(arteries, veins)
    depth, of_veins = (cv2.GaussianBlur(shrunk(each), (0, 0), size / 800)[..., None] / 255 for each in (canvas, veins))
    absorbed = depth * _ABSORBED["artery"] + of_veins * np.subtract(_ABSORBED["vein"], _ABSORBED["artery"])
    retina *= 1 - absorbed * random.uniform(0.8, 1.2)
    cover, of_artery, of_vein = (shrunk((each > 0).astype(np.float32)) for each in (canvas, arteries, veins))
    vessels = cover > 0.5
    masks = {
        "vessel": vessels,
        "artery": vessels & ((of_artery > 0.5) | (of_artery >= of_vein)),
        "vein": vessels & ((of_vein > 0.5) | (of_vein > of_artery)),
        "disc": np.abs(place - disc) < _DISC_RADIUS,
        "fovea": draw_dot(((macula.real + 1) * size / 2 - 0.5, (macula.imag + 1) * size / 2 - 0.5), place.shape, size),
    }

    inside = np.abs(place) <= 1
    top, left = (rows - size) // 2, (columns - size) // 2
    margins = (top, rows - size - top), (left, columns - size - left)
    photograph = np.pad(retina * inside[..., None], (*margins, (0, 0))) + random.normal(3, 1.5, (rows, columns, 3))
    padded = {name: np.pad(mask & inside, margins) for name, mask in masks.items()}
    return SyntheticAnatomy(photograph.clip(0, 255).astype(np.uint8), padded, np.pad(inside, margins))


def synthetic_fundus(seed: int = 0, shape: tuple[int, int] = (480, 512)) -> SyntheticFundus:
    """The photograph of :func:`synthetic_anatomy`, with the mask of its vessels alone.

    Args:
        seed: the same seed gives the same picture.
        shape: rows and columns.

    >>> synthetic_fundus(1, (96, 128)).photograph.shape
    (96, 128, 3)
    """
    photograph, masks, fov = synthetic_anatomy(seed, shape)
    return SyntheticFundus(photograph, masks[VESSEL], fov)


def write_synthetic_set(
    folder: str | Path,
    count: int,
    seed: int = 0,
    shape: tuple[int, int] = (480, 512),
    structures: Iterable[str] = (VESSEL,),
) -> Path:
    """Write synthetic cases as a data folder, and return that folder.

    Args:
        folder: gets ``images/``, ``labels/`` for the vessels, and a folder for each other structure.
        count: how many cases.
        seed: the same seed gives the same set.
        shape: rows and columns of each photograph.
        structures: which labels to write.
    """
    folder, structures = Path(folder), set(structures)
    for index in range(count):
        name, (photograph, masks, _) = f"synthetic_{index:03}.png", synthetic_anatomy(seed * 100_000 + index, shape)
        write_picture(folder / "images" / name, photograph)
        for structure in structures & masks.keys():
            write_picture(folder / ("labels" if structure == VESSEL else structure) / name, masks[structure])
    return folder
