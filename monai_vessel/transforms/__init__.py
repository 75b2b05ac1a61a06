"""MONAI transforms for fundus photographs, each as ``Name`` for arrays and ``Named`` for dictionaries."""

from monai_vessel.transforms.clahe import CLAHE, CLAHEd
from monai_vessel.transforms.crop import CropToFOV, CropToFOVd
from monai_vessel.transforms.distortion import RandOpticalDistortion, RandOpticalDistortiond
from monai_vessel.transforms.fov import FindFOV, FindFOVd
from monai_vessel.transforms.gamma import AdjustGamma, AdjustGammad
from monai_vessel.transforms.grey import ToGrey, ToGreyd
from monai_vessel.transforms.layout import EnsureFundusLayout, EnsureFundusLayoutd
from monai_vessel.transforms.load import LoadImageRGB, LoadImageRGBd
from monai_vessel.transforms.load_mask import LoadMask, LoadMaskd
from monai_vessel.transforms.logits import DecodeLogits, DecodeLogitsd
from monai_vessel.transforms.measure import MeasureVessels, MeasureVesselsd
from monai_vessel.transforms.prepare import PrepareFundus, PrepareFundusd
from monai_vessel.transforms.restore import RestoreToPhotograph, RestoreToPhotographd

__all__ = [
    "CLAHE",
    "AdjustGamma",
    "AdjustGammad",
    "CLAHEd",
    "CropToFOV",
    "CropToFOVd",
    "DecodeLogits",
    "DecodeLogitsd",
    "EnsureFundusLayout",
    "EnsureFundusLayoutd",
    "FindFOV",
    "FindFOVd",
    "LoadImageRGB",
    "LoadImageRGBd",
    "LoadMask",
    "LoadMaskd",
    "MeasureVessels",
    "MeasureVesselsd",
    "PrepareFundus",
    "PrepareFundusd",
    "RandOpticalDistortion",
    "RandOpticalDistortiond",
    "RestoreToPhotograph",
    "RestoreToPhotographd",
    "ToGrey",
    "ToGreyd",
]
