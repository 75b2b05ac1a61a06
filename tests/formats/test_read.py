import pickle
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pydicom
import pytest
import SimpleITK
import tifffile
from PIL import Image

from monai_vessel.data import synthetic_fundus
from monai_vessel.errors import UnreadableError, VesselError
from monai_vessel.formats import read_label, read_photograph
from monai_vessel.formats.decode import decode
from monai_vessel.formats.read import align
from monai_vessel.imaging.retina import lies_on_vessels
from tests import forms
from tests.helpers import dice, save

FUNDUS = synthetic_fundus(3, (150, 180))
RGB, LABEL = FUNDUS.photograph, FUNDUS.label
BYTES, LEFT = LABEL.astype(np.uint8), np.arange(180) < 90


@pytest.mark.parametrize("form", forms.EXACT)
def test_lossless_forms_give_the_same_pixels(form, tmp_path):
    np.testing.assert_array_equal(read_photograph(forms.EXACT[form](tmp_path, RGB)), RGB)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("form", forms.LOSSY)
def test_lossy_forms_give_nearly_the_same_pixels(form, tmp_path):
    assert np.abs(read_photograph(forms.LOSSY[form](tmp_path, RGB)) - RGB.astype(int)).mean() < 3


@pytest.mark.parametrize("form", forms.GREEN)
def test_grey_forms_fill_all_channels(form, tmp_path):
    np.testing.assert_array_equal(read_photograph(forms.GREEN[form](tmp_path, RGB)), RGB[..., [1, 1, 1]])


def test_transparent_surround_is_black(tmp_path):
    rgba = np.dstack([np.where(FUNDUS.fov[..., None], RGB, 200), FUNDUS.fov * 255]).astype(np.uint8)
    np.testing.assert_array_equal(read_photograph(save(tmp_path / "a.png", rgba)), RGB * FUNDUS.fov[..., None])


def palette(indices, colours):
    image = Image.fromarray(indices).convert("P")
    image.putpalette(colours)
    return image


LABELS = {
    "0/1": lambda f: save(f / "a.png", BYTES),
    "0/255": lambda f: save(f / "a.png", BYTES * 255),
    "1-bit tiff": lambda f: save(f / "a.tif", LABEL),
    "16-bit": lambda f: save(f / "a.png", BYTES * np.uint16(65535)),
    "two classes": lambda f: save(f / "a.png", BYTES * (1 + np.arange(180, dtype=np.uint8) % 2)),
    "two classes as greys": lambda f: save(f / "a.png", BYTES * np.where(LEFT, 100, 200).astype(np.uint8)),
    "red and blue as greys": lambda f: save(f / "a.png", BYTES * np.where(LEFT, 29, 76).astype(np.uint8)),
    "dark red and blue": lambda f: save(
        f / "a.png", BYTES[..., None] * np.where(LEFT[:, None], [100, 0, 0], [0, 0, 255]).astype(np.uint8)
    ),
    "one-hot": lambda f: forms.nifti(np.eye(4))(f, np.dstack([1 - BYTES, BYTES * LEFT, BYTES * ~LEFT])),
    "soft edges": lambda f: save(f / "a.png", np.maximum(BYTES * 255, cv2.dilate(BYTES, np.ones((3, 3))) * 60)),
    "palette": lambda f: save(f / "a.png", palette(BYTES, [0, 0, 0, 128, 0, 0])),
    "inverted palette, 3 and 253": lambda f: save(f / "a.gif", palette(1 - BYTES, [253] * 3 + [3] * 3)),
    "blue": lambda f: save(f / "a.png", BYTES[..., None] * np.uint8([0, 0, 255])),
    "opaque rgba": lambda f: save(f / "a.png", Image.fromarray(BYTES * 255).convert("RGBA")),
    "black strokes on a clear layer": lambda f: save(f / "a.png", BYTES[..., None] * np.uint8([0, 0, 0, 255])),
    "slicer nifti": lambda f: forms.itk("a.nii.gz", as_volume=True)(f, LABEL.astype(np.int16)),
    "slicer nrrd": lambda f: forms.itk("a.seg.nrrd", as_volume=True)(f, BYTES),
    "monai nifti": lambda f: forms.nifti(np.eye(4))(f, LABEL.astype(np.float32)),
    "nifti without geometry": lambda f: forms.nifti(None)(f, BYTES),
    "nifti made canonical": lambda f: forms.nifti(forms.LPS, [[0, -1], [1, -1], [2, 1]])(f, BYTES),
    "nifti with swapped axes": lambda f: forms.nifti(forms.LPS, [[1, -1], [0, 1], [2, 1]])(f, BYTES),
}


@pytest.mark.parametrize("form", LABELS)
def test_labels_come_back_as_drawn(form, tmp_path):
    np.testing.assert_array_equal(read_label(LABELS[form](tmp_path)), LABEL)


def test_jpeg_label(tmp_path):
    assert dice(read_label(save(tmp_path / "a.jpg", BYTES * 255)), LABEL) > 0.99


@pytest.mark.parametrize(
    ("vessel", "other", "levels"), [(1, 255, "0, 1, 255"), (128, 255, "0, 128, 255"), (1, 2, "0, 1, 2")]
)
def test_a_label_with_an_area_to_ignore_is_refused_by_its_levels(vessel, other, levels, tmp_path):
    label = BYTES * vessel
    label[:30] = other
    with pytest.raises(UnreadableError, match=f"levels {levels},"):
        read_label(save(tmp_path / "a.png", label))


def test_a_dim_class_in_a_jpeg_is_refused(tmp_path):
    label = synthetic_fundus(3, (700, 700)).label
    with pytest.raises(UnreadableError, match="two levels"):
        read_label(save(tmp_path / "a.jpg", label * np.where(np.arange(700) < 350, 80, 250).astype(np.uint8)))


def test_empty_label_is_empty_and_a_negative_is_refused(tmp_path):
    assert not read_label(save(tmp_path / "a.png", BYTES * 0)).any()
    with pytest.raises(UnreadableError, match="bright vessels on a dark ground"):
        read_label(save(tmp_path / "b.png", 255 - BYTES * 255))


@pytest.mark.parametrize("orientation", forms.UNDO_EXIF)
@pytest.mark.parametrize("columns", [150, 180], ids=["square", "wide"])
def test_label_may_follow_the_turned_or_the_stored_photograph(orientation, columns, tmp_path):
    label = LABEL[:, :columns]
    source = forms.turned(tmp_path / "a.jpg", RGB[:, :columns], orientation, quality=95)
    stored = np.asarray(Image.fromarray(label).transpose(forms.UNDO_EXIF[orientation]))
    for drawn in (label, stored):
        np.testing.assert_array_equal(align(drawn, "label", read_photograph(source), source), label)


def test_label_of_another_size_names_both_files(tmp_path):
    with pytest.raises(VesselError, match=r"b\.png is 150 x 180 pixels, but .*a\.png is 180 x 150"):
        align(LABEL.T, "b.png", RGB, save(tmp_path / "a.png", RGB))


CUT = ["png", "lzw tiff", "no extension", "webp", "ppm.gz", "16-bit png", "12-bit tiff", "12-bit ppm", "dicom"]
CUT += ["nifti vector", "nifti rgb24", "nrrd", "mha", "jpeg", "gif", "jpeg dicom", "lossless jpeg dicom"]


@pytest.mark.parametrize("form", CUT)
def test_truncated_files_are_named(form, tmp_path):
    path = (forms.EXACT | forms.LOSSY)[form](tmp_path, RGB)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with pytest.raises(UnreadableError, match="truncated") as caught:
        read_photograph(path)
    assert str(pickle.loads(pickle.dumps(caught.value))).startswith(str(path))


def png_header(width, height):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)) + chunk(b"IDAT")
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<html>404</html>", "not an image"),
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "HEIC"),
        (b"II*\0\x10\0\0\0CR\2\0", "raw file"),
        (png_header(10_001, 10_000), "100 megapixels"),
        (png_header(60_000, 60_000), "100 megapixels"),
        (b"NRRD0004\ntype: uchar\ndimension: 2\nsizes: 20000 20000\nencoding: raw\n\n", "100 megapixels"),
    ],
    ids=["empty", "text", "heic", "raw", "just over", "far over", "nrrd"],
)
def test_bad_files_are_refused_from_their_first_bytes(content, cause, tmp_path):
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(UnreadableError, match=cause):
        read_photograph(tmp_path / "a.png")


def test_volumes_and_stacks_are_refused(tmp_path):
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(np.zeros((20, 30, 40), np.uint8)), str(tmp_path / "a.nii"))
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((20, 30, 40), np.uint8))
    with tifffile.TiffWriter(tmp_path / "unequal.tif") as file:
        file.write(RGB)
        file.write(RGB[:100])
    for name in ("a.nii", "a.tif", "unequal.tif"):
        with pytest.raises(UnreadableError, match="not one photograph"):
            read_photograph(tmp_path / name)


def test_the_preview_of_a_raw_file_is_not_taken_for_the_photograph(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.dng") as file:
        file.write(RGB[::4, ::4], subfiletype=1, subifds=1)
        file.write(RGB[..., 1], photometric="cfa")
    with pytest.raises(UnreadableError, match="raw file"):
        read_photograph(tmp_path / "a.dng")


def test_12_bit_jpeg_in_dicom():
    folder = Path(pydicom.__file__).parent / "data" / "test_files"
    pixels = decode(folder / "JPGExtended.dcm")
    assert (pixels.shape, pixels[420, 140], pixels[230, 120]) == (
        (1024, 256),
        244,
        95,
    )  # as pydicom's own tests have it


def test_a_compression_without_a_decoder_is_named(tmp_path):
    path = forms.LOSSY["jpeg dicom"](tmp_path, RGB)
    path.write_bytes(path.read_bytes().replace(b"1.2.840.10008.1.2.4.50", b"1.2.840.10008.1.2.4.92"))
    with pytest.raises(UnreadableError, match=r"not supported \(JPEG 2000 Part 2"):
        read_photograph(path)


def test_a_fov_is_turned_by_the_bright_area_and_a_label_is_tied_to_its_photograph(tmp_path):
    photograph, fov = (np.pad(each, ((0, 30), (0, 0), (0, 0))[: each.ndim]) for each in (RGB, FUNDUS.fov))
    source = forms.turned(tmp_path / "a.png", photograph, 3)
    for drawn in (fov, fov[::-1, ::-1]):
        np.testing.assert_array_equal(align(drawn, "fov", photograph, source, vessels=False), fov)
    others = [LABEL[::-1], np.roll(LABEL, 4, (0, 1)), synthetic_fundus(4, (150, 180)).label]
    assert [lies_on_vessels(label, RGB) for label in (LABEL, *others)] == [True, False, False, False]
    assert lies_on_vessels(LABEL, 255 - RGB)
