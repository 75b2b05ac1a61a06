"""Write pictures, with a comment that can be read back."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, PngImagePlugin

from monai_vessel.formats.dicom import dicom_header
from monai_vessel.formats.files import atomic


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
