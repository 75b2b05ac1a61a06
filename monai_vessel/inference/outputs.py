"""Decide which files each photograph's results go to, and whether they are there already.

Every result carries a stamp in its comment field: which file it is of, and a hash of that file's content, the model
and the options. So there is no state to lose or to lock, and results are told apart from the user's own files.
"""

import hashlib
import json
import os
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from monai_vessel.errors import UnreadableError, VesselError
from monai_vessel.imaging import read_mask
from monai_vessel.imaging.decode import StrPath
from monai_vessel.imaging.files import content_hash, find_pictures, stem_of
from monai_vessel.imaging.write import read_comment, write_picture

ENDINGS = {
    "mask": "_mask.png",
    "probability": "_probability.png",
    "fov": "_fov.png",
    "overlay": "_overlay.jpg",
    "seg": "_seg.dcm",
}


class Stamp(NamedTuple):
    source: str
    digest: str


def _comment(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(read_comment(path))["monai_vessel"])
    except (ValueError, KeyError, TypeError):
        return {}


def stamp_of(path: Path) -> Stamp | None:
    """The stamp of a result; None for a missing file or any other."""
    comment = _comment(path)
    return Stamp(comment["source"], comment["digest"]) if comment.keys() >= set(Stamp._fields) else None


def is_result(path: Path, but: Collection[str] = ()) -> bool:
    """Whether this program wrote a file, as any kind of result ``but`` some."""
    return any(path.name.endswith(end) for kind, end in ENDINGS.items() if kind not in but) and bool(stamp_of(path))


def _checksum(mask: NDArray[Any]) -> int:
    return zlib.crc32(np.packbits(mask).tobytes())


def _is_edited(path: Path) -> bool:
    """Whether someone has painted on a mask of ours. Some editors keep the stamp."""
    try:
        return _comment(path).get("checksum") != _checksum(read_mask(path))
    except UnreadableError:
        return False


@dataclass(frozen=True)
class Job:
    """A photograph, and the path that its results' names begin with."""

    source: Path
    base: Path
    name: str = ""
    """The photograph's path below the folder that was asked for: what tables call it."""

    def path(self, kind: str) -> Path:
        return self.base.with_name(self.base.name + ENDINGS[kind])

    def stamp(self, recipe: str) -> Stamp:
        """The stamp for results of the photograph as it is now, made by ``recipe``."""
        return Stamp(self.source.name, hashlib.sha256((content_hash(self.source) + recipe).encode()).hexdigest()[:32])

    def check_replaceable(self, kind: str) -> None:
        """Refuse, with an :class:`UnreadableError`, to replace a file that is not a result, or a corrected mask."""
        path = self.path(kind)
        if path.exists() and (stamp_of(path) is None or (kind == "mask" and _is_edited(path))):
            cause = f"{path} exists, and is not as this program wrote it. --overwrite replaces it"
            raise UnreadableError(self.source, cause)

    def pending(self, kinds: Iterable[str], stamp: Stamp, overwrite: bool = False) -> list[str]:
        """What has to be written: what is asked for and not up to date, and earlier results that have gone stale.

        Unless ``overwrite`` is on, each has passed :meth:`check_replaceable`.
        """
        pending = []
        for kind in ENDINGS:
            found = stamp_of(self.path(kind))
            if (kind in kinds and (overwrite or found != stamp)) or found not in (None, stamp):
                if not overwrite:
                    self.check_replaceable(kind)
                pending.append(kind)
        return pending

    def write_seg(self, mask: NDArray[np.bool_], stamp: Stamp, model: str, digest: str) -> None:
        from monai_vessel.imaging.dicom_seg import write_segmentation

        write_segmentation(
            self.path("seg"), mask, self.source, model, digest, json.dumps({"monai_vessel": stamp._asdict()})
        )

    def write(self, kind: str, picture: NDArray[Any], stamp: Stamp) -> None:
        comment = stamp._asdict() | ({"checksum": _checksum(picture)} if kind == "mask" else {})
        write_picture(self.path(kind), picture, json.dumps({"monai_vessel": comment}))


def sources(inputs: Iterable[StrPath], own_kinds: Collection[str] = ()) -> dict[Path, Path]:
    """Each picture once, with its place below the output folder. Of results in folders, only ``own_kinds`` count."""
    places: dict[Path, Path] = {}
    for given in (Path(os.path.abspath(Path(str(name)).expanduser())) for name in inputs):
        if not given.is_dir():
            places.setdefault(given, Path(given.name))
            continue
        for path in find_pictures(given):
            if not is_result(path, own_kinds):
                places.setdefault(path, path.relative_to(given))
    namesakes: dict[Path, list[Path]] = {}
    for path, place in places.items():
        namesakes.setdefault(place, []).append(path)
    for paths in (paths for paths in namesakes.values() if len(paths) > 1):
        common = os.path.commonpath(paths)  # a/eye.jpg and b/eye.jpg keep their folders
        places |= {path: path.relative_to(common) for path in paths}
    return places


def _names(source: Path, stem_is_shared: bool) -> Iterator[str]:
    if not stem_is_shared:
        yield stem_of(source)
    yield source.name
    yield from (f"{source.name}_{number}" for number in count(2))


def plan(inputs: Iterable[StrPath], output_dir: StrPath) -> list[Job]:
    """A job for each file, and for each picture in each folder. No two share a result, and none replaces an input.

    Raises:
        VesselError: if there is nothing to do.
    """
    inputs = list(inputs)
    places = sources(inputs)
    if not places:
        raise VesselError(f"No photographs in {', '.join(map(str, inputs))}.")
    # Names are compared without case, as Windows and macOS do.
    stems = Counter(str(place.with_name(stem_of(place))).casefold() for place in places.values())
    taken = {os.path.realpath(source).casefold() for source in places}
    jobs = []
    for source, place in places.items():
        folder = Path(str(output_dir)).expanduser() / place.parent
        real = os.path.realpath(folder)
        for name in _names(source, stems[str(place.with_name(stem_of(place))).casefold()] > 1):
            job = Job(source, folder / name, place.as_posix())
            paths = {os.path.join(real, job.path(kind).name).casefold() for kind in ENDINGS}
            earlier = stamp_of(job.path("mask"))
            if paths.isdisjoint(taken) and (earlier is None or earlier.source == source.name):
                taken |= paths
                jobs.append(job)
                break
    return jobs
