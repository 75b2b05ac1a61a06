"""Find labelled photographs, and pair each with its label by identifier."""

import json
import logging
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from monai_vessel.data.catalogue import PublicSet, public_set, public_sets
from monai_vessel.data.label_folder import LabelFolder, sub_folders
from monai_vessel.data.pairing import index_folder, index_masks, index_photographs, match, single_file
from monai_vessel.errors import StrPath, VesselError, listing
from monai_vessel.formats.classes import CLASSES_FILE
from monai_vessel.formats.files import existing_folder, find_pictures, stem_of
from monai_vessel.formats.labels import Label
from monai_vessel.formats.stamps import ANATOMY_KINDS

log = logging.getLogger(__name__)
_SECTIONS = {
    **dict.fromkeys(["training", "train"], "training"),
    **dict.fromkeys(["validation", "validate", "valid", "val"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}


@dataclass(frozen=True)
class Case:
    """One photograph and the files that belong to it.

    Args:
        id: its name in the data, in lower case.
        image: the photograph.
        labels: where its labels are. They may cover any structures, or none.
        fov: a mask of its field of view.
        second_label: a second observer's mask of the vessels.
        group: a name that the cases of one person share.
        part: ``training``, ``validation`` or ``test``, where the data itself says.
        source: the public set that it is from.
    """

    id: str
    image: Path
    labels: Label = field(default_factory=Label)
    fov: Path | None = None
    second_label: Path | None = None
    group: str | None = None
    part: str | None = None
    source: PublicSet | None = None

    @property
    def label(self) -> Path | None:
        """The file of its vessels' mask, or of its label map."""
        return self.labels.file

    def as_item(self) -> dict[str, Any]:
        """The entry of a MONAI data list."""
        label = {"label": self.labels.as_entry()} if self.labels.structures else {}
        return {"image": str(self.image)} | label | ({"fov": str(self.fov)} if self.fov else {})


def _own_cases(folder: Path, prefix: str = "") -> list[Case]:
    """The cases of ``images/``, with ``labels/`` or a folder for each structure, and optionally ``fov/``."""
    children = sub_folders(folder)
    if "images" not in children or children.keys().isdisjoint({"labels", *ANATOMY_KINDS}):
        return []
    index = index_photographs(children["images"])
    photographs = {name: path for name, paths in index.items() if (path := single_file(paths))}
    label_of = LabelFolder(children.get("labels"), children).match(photographs)
    fov_of = match(photographs, index_masks(index_folder(children["fov"]), "fov") if "fov" in children else {})
    return [Case(prefix + name, path, label_of[name], fov_of[name]) for name, path in photographs.items()]


def public_cases(known: PublicSet, pictures: list[Path]) -> list[Case]:
    """The cases of a public set among some files."""
    found: dict[str, dict[str, list[Path]]] = {}
    details: dict[str, dict[str, str]] = {}
    for role in ("image", "label", "second_label", "fov"):
        pattern = getattr(known, role)
        for path in pictures if pattern else []:
            if hit := re.search(f"/{pattern}$", (path.absolute().parent / stem_of(path)).as_posix(), re.IGNORECASE):
                fields = {key: value.lower() for key, value in hit.groupdict().items()}
                name = f"{fields['part']}/{fields['id']}" if "part" in fields else fields["id"]
                found.setdefault(name, {}).setdefault(role, []).append(path)
                details.setdefault(name, fields)
    cases = []
    for name, roles in sorted(found.items()):
        image, label, fov, second = (
            single_file(roles.get(role, [])) for role in ("image", "label", "fov", "second_label")
        )
        part = {"train": "training", "test": "test"}.get(details[name].get("part", ""))
        if image:
            cases.append(Case(name, image, Label(label), fov, second, details[name].get("group"), part, known))
    return cases


def find_cases(folder: StrPath) -> list[Case]:
    """The cases in a folder with ``images/`` and ``labels/``, a public set, or several of these side by side.

    Args:
        folder: the data. Beside ``labels/``, or in its place, it may have a folder for each structure.
    """
    root = existing_folder(folder)
    cases = _own_cases(root)
    if not cases:
        for child in sorted(path for path in root.iterdir() if path.is_dir() and not path.name.startswith(".")):
            cases += _own_cases(child, f"{child.name.casefold()}/")
        taken = {case.image for case in cases}
        pictures = [path for path in find_pictures(root) if path not in taken]
        cases += [case for known in public_sets().values() for case in public_cases(known, pictures)]
    if not cases:
        raise VesselError(
            f"No labelled photographs in {root}. It should hold images/ and labels/, or one of "
            f"{', '.join(known.title for known in public_sets().values())} as its archives unpack."
        )
    return cases


def _plain(text: object) -> str:
    """A name without differences of letter case and spacing, and with a spreadsheet's 7.0 as 7."""
    text = int(text) if isinstance(text, float) and text.is_integer() else text
    return " ".join(unicodedata.normalize("NFKC", str(text)).replace("\u200b", "").split()).casefold()


def _listed_case(entry: Any, root: Path, part: str, classes: Any) -> Case:
    fields = {"image": entry} if isinstance(entry, str) else {_plain(key): value for key, value in entry.items()}
    image = root / fields["image"].replace("\\", "/")
    fov = root / fields["fov"].replace("\\", "/") if fields.get("fov") else None
    label = Label.parse(fields.get("label") or {}, root, classes)
    group = None if fields.get("group") is None else _plain(fields["group"])
    return Case(stem_of(image).casefold(), image, label, fov, group=group or None, part=part)


def listed_cases(data_list: StrPath, folder: StrPath | None = None) -> list[Case]:
    """The cases of a Decathlon-style list.

    Args:
        data_list: a JSON file.
        folder: where relative paths start. By default, the list's own folder.
    """
    path = Path(str(data_list)).expanduser()
    root = path.parent if folder is None else existing_folder(folder)
    try:
        cases, content = [], json.loads(path.read_bytes())
        for section, entries in content.items():
            if part := _SECTIONS.get(_plain(section)):
                cases += [_listed_case(entry, root, part, content.get("classes")) for entry in entries]
            elif isinstance(entries, list) and any(isinstance(entry, dict) and "image" in entry for entry in entries):
                raise ValueError(f"its section '{section}' is none of training, validation and test")
    except (OSError, ValueError, KeyError, AttributeError, TypeError) as error:
        raise VesselError(
            f"{path} is not a data list ({error}). "
            'Expected JSON such as {"training": [{"image": "a.jpg", "label": "a.png"}]}.'
        ) from error
    return cases


def _cases_of_set(name: str, folder: StrPath | None) -> list[Case]:
    known = public_set(name)
    how = f"{known.site} has it. {known.instructions or f'`monai-vessel download {name}` fetches it.'}"
    if folder is None:
        raise VesselError(f"This bundle needs {known.title}: name its folder with --dataset_dir. {how}")
    root = Path(str(folder)).expanduser()
    if not (cases := public_cases(known, find_pictures(root))):
        raise VesselError(f"{root} does not hold {known.title}. {how} For other data, add --data_set None.")
    return cases


def gather_cases(
    dataset_dir: StrPath | None, data_list: StrPath | None = None, data_set: str | None = None
) -> list[Case]:
    """The cases of a data list if there is one, and else those of a folder.

    Args:
        dataset_dir: the folder, or where the list's relative paths start.
        data_list: a Decathlon-style list.
        data_set: the name of the public set that the folder has to hold. None takes all that it holds.
    """
    if data_list is not None:
        return listed_cases(data_list, dataset_dir)
    if data_set is not None:
        return _cases_of_set(data_set, dataset_dir)
    if dataset_dir is None:
        raise VesselError("Name the labelled photographs with --dataset_dir or --data_list.")
    return find_cases(dataset_dir)


def labelled_with(cases: list[Case], structures: Collection[str]) -> list[Case]:
    """The cases that label any of some structures.

    Raises:
        VesselError: naming every photograph without any label at all, and every file that is missing.
    """
    if unlabelled := [case for case in cases if not case.labels.structures]:
        advice = unlabelled[0].source.no_labels if unlabelled[0].source else ""
        raise VesselError(f"No label for {listing(case.image for case in unlabelled)}. {advice}".strip())
    useful = [case for case in cases if not set(structures).isdisjoint(case.labels.structures)]
    files = (path for case in useful for path in (case.image, *case.labels.files, case.fov) if path)
    if missing := [path for path in files if not path.is_file()]:
        raise VesselError(f"These files do not exist: {listing(missing)}.")
    if cases and not useful:
        raise not_labelled(structures)
    if others := len(cases) - len(useful):
        log.info("Left out %d photographs whose labels are only of other structures.", others)
    return useful


def not_labelled(structures: Collection[str]) -> VesselError:
    """The error for structures that no photograph has a label of."""
    return VesselError(
        f"No photograph has a label of: {', '.join(structures)}. Put each structure's masks in a folder of its name "
        f"beside images/, or say in labels/{CLASSES_FILE} what the labels' numbers or colours mean."
    )
