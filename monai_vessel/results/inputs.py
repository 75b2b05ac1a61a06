"""Find the photographs that a command was given."""

import os
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from monai_vessel.errors import StrPath, VesselError
from monai_vessel.formats.dicom_kinds import DOCUMENT, objection_to_file
from monai_vessel.formats.files import SET_ASIDE_MARK, list_folder, stem_of
from monai_vessel.formats.read import is_painted, is_photograph
from monai_vessel.formats.stamps import MASK_KINDS, is_result, kind_of
from monai_vessel.results.folder import ResultsFolder


class Source(NamedTuple):
    """A file, as its path below a folder."""

    root: Path
    place: Path

    @property
    def path(self) -> Path:
        return self.root / self.place


@dataclass
class Inputs:
    """The files that a command was given."""

    sources: list[Source] = field(default_factory=list)
    unreadable: dict[Path, str] = field(default_factory=dict)
    """The folders that cannot be listed, and the files that were named and are refused, each with the cause."""
    passed_over: int = 0
    """How many files are no pictures."""


def absolute(name: StrPath) -> Path:
    """Without links to folders, so that a file has one path. A link to a file keeps its own name."""
    path = Path(os.path.abspath(Path(str(name)).expanduser()))
    return path.resolve() if os.path.isdir(path) else path.parent.resolve() / path.name


def list_inputs(names: Iterable[StrPath], listed: Iterable[Source] = ()) -> Inputs:
    """Each file that is listed or named, and each picture below each folder, once."""
    found = Inputs()
    sources = {source.path: source for source in listed}
    for given in map(absolute, names):
        if not os.path.isdir(given):
            sources[given] = sources.get(given) or Source(given.parent, Path(given.name))
            continue
        listing = list_folder(given)
        found.unreadable |= listing.unreadable
        found.passed_over += len(listing.others)
        for path in listing.pictures:
            sources.setdefault(path, Source(given, path.relative_to(given)))
    found.sources = list(sources.values())
    return found


def with_distinct_places(sources: list[Source]) -> list[Source]:
    """The same files. Where two have one name, as ``a/eye.jpg`` and ``b/eye.jpg`` do, it gains their folders."""
    namesakes: dict[Path, list[Path]] = {}
    for source in sources:
        namesakes.setdefault(source.place, []).append(source.path)
    roots = {place: Path(os.path.commonpath(paths)) for place, paths in namesakes.items() if len(paths) > 1}
    return [Source(root, s.path.relative_to(root)) if (root := roots.get(s.place)) else s for s in sources]


def _is_submitted_label(source: Source) -> bool:
    """Whether a file lies where MONAI Label keeps the labels of a studies folder."""
    below = (source.root / folder for folder in source.place.parents if folder.name == "labels")
    return any(os.path.exists(folder.with_name("datastore_v2.json")) for folder in below)


def find_photographs(names: Iterable[StrPath], folder: ResultsFolder, listed: Collection[Source] = ()) -> Inputs:
    """The inputs, without results, masks of other inputs, MONAI Label's labels, and DICOM that is no fundus photograph.

    Raises:
        VesselError: if that leaves nothing.
    """
    names = list(names)
    found, results = list_inputs(names, listed), folder.path.resolve()
    found.sources = [source for source in found.sources if not _is_submitted_label(source) or source in listed]
    stems = {source.path.with_name(stem_of(source.path)) for source in found.sources}

    def is_derived(path: Path) -> bool:
        if (named := kind_of(path.name)) is None:
            return False
        base, kind = path.with_name(named[0] or path.name), named[1]
        record = folder.record(base.relative_to(results).as_posix()) if base.is_relative_to(results) else None
        if (record and kind in ("mask", "fov")) or is_result(path):
            return True
        if record and kind in record.files:
            return kind not in MASK_KINDS or not is_photograph(path)
        return kind in MASK_KINDS and bool(record or base in stems) and is_painted(path)

    pictures = [s for s in found.sources if not is_derived(s.path) and not os.path.exists(s.root / SET_ASIDE_MARK)]
    named, photographs = {*map(absolute, names), *(source.path for source in listed)}, []
    found.unreadable |= {source.path: "it is a result, and no photograph" for source in {*listed} - {*pictures}}
    objections: Counter[str] = Counter()
    for source in pictures:
        if not (objection := objection_to_file(source.path)):
            photographs.append(source)
        elif source.path in named and objection != DOCUMENT:
            found.unreadable[source.path] = objection
        else:
            objections[objection] += 1
    for objection, count in objections.items():
        if objection != DOCUMENT:
            folder.tell(f"Passed over {count} DICOM file{'s' * (count > 1)}: {objection}.")
    if not photographs and not found.unreadable:
        raise VesselError(f"No photographs in {', '.join(map(str, names))}.")
    return Inputs(with_distinct_places(photographs), found.unreadable, found.passed_over + objections.total())
