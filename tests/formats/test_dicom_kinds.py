from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from pydicom import uid
from pydicom.sr.codedict import codes

from monai_vessel import Segmenter
from monai_vessel.data import synthetic_fundus
from monai_vessel.formats.dicom_kinds import objection_to_file
from tests.dicom import VL_PHOTOGRAPHIC, photograph_file, region
from tests.helpers import command, dice, run_bundle, table

EYE = synthetic_fundus(0, (150, 170)).photograph
CAPTURE = {"SOPClassUID": uid.SecondaryCaptureImageStorage}


@pytest.mark.parametrize(
    ("header", "words"),
    [
        ({"AnatomicRegionSequence": region(codes.SCT.Retina.value)}, ""),
        ({"SOPClassUID": VL_PHOTOGRAPHIC, "Modality": "XC"}, ""),
        (CAPTURE | {"Modality": "OT"}, ""),
        ({"SOPClassUID": "1.2.276.0.75.2.2.40.6"}, ""),  # a maker's own
        (CAPTURE | {"Modality": "US"}, "modality US"),
        ({"SOPClassUID": uid.OphthalmicTomographyImageStorage}, "Tomography"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "", "ICG"]}, "angiogram"),
        ({"AnatomicRegionSequence": region(codes.SCT.Cornea.value)}, "cornea"),
        ({"AnatomicRegionSequence": region("T-AA500", "SRT")}, "iris"),
        (CAPTURE | {"BodyPartExamined": "EYELID"}, "eyelid"),
    ],
)
def test_the_header_decides_first(header, words, tmp_path):
    objection = objection_to_file(photograph_file(tmp_path / "a.dcm", EYE, **header))
    assert (bool(objection), words in objection) == (bool(words), True)


def test_segment_passes_over_a_cornea_in_a_folder_and_refuses_one_that_is_named(quick_bundle, desk):
    photograph_file(Path("in/eye.dcm"), EYE)
    cornea = photograph_file(Path("in/front.dcm"), EYE[::-1], AnatomicRegionSequence=region("28726007"))
    for given, status in (("in", 0), (cornea, 1)):
        result = command("segment", given, "-o", "out", "--measure", "--model", quick_bundle)
        assert (result.exit_code, "it shows the cornea" in result.output) == (status, True)
        assert [row["mask"] for row in table("out/measurements.csv").values() if row["mask"]] == ["eye_mask.png"]


def test_the_angle_of_view_sets_the_scale_in_every_interface(photograph, quick_bundle, desk):
    round_field = photograph * cv2.circle(np.zeros((*photograph.shape[:2], 1), np.uint8), (350, 320), 280, 1, -1)
    wide = photograph_file(Path("in/wide.dcm"), round_field, HorizontalFieldOfView=90.0)
    usual = photograph_file(Path("usual.dcm"), round_field, HorizontalFieldOfView=50.0)
    plain, doubled = (Segmenter(quick_bundle, scale=scale)(round_field).mask for scale in (1, 2))
    assert (
        dice(Segmenter(quick_bundle)(usual).mask, plain)
        == dice(Segmenter(quick_bundle, scale=1)(wide).mask, plain)
        == 1
    )
    assert dice(Segmenter(quick_bundle)(wide).mask, doubled) == 1 > dice(plain, doubled)
    run_bundle("inference", quick_bundle, dataset_dir="in")
    assert dice(Image.open("out/wide_mask.png"), doubled) > 0.999
