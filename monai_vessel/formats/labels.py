"""A photograph's label, which may be spread over several files, and may cover only some structures."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monai_vessel.errors import StrPath, VesselError, named_errors
from monai_vessel.formats.classes import Classes, Truth, checked_classes, split_classes
from monai_vessel.formats.decode import decode, exif_orientation
from monai_vessel.formats.read import check_is_label, orientation_of_mask, read_mask
from monai_vessel.imaging.fov import diameter_of, find_fov, outline_of
from monai_vessel.imaging.layout import turn
from monai_vessel.imaging.points import draw_dot, point_of
from monai_vessel.structures import STRUCTURES, VESSEL, VESSEL_CLASSES, Mask, checked_names, implied_by

_FILE, _CLASSES = "file", "classes"


def _checked(mask: Mask, structure: str) -> Mask:
    if STRUCTURES[structure].shape == "point":
        point_of(mask)
    return check_is_label(mask, "bright vessels" if STRUCTURES[structure].shape == "lines" else f"a bright {structure}")


def read_structure(path: StrPath, structure: str) -> Mask:
    """The mask of one structure. One that is mostly marked, or a point's with several dots, is refused."""
    with named_errors(path):
        return _checked(read_mask(path), structure)


def _position(structure: str, value: Any) -> tuple[float, ...]:
    if STRUCTURES[structure].shape != "point" or len(value) not in (0, 2):
        raise VesselError(f"the label of '{structure}' cannot be {value}: only a point takes [x, y], or [] if absent")
    return tuple(map(float, value))


@dataclass(frozen=True)
class Label:
    """Where a photograph's labels are.

    Args:
        file: a mask of the vessels or, with ``classes``, a label map.
        classes: what the numbers or colours of ``file`` mean.
        separate: a file of its own for any structure. A point may instead have its (x, y) on the photograph as a
            viewer shows it, or () if it is absent.

    >>> Label.parse({"artery": "a.png", "vein": "v.png", "fovea": [310, 295]}).structures
    ('vessel', 'artery', 'vein', 'fovea')
    """

    file: Path | None = None
    classes: Classes | None = None
    separate: Mapping[str, Path | tuple[float, ...]] = field(default_factory=dict)

    @classmethod
    def parse(cls, entry: StrPath | Mapping[str, Any], root: Path | None = None, classes: Any = None) -> "Label":
        """The label that the ``label`` entry of a data list describes.

        Args:
            entry: a file's name, or a mapping from structures to files or positions. The mapping may also hold a
                label map's ``file`` and its ``classes``.
            root: where relative names start. With it, backslashes are taken for slashes.
            classes: those of a file that has none of its own.
        """

        def located(name: Any) -> Path:
            return Path(name) if root is None else root / name.replace("\\", "/")

        fields = {_FILE: entry} if not isinstance(entry, Mapping) else dict(entry)
        file, classes = fields.pop(_FILE, None), fields.pop(_CLASSES, classes)
        separate = {
            name: _position(name, value) if isinstance(value, list | tuple) else located(value)
            for name in checked_names(fields)
            if (value := fields[name]) not in (None, "")
        }
        return cls(located(file) if file else None, checked_classes(classes) if file and classes else None, separate)

    def as_entry(self) -> str | dict[str, Any]:
        """The entry that :meth:`parse` reads: just the file's name, for a plain mask of vessels."""
        if not (self.classes or self.separate):
            return str(self.file)
        entry = {name: str(value) if isinstance(value, Path) else list(value) for name, value in self.separate.items()}
        return {
            key: value for key, value in ((_FILE, self.file and str(self.file)), (_CLASSES, self.classes)) if value
        } | entry

    @property
    def files(self) -> list[Path]:
        """Every file that it names."""
        return [path for path in (self.file, *self.separate.values()) if isinstance(path, Path)]

    def file_of(self, structure: str) -> Path:
        """The file to name in a message about one structure's label.

        Args:
            structure: its name.
        """
        return path if isinstance(path := self.separate.get(structure), Path) else self.files[0]

    @property
    def _in_file(self) -> tuple[str, ...]:
        return implied_by(self.classes or [VESSEL]) if self.file else ()

    @property
    def structures(self) -> tuple[str, ...]:
        """What it labels. Arteries and veins together label the vessels."""
        return implied_by([*self._in_file, *self.separate])

    def _read_files(self, names: set[str]) -> dict[Path, dict[str, Truth]]:
        """Each file that holds one of these structures, with what it holds."""
        files = {name: path for name, path in self.separate.items() if name in names and isinstance(path, Path)}
        read: dict[Path, dict[str, Truth]] = {}
        if self.file and names.intersection(self._in_file) - self.separate.keys():
            with named_errors(self.file):
                if self.classes:
                    read[self.file] = split_classes(decode(self.file), self.classes)
                    for name in names.intersection(self._in_file):
                        _checked(read[self.file][name] > 0, name)
                else:
                    files[VESSEL] = self.file
        for name, path in files.items():
            read.setdefault(path, {})[name] = read_structure(path, name).view(np.int8)
        return read

    def read(
        self, structures: Iterable[str], photograph: NDArray[np.uint8] | None = None, source: StrPath | None = None
    ) -> dict[str, Truth]:
        """The (rows, columns) label of each of some structures that it labels: 1, 0, and -1 where it does not say.

        Args:
            structures: the ones to read.
            photograph: if given, the labels are checked against its size, and every point gets a dot of the usual size.
            source: the photograph's file. If it has an EXIF rotation, each label may follow either grid. Where the size
                does not tell which, the vessels do; a file without vessels follows those that have them.
        """
        wanted = [name for name in structures if name in self.structures]
        is_united = VESSEL in wanted and VESSEL not in (*self._in_file, *self.separate)
        truths: dict[str, Truth] = {}
        read = self._read_files({*wanted, *VESSEL_CLASSES} if is_united else set(wanted))
        stated, as_lines = 1 if source is None else exif_orientation(source), 1
        for path, held in sorted(read.items(), key=lambda item: not _lines_in(item[1])):
            if photograph is not None:
                lines = _lines_in(held)
                mask = held[lines[0] if lines else next(iter(held))]
                preferred = None if lines else as_lines
                orientation = orientation_of_mask(mask, path, photograph, source or "its photograph", stated, preferred)
                as_lines = orientation if lines else as_lines
                held = {name: turn(truth, orientation) for name, truth in held.items()}
            truths |= {name: truth for name, truth in held.items() if self.separate.get(name, path) == path}
        if is_united:
            if len({truths[name].shape for name in VESSEL_CLASSES}) > 1:
                raise VesselError(f"The labels of arteries and veins differ in size: {self.files[0]}.")
            truths[VESSEL] = np.maximum(*(truths[name] for name in VESSEL_CLASSES))
        points = [name for name in wanted if STRUCTURES[name].shape == "point"]
        if points and photograph is not None:
            diameter = diameter_of(outline_of(find_fov(photograph)))
            for name in points:
                point: Any = point_of(truths[name] > 0) if name in truths else self.separate[name] or None
                if point and not all(
                    -0.5 <= at <= side - 0.5 for at, side in zip(point, photograph.shape[1::-1], strict=True)
                ):
                    raise VesselError(f"The {name} at {point} lies outside {source}. Give [] if it is not shown.")
                truths[name] = draw_dot(point, photograph.shape, diameter).view(np.int8)
        elif set(points) - truths.keys():
            raise VesselError("A label that gives a position needs its photograph to be loaded first.")
        return {name: truths[name] for name in wanted}


def _lines_in(truths: Mapping[str, Truth]) -> list[str]:
    return [name for name in truths if STRUCTURES[name].shape == "lines"]
