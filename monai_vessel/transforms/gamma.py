"""Gamma correction."""

import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.transforms import Transform

from monai_vessel.imaging.intensity import adjust_gamma
from monai_vessel.transforms.bridge import EachKey, to_array, to_image


class AdjustGamma(Transform):
    """``white * (x / white) ** gamma``, where white is 1, 255 or the top of the input's bit depth. Below 1 brightens.

    MONAI's ``AdjustContrast`` takes white from each image's own maximum, so its curve differs from image to image.

    Args:
        gamma: the exponent, above 0.

    >>> AdjustGamma(0.5)(torch.full((1, 1, 1), 0.25)).item()
    0.5
    """

    def __init__(self, gamma: float = 1 / 1.2) -> None:
        if gamma <= 0:
            raise ValueError(f"gamma must be positive, not {gamma}.")
        self.gamma = gamma

    def __call__(self, img: NdarrayOrTensor) -> torch.Tensor:
        return to_image(adjust_gamma(to_array(img), self.gamma), img)


class AdjustGammad(EachKey):
    """Dictionary form of :class:`AdjustGamma`.

    Args:
        keys: the items to transform.
        gamma: the exponent, above 0.
        allow_missing_keys: whether a key may be missing.
    """

    def __init__(self, keys: KeysCollection, gamma: float = 1 / 1.2, *, allow_missing_keys: bool = False) -> None:
        super().__init__(keys, AdjustGamma(gamma), allow_missing_keys)
