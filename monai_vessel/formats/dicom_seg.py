"""Write masks as a DICOM Segmentation of its photograph.

highdicom writes one for an ophthalmic photograph only if it is given a pixel spacing and a slice thickness, which
would have to be made up. The standard needs neither, so this writes the few modules itself.
"""

from collections.abc import Sequence
from copy import deepcopy
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import pydicom
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, SegmentationStorage, generate_uid

from monai_vessel import __version__
from monai_vessel.errors import VesselError
from monai_vessel.formats.dicom import dicom_header
from monai_vessel.formats.files import atomic
from monai_vessel.structures import STRUCTURES, VESSEL, Mask

_ALWAYS_COPIED = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex", "PatientOrientation"),
    *("StudyInstanceUID", "StudyDate", "StudyTime", "StudyID", "AccessionNumber", "ReferringPhysicianName"),
)
_COPIED_IF_THERE = (
    *("IssuerOfPatientID", "PatientAge", "PatientIdentityRemoved", "DeidentificationMethod"),
    *("DeidentificationMethodCodeSequence", "StudyDescription", "LossyImageCompressionRatio"),
    "LossyImageCompressionMethod",
)
_SIDES = {"R": ("24028007", "Right"), "L": ("7771000", "Left")}


class Segment(NamedTuple):
    """One structure of a SEG.

    Args:
        structure: its name.
        mask: (rows, columns), on the photograph's grid.
        model: the algorithm's name.
        digest: a hash of the model and its options. Its start is part of the algorithm's version.
        is_corrected: whether a person has changed the model's mask.
    """

    structure: str
    mask: Mask
    model: str
    digest: str
    is_corrected: bool = False


def _item(**attributes: Any) -> Any:
    item: Any = Dataset()
    item.update(attributes)
    return item


def _code(scheme: str, value: str, meaning: str, **more: Any) -> list[Dataset]:
    return [_item(CodeValue=value, CodingSchemeDesignator=scheme, CodeMeaning=meaning, **more)]


def _cielab(colour: tuple[int, int, int]) -> list[int]:
    """A colour as DICOM stores it: L*, a* and b*, each scaled to 16 bits."""
    lab = cv2.cvtColor(np.array([[colour]], np.float32) / 255, cv2.COLOR_RGB2Lab)[0, 0]
    return list(map(int, np.rint(np.add(lab, (0, 128, 128)) / (100, 255, 255) * 65535)))


def _description(number: int, segment: Segment, side: str) -> Dataset:
    structure = STRUCTURES[segment.structure]
    model, version = f"monai_vessel {segment.model}"[:64], f"{__version__}+{segment.digest[:12]}"
    modifier = {"AnatomicRegionModifierSequence": _code("SCT", *_SIDES[side])} if side in _SIDES else {}
    family = _code("DCM", "123110", "Artificial Intelligence")
    return _item(
        SegmentNumber=number,
        SegmentLabel=structure.title,
        RecommendedDisplayCIELabValue=_cielab(structure.colour),
        SegmentAlgorithmType="SEMIAUTOMATIC" if segment.is_corrected else "AUTOMATIC",
        SegmentAlgorithmName=model,
        SegmentedPropertyCategoryCodeSequence=_code("SCT", "91723000", "Anatomical Structure"),
        SegmentedPropertyTypeCodeSequence=_code("SCT", *structure.code),
        AnatomicRegionSequence=_code("SCT", "5665001", "Retina", **modifier),
        SegmentationAlgorithmIdentificationSequence=[
            _item(AlgorithmFamilyCodeSequence=family, AlgorithmName=model, AlgorithmVersion=version)
        ],
    )


def _frame(reference: dict[str, str], number: int) -> Dataset:
    """What a frame is derived from, and which segment it shows."""
    origin = _item(
        **reference,
        SpatialLocationsPreserved="YES",
        PurposeOfReferenceCodeSequence=_code("DCM", "121322", "Source image for image processing operation"),
    )
    return _item(
        DerivationImageSequence=[
            _item(SourceImageSequence=[origin], DerivationCodeSequence=_code("DCM", "113076", "Segmentation"))
        ],
        FrameContentSequence=[_item(DimensionIndexValues=number)],
        SegmentIdentificationSequence=[_item(ReferencedSegmentNumber=number)],
    )


def _frames(reference: dict[str, str], count: int) -> dict[str, Any]:
    """The attributes of so many frames, one for each segment."""
    organisation = {"DimensionOrganizationUID": generate_uid(None)}
    by_segment = {"DimensionIndexPointer": 0x0062000B, "FunctionalGroupPointer": 0x0062000A}
    return {
        "NumberOfFrames": count,
        "SharedFunctionalGroupsSequence": [_item()],
        "PerFrameFunctionalGroupsSequence": [_frame(reference, number) for number in range(1, count + 1)],
        "DimensionOrganizationSequence": [_item(**organisation)],
        "DimensionIndexSequence": [_item(**organisation, **by_segment)],
    }


def write_segmentation(path: Path, segments: Sequence[Segment], photograph: Path, comment: str = "") -> None:
    """Write, atomically, a new series in the study of a DICOM photograph.

    Args:
        path: the file to write.
        segments: what it holds.
        photograph: the source.
        comment: stored as Image Comments.
    """
    source = dicom_header(photograph)
    for keyword in ("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID"):
        if not source.get(keyword):
            raise VesselError(f"it has no {keyword}, so a DICOM SEG cannot refer to it")
    copied = (*_ALWAYS_COPIED, *_COPIED_IF_THERE)
    text = _item(SpecificCharacterSet=source.get("SpecificCharacterSet"))  # other elements may be invalid
    for keyword in (keyword for keyword in copied if keyword in source):
        text.add(deepcopy(source[keyword]))
    text.decode()  # from the source's character set
    reference = {"ReferencedSOPClassUID": source.SOPClassUID, "ReferencedSOPInstanceUID": source.SOPInstanceUID}
    side, now = source.get("ImageLaterality") or source.get("Laterality") or "U", datetime.now()
    date, time = now.strftime("%Y%m%d"), now.strftime("%H%M%S")
    seg = _item(SpecificCharacterSet="ISO_IR 192", **dict.fromkeys(_ALWAYS_COPIED))
    for keyword in (keyword for keyword in copied if keyword in text):
        seg.add(text[keyword])
    content = "vessels" if [segment.structure for segment in segments] == [VESSEL] else "structures"
    frames = np.stack([segment.mask for segment in segments])
    seg.update(
        {"SOPClassUID": SegmentationStorage, "SOPInstanceUID": generate_uid(None), "InstanceNumber": 1}
        | {"Modality": "SEG", "SeriesInstanceUID": generate_uid(None), "SeriesNumber": 9000}
        | {"SeriesDescription": f"Retinal {content} (research, not for diagnosis)", "ImageComments": comment}
        | {"SeriesDate": date, "SeriesTime": time, "ContentDate": date, "ContentTime": time}
        | {"Manufacturer": "monai_vessel", "ManufacturerModelName": "monai_vessel", "DeviceSerialNumber": "none"}
        | {"SoftwareVersions": __version__, "ImageType": ["DERIVED", "PRIMARY"], "ImageLaterality": side}
        | {"ContentLabel": content.upper(), "ContentDescription": f"Retinal {content}", "ContentCreatorName": None}
        | {"SegmentationType": "BINARY", "SegmentsOverlap": "NO" if len(segments) == 1 else "UNDEFINED"}
        | {"SegmentSequence": [_description(number, each, side) for number, each in enumerate(segments, 1)]}
        | {"LossyImageCompression": source.get("LossyImageCompression") or "00"}
        | {"SamplesPerPixel": 1, "PhotometricInterpretation": "MONOCHROME2", "PixelRepresentation": 0}
        | {"Rows": frames.shape[1], "Columns": frames.shape[2], "BitsAllocated": 1, "BitsStored": 1, "HighBit": 0}
        | _frames(reference, len(segments))
    )
    seg.ReferencedSeriesSequence = [
        _item(SeriesInstanceUID=source.SeriesInstanceUID, ReferencedInstanceSequence=[_item(**reference)])
    ]
    seg.add_new("PixelData", "OB", np.packbits(frames, bitorder="little").tobytes())
    seg.file_meta = FileMetaDataset()
    seg.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    if pydicom.__version__.startswith("2"):
        seg.is_little_endian, seg.is_implicit_VR = True, False
    whole_file: Any = {"write_like_original": False} if pydicom.__version__[0] == "2" else {"enforce_file_format": True}
    with atomic(path) as temporary:
        pydicom.dcmwrite(temporary, seg, **whole_file)
