"""From a file to its pixels: (rows, columns) or (rows, columns, channels), upright, at the file's own depth.

The content decides the format, never the name. A decoder's library is imported only when a file needs it.
"""

import gzip
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import IO, Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from monai_vessel.errors import UnreadableError, VesselError
from monai_vessel.imaging import medical
from monai_vessel.imaging.layout import channels_last, check_size, turn

StrPath = str | PathLike[str]
Decoder = Callable[[Path, IO[bytes]], NDArray[Any]]

SUFFIX = re.compile(
    r"\.(jpe?g|jpe|jfif|png|tiff?|bmp|gif|webp|p[pgbn]m|dcm|dicom|nii|nrrd|nhdr|mh[ad])(\.gz)?$", re.IGNORECASE
)
"""The endings that announce a picture."""


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    with path.open("rb") as file:
        is_zipped = file.peek(2)[:2] == b"\x1f\x8b"
        yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if is_zipped else file


def _open_raster(stream: IO[bytes]) -> Image.Image:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about damaged tags, and about sizes below our own limit
        return Image.open(stream, formats=["JPEG", "PNG", "TIFF", "BMP", "GIF", "WEBP", "PPM"])


def _deep_colour(stream: IO[bytes]) -> NDArray[Any]:
    """Pillow keeps only the high byte of 16-bit colour, which leaves little of a 12-bit picture."""
    stream.seek(0)
    pixels = cv2.imdecode(np.frombuffer(stream.read(), np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
    if pixels is None:
        raise OSError("its pixels cannot be decoded")
    return pixels[..., ::-1]


def _raster(path: Path, stream: IO[bytes]) -> NDArray[Any]:
    image = _open_raster(stream)
    check_size(image.height, image.width)
    if image.format in ("GIF", "WEBP", "PNG") and getattr(image, "is_animated", False):
        raise VesselError("it is an animation, not one photograph")
    codec, _, _, arguments = image.tile[0] if image.format in ("PNG", "PPM") else ("", None, 0, None)  # type: ignore[attr-defined]
    if image.mode.startswith("RGB") and (";16" in str(arguments) or codec == "ppm"):
        return _deep_colour(stream)
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode not in ("L", "LA", "RGB", "RGBA", "F") and not image.mode.startswith("I"):
        image = image.convert("L" if image.mode == "1" else "RGBA" if image.has_transparency_data else "RGB")
    return np.asarray(image)


def _tiff(path: Path, stream: IO[bytes]) -> NDArray[Any]:
    import tifffile

    with tifffile.TiffFile(stream) as tiff:
        page = tiff.pages.first
        check_size(page.imagelength, page.imagewidth)
        if len(tiff.pages) > 1 and tiff.pages[1].shape == page.shape:
            raise VesselError(f"it is a stack of {len(tiff.pages)} pictures, not one photograph")
        if max(np.add(page.dataoffsets, page.databytecounts)) > tiff.filehandle.size:
            raise EOFError("it ends before its pixels do")
        is_deep_colour = page.samplesperpixel >= 3 and page.bitspersample > 8
        if is_deep_colour and page.planarconfig == tifffile.PLANARCONFIG.SEPARATE:  # OpenCV scrambles these
            return turn(channels_last(page.asarray()), page.tags.valueof("Orientation", 1))
    stream.seek(0)
    return _deep_colour(stream) if is_deep_colour else _raster(path, stream)


def _array(path: Path, stream: IO[bytes]) -> NDArray[Any]:
    pixels = channels_last(np.load(path, mmap_mode="r"))
    check_size(*pixels.shape[:2])
    return np.array(pixels)


_SIGNATURES: list[tuple[bytes, Decoder]] = [
    (rb".{128}DICM", medical.dicom),
    (rb"II[*+]\0|MM\0[*+]", _tiff),
    (rb"\xff\xd8\xff|\x89PNG|GIF8|BM.{4}\0{4}|RIFF.{4}WEBP|P[1-6]\s", _raster),
    (rb".{344}n\+1\0|.{4}n\+2\0", medical.nifti),
    (rb"\x93NUMPY", _array),
    (rb"NRRD000", medical.nrrd),
    (rb"(Comment\s*=[^\n]*\n)?(ObjectType|NDims)\s*=", medical.metaimage),
]


def _decoder(stream: IO[bytes]) -> Decoder:
    head = stream.read(352)
    stream.seek(0)
    if not head:
        raise VesselError("the file is empty")
    for signature, decoder in _SIGNATURES:
        if re.match(signature, head, re.DOTALL):
            return decoder
    raise VesselError("not an image: expected JPEG, PNG, TIFF, BMP, GIF, WebP, PPM, DICOM, NIfTI, NRRD or MetaImage")


@contextmanager
def named_errors(path: StrPath) -> Iterator[None]:
    """Put the file's name on a :class:`VesselError` that has none."""
    try:
        yield
    except UnreadableError:
        raise
    except VesselError as error:
        raise UnreadableError(path, str(error)) from error


def decode(path: StrPath) -> NDArray[Any]:
    """The pixels of a file.

    Raises:
        UnreadableError: naming the file and the cause.
    """
    with named_errors(path):
        try:
            with _opened(Path(path)) as stream:
                return _decoder(stream)(Path(path), stream)
        except VesselError:
            raise
        except Image.DecompressionBombError as error:
            raise VesselError("too large: the limit is 100 megapixels") from error
        except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
            raise VesselError(str(error.strerror).lower()) from error
        except Exception as error:  # each decoder has its own exceptions for bad bytes
            detail = (str(error).strip().splitlines() or [type(error).__name__])[-1]
            raise VesselError(f"the file is truncated or damaged ({detail})") from error


def looks_like_picture(path: Path) -> bool:
    """Whether a file's name or its first bytes say that it is a picture."""
    if SUFFIX.search(path.name):
        return True
    try:
        with _opened(path) as stream:
            return _decoder(stream) is not _array  # beside photographs, an array is something else
    except (VesselError, OSError, EOFError):
        return False


def exif_orientation(path: StrPath) -> int:
    """The EXIF orientation of a file, 1 (upright) if it has none."""
    try:
        with _opened(Path(path)) as stream:
            return int(_open_raster(stream).getexif().get(ExifTags.Base.Orientation, 1))
    except Image.UnidentifiedImageError:
        return 1
