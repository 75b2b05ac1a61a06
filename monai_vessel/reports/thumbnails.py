"""The report's picture of one photograph: its overlay and, beside it, the vessels that made its CRAE and CRVE."""

from contextlib import suppress
from pathlib import Path

from PIL import Image, ImageDraw

from monai_vessel.formats.files import atomic
from monai_vessel.morphometry.fundus import ZONE_B, Fundus, NoValueError
from monai_vessel.structures import VESSEL, VESSEL_CLASSES

_WHOLE, _CLOSE_UP = 400, 350  # px
_REACH = ZONE_B.outer + 0.2  # disc diameters from the disc's centre


def _close_up(picture: Image.Image, fundus: Fundus) -> Image.Image:
    """Zone B, with a line along each measured vessel, and its width in pixels."""
    centre, radius = fundus.disc.centre, _REACH * fundus.disc.diameter
    corner, shrunk = centre + (0.5 - radius) * (1 + 1j), picture.width / fundus.masks[VESSEL].shape[1]
    box = [round(shrunk * edge) for z in (corner, corner + 2 * radius * (1 + 1j)) for edge in (z.real, z.imag)]
    view = picture.crop((box[0], box[1], box[2] + 1, box[3] + 1)).convert("RGB").resize((_CLOSE_UP, _CLOSE_UP))
    draw = ImageDraw.Draw(view)
    for name in (name for name in VESSEL_CLASSES if name in fundus.masks):
        with suppress(NoValueError):
            for width, *ends in fundus.trunks(name):
                start, end = ((z - corner) * _CLOSE_UP / (2 * radius) for z in ends)
                colours = ("black", "white") if name == "artery" else ("white", "black")
                draw.line([(start.real, start.imag), (end.real, end.imag)], colours[0], 2)
                style = {"anchor": "mm", "font_size": 13, "stroke_width": 2, "stroke_fill": colours[1]}
                place = start if name == "artery" else end  # the two often run side by side
                draw.text((place.real, place.imag), f"{width:.1f}", colours[0], **style)  # type: ignore[arg-type]
    return view


def write_thumbnail(path: Path, overlay: Path | None, fundus: Fundus) -> None:
    """Save a small JPEG.

    Args:
        path: where.
        overlay: its file. Without one, the mask of the vessels is shown.
        fundus: the masks.
    """
    with Image.open(overlay) if overlay else Image.fromarray(fundus.masks[VESSEL]).convert("L") as picture:
        disc = fundus.found_disc
        share = max(_WHOLE / max(picture.size), _CLOSE_UP / (2 * _REACH * disc.diameter) if disc else 0)
        picture.draft(None, (round(share * picture.width) + 1, round(share * picture.height) + 1))
        parts = [_close_up(picture, fundus)] if disc else []
        picture.thumbnail((_WHOLE, _CLOSE_UP if disc else _WHOLE), reducing_gap=1.0)
        parts.insert(0, picture)
        both, left = Image.new("RGB", (sum(part.width for part in parts), parts[-1].height)), 0
        for part in parts:
            both.paste(part, (left, (both.height - part.height) // 2))
            left += part.width
    with atomic(path) as temporary:
        both.save(temporary, "JPEG", quality=70)
