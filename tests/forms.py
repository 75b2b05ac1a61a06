"""The ways in which people save one picture. Each writer takes a folder and RGB pixels, and returns the file."""

import gzip
import io

import cv2
import nibabel
import numpy as np
import pydicom
import SimpleITK
import tifffile
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from tests.dicom import write_dicom
from tests.helpers import save

UNDO_EXIF = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def turned(path, pixels, orientation, **options):
    exif = Image.Exif()
    exif[274] = orientation
    return save(path, Image.fromarray(pixels).transpose(UNDO_EXIF[orientation]), exif=exif, **options)


def pillow(name, mode="RGB", **options):
    return lambda folder, rgb: save(folder / name, Image.fromarray(rgb).convert(mode), **options)


def deep(name, white, *options):
    def write(folder, rgb):
        cv2.imwrite(str(folder / name), np.rint(rgb[..., ::-1] * (white / 255)).astype(np.uint16), options)
        return folder / name

    return write


def tiff(change, **options):
    def write(folder, rgb):
        tifffile.imwrite(folder / "a.tif", change(rgb), photometric="rgb", **options)
        return folder / "a.tif"

    return write


def gzipped(folder, rgb):
    (folder / "a.ppm.gz").write_bytes(gzip.compress(save(folder / "plain.ppm", rgb).read_bytes(), 1))
    return folder / "a.ppm.gz"


def renamed(writer, name):
    return lambda folder, rgb: writer(folder, rgb).rename(folder / name)


def itk(name, as_volume=False):
    def write(folder, pixels):
        image = SimpleITK.GetImageFromArray(pixels[None] if as_volume else pixels, isVector=pixels.ndim == 3)
        image.SetSpacing([0.0847] * image.GetDimension())
        SimpleITK.WriteImage(image, str(folder / name))
        return folder / name

    return write


def nifti_rgb24(folder, rgb):
    packed = np.ascontiguousarray(rgb.swapaxes(0, 1)).view([("R", "u1"), ("G", "u1"), ("B", "u1")])
    nibabel.save(nibabel.Nifti1Image(packed, np.diag([-1.0, -1, 1, 1])), folder / "a.nii")
    return folder / "a.nii"


def nifti(affine, reorient=None):
    def write(folder, pixels):
        image = nibabel.Nifti1Image(pixels.swapaxes(0, 1)[:, :, None], affine)
        nibabel.save(image if reorient is None else image.as_reoriented(np.array(reorient)), folder / "a.nii.gz")
        return folder / "a.nii.gz"

    return write


def dicom(colours="RGB", jpeg=False, planar=0, bits=8, **options):
    def write(folder, rgb):
        data = pydicom.Dataset()
        data.file_meta = pydicom.dataset.FileMetaDataset()
        data.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit if jpeg else uid.ExplicitVRLittleEndian
        data.SOPClassUID, data.SOPInstanceUID = uid.OphthalmicPhotography8BitImageStorage, uid.generate_uid()
        data.Modality, data.NumberOfFrames, data.PhotometricInterpretation = "OP", 1, colours
        data.Rows, data.Columns = rgb.shape[:2]
        data.BitsAllocated, data.BitsStored, data.HighBit, data.PixelRepresentation = (
            8 + 8 * (bits > 8),
            bits,
            bits - 1,
            0,
        )
        if colours.startswith("MONO"):
            grey = 255 - rgb[..., 1] if colours == "MONOCHROME1" else rgb[..., 1]
            data.SamplesPerPixel = 1
            data.PixelData = np.rint(grey * ((2**bits - 1) / 255)).astype(f"<u{data.BitsAllocated // 8}").tobytes()
        else:
            data.SamplesPerPixel, data.PlanarConfiguration = 3, planar
            data.PixelData = (rgb.transpose(2, 0, 1) if planar else rgb).tobytes()
        if jpeg:
            Image.fromarray(rgb).save(file := io.BytesIO(), "JPEG", **{"quality": 95, "subsampling": 1} | options)
            data.PixelData = encapsulate([file.getvalue()])
        return write_dicom(data, folder / "a.dcm")

    return write


def without_preamble(keeps_meta):
    def write(folder, rgb):
        content = dicom()(folder, rgb).read_bytes()
        start = 132 if keeps_meta else 144 + int.from_bytes(content[140:144], "little")
        (folder / "IM0001").write_bytes(content[start:])
        return folder / "IM0001"

    return write


def implicit_without_preamble(folder, rgb):
    data, file = pydicom.dcmread(dicom()(folder, rgb)), pydicom.filebase.DicomBytesIO()
    file.is_little_endian, file.is_implicit_VR = True, True
    pydicom.filewriter.write_dataset(file, data)
    (folder / "IM0001").write_bytes(file.getvalue())
    return folder / "IM0001"


def unmarked_rgb_jpeg_dicom(folder, rgb):
    """RGB in a JPEG that has no marker to say so, as the DICOM standard asks."""
    data = pydicom.dcmread(dicom(jpeg=True)(folder, rgb))
    Image.frombytes("YCbCr", rgb.shape[1::-1], rgb.tobytes()).save(
        file := io.BytesIO(), "JPEG", quality=95, subsampling=0
    )
    data.PixelData = encapsulate([file.getvalue()[:2] + file.getvalue()[20:]])  # less its JFIF segment
    return write_dicom(data, folder / "a.dcm")


def thumbnail_first(scale=1, below=False):
    def write(folder, rgb):
        with tifffile.TiffWriter(folder / "a.tif") as file:
            file.write(rgb[::4, ::4], subfiletype=1, subifds=1 if below else None)
            file.write(rgb * scale, photometric="rgb")
        return folder / "a.tif"

    return write


def lossless_jpeg_dicom(folder, rgb):
    writer = SimpleITK.ImageFileWriter()
    writer.SetFileName(str(folder / "a.dcm"))
    writer.SetCompressor("JPEG")
    writer.UseCompressionOn()
    writer.Execute(SimpleITK.GetImageFromArray(rgb, isVector=True))
    assert pydicom.dcmread(folder / "a.dcm").file_meta.TransferSyntaxUID == uid.JPEGLosslessSV1
    return folder / "a.dcm"


LPS = np.diag([-1.0, -1, 1, 1])

EXACT = {
    "png": pillow("a.png"),
    "upper case": pillow("A.PNG"),
    "other scripts": pillow("眼底 глаз.png"),
    "wrong extension": pillow("a.jpg", format="PNG"),
    "no extension": pillow("a", format="BMP"),
    "lzw tiff": pillow("a.tif", compression="tiff_lzw", dpi=(300, 300)),
    "webp": pillow("a.webp", lossless=True, method=0),
    "ppm.gz": gzipped,
    "alpha": pillow("a.png", "RGBA"),
    "cmyk tiff": pillow("a.tif", "CMYK"),
    "16-bit png": deep("a.png", 65535),
    "12-bit png": deep("a.png", 4095),
    "12-bit tiff": deep("a.tif", 4095),
    "12-bit ppm": deep("a.ppm", 4095),
    "float tiff": tiff(lambda rgb: rgb.astype(np.float32) / 255),
    "planar tiff": tiff(lambda rgb: rgb.transpose(2, 0, 1), planarconfig="separate"),
    "planar 16-bit tiff": tiff(lambda rgb: rgb.transpose(2, 0, 1) * np.uint16(257), planarconfig="separate"),
    "turned 16-bit tiff": tiff(lambda rgb: np.rot90(rgb) * np.uint16(257), extratags=[(274, "H", 1, 6)]),
    "turned tiff": lambda folder, rgb: turned(folder / "a.tif", rgb, 6),
    **{f"exif {n}": lambda folder, rgb, n=n: turned(folder / "a.png", rgb, n) for n in UNDO_EXIF},
    "thumbnail first": thumbnail_first(),
    "thumbnail before 16 bits": thumbnail_first(np.uint16(257)),
    "picture below its thumbnail": thumbnail_first(below=True),
    "jpeg 2000": pillow("a.jp2"),
    "jpeg 2000 codestream": renamed(pillow("a.j2k"), "a"),
    "12-bit jpeg 2000": deep("a.jp2", 4095, cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000),
    "dicom": dicom(),
    "dicom without preamble": without_preamble(True),
    "dicom without preamble or meta": without_preamble(False),
    "implicit dicom without preamble": implicit_without_preamble,
    "planar dicom": dicom(planar=1),
    "dicom without extension": renamed(dicom(), "IM0001"),
    "lossless jpeg dicom": lossless_jpeg_dicom,
    "nifti vector": itk("a.nii.gz"),
    "nifti rgb24": nifti_rgb24,
    "nifti as .jpg": renamed(itk("a.nii.gz"), "a.jpg"),
    "nrrd": itk("a.nrrd"),
    "nrrd volume": itk("a.nrrd", as_volume=True),
    "nrrd as .PNG": renamed(itk("a.nrrd"), "глаз.PNG"),
    "mha": itk("a.mha"),
    "mhd": itk("a.mhd", as_volume=True),
    "mha as .tif": renamed(itk("a.mha"), "a.tif"),
}

LOSSY = {
    "jpeg": pillow("a.JPG", quality=90),
    "cmyk jpeg": pillow("a.jpg", "CMYK", quality=95),
    "turned jpeg": lambda folder, rgb: turned(folder / "a.jpg", rgb, 6, quality=95),
    "lossy webp": pillow("a.webp", quality=95),
    "jpeg dicom": dicom("YBR_FULL_422", jpeg=True),
    "jpeg dicom that declares rgb": dicom("RGB", jpeg=True),
    "rgb jpeg dicom": dicom("RGB", jpeg=True, keep_rgb=True, subsampling=0),
    "unmarked rgb jpeg dicom": unmarked_rgb_jpeg_dicom,
    "avif": pillow("a.avif", quality=95, speed=10),
    "gif": lambda folder, rgb: save(folder / "a.gif", rgb),
    "palette png": lambda folder, rgb: save(
        folder / "a.png", Image.fromarray(rgb).quantize(256, Image.Quantize.MEDIANCUT)
    ),
}

GREEN = {
    "grey png": lambda folder, rgb: save(folder / "a.png", rgb[..., 1]),
    "grey and alpha": lambda folder, rgb: save(folder / "a.png", Image.fromarray(rgb[..., 1]).convert("LA")),
    "grey 16-bit": lambda folder, rgb: save(folder / "a.png", rgb[..., 1] * np.uint16(257)),
    "grey 12-bit dicom": dicom("MONOCHROME2", bits=12),
    "inverted dicom": dicom("MONOCHROME1"),
}
