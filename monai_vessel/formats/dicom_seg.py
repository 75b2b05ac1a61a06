"""Write a mask as a DICOM Segmentation of its photograph.

highdicom writes one for an ophthalmic photograph only if it is given a pixel spacing and a slice thickness, which
would have to be made up. The standard needs neither, so this writes the few modules itself.
"""

from copy import deepcopy
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, SegmentationStorage, generate_uid

from monai_vessel import __version__
from monai_vessel.errors import VesselError
from monai_vessel.formats.dicom import dicom_header
from monai_vessel.formats.files import atomic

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


def _item(**attributes: Any) -> Any:
    item: Any = Dataset()
    item.update(attributes)
    return item


def _code(scheme: str, value: str, meaning: str, **more: Any) -> list[Dataset]:
    return [_item(CodeValue=value, CodingSchemeDesignator=scheme, CodeMeaning=meaning, **more)]


def _segment(side: str, model: str, version: str, corrected: bool) -> Dataset:
    modifier = {"AnatomicRegionModifierSequence": _code("SCT", *_SIDES[side])} if side in _SIDES else {}
    family = _code("DCM", "123110", "Artificial Intelligence")
    return _item(
        SegmentNumber=1,
        SegmentLabel="Retinal vessels",
        SegmentAlgorithmType="SEMIAUTOMATIC" if corrected else "AUTOMATIC",
        SegmentAlgorithmName=model,
        SegmentedPropertyCategoryCodeSequence=_code("SCT", "91723000", "Anatomical Structure"),
        SegmentedPropertyTypeCodeSequence=_code("SCT", "59820001", "Blood vessel"),
        AnatomicRegionSequence=_code("SCT", "5665001", "Retina", **modifier),
        SegmentationAlgorithmIdentificationSequence=[
            _item(AlgorithmFamilyCodeSequence=family, AlgorithmName=model, AlgorithmVersion=version)
        ],
    )


def _frames(reference: dict[str, str]) -> dict[str, Any]:
    """The one frame: what it is derived from, and which segment it shows."""
    origin = _item(
        **reference,
        SpatialLocationsPreserved="YES",
        PurposeOfReferenceCodeSequence=_code("DCM", "121322", "Source image for image processing operation"),
    )
    frame = _item(
        DerivationImageSequence=[
            _item(SourceImageSequence=[origin], DerivationCodeSequence=_code("DCM", "113076", "Segmentation"))
        ],
        FrameContentSequence=[_item(DimensionIndexValues=1)],
        SegmentIdentificationSequence=[_item(ReferencedSegmentNumber=1)],
    )
    organisation = {"DimensionOrganizationUID": generate_uid(None)}
    by_segment = {"DimensionIndexPointer": 0x0062000B, "FunctionalGroupPointer": 0x0062000A}
    return {
        "NumberOfFrames": 1,
        "SharedFunctionalGroupsSequence": [_item()],
        "PerFrameFunctionalGroupsSequence": [frame],
        "DimensionOrganizationSequence": [_item(**organisation)],
        "DimensionIndexSequence": [_item(**organisation, **by_segment)],
    }


def write_segmentation(
    path: Path,
    mask: NDArray[np.bool_],
    photograph: Path,
    model: str,
    digest: str,
    comment: str = "",
    corrected: bool = False,
) -> None:
    """Write, atomically, a new series in the study of the DICOM file ``photograph``.

    Args:
        path: the file to write.
        mask: (rows, columns), on the photograph's grid.
        photograph: the source.
        model: the algorithm's name.
        digest: a hash of the model and its options. Its start is part of the algorithm's version.
        comment: stored as Image Comments.
        corrected: whether a person has changed the model's mask.
    """
    source = dicom_header(photograph)
    for keyword in ("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID"):
        if not source.get(keyword):
            raise VesselError(f"it has no {keyword}, so a DICOM SEG cannot refer to it")
    copied = (*_ALWAYS_COPIED, *_COPIED_IF_THERE)
    text = _item(SpecificCharacterSet=source.get("SpecificCharacterSet"))  # other elements may not even convert
    for keyword in (keyword for keyword in copied if keyword in source):
        text.add(deepcopy(source[keyword]))
    text.decode()  # from the source's character set
    reference = {"ReferencedSOPClassUID": source.SOPClassUID, "ReferencedSOPInstanceUID": source.SOPInstanceUID}
    side, now = source.get("ImageLaterality") or source.get("Laterality") or "U", datetime.now()
    date, time = now.strftime("%Y%m%d"), now.strftime("%H%M%S")
    seg = _item(SpecificCharacterSet="ISO_IR 192", **dict.fromkeys(_ALWAYS_COPIED))
    for keyword in (keyword for keyword in copied if keyword in text):
        seg.add(text[keyword])
    seg.update(
        {"SOPClassUID": SegmentationStorage, "SOPInstanceUID": generate_uid(None), "InstanceNumber": 1}
        | {"Modality": "SEG", "SeriesInstanceUID": generate_uid(None), "SeriesNumber": 9000}
        | {"SeriesDescription": "Retinal vessels (research, not for diagnosis)", "ImageComments": comment}
        | {"SeriesDate": date, "SeriesTime": time, "ContentDate": date, "ContentTime": time}
        | {"Manufacturer": "monai_vessel", "ManufacturerModelName": "monai_vessel", "DeviceSerialNumber": "none"}
        | {"SoftwareVersions": __version__, "ImageType": ["DERIVED", "PRIMARY"], "ImageLaterality": side}
        | {"ContentLabel": "VESSELS", "ContentDescription": "Retinal vessels", "ContentCreatorName": None}
        | {"SegmentationType": "BINARY", "SegmentsOverlap": "NO"}
        | {"SegmentSequence": [_segment(side, f"monai_vessel {model}"[:64], f"{__version__}+{digest[:12]}", corrected)]}
        | {"LossyImageCompression": source.get("LossyImageCompression") or "00"}
        | {"SamplesPerPixel": 1, "PhotometricInterpretation": "MONOCHROME2", "PixelRepresentation": 0}
        | {"Rows": len(mask), "Columns": mask.shape[1], "BitsAllocated": 1, "BitsStored": 1, "HighBit": 0}
        | _frames(reference)
    )
    seg.ReferencedSeriesSequence = [
        _item(SeriesInstanceUID=source.SeriesInstanceUID, ReferencedInstanceSequence=[_item(**reference)])
    ]
    seg.add_new("PixelData", "OB", np.packbits(mask, bitorder="little").tobytes())
    seg.file_meta = FileMetaDataset()
    seg.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    if pydicom.__version__.startswith("2"):
        seg.is_little_endian, seg.is_implicit_VR = True, False
    whole_file: Any = {"write_like_original": False} if pydicom.__version__[0] == "2" else {"enforce_file_format": True}
    with atomic(path) as temporary:
        pydicom.dcmwrite(temporary, seg, **whole_file)
