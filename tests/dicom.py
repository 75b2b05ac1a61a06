"""DICOM objects as a fundus camera writes them, and the checks on a SEG."""

import numpy as np
import pydicom
from pydicom import uid

NAME, NUMBER = "Müller^Jörg", "MRN7731904"
STUDY = uid.generate_uid()
VL_PHOTOGRAPHIC = "1.2.840.10008.5.1.4.1.1.77.1.4"


def region(code, scheme="SCT"):
    item = pydicom.Dataset()
    item.update({"CodeValue": code, "CodingSchemeDesignator": scheme, "CodeMeaning": "a part of the eye"})
    return [item]


def photograph_file(path, rgb, series=1, side="R", **changes):
    data = pydicom.Dataset()
    data.file_meta = pydicom.dataset.FileMetaDataset()
    data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    data.update(
        {"SpecificCharacterSet": "ISO_IR 100", "PatientName": NAME, "PatientID": NUMBER, "StudyInstanceUID": STUDY}
        | {"SOPClassUID": uid.OphthalmicPhotography8BitImageStorage, "SOPInstanceUID": uid.generate_uid()}
        | {"SeriesInstanceUID": uid.generate_uid(), "SeriesNumber": series, "InstanceNumber": 1, "Modality": "OP"}
        | {"ImageLaterality": side, "PatientOrientation": ["L", "F"], "StudyDate": "20240229"}
        | {"NumberOfFrames": 1, "Rows": len(rgb), "Columns": rgb.shape[1], "PhotometricInterpretation": "RGB"}
        | {"SamplesPerPixel": 3, "PlanarConfiguration": 0, "PixelRepresentation": 0}
        | {"BitsAllocated": 8, "BitsStored": 8, "HighBit": 7, "PixelData": rgb.tobytes()}
        | changes
    )
    return write_dicom(data, path)


def write_dicom(data, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if pydicom.__version__.startswith("2"):
        data.is_little_endian, data.is_implicit_VR = True, False
        data.save_as(path, write_like_original=False)
    else:
        data.save_as(path, enforce_file_format=True)
    return path


def mask_in_seg(path, source_path):
    """The mask as highdicom reads it by its source's UID, once the references and the codes are checked."""
    import highdicom
    from pydicom.sr.codedict import codes

    seg, source = highdicom.seg.segread(path), pydicom.dcmread(source_path)
    assert seg.get_source_image_uids() == [(source.StudyInstanceUID, source.SeriesInstanceUID, source.SOPInstanceUID)]
    assert (seg.PatientName, seg.PatientID, seg.ImageLaterality) == (NAME, NUMBER, source.ImageLaterality)
    segment = seg.get_segment_description(1)
    assert segment.segmented_property_type == codes.SCT.BloodVessel
    side = {"R": codes.SCT.Right, "L": codes.SCT.Left}[source.ImageLaterality]
    assert [(region.unmodified, list(region.modifiers)) for region in segment.anatomic_regions] == [
        (codes.SCT.Retina, [side])
    ]
    assert segment.algorithm_identification.version.startswith(seg.SoftwareVersions)
    assert not {"PixelSpacing", "SliceThickness"} & {element.keyword for element in seg.iterall()}
    return np.asarray(seg.get_pixels_by_source_instance([source.SOPInstanceUID]))[0, ..., 0] > 0


def masks_in_seg(path, source_path):
    """Each segment's mask as highdicom reads it, named by its code; and the names of those that are corrected."""
    import highdicom
    from pydicom.sr.codedict import codes

    sct, seg = codes.SCT, highdicom.seg.segread(path)
    known = {"vessel": sct.BloodVessel, "artery": sct.Artery, "vein": sct.Vein}
    known |= {"disc": sct.OpticNerveHead, "fovea": sct.FoveaCentralis}
    pixels = np.asarray(seg.get_pixels_by_source_instance([pydicom.dcmread(source_path).SOPInstanceUID]))[0]
    masks, corrected = {}, []
    for number in seg.segment_numbers:
        segment = seg.get_segment_description(number)
        (name,) = (name for name, code in known.items() if segment.segmented_property_type == code)
        masks[name] = pixels[..., number - 1] > 0
        corrected += [name] * (segment.SegmentAlgorithmType == "SEMIAUTOMATIC")
    return masks, corrected
