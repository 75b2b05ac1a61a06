"""From a file to its pixels: (rows, columns) or (rows, columns, channels), upright, at the file's own depth.

The content decides the format, never the name. A decoder's library is imported only when a file needs it.
"""

import gzip
import io
import re
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from monai_vessel.errors import StrPath, VesselError, cause_of, named_errors
from monai_vessel.formats import dicom, medical
from monai_vessel.imaging.layout import channels_last, check_size, turn

Decoder = Callable[[Path, IO[bytes]], NDArray[Any]]

SUFFIX = re.compile(
    r"\.(jpe?g|jpe|jfif|png|tiff?|bmp|gif|webp|p[pgbn]m|jp[2x]|j2[kc]|avif|dcm|dicom|nii|nrrd|nhdr|mh[ad]"
    r"|hei[cf]|jxl|psd|cr[23]|nef|arw|dng|orf|raf|rw2)(\.gz)?$",
    re.IGNORECASE,
)
"""The endings that announce a picture."""
_MOST_PAGES = 32  # of a TIFF file are looked at


class _Unzipped(gzip.GzipFile):
    def fileno(self) -> int:
        """Refuses, since Pillow would take the compressed file's length for that of its content."""
        raise io.UnsupportedOperation("fileno")


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    with path.open("rb") as file:
        is_zipped = file.peek(2)[:2] == b"\x1f\x8b"
        yield cast(IO[bytes], _Unzipped(fileobj=file)) if is_zipped else file


def _open_raster(stream: IO[bytes]) -> Image.Image:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about damaged tags, and about sizes below our own limit
        return Image.open(stream, formats=["JPEG", "PNG", "TIFF", "BMP", "GIF", "WEBP", "PPM", "JPEG2000", "AVIF"])


def _deep_colour(stream: IO[bytes], page: int = 0) -> NDArray[Any]:
    """Pillow keeps only the high byte of 16-bit colour, which leaves little of a 12-bit picture."""
    stream.seek(0)
    content, flags = np.frombuffer(stream.read(), np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
    pages = cv2.imdecodemulti(content, flags, range=(page, page + 1))[1] if page else [cv2.imdecode(content, flags)]
    if len(pages) == 0 or pages[0] is None:
        raise OSError("its pixels cannot be decoded")
    return pages[0][..., ::-1]


def _raster(path: Path, stream: IO[bytes], page: int = 0) -> NDArray[Any]:
    image = _open_raster(stream)
    if page:
        image.seek(page)
    check_size(image.height, image.width)
    if image.format in ("GIF", "WEBP", "PNG", "AVIF") and getattr(image, "is_animated", False):
        raise VesselError("it is an animation, not one photograph")
    codec, _, _, arguments = image.tile[0] if image.format in ("PNG", "PPM") else ("", None, 0, None)  # type: ignore[attr-defined]
    if image.mode.startswith("RGB") and (";16" in str(arguments) or codec == "ppm" or image.format == "JPEG2000"):
        return _deep_colour(stream)
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode not in ("L", "LA", "RGB", "RGBA", "F") and not image.mode.startswith("I"):
        image = image.convert("L" if image.mode == "1" else "RGBA" if image.has_transparency_data else "RGB")
    return np.asarray(image)


def _tiff(path: Path, stream: IO[bytes]) -> NDArray[Any]:
    """The one picture of a file. Pages that are marked as its thumbnails, or as its transparency, do not count."""
    import tifffile

    with tifffile.TiffFile(stream) as tiff:
        pages: list[Any] = list(islice(tiff.pages, _MOST_PAGES))
        pages += [below for page in pages for below in page.pages or ()]
        if any(page.photometric in (tifffile.PHOTOMETRIC.CFA, tifffile.PHOTOMETRIC.LINEAR_RAW) for page in pages):
            raise VesselError(_unsupported("a camera's raw file"))
        pictures = [page for page in pages if not (page.is_reduced or page.is_mask)]
        if len(pictures) > 1:
            raise VesselError(f"it is a stack of {max(len(tiff.pages), 2)} pictures, not one photograph")
        page = (pictures or pages)[0]
        check_size(page.imagelength, page.imagewidth)
        if max(np.add(page.dataoffsets, page.databytecounts)) > tiff.filehandle.size:
            raise EOFError("it ends before its pixels do")
        is_deep = page.samplesperpixel > 1 and page.bitspersample > 8
        # OpenCV scrambles separate planes and knows no two channels, and only tifffile reads sub-pages.
        is_plain = page.planarconfig == tifffile.PLANARCONFIG.CONTIG and page.samplesperpixel > 2
        if page.is_subifd or (is_deep and not is_plain):
            return turn(channels_last(page.asarray()), page.tags.valueof("Orientation", 1))
    stream.seek(0)
    return _deep_colour(stream, page.index) if is_deep else _raster(path, stream, page.index)


def _unsupported(kind: str) -> str:
    return f"it is {kind}, which is not supported: export it as PNG, TIFF or JPEG"


def _refuse(kind: str) -> Decoder:
    def refuse(path: Path, stream: IO[bytes]) -> NDArray[Any]:
        raise VesselError(_unsupported(kind))

    return refuse


def _array(path: Path, stream: IO[bytes]) -> NDArray[Any]:
    pixels = channels_last(np.load(path, mmap_mode="r"))
    check_size(*pixels.shape[:2])
    return np.array(pixels)


_SIGNATURES: list[tuple[bytes, Decoder]] = [
    (dicom.SIGNATURE, dicom.dicom),
    (rb"II\*\0.{4}CR|.{4}ftypcrx |FUJIFILMCCD-RAW|IIR[OS]|IIU\0", _refuse("a camera's raw file")),
    (rb".{4}ftyp(.{4}){0,6}avi[fs]|\0\0\0\x0cjP  |\xff\x4f\xff\x51", _raster),
    (rb".{4}ftyp(he[iv][cxms]|m[is]f1)", _refuse("HEIC")),
    (rb"\xff\x0a|\0\0\0\x0cJXL ", _refuse("JPEG XL")),
    (rb"8BPS", _refuse("a Photoshop file")),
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
    raise VesselError("not an image: expected JPEG, PNG, TIFF, DICOM or another of the formats in the manual")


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
        except MemoryError as error:
            raise VesselError(cause_of(error)) from error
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
            return _decoder(stream) is not _array  # a NumPy file in a folder is not taken for a photograph
    except (PermissionError, FileNotFoundError):  # it may be a picture, and reading it will report the cause
        return True
    except (VesselError, OSError, EOFError, zlib.error):
        return False


def exif_orientation(path: StrPath) -> int:
    """The EXIF orientation of a file, 1 (upright) if it has none."""
    try:
        with _opened(Path(path)) as stream:
            # The base class's method reads only the header. PNG's own decodes all the pixels, to look behind them.
            orientation = Image.Image.getexif(_open_raster(stream)).get(ExifTags.Base.Orientation)
    except Image.UnidentifiedImageError:
        return 1
    return int(orientation) if orientation in range(1, 9) else 1  # type: ignore[arg-type]
