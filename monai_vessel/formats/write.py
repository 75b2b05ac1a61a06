"""Write pictures, with a comment that can be read back."""

import zlib
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from monai_vessel.formats.dicom import dicom_header
from monai_vessel.formats.files import atomic

_PNG_HEADER = 33  # bytes: the signature and the first chunk


def _png(picture: NDArray[Any], comment: str) -> bytes:
    """OpenCV encodes a mask in under half of Pillow's time, but writes no text, so that chunk is added here."""
    content = cv2.imencode(".png", picture[..., ::-1] if picture.ndim == 3 else picture)[1].tobytes()
    text = b"comment\0\0\0\0\0" + comment.encode()  # not compressed, and in no stated language
    chunk = len(text).to_bytes(4, "big") + b"iTXt" + text + zlib.crc32(b"iTXt" + text).to_bytes(4, "big")
    return content[:_PNG_HEADER] + chunk + content[_PNG_HEADER:]


def write_picture(path: Path, picture: NDArray[Any], comment: str = "") -> None:
    """Write a JPEG or PNG atomically: a mask as 0 and 255, a probability in 16 bits, 8-bit pixels as they are."""
    if picture.dtype == np.bool_:
        picture = picture.view(np.uint8) * np.uint8(255)
    elif picture.dtype.kind == "f":
        picture = np.rint(picture * 65535).astype(np.uint16)
    with atomic(path) as temporary:
        if path.suffix == ".jpg":
            Image.fromarray(picture).save(temporary, "JPEG", quality=90, comment=comment)
        else:
            temporary.write_bytes(_png(picture, comment))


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
