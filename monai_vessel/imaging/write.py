"""Draw and write results."""

import zlib
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, PngImagePlugin

from monai_vessel.imaging.dicom import dicom_header
from monai_vessel.imaging.files import atomic

_CYAN = np.array([0, 255, 255])  # stands out from a retina with any kind of colour vision


def draw_overlay(photograph: NDArray[np.uint8], mask: NDArray[np.bool_], fov: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """The photograph with its vessels tinted cyan, and a white line around its FOV."""
    overlay = photograph.copy()
    tint = np.column_stack([0.35 * np.eye(3), 0.65 * _CYAN])
    cv2.copyTo(cv2.transform(photograph, tint), np.ascontiguousarray(mask).view(np.uint8), overlay)
    contours = cv2.findContours(fov.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    cv2.drawContours(overlay, contours, -1, (255, 255, 255), max(max(mask.shape) // 700, 1))
    return overlay


def write_picture(path: Path, picture: NDArray[Any], comment: str = "") -> None:
    """Write a JPEG or PNG atomically: a mask as 0 and 255, a probability in 16 bits, 8-bit pixels as they are."""
    if picture.dtype == np.bool_:
        picture = picture.view(np.uint8) * np.uint8(255)
    elif picture.dtype.kind == "f":
        picture = np.rint(picture * 65535).astype(np.uint16)
    image = Image.fromarray(picture)
    with atomic(path) as temporary:
        if path.suffix == ".jpg":
            image.save(temporary, "JPEG", quality=90, comment=comment)
        else:
            text = PngImagePlugin.PngInfo()
            text.add_text("comment", comment)
            image.save(temporary, "PNG", pnginfo=text, compress_level=1, compress_type=zlib.Z_RLE)


def read_comment(path: Path) -> str:
    """The comment that :func:`write_picture` stored, or "" for any other file."""
    if path.suffix == ".dcm":
        return str((dicom_header(path) or {}).get("ImageComments", ""))
    try:
        with Image.open(path, formats=["PNG", "JPEG"]) as image:
            comment = image.info.get("comment", "")
    except (OSError, ValueError, Image.DecompressionBombError):
        return ""
    return comment.decode("latin-1") if isinstance(comment, bytes) else str(comment)
