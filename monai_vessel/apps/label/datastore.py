"""MONAI Label's folder datastore, for every format that this package reads, and with sub-folders."""

import os
import re
import shutil
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from monailabel.datastore.local import DataModel, ImageLabelModel, LocalDatastore

from monai_vessel.apps.label.geometry import check_one_slice, closest_turn, may_lie_turned, write_volume
from monai_vessel.apps.label.segments import submitted_label
from monai_vessel.data.checks import fault_of_label
from monai_vessel.errors import UnreadableError, VesselError
from monai_vessel.formats import Label, read_photograph
from monai_vessel.formats.dicom_kinds import objection_to_file
from monai_vessel.formats.files import content_hash, list_folder, stem_of
from monai_vessel.formats.stamps import is_result

_COPIES_KEPT = 20
_SAME_PICTURE = 1.5  # two decoders of one JPEG differ by less than this many levels


class Opened(NamedTuple):
    """A photograph of the folder that an annotator has opened with Add Data, and then uploaded."""

    image_id: str
    volume: Path


def _check_name(name: str) -> None:
    if name != Path(name).name or name.startswith(".") or "\\" in name:
        raise VesselError("A name cannot hold a slash, or begin with a dot.")


class PhotographStore(LocalDatastore):
    """The photographs in a folder and below it. A photograph's identifier is its path there, less its ending.

    Slicer gets each as a NRRD copy, the one format of which it never stacks numbered files into a volume.

    Args:
        folder: the studies folder.
        copies: where the latest copies are kept.
    """

    def __init__(self, folder: str, copies: Path) -> None:
        self.copies = copies
        self._folders: dict[Path, int] = {}
        self._opened: dict[tuple[str, str], Opened] = {}
        super().__init__(folder)

    def _to_id(self, file: str) -> tuple[str, str]:
        image_id = str(PurePosixPath(file).with_name(stem_of(Path(file))))
        return image_id, file[len(image_id) :]

    def _list_files(self, path: str, patterns: Any) -> list[str]:
        pictures = list_folder(Path(path), skip=[Path(self._datastore_path, "labels"), self.copies]).pictures
        return [picture.relative_to(path).as_posix() for picture in pictures if not is_result(picture)]

    def _add_non_existing_images(self) -> int:
        """As MONAI Label's, but ``eye.jpg`` does not hide ``eye.png``: the later one's identifier is its whole name."""
        objects, root = self._datastore.objects, Path(self._datastore_path)
        known = {name + entry.image.ext for name, entry in objects.items()}
        new = [file for file in self._list_files(self._datastore_path, None) if file not in known]
        new = [file for file in new if not objection_to_file(root / file)]
        for file in new:
            name, ending = self._to_id(file)
            name, ending = (file, "") if name in objects else (name, ending)
            objects.setdefault(name, ImageLabelModel(image=DataModel(info={"name": file}, ext=ending)))
        return len(new)

    def _has_changed(self) -> bool:
        with suppress(OSError):
            return not self._folders or any(folder.stat().st_mtime_ns != seen for folder, seen in self._folders.items())
        return True

    def status(self) -> dict[str, Any]:
        """Every request of a client begins with this, so here new and deleted photographs are noticed."""
        if self._has_changed():
            seen = {}
            for parent, folders, _ in os.walk(self._datastore_path):
                folders[:] = [name for name in folders if not name.startswith(".")]
                seen[Path(parent)] = os.stat(parent).st_mtime_ns
            self._folders = seen
            self.refresh()
        return dict(super().status())

    def original(self, image_id: str) -> Path:
        """The photograph's own file."""
        if not (path := super().get_image_uri(image_id)):
            raise VesselError("There is no such photograph in the studies folder.")
        return Path(path)

    def meant_by(self, client: str | None, name: str) -> Opened:
        """The photograph that a client means by a name, and the file whose geometry it has in that client's scene."""
        return self._opened.get((str(client), name)) or Opened(name, self.original(name))

    def close_scene(self, client: str | None) -> None:
        """Forget what a client has opened with Add Data."""
        for key in [key for key in self._opened if key[0] == str(client)]:
            self._opened.pop(key).volume.unlink(missing_ok=True)

    def get_image_uri(self, image_id: str) -> str:
        """The copy for Slicer. Its name holds a hash, since Slicer reuses any download of the same name."""
        if not (path := super().get_image_uri(image_id)):
            return ""
        stem = re.sub(r"[^\w-]", "_", image_id, flags=re.ASCII)[-60:]
        copy = self.copies / f"{stem}_{content_hash(Path(path))[:16]}.nrrd"
        if not copy.exists():
            photograph, partial = read_photograph(path), self.copies / f".{uuid.uuid4().hex}.nrrd"
            self.copies.mkdir(parents=True, exist_ok=True)
            write_volume(partial, photograph, photograph, Path(path))
            partial.replace(copy)
        copy.touch()
        with suppress(FileNotFoundError):  # another request may be deleting old copies too
            for old in sorted(self.copies.iterdir(), key=lambda file: -file.stat().st_mtime_ns)[_COPIES_KEPT:]:
                old.unlink()
        return str(copy)

    def get_image_info(self, image_id: str) -> dict[str, Any]:
        if info := dict(super().get_image_info(image_id)):
            copy = self.get_image_uri(image_id)
            info |= {"path": copy, "name": Path(copy).name}  # Slicer chooses its reader by the name
        return info

    def _photograph_like(self, name: str, upload: Path) -> str | None:
        """The photograph of a volume's name, in any sub-folder, that has the same pixels as the volume."""
        pixels, stems = read_photograph(upload), {name, re.sub(r"_\d+$", "", name)}  # Slicer numbers a repeated name
        for image_id in self._datastore.objects:
            if {image_id, stem_of(Path(image_id)), PurePosixPath(image_id).name} & stems:
                with suppress(UnreadableError):
                    code, difference = closest_turn(read_photograph(file := self.original(image_id)), pixels)
                    if difference < _SAME_PICTURE and (code == 1 or may_lie_turned(file)):
                        return str(image_id)
        return None

    def add_image(self, image_id: str, image_filename: str, image_info: dict[str, Any]) -> str:
        """Store an upload, unless the folder has that photograph. Slicer goes on calling it by its volume's name."""
        _check_name(image_id)
        check_one_slice(upload := Path(image_filename))
        self.refresh()
        self.close_scene(client := image_info.get("client_id"))
        if known := self._photograph_like(image_id, upload):
            kept = Path(tempfile.gettempdir(), uuid.uuid4().hex + self._to_id(upload.name)[1])
            self._opened[str(client), image_id] = Opened(known, shutil.copyfile(upload, kept))
            return known
        if (
            image_id in self._datastore.objects
            or Path(self._datastore_path, image_id + self._to_id(upload.name)[1]).exists()
        ):
            raise VesselError("Another photograph has that name already. Rename the volume, and upload it again.")
        return str(super().add_image(image_id, image_filename, image_info))

    def save_label(self, image_id: str, label_filename: str, label_tag: str, label_info: dict[str, Any]) -> str:
        """Refuse now, while the annotator can mend it, a label that training would refuse."""
        _check_name(label_tag)
        check_one_slice(Path(label_filename))
        image_id = self.meant_by(label_info.get("client_id"), image_id).image_id
        label = submitted_label(Path(label_filename), label_info)
        if (fault := fault_of_label(str(self.original(image_id)), label, label.structures)) and label_tag == "final":
            raise VesselError(f"This label is not saved, since such labels {fault}.")
        Path(self._datastore.label_path(label_tag), image_id).parent.mkdir(parents=True, exist_ok=True)
        return str(super().save_label(image_id, label_filename, label_tag, label_info | {"classes": label.classes}))

    def submitted(self) -> dict[Path, Label]:
        """Each photograph that has a submitted label, with that label."""
        return {
            self.original(name): Label(
                Path(self.get_label_uri(name, "final")), self.get_label_info(name, "final").get("classes")
            )
            for name in self.get_labeled_images()
        }
