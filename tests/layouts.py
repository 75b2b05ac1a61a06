"""The file names of the public sets, as their archives unpack."""

import gzip
import io

from PIL import Image

from monai_vessel.data import synthetic_fundus

STARE = [1, 2, 3, 4, 5, 44, 77, 81, 82, 139, 162, 163, 235, 236, 239, 240, 255, 291, 319, 324]
DRIVE = {"test": range(1, 21), "training": range(21, 41)}

LAYOUTS = {
    "drive": [
        f"{part}/{name}"
        for part, numbers in DRIVE.items()
        for n in numbers
        for name in (f"images/{n:02}_{part}.tif", f"1st_manual/{n:02}_manual1.gif", f"mask/{n:02}_{part}_mask.gif")
    ],
    "stare": [f"im{n:04}{role}.ppm.gz" for n in STARE for role in ("", ".ah", ".vk")],
    "chase": [
        f"Image_{n:02}{eye}{end}" for n in range(1, 15) for eye in "LR" for end in (".jpg", "_1stHO.png", "_2ndHO.png")
    ],
    "hrf": [
        name
        for stem, ending in (("01_dr", "JPG"), ("01_g", "jpg"), ("01_h", "jpg"))
        for name in (f"images/{stem}.{ending}", f"manual1/{stem}.tif", f"mask/{stem}_mask.tif")
    ],
    "fives": [
        f"FIVES/{part}/{folder}/{stem}.png"
        for part in ("train", "test")
        for folder in ("Original", "Ground truth")
        for stem in ("1_A", "2_D", "3_N")
    ],
}


def touch(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def fill(folder, name):
    """A whole set, in which every photograph is the same small synthetic one."""
    eye = synthetic_fundus(0, (96, 104))
    for path in (touch(folder, [file]) / file for file in LAYOUTS[name]):
        is_label = any(mark in path.name for mark in ("manual", ".ah", ".vk", "HO"))
        pixels = eye.label if is_label else eye.fov if "mask" in path.name else eye.photograph
        Image.fromarray(pixels).save(file := io.BytesIO(), Image.registered_extensions().get(path.suffix, "PPM"))
        path.write_bytes(gzip.compress(file.getvalue()) if path.suffix == ".gz" else file.getvalue())
    return folder
