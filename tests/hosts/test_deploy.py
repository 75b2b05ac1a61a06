"""The application in the real App SDK. It needs the `deploy` extra and dicom3tools."""

import subprocess

import numpy as np
import pydicom
import pytest
import skimage.data

from monai_vessel import Segmenter
from monai_vessel.data import synthetic_fundus
from monai_vessel.inference.bundle import shipped_bundles
from monai_vessel.structures import label_map
from tests.dicom import NAME, NUMBER, STUDY, VL_PHOTOGRAPHIC, mask_in_seg, masks_in_seg, photograph_file, region
from tests.helpers import ROOT, dice, python


def deploy(*arguments):
    return python("-m", "monai_vessel.apps.deploy", *arguments)


@pytest.fixture(scope="module")
def study(photograph, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deploy") / f"Müller_{NUMBER}"
    sources = [
        photograph_file(folder / f"{NUMBER}_right", photograph[:, :-1], SOPClassUID=VL_PHOTOGRAPHIC, Modality="XC"),
        photograph_file(folder / "sub" / "left.dcm", photograph[:-1, :0:-1], 2, "L", PixelSpacing=[0.018, 0.018]),
    ]
    photograph_file(folder / "ct.dcm", photograph, 3, SOPClassUID=pydicom.uid.CTImageStorage, Modality="CT")
    photograph_file(folder / "fa.dcm", photograph, 4, ImageType=["ORIGINAL", "PRIMARY", "", "FA"])
    photograph_file(folder / "cornea.dcm", photograph, 6, AnatomicRegionSequence=region("28726007"))
    photograph_file(folder / "face.dcm", skimage.data.astronaut(), 7, SOPClassUID=VL_PHOTOGRAPHIC, Modality="XC")
    cut = photograph_file(folder / f"{NUMBER}_cut.dcm", photograph, 5)
    cut.write_bytes(cut.read_bytes()[:-5000])
    (folder / f"{NUMBER}.txt").write_text("notes")
    return sources, folder.with_name("out"), deploy("-i", folder, "-o", folder.with_name("out"), "-l", "DEBUG")


def test_each_photograph_gets_a_valid_seg_with_the_mask_of_segment(study):
    sources, out, result = study
    segs = {pydicom.dcmread(path).ImageLaterality: path for path in out.glob("*")}
    assert len(list(out.glob("*"))) == 2, result.stderr
    for source, side in zip(sources, "RL", strict=True):
        assert dice(mask_in_seg(segs[side], source), Segmenter()(source).mask) == 1
        verdict = subprocess.run(["dciodvfy", segs[side]], capture_output=True, text=True, errors="replace").stderr
        assert "Segmentation" in verdict.splitlines()
        assert "Error" not in verdict


def test_the_rest_is_passed_over_or_fails_in_words_that_name_no_patient(study):
    result = study[2]
    log = result.stdout + result.stderr
    assert result.returncode == 1
    for message in ("series 3, CT Image Storage", "series 4, an angiogram", "series 5, instance 1: the file is trunc"):
        assert message in log
    assert "series 6, it shows the cornea" in log
    assert "Passed over series 7, instance 1: no retina" in log
    for secret in (*NAME.split("^"), NUMBER, STUDY):
        assert secret not in log


def test_help_names_the_applications_options():
    result = deploy("--help")
    assert result.returncode == 0
    for option in ("--input", "--output", "--model", "--anatomy"):
        assert option in result.stdout


def test_a_secondary_capture_of_a_retina_is_segmented(photograph, tmp_path):
    kind = {"SOPClassUID": pydicom.uid.SecondaryCaptureImageStorage, "Modality": "OT"}
    source = photograph_file(tmp_path / "in" / "capture.dcm", photograph, **kind)
    assert deploy("-i", source.parent, "-o", tmp_path / "out").returncode == 0
    assert dice(mask_in_seg(*(tmp_path / "out").iterdir(), source), Segmenter()(source).mask) == 1


def test_a_packaged_model_and_a_second_run(study, small_bundle, tmp_path):
    for _ in range(2):
        assert deploy("-i", study[0][0], "-o", tmp_path, "-m", small_bundle.parent).returncode == 0
    (seg,) = tmp_path.iterdir()
    assert dice(mask_in_seg(seg, study[0][0]), Segmenter(small_bundle)(study[0][0]).mask) == 1


def test_the_bundles_run_in_the_stock_operator_from_any_folder(photograph, tmp_path):
    np.save(tmp_path / "photograph.npy", photograph)
    result = python(ROOT / "tests" / "hosts" / "stock_operator.py", *shipped_bundles().values(), cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    for name in shipped_bundles():
        segmenter, found = Segmenter(name), np.load(tmp_path / f"{name}.npy")
        masks = segmenter(photograph).masks
        expected = label_map({structure: masks[structure] for structure in segmenter.pipeline.structures})
        assert dice(found, expected) > 0.99
        assert (found != expected).mean() < 0.002


def test_arteries_veins_disc_and_fovea(anatomy_bundle, tmp_path):
    photograph = synthetic_fundus(5, (261, 299)).photograph  # an odd size: frames do not end on a whole byte
    source, expected = photograph_file(tmp_path / "eye.dcm", photograph), Segmenter(anatomy_bundle)(photograph).masks
    assert deploy("-i", source, "-o", tmp_path / "out", "-m", anatomy_bundle).returncode == 0
    (seg,) = (tmp_path / "out").iterdir()
    np.testing.assert_equal(masks_in_seg(seg, source), (expected, []))
    verdict = subprocess.run(["dciodvfy", seg], capture_output=True, text=True, errors="replace").stderr
    assert "Segmentation" in verdict.splitlines() and "Error" not in verdict

    np.save(tmp_path / "photograph.npy", photograph)
    result = python(ROOT / "tests" / "hosts" / "stock_operator.py", anatomy_bundle, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert (np.load(tmp_path / f"{anatomy_bundle.name}.npy") != label_map(expected)).mean() < 0.001


def test_the_shipped_anatomy(photograph, tmp_path):
    source = photograph_file(tmp_path / "eye.dcm", photograph, side="L")
    assert deploy("-i", source, "--anatomy", "-o", tmp_path / "out").returncode == 0
    (seg,) = (tmp_path / "out").iterdir()
    np.testing.assert_equal(masks_in_seg(seg, source), (Segmenter(anatomy=True)(photograph).masks, []))
