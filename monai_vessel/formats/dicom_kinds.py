"""What a DICOM header says of its picture: whether it can be a photograph of a retina, its angle, and its eye."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from monai_vessel.formats.dicom import dicom_header
from monai_vessel.imaging.landmarks import Eye

DOCUMENT = "it holds no photograph"
"""The objection to a DICOMDIR, a report or a segmentation, which no one takes for a photograph."""
_PHOTOGRAPHS = ("OphthalmicPhotography", "VLPhotographic", "SecondaryCapture")  # in the names of SOP classes
_CAMERAS = {"OP", "XC", "OT", "SC", "GM", "ES", ""}  # the modalities that cameras and converters write
_NOT_THE_FUNDUS = {  # of context group 4209, by their SNOMED CT codes and the older SNOMED RT ones
    "anterior chamber": ("31636006", "T-AA050"),
    "ciliary body": ("29534007", "T-AA400"),
    "conjunctiva": ("29445007", "T-AA860"),
    "cornea": ("28726007", "T-AA200"),
    "eyelid": ("80243003", "T-AA810", "62736007", "T-AA830", "38934000", "T-AA820"),
    "iris": ("41296002", "T-AA500"),
    "lacrimal apparatus": ("43045000", "T-AA862", "13561001", "T-AA910", "3954005", "T-AA940"),
    "lens": ("78076003", "T-AA700"),
    "sclera": ("18619003", "T-AA110"),
}


def objection(header: Any) -> str:
    """Why a header is not that of a fundus photograph, or "" if only the picture can tell. It names no patient."""
    kind = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
    if (keyword := getattr(kind, "keyword", "")) and "Image" not in keyword:
        return DOCUMENT
    if keyword and not any(name in keyword for name in _PHOTOGRAPHS):
        return f"{kind.name} is not photography"
    if "Ophthalmic" not in keyword and (modality := str(header.get("Modality") or "")) not in _CAMERAS:
        return f"the modality {modality[:16]} is not photography"
    if header.get("ContrastBolusAgentSequence") or {"FA", "ICG"} & set(header.get("ImageType") or ()):
        return "an angiogram has bright vessels, which the models do not know"
    regions = {item.get("CodeValue") for item in header.get("AnatomicRegionSequence") or ()}
    for name, codes in _NOT_THE_FUNDUS.items():
        if regions & set(codes) or header.get("BodyPartExamined") == name.upper():
            return f"it shows the {name}, and not the retina"
    return ""


def objection_to_file(path: Path) -> str:
    """:func:`objection`, or "" for a file that is not DICOM."""
    with suppress(Exception):  # pydicom converts values as they are read, and has many errors for bad ones
        return objection(header) if (header := dicom_header(path)) else ""
    return ""


def angle_of_view(path: Path) -> float | None:
    """The horizontal field of view in degrees, if this is a DICOM file that states one that a camera can have."""
    with suppress(Exception):
        if (header := dicom_header(path)) and 10 <= (angle := float(header.HorizontalFieldOfView)) <= 270:
            return angle
    return None


def laterality(path: Path) -> Eye | None:
    """The eye that a DICOM file states, for the image or else for its series."""
    eyes: dict[str, Eye] = {"L": "left", "R": "right"}
    with suppress(Exception):
        if header := dicom_header(path):
            return eyes.get(str(header.get("ImageLaterality") or header.get("Laterality")).strip().upper())
    return None
