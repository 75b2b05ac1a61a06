"""Find pictures in folders, and write files whole or not at all."""

import glob
import hashlib
import os
import tempfile
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from monai_vessel.errors import StrPath, VesselError
from monai_vessel.formats.decode import SUFFIX, looks_like_picture

SET_ASIDE_MARK = ".set_aside"
"""A folder that holds a file of this name is not searched."""


def stem_of(path: Path) -> str:
    """The name without its picture ending, which may have two parts: ``a.ah.ppm.gz`` gives ``a.ah``."""
    return SUFFIX.sub("", path.name).removesuffix(".npy") or path.name


def existing_folder(folder: StrPath) -> Path:
    """``folder`` as a path, or an error that names it."""
    path = Path(str(folder)).expanduser()  # a command line hands over "2024" as a number
    if folder == "" or not path.is_dir():
        raise VesselError(f"'{folder}' is not a folder.")
    return path


def writable_folder(path: Path) -> None:
    """Make a folder if need be, or say that no file can be written in it."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        raise VesselError(f"Cannot write to {path}: {str(error.strerror).lower()}.") from error


class Listing(NamedTuple):
    """What a folder holds, with its sub-folders."""

    pictures: list[Path]
    others: list[Path]
    unreadable: dict[Path, str]
    """The folders that cannot be listed, each with the cause."""


def list_folder(folder: Path, skip: Collection[Path] = ()) -> Listing:
    """The files below a folder, sorted. Links are followed.

    Hidden files, those set aside, and the sub-folders ``skip`` are left out.
    """
    found = Listing([], [], {})

    def note(error: OSError) -> None:
        found.unreadable[Path(error.filename)] = str(error.strerror).lower()

    for parent, folders, names in os.walk(folder, onerror=note, followlinks=True):
        if SET_ASIDE_MARK in names and Path(parent) != folder:
            folders.clear()
            continue
        above = {path.resolve() for path in (Path(parent), *Path(parent).parents)}  # a link to one of these would loop
        visible = (name for name in folders if not name.startswith((".", "__MACOSX")))
        folders[:] = [
            name for name in visible if Path(parent, name).resolve() not in above and Path(parent, name) not in skip
        ]
        for path in (Path(parent, name) for name in names if not name.startswith(".")):
            is_special = os.path.exists(path) and not os.path.isfile(path)  # opening a pipe would block
            (found.pictures if not is_special and looks_like_picture(path) else found.others).append(path)
    found.pictures.sort(key=lambda path: path.parts)
    return found


def find_pictures(folder: Path) -> list[Path]:
    """The pictures of :func:`list_folder`, or an error if some of them may be missing."""
    found = list_folder(folder) if folder.is_dir() else Listing([], [], {})
    for path, cause in found.unreadable.items():
        raise VesselError(f"Cannot read the folder {path}: {cause}.")
    return found.pictures


def is_detached_header(path: Path) -> bool:
    """Whether a picture's pixels are in another file beside it."""
    return path.suffix.lower() in (".mhd", ".nhdr")


def content_hash(path: Path) -> str:
    """A hash of a picture's bytes, and of its pixel file if it is the header of a detached pair."""
    digest = hashlib.sha256()
    pixels = sorted(path.parent.glob(f"{glob.escape(path.stem)}.*raw*")) if is_detached_header(path) else []
    for part in (path, *pixels):
        with part.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Give a temporary path to write, which takes the place of ``path`` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 atomically."""
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")
