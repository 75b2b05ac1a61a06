"""Read DICOM files: their pixels, their header and their spacing."""

import io
import re
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from monai_vessel.errors import VesselError
from monai_vessel.formats.medical import read_with_itk
from monai_vessel.imaging.layout import check_size

SIGNATURE = rb".{128}DICM|\x02\0[\0-\x02]\0(UL|OB|UI)|\x08\0[\0\x05\x08\x12\x16]\0(UL|CS|DA|UI|.\0\0\0)"
"""The standard's preamble, or the first element of a file that was stored without one."""
_JPEG = {f"1.2.840.10008.1.2.4.{kind}" for kind in (50, 51)}
_LOSSLESS_JPEG = {f"1.2.840.10008.1.2.4.{kind}" for kind in (57, 70, 80, 81)}  # with JPEG-LS
_JPEG_2000_AND_RLE = {"1.2.840.10008.1.2.4.90", "1.2.840.10008.1.2.4.91", "1.2.840.10008.1.2.5"}


def _dataset(source: Path | IO[bytes], **options: Any) -> Any:
    import pydicom
    from pydicom import uid

    dataset: Any = pydicom.dcmread(source, force=True, **options)
    if not dataset.file_meta.get("TransferSyntaxUID"):
        is_implicit = dataset.read_implicit_vr if pydicom.__version__[0] == "2" else dataset.original_encoding[0]
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if is_implicit else uid.ExplicitVRLittleEndian
    return dataset


def _jpeg_frame(dataset: Any) -> NDArray[Any]:
    """The JPEG's own markers decide its colour space: cameras declare RGB and store YCbCr."""
    from pydicom import encaps

    frames = getattr(encaps, "generate_frames", None) or encaps.generate_pixel_data_frame  # pydicom 3, or 2
    image: Any = Image.open(io.BytesIO(b"".join(frames(dataset.PixelData))), formats=["JPEG"])
    check_size(image.height, image.width)
    is_unmarked = not {"jfif", "adobe"} & image.info.keys() and all(layer[1:3] == (1, 1) for layer in image.layer)
    if dataset.PhotometricInterpretation == "RGB" and is_unmarked and image.layer[0][0] != ord("R"):
        image.draft("YCbCr", image.size)  # leaves the three channels as they are stored
    return np.asarray(image)


def dicom(path: Path, stream: IO[bytes]) -> NDArray[Any]:
    """The pixels of a file, rows first, as a viewer shows them."""
    import pydicom
    from pydicom import pixel_data_handlers

    dataset = _dataset(stream, defer_size=1024)
    if "Rows" not in dataset or "PixelData" not in dataset:
        raise VesselError("this DICOM object holds no picture, or is truncated")
    check_size(dataset.Rows, dataset.Columns, int(dataset.get("NumberOfFrames") or 1))
    syntax, colours = dataset.file_meta.TransferSyntaxUID, dataset.PhotometricInterpretation
    is_deep_jpeg = syntax in _JPEG and dataset.BitsStored > 8
    if is_deep_jpeg and dataset.SamplesPerPixel > 1:
        raise VesselError("12-bit colour JPEG in DICOM is not supported: export it uncompressed")
    if syntax in _LOSSLESS_JPEG or is_deep_jpeg:  # pydicom has no decoder of its own for these
        return np.asarray(read_with_itk(path, "GDCMImageIO")[1][0])
    if syntax not in _JPEG | _JPEG_2000_AND_RLE and (not syntax.is_transfer_syntax or syntax.is_compressed):
        raise VesselError(f"its DICOM compression is not supported ({syntax.name}): export it uncompressed")
    pixels = _jpeg_frame(dataset) if syntax in _JPEG else dataset.pixel_array
    if colours == "PALETTE COLOR":
        return np.asarray(pixel_data_handlers.apply_color_lut(pixels, dataset))
    if colours == "MONOCHROME1":
        return np.asarray(2**dataset.BitsStored - 1 - pixels)
    # pydicom 3 converts YBR to RGB by itself.
    if colours.startswith("YBR_FULL") and syntax not in _JPEG and pydicom.__version__[0] == "2":
        return np.asarray(pixel_data_handlers.convert_color_space(pixels, colours, "RGB"))
    return pixels


def dicom_header(path: Path) -> Any:
    """A DICOM file without its pixels, or None for any other file."""
    try:
        with path.open("rb") as file:
            is_dicom = re.match(SIGNATURE, file.read(132), re.DOTALL)
        return _dataset(path, stop_before_pixels=True) if is_dicom else None
    except Exception:  # pydicom raises many kinds. Reading the pixels will report the cause
        return None


def _spacing_text(dataset: Any) -> str:
    """The first Pixel Spacing that is not blank, as it is written: pydicom cannot convert a decimal comma."""
    written = getattr(dataset.get_item("PixelSpacing"), "value", None)
    if isinstance(written, bytes) and (text := written.decode("latin-1").strip(" \\\0")):
        return text
    groups = ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence", "PixelMeasuresSequence")
    items = (item for keyword in groups for item in dataset.get(keyword) or ())
    return next(filter(None, map(_spacing_text, items)), "")


def dicom_spacing(path: Path) -> float | None:
    """Millimetres a pixel, if this is a DICOM file that states them.

    Raises:
        VesselError: if its spacing is not one number for both directions.
    """
    if (header := dicom_header(path)) is None or not (text := _spacing_text(header)):
        return None
    try:
        down, across = (float(part.replace(",", ".")) for part in text.split("\\"))
    except ValueError:
        raise VesselError(f"its pixel spacing, '{text[:40]}', is not two numbers") from None
    if abs(down - across) > 0.001 * abs(down):
        raise VesselError(f"its pixels are not square, but {across:g} by {down:g} mm")
    return down if down > 0 else None
