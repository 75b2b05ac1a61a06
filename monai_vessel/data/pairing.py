"""Pair the files of several folders by their identifiers."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from monai_vessel.errors import VesselError, listing
from monai_vessel.formats.files import find_pictures, stem_of
from monai_vessel.formats.stamps import ENDINGS, is_result

Index = dict[str, list[Path]]
"""Files by identifier."""

_ROLE = re.compile(
    r"([_\-. ](labels?|masks?|seg|segmentation|gt|vessels?|manual\d?|1stho|2ndho|ah|vk|fov|images?|img|training|test"
    r"|av|avmanual|pred|prediction|prob|probability))+$"
)


def identifier(path: Path, folder: Path) -> str:
    """A file's path below a folder, less its ending, in lower case."""
    return unicodedata.normalize("NFC", (path.relative_to(folder).parent / stem_of(path)).as_posix()).casefold()


def without_role(name: str) -> str:
    """An identifier less endings that only tell a file's role: ``21_manual1`` and ``21_training`` give ``21``."""
    return _ROLE.sub("", name)


def index_folder(folder: Path) -> Index:
    """The pictures and NumPy arrays below a folder, by identifier."""
    index: Index = {}
    for path in [*find_pictures(folder), *sorted(folder.rglob("[!.]*.npy"))]:
        index.setdefault(identifier(path, folder), []).append(path)
    return index


def index_photographs(folder: Path) -> Index:
    """:func:`index_folder`, without any results of ``segment``."""
    index = {name: [path for path in paths if not is_result(path)] for name, paths in index_folder(folder).items()}
    return {name: paths for name, paths in index.items() if paths}


def index_masks(index: Index, kind: str) -> Index:
    """The masks of an index. Of each photograph with results of ``segment``, only the one ``kind`` is left."""
    stems = {name.rpartition("_")[0] for name, paths in index.items() if is_result(paths[0])}
    others = {
        f"{stem}{ending}" for stem in stems for ending in ("", *(f"_{other}" for other in ENDINGS if other != kind))
    }
    return {name: paths for name, paths in index.items() if name not in others}


def flattened(index: Index) -> Index:
    """The same files by their names alone, whatever sub-folders they are in."""
    flat: Index = {}
    for name, paths in index.items():
        flat.setdefault(name.rpartition("/")[2], []).extend(paths)
    return flat


def single_file(paths: list[Path]) -> Path | None:
    """The one file with an identifier, if there is one. ``a.ppm`` and ``a.ppm.gz`` count as one file."""
    paths = [path for path in paths if path.suffix != ".gz" or path.with_suffix("") not in paths]
    if len(paths) > 1:
        raise VesselError(f"These files have the same identifier, so they cannot be paired: {listing(paths)}.")
    return paths[0] if paths else None


def match(names: Iterable[str], index: Index, structure: str = "") -> dict[str, Path | None]:
    """For each identifier, the indexed file with the same one, or else with the same :func:`without_role` one.

    In the index of a ``structure``, a file's name may also end in that structure's.
    """
    names = list(names)
    loose: Index = {}
    for name in sorted(index.keys() - set(names)):
        loose.setdefault(without_role(name.removesuffix(f"_{structure}")), []).extend(index[name])
    matched = {name: single_file(index.get(name) or loose.get(without_role(name), [])) for name in names}
    claims: dict[Path, str] = {}
    for name, path in matched.items():
        if path and claims.setdefault(path, name) != name:
            raise VesselError(f"{path} fits both '{claims[path]}' and '{name}'. Name it exactly as its photograph.")
    return matched
