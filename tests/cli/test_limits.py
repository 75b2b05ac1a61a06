import gzip
import sys

import cv2
import nibabel
import numpy as np
import pytest
from PIL import Image

from tests.helpers import python, save

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory limits")
CAPPED = (
    "import os, resource, runpy; os.environ['OMP_NUM_THREADS'] = '2';"
    "resource.setrlimit(resource.RLIMIT_DATA, (2 << 30,) * 2); runpy.run_module('monai_vessel', run_name='__main__')"
)


def test_what_is_past_a_limit_is_refused_within_two_gigabytes(photograph, tmp_path):
    save(tmp_path / "in" / "eye.jpg", photograph)
    save(tmp_path / "in" / "huge.png", Image.new("1", (10_001, 10_000)))
    (tmp_path / "in" / "vast.ppm.gz").write_bytes(gzip.compress(b"P6 60000 60000 255\n" + bytes(1000)))
    header = nibabel.Nifti1Image(np.zeros((1, 1, 1)), None).header
    header.set_data_shape((2000, 2000, 2000))
    (tmp_path / "in" / "volume.nii").write_bytes(header.binaryblock + bytes(1000))
    result = python("-c", CAPPED, "segment", tmp_path / "in", "-o", tmp_path / "out")
    assert result.stdout.startswith("1 segmented, 0 up to date, 3 failed")
    assert (result.stderr.count("100 megapixels"), result.stderr.count("2000 slices")) == (2, 1)


def test_masks_past_the_limits_of_complexity_are_refused_within_two_gigabytes(tmp_path):
    random = np.random.default_rng(0)
    masks = {f"noise_{side}": random.random((side, side), np.float32) < 0.5 for side in (700, 2000, 4000)}
    masks["grid"] = (np.indices((1000, 1000)) % 4 == 0).any(axis=0)
    masks["blot"] = np.pad(np.ones((2000, 2000), bool), 600)
    for name, mask in (masks | {"bar": np.pad(np.ones((5, 200), bool), 20)}).items():
        save(tmp_path / "in" / f"{name}.png", mask, compress_level=1)
    result = python("-c", CAPPED, "measure", tmp_path / "in", "-o", tmp_path / "a.csv")
    assert (result.stdout[:20], result.stderr.count("too complex")) == ("1 measured, 5 failed", 5)


@pytest.mark.slow
def test_the_largest_photograph_is_segmented_within_two_gigabytes(photograph, tmp_path):
    path = save(tmp_path / "eye.jpg", cv2.resize(photograph, (10_400, 9_500)))
    result = python("-c", CAPPED, "segment", path, "-o", tmp_path / "out", "--report")
    assert result.returncode == 0, result.stderr
