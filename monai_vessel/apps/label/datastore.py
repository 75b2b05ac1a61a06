"""MONAI Label's folder datastore, for every format that this package reads."""

import filecmp
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from monailabel.datastore.local import DataModel, ImageLabelModel, LocalDatastore

from monai_vessel.apps.label.geometry import itk_header
from monai_vessel.errors import UnreadableError, VesselError
from monai_vessel.imaging import read_label, read_photograph
from monai_vessel.imaging.decode import looks_like_picture
from monai_vessel.imaging.files import content_hash, stem_of
from monai_vessel.imaging.read import align
from monai_vessel.imaging.stamps import is_result
from monai_vessel.imaging.write import write_picture


def _check_name(name: str) -> None:
    if name != Path(name).name or name.startswith(".") or "\\" in name:
        raise VesselError("A name cannot hold a slash, or begin with a dot.")


class PhotographStore(LocalDatastore):
    """The photographs in a folder. Those that Slicer cannot open, such as GIF and WebP, go to it as PNG ``copies``."""

    def __init__(self, folder: str, copies: Path) -> None:
        self.copies = copies
        self._seen = 0
        super().__init__(folder)

    def _to_id(self, file: str) -> tuple[str, str]:
        stem = stem_of(Path(file))
        return stem, file[len(stem) :]

    def _list_files(self, path: str, patterns: Any) -> list[str]:
        files = (file for file in sorted(Path(path).iterdir()) if file.is_file() and not file.name.startswith("."))
        return [file.name for file in files if looks_like_picture(file) and not is_result(file)]

    def _add_non_existing_images(self) -> int:
        """As MONAI Label's, but ``eye.jpg`` does not hide ``eye.png``: the later one's identifier is its whole name."""
        objects = self._datastore.objects
        known = {name + entry.image.ext for name, entry in objects.items()}
        new = [file for file in self._list_files(self._datastore_path, None) if file not in known]
        for file in new:
            name, ending = self._to_id(file)
            name, ending = (file, "") if name in objects else (name, ending)
            objects.setdefault(name, ImageLabelModel(image=DataModel(info={"name": file}, ext=ending)))
        return len(new)

    def status(self) -> dict[str, Any]:
        """Every request of a client begins with this, so here new and deleted photographs are noticed."""
        if (changed := os.stat(self._datastore_path).st_mtime_ns) != self._seen:
            self._seen = changed
            self.refresh()
        return dict(super().status())

    def original(self, image_id: str) -> Path:
        if not (path := super().get_image_uri(image_id)):
            raise VesselError("There is no such photograph in the studies folder.")
        return Path(path)

    def get_image_uri(self, image_id: str) -> str:
        path = str(super().get_image_uri(image_id))
        if path and itk_header(Path(path)) is None:
            with suppress(UnreadableError):  # segmenting it will name the cause
                if not (copy := self.copies / f"{content_hash(Path(path))}.png").exists():
                    write_picture(copy, read_photograph(path))
                return str(copy)
        return path

    def get_image_info(self, image_id: str) -> dict[str, Any]:
        info = dict(super().get_image_info(image_id))
        if info and (shown := self.get_image_uri(image_id)) != info["path"]:
            info |= {"path": shown, "name": f"{info['name']}.png"}  # Slicer chooses its reader by the name
        return info

    def add_image(self, image_id: str, image_filename: str, image_info: dict[str, Any]) -> str:
        _check_name(image_id)
        read_photograph(image_filename)
        self.refresh()
        if image_id in self._datastore.objects:
            if filecmp.cmp(self.original(image_id), image_filename, shallow=False):
                return image_id
            raise VesselError("Another photograph has that name already. Rename the volume, and upload it again.")
        if Path(self._datastore_path, image_id + self._to_id(Path(image_filename).name)[1]).exists():
            raise VesselError("Another file has that name already. Rename the volume, and upload it again.")
        return str(super().add_image(image_id, image_filename, image_info))

    def save_label(self, image_id: str, label_filename: str, label_tag: str, label_info: dict[str, Any]) -> str:
        """Refuse now, while the annotator can mend it, a label that training would refuse."""
        _check_name(label_tag)
        photograph, label = self.original(image_id), read_label(label_filename)
        align(label, "The label", read_photograph(photograph), photograph)
        return str(super().save_label(image_id, label_filename, label_tag, label_info))
