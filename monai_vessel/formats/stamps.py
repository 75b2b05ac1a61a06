"""The names of result files, and the stamp in their comment field that tells them from the user's own files."""

import hashlib
import json
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from monai_vessel.formats.read import is_painted
from monai_vessel.formats.write import read_comment
from monai_vessel.structures import STRUCTURES, VESSEL

KINDS = {name: "mask" if name == VESSEL else name for name in STRUCTURES}
"""The kind of result that holds each structure."""
ANATOMY_KINDS = tuple(name for name in STRUCTURES if name != VESSEL)
"""The kinds of all structures but the vessels."""
MASK_KINDS = ("mask", "fov", *ANATOMY_KINDS)
"""The kinds that a person may paint on. The file is then the truth, and the other kinds follow it."""
ENDINGS = {kind: f"_{kind}.png" for kind in (*MASK_KINDS, "probability")} | {
    "overlay": "_overlay.jpg",
    "seg": "_seg.dcm",
}
"""Each kind of result, and how its file's name ends."""


class Stamp(NamedTuple):
    """What a result says of itself. Versions 0.1.0 and 0.2.0 wrote the first three fields."""

    source: str
    """The photograph's file name when the result was made."""
    digest: str
    """The :func:`digest_of` the photograph and of what else the result was made from."""
    checksum: int | None = None
    """The :func:`checksum_of` a mask as it was written."""
    photograph: str | None = None
    """The hash of the photograph's bytes."""
    orientation: int = 1
    """The photograph's EXIF orientation."""
    model: str = ""

    def as_comment(self) -> str:
        return json.dumps({"monai_vessel": self._asdict()})


def digest_of(photograph: str, recipe: str) -> str:
    """One hash for a photograph's hash, and for the text that says what was done to it."""
    return hashlib.sha256((photograph + recipe).encode()).hexdigest()[:32]


def checksum_of(mask: NDArray[Any]) -> int:
    """A checksum of a mask's pixels, whatever file they were saved in."""
    return zlib.crc32(np.packbits(mask).tobytes())


def stamp_of(path: Path) -> Stamp | None:
    """The stamp of a result; None for a missing file or any other."""
    try:
        fields = json.loads(read_comment(path))["monai_vessel"]
        return Stamp(**{name: fields[name] for name in Stamp._fields if name in fields})
    except (ValueError, KeyError, TypeError):
        return None


def kind_of(name: str) -> tuple[str, str] | None:
    """What a file's name begins with, and the kind of result that it ends like, if any."""
    return next(((name.removesuffix(end), kind) for kind, end in ENDINGS.items() if name.endswith(end)), None)


def is_result(path: Path, but: Collection[str] = ()) -> bool:
    """Whether a file is a result, of any kind ``but`` some.

    An editor may drop the stamp, so a file also counts if a stamped result lies beside it. A name such as
    ``1_disc.png`` may as well be a photograph's, so that file must look like a mask too.
    """
    if (named := kind_of(path.name)) is None or named[1] in but:
        return False
    if stamp_of(path):
        return True
    base, kind = named
    has_stamped_sibling = kind != "mask" and any(stamp_of(path.with_name(base + end)) for end in ENDINGS.values())
    return has_stamped_sibling and (kind not in ANATOMY_KINDS or is_painted(path))
