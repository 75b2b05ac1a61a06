"""One channel from three."""

import torch
from monai.config import KeysCollection, NdarrayOrTensor
from monai.transforms import Transform

from monai_vessel.imaging.intensity import Channel, to_grey
from monai_vessel.transforms.bridge import EachKey, to_array, to_image


class ToGrey(Transform):
    """The green channel, or the luminance ``0.3 R + 0.59 G + 0.11 B``. Grey input passes; alpha is ignored.

    Args:
        channel: ``green`` or ``luminance``.

    >>> ToGrey("luminance")(torch.tensor([100.0, 200.0, 0.0]).reshape(3, 1, 1)).round().item()
    148.0
    """

    def __init__(self, channel: Channel = "green") -> None:
        self.channel = channel

    def __call__(self, img: NdarrayOrTensor) -> torch.Tensor:
        array = to_array(img).astype("float32")
        return to_image(to_grey(array[..., :3], self.channel) if array.shape[2] >= 3 else array[..., 0], img)


class ToGreyd(EachKey):
    """Dictionary form of :class:`ToGrey`.

    Args:
        keys: the items to transform.
        channel: ``green`` or ``luminance``.
        allow_missing_keys: whether a key may be missing.
    """

    def __init__(self, keys: KeysCollection, channel: Channel = "green", *, allow_missing_keys: bool = False) -> None:
        super().__init__(keys, ToGrey(channel), allow_missing_keys)
