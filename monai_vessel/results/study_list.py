"""Read a study's list of photographs: a CSV file with a row for each."""

import csv
import io
import math
import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from monai_vessel.errors import VesselError
from monai_vessel.imaging.landmarks import Eye
from monai_vessel.results.inputs import Source, absolute

_KNOWN = ("path", "id", "person", "mm_per_px", "eye")
_SIDES: dict[Eye, tuple[str, ...]] = {"left": ("left", "l", "os", "le"), "right": ("right", "r", "od", "re")}


class Listed(NamedTuple):
    """One row of a list.

    Args:
        source: the photograph.
        cells: its text in every column but ``path`` and ``mm_per_px``.
        mm_per_px: None if the list has no such column, and 0 if its cell is empty.
    """

    source: Source
    cells: dict[str, str]
    mm_per_px: float | None


def listed_eye(cells: dict[str, str]) -> Eye | None:
    """The side that a row's ``eye`` states, if it states one."""
    return next((side for side, words in _SIDES.items() if cells.get("eye", "").casefold() in words), None)


def _name(heading: str) -> str:
    """A column that we know, however it is capitalised or spaced; or the user's own heading."""
    return plain if (plain := "_".join(heading.casefold().split())) in _KNOWN else heading.strip()


def _rows(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row below the first line that has a ``path`` cell, by column, with its line's number."""
    lines = io.StringIO(text, newline="").readlines()
    headers = (
        (number, delimiter, names)
        for number, line in enumerate(lines)
        for delimiter in ",;\t"
        if "path"
        in (names := list(map(_name, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))))
    )
    if (header := next(headers, None)) is None:
        raise VesselError("it has no column `path`")
    above, delimiter, names = header
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise VesselError(f"it has two columns `{repeated[0]}`")
    reader = csv.reader(lines[above + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
    for cells in reader:
        number, cells = above + 1 + reader.line_num, cells + [""] * (len(names) - len(cells))
        if any(cell.strip() for name, cell in zip(names + [""] * len(cells), cells, strict=False) if not name):
            raise VesselError(
                f"line {number} has a value in a column without a name. Put text with '{delimiter}' in quotes"
            )
        row = {name: cell.strip() if name in _KNOWN else cell for name, cell in zip(names, cells, strict=False) if name}
        if "".join(cells).strip() and list(map(_name, cells)) != names:
            yield number, row


def _scale(text: str) -> float:
    if text.casefold() in ("", "na", "n/a", "nan"):
        return 0.0
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise VesselError(f"mm_per_px has to be a number above 0, not '{text}'")
    return value


def _source(text: str, folder: Path) -> Source:
    """A path may be typed on another system than this one, with its slashes and its accents."""
    forms = [text, *(unicodedata.normalize(form, text.replace("\\", "/")) for form in ("NFC", "NFD"))]
    paths = [folder / os.path.expanduser(form) for form in forms]
    if os.path.isdir(path := absolute(next(filter(os.path.lexists, paths), paths[1]))):
        raise VesselError(f"{text} is a folder. Give each photograph a row")
    root = folder if path.is_relative_to(folder) else path.parent
    return Source(root, path.relative_to(root))


def _entries(text: str, folder: Path, tell: Callable[[str], Any]) -> dict[Path, Listed]:
    entries: dict[Path, Listed] = {}
    for number, cells in _rows(text):
        if not (name := cells.pop("path")):
            tell(f"Line {number} of the list has no path, and is passed over.")
            continue
        try:
            source, scale = _source(name, folder), _scale(cells.pop("mm_per_px")) if "mm_per_px" in cells else None
            if source.path in entries:
                raise VesselError(f"{name} is listed twice")
        except VesselError as error:
            raise VesselError(f"line {number}: {error}") from error
        entries[source.path] = Listed(source, cells, scale)
    if not entries:
        raise VesselError("it names no photograph")
    return entries


def read_list(path: Path, tell: Callable[[str], Any]) -> dict[Path, Listed]:
    """The rows of a list, by their photograph. Relative paths start at the list's folder.

    Args:
        path: a UTF-8 file whose cells are parted by commas, semicolons or tabs.
        tell: is told of rows that are passed over.
    """
    try:
        return _entries(path.read_bytes().decode("utf-8-sig"), absolute(path).parent, tell)
    except UnicodeDecodeError as error:
        raise VesselError(f"Cannot use the list {path}: it is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    except (ValueError, csv.Error, VesselError) as error:
        raise VesselError(f"Cannot use the list {path}: {error}.") from error
