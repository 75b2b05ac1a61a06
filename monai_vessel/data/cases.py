"""Find labelled photographs, and pair each with its label by identifier."""

import json
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from monai_vessel.data.catalogue import PublicSet, public_set, public_sets
from monai_vessel.errors import StrPath, VesselError, listing
from monai_vessel.formats.files import existing_folder, find_pictures, stem_of
from monai_vessel.formats.stamps import ENDINGS, is_result

_ROLE = re.compile(
    r"([_\-. ](labels?|masks?|seg|segmentation|gt|vessels?|manual\d?|1stho|2ndho|ah|vk|fov|images?|img|training|test"
    r"|pred|prediction|prob|probability))+$"
)
_SECTIONS = {
    **dict.fromkeys(["training", "train"], "training"),
    **dict.fromkeys(["validation", "validate", "valid", "val"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}


@dataclass(frozen=True)
class Case:
    """One photograph and the files that belong to it."""

    id: str
    image: Path
    label: Path | None
    fov: Path | None = None
    second_label: Path | None = None
    group: str | None = None
    """Cases of one person share it."""
    part: str | None = None
    """``training``, ``validation`` or ``test``, where the data itself says."""
    source: PublicSet | None = None

    def as_item(self) -> dict[str, str]:
        """The entry of a MONAI data list."""
        return {role: str(path) for role in ("image", "label", "fov") if (path := getattr(self, role))}


def identifier(path: Path, folder: Path) -> str:
    """A file's path below a folder, less its ending, in lower case."""
    return unicodedata.normalize("NFC", (path.relative_to(folder).parent / stem_of(path)).as_posix()).casefold()


def without_role(name: str) -> str:
    """An identifier less endings that only tell a file's role: ``21_manual1`` and ``21_training`` give ``21``."""
    return _ROLE.sub("", name)


def index_folder(folder: Path) -> dict[str, list[Path]]:
    """The pictures and NumPy arrays below a folder, by identifier."""
    index: dict[str, list[Path]] = {}
    for path in [*find_pictures(folder), *sorted(folder.rglob("[!.]*.npy"))]:
        index.setdefault(identifier(path, folder), []).append(path)
    return index


def index_photographs(folder: Path) -> dict[str, list[Path]]:
    """:func:`index_folder`, without any results of ``segment``."""
    index = {name: [path for path in paths if not is_result(path)] for name, paths in index_folder(folder).items()}
    return {name: paths for name, paths in index.items() if paths}


def index_masks(folder: Path, kind: str) -> dict[str, list[Path]]:
    """:func:`index_folder`. Of a photograph's results of ``segment``, and the photograph, only one ``kind`` is left."""
    index = index_folder(folder)
    stems = {name.rpartition("_")[0] for name, paths in index.items() if is_result(paths[0])}
    others = {
        f"{stem}{ending}" for stem in stems for ending in ("", *(f"_{other}" for other in ENDINGS if other != kind))
    }
    return {name: paths for name, paths in index.items() if name not in others}


def single_file(paths: list[Path]) -> Path | None:
    """The one file with an identifier, if there is one. ``a.ppm`` and ``a.ppm.gz`` count as one file."""
    paths = [path for path in paths if path.suffix != ".gz" or path.with_suffix("") not in paths]
    if len(paths) > 1:
        raise VesselError(f"These files have the same identifier, so they cannot be paired: {listing(paths)}.")
    return paths[0] if paths else None


def match(names: Iterable[str], index: dict[str, list[Path]]) -> dict[str, Path | None]:
    """For each identifier, the indexed file with the same one, or else with the same :func:`without_role` one."""
    names = list(names)
    loose: dict[str, list[Path]] = {}
    for name in sorted(index.keys() - set(names)):
        loose.setdefault(without_role(name), []).extend(index[name])
    matched = {name: single_file(index.get(name) or loose.get(without_role(name), [])) for name in names}
    claims: dict[Path, str] = {}
    for name, path in matched.items():
        if path and claims.setdefault(path, name) != name:
            raise VesselError(f"{path} fits both '{claims[path]}' and '{name}'. Name it exactly as its photograph.")
    return matched


def _child(folder: Path, name: str) -> Path | None:
    return next((child for child in sorted(folder.iterdir()) if child.name.lower() == name and child.is_dir()), None)


def _own_cases(folder: Path, prefix: str = "") -> list[Case]:
    """The cases of ``images/``, ``labels/`` and, optionally, ``fov/``."""
    images, labels, fovs = (_child(folder, name) for name in ("images", "labels", "fov"))
    if not images or not labels:
        return []
    photographs = {name: path for name, paths in index_photographs(images).items() if (path := single_file(paths))}
    label_of = match(photographs, index_masks(labels, "mask"))
    fov_of = match(photographs, index_masks(fovs, "fov") if fovs else {})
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
            cases.append(Case(name, image, label, fov, second, details[name].get("group"), part, known))
    return cases


def find_cases(folder: StrPath) -> list[Case]:
    """The cases in a folder with ``images/`` and ``labels/``, a public set, or several of these side by side."""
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
    """A name as people mean it: whatever its letter case, its spaces, and whether a spreadsheet made 7 into 7.0."""
    text = int(text) if isinstance(text, float) and text.is_integer() else text
    return " ".join(unicodedata.normalize("NFKC", str(text)).replace("\u200b", "").split()).casefold()


def _listed_case(entry: Any, root: Path, part: str) -> Case:
    fields = {"image": entry} if isinstance(entry, str) else {_plain(key): value for key, value in entry.items()}
    image = root / fields["image"].replace("\\", "/")
    label, fov = (root / fields[role].replace("\\", "/") if fields.get(role) else None for role in ("label", "fov"))
    group = None if fields.get("group") is None else _plain(fields["group"])
    return Case(stem_of(image).casefold(), image, label, fov, group=group or None, part=part)


def listed_cases(data_list: StrPath, folder: StrPath | None = None) -> list[Case]:
    """The cases of a Decathlon-style list. Relative paths start at ``folder``, or else at the list's own."""
    path = Path(str(data_list)).expanduser()
    root = path.parent if folder is None else existing_folder(folder)
    try:
        cases = []
        for section, entries in json.loads(path.read_bytes()).items():
            if part := _SECTIONS.get(_plain(section)):
                cases += [_listed_case(entry, root, part) for entry in entries]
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
    """The cases of a data list if there is one, and else of a folder: all, or those of the public set ``data_set``."""
    if data_list is not None:
        return listed_cases(data_list, dataset_dir)
    if data_set is not None:
        return _cases_of_set(data_set, dataset_dir)
    if dataset_dir is None:
        raise VesselError("Name the labelled photographs with --dataset_dir or --data_list.")
    return find_cases(dataset_dir)


def require_labels(cases: list[Case]) -> list[Case]:
    """The same cases, or an error that names every photograph without a label and every file that is missing."""
    if unlabelled := [case for case in cases if case.label is None]:
        advice = unlabelled[0].source.no_labels if unlabelled[0].source else ""
        raise VesselError(f"No label for {listing(case.image for case in unlabelled)}. {advice}".strip())
    if missing := [path for case in cases for path in case.as_item().values() if not Path(path).is_file()]:
        raise VesselError(f"These files do not exist: {listing(missing)}.")
    return cases
