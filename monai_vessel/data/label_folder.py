"""Find the labels, or the predictions, in a folder."""

from collections.abc import Iterable
from pathlib import Path

from monai_vessel.data.pairing import Index, flattened, index_folder, index_masks, match, without_role
from monai_vessel.formats.classes import read_classes
from monai_vessel.formats.decode import SUFFIX
from monai_vessel.formats.files import existing_folder
from monai_vessel.formats.labels import Label
from monai_vessel.formats.stamps import ANATOMY_KINDS, ENDINGS, is_result

DATA_FOLDERS = ("images", "labels", "fov", *ANATOMY_KINDS)
"""The sub-folders that a folder of labelled photographs may have."""


def sub_folders(folder: Path) -> dict[str, Path]:
    """The folders in a folder that are not hidden, by their names in lower case."""
    children = sorted(folder.iterdir(), reverse=True)
    return {child.name.lower(): child for child in children if child.is_dir() and not child.name.startswith(".")}


class LabelFolder:
    """Masks of vessels or label maps in one folder, and further structures in a folder each or among results.

    Args:
        main: the masks of vessels. With a ``classes.json`` they are label maps. It may be a results folder.
        separate: a folder for any other structure, by its name.

    Attributes:
        index: the files of ``main``, without the results of other kinds.
        by_structure: each further structure's files.
    """

    def __init__(self, main: Path | None, separate: dict[str, Path] | None = None) -> None:
        self.classes = read_classes(main) if main else None
        self.everything = index_folder(main) if main else {}
        self.index = index_masks(self.everything, "mask")
        self.by_structure: dict[str, Index] = {}
        for name in ANATOMY_KINDS:
            if separate and name in separate:
                found = index_masks(index_folder(separate[name]), name)
            else:
                named = (
                    (key, paths) for key, paths in self.everything.items() if paths[0].name.endswith(ENDINGS[name])
                )
                found = {key.removesuffix(f"_{name}"): paths for key, paths in named if is_result(paths[0])}
            if found:
                self.by_structure[name] = found

    @classmethod
    def at(cls, folder: Path) -> "LabelFolder":
        """The labels of a folder that either holds them itself, or has only sub-folders of ``DATA_FOLDERS``."""
        children = sub_folders(folder := existing_folder(folder))
        if children.keys() & {"labels", *ANATOMY_KINDS} and children.keys() <= set(DATA_FOLDERS):
            has_pictures = any(path.is_file() and SUFFIX.search(path.name) for path in folder.glob("[!.]*"))
            views = (children[name] for name in ANATOMY_KINDS if name in children)  # such as disc-centred photographs
            if not has_pictures and not any(is_result(path) for view in views for path in view.glob("*_mask.png")):
                return cls(children.get("labels"), children)
        return cls(folder)

    def flatten(self) -> None:
        """Know each file by its name alone, whatever sub-folder it is in."""
        self.everything, self.index = flattened(self.everything), flattened(self.index)
        self.by_structure = {name: flattened(index) for name, index in self.by_structure.items()}

    def identifiers(self) -> list[str]:
        """An identifier for each photograph that has any label."""
        names = list(self.index)
        for structure, index in self.by_structure.items():
            paired = set(match(names, index, structure).values())
            others = (name for name, paths in index.items() if paired.isdisjoint(paths))
            names += [without_role(name.removesuffix(f"_{structure}")) for name in others]
        return names

    def match(self, names: Iterable[str], index: Index | None = None) -> dict[str, Label]:
        """The label of each identifier, which is empty if it has none. ``index`` replaces that of the main folder."""
        names = list(names)
        files = match(names, self.index if index is None else index)
        others = {structure: match(names, found, structure) for structure, found in self.by_structure.items()}
        return {
            name: Label(
                files[name],
                self.classes if files[name] else None,
                {structure: path for structure, paths in others.items() if (path := paths[name])},
            )
            for name in names
        }
