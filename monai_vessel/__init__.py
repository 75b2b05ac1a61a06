"""Segment the blood vessels in fundus photographs. Research software, not a medical device.

Importing this package loads neither torch nor MONAI; ``networks``, ``transforms``, ``metrics`` and ``training`` do.
"""

import os
from typing import TYPE_CHECKING, Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reads this as it loads, and otherwise sends telemetry

if TYPE_CHECKING:
    from monai_vessel.inference.segmenter import Segmentation, Segmenter

__version__ = "0.3.0"
__all__ = ["Segmentation", "Segmenter"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        from monai_vessel.inference import segmenter

        return getattr(segmenter, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
