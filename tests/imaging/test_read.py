import pickle
import struct
import zlib

import numpy as np
import pytest
import SimpleITK
import tifffile
from PIL import Image

from monai_vessel.data import synthetic_fundus
from monai_vessel.errors import UnreadableError, VesselError
from monai_vessel.imaging import read_label, read_photograph
from monai_vessel.imaging.read import align
from tests import forms
from tests.helpers import dice, save

FUNDUS = synthetic_fundus(3, (150, 180))
RGB, LABEL = FUNDUS.photograph, FUNDUS.label
BYTES = LABEL.astype(np.uint8)


@pytest.mark.parametrize("form", forms.EXACT)
def test_lossless_forms_give_the_same_pixels(form, tmp_path):
    np.testing.assert_array_equal(read_photograph(forms.EXACT[form](tmp_path, RGB)), RGB)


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
        (png_header(10_001, 10_000), "100 megapixels"),
        (png_header(60_000, 60_000), "100 megapixels"),
        (b"NRRD0004\ntype: uchar\ndimension: 2\nsizes: 20000 20000\nencoding: raw\n\n", "100 megapixels"),
    ],
    ids=["empty", "text", "just over", "far over", "nrrd"],
)
def test_bad_files_are_refused_from_their_first_bytes(content, cause, tmp_path):
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(UnreadableError, match=cause):
        read_photograph(tmp_path / "a.png")


def test_volumes_and_stacks_are_refused(tmp_path):
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(np.zeros((20, 30, 40), np.uint8)), str(tmp_path / "a.nii"))
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((20, 30, 40), np.uint8))
    for name in ("a.nii", "a.tif"):
        with pytest.raises(UnreadableError, match="not one photograph"):
            read_photograph(tmp_path / name)
