"""Find the masks that belong to one photograph, among anyone's files."""

from collections.abc import Iterable
from pathlib import Path

from monai_vessel.data.pairing import identifier, index_folder, single_file, without_role
from monai_vessel.formats.files import existing_folder, stem_of
from monai_vessel.formats.stamps import ANATOMY_KINDS, ENDINGS, is_result
from monai_vessel.results.inputs import Source
from monai_vessel.structures import VESSEL, VESSEL_CLASSES


def _split(path: Path) -> tuple[Path, str]:
    """A file's path without its ending, and the ending's word: ``a/1_disc.png`` gives ``a/1`` and ``disc``."""
    base, _, kind = stem_of(path).rpartition("_")
    return path.with_name(base or path.name), kind.casefold()


def grouped(sources: list[Source]) -> dict[Source, dict[str, Path]]:
    """Each photograph's files by structure, under the file that names its row.

    ``1_disc.png`` belongs to ``1_mask.png``, or to ``1_artery.png`` and ``1_vein.png``. Any other file is a mask of
    vessels, unless it is another kind of result.
    """
    by_base: dict[Path, dict[str, Path]] = {}
    for source in sources:
        base, kind = _split(source.path)
        if kind in ("mask", *ANATOMY_KINDS):
            by_base.setdefault(base, {})[VESSEL if kind == "mask" else kind] = source.path
    groups = {}
    for source in sources:
        base, kind = _split(path := source.path)
        files = by_base.get(base, {})
        if kind == "mask":
            beside = {name: base.with_name(base.name + ENDINGS[name]) for name in ANATOMY_KINDS}
            groups[source] = {name: file for name, file in beside.items() if is_result(file)} | files | {VESSEL: path}
        elif is_result(path):
            continue
        elif path not in files.values() or not (VESSEL in files or files.keys() >= set(VESSEL_CLASSES)):
            groups[source] = {VESSEL: path}
        elif kind == "artery" and VESSEL not in files:
            groups[source] = files
    return groups


def _key(name: str) -> str:
    for kind in ANATOMY_KINDS:
        name = name.removesuffix(f"_{kind}")
    return without_role(name)


class Partners:
    """A folder with one kind of mask for each photograph, named like its other masks but for endings.

    Args:
        folder: the masks.
        kind: ``fov``, or a structure.
        taken: files that have another role.
    """

    def __init__(self, folder: Path, kind: str, taken: Iterable[Path]) -> None:
        self.kind, self._files, taken = kind, dict[str, list[Path]](), set(taken)
        others = {*ANATOMY_KINDS} - {kind}
        for name, paths in index_folder(existing_folder(folder).resolve()).items():
            usable = [
                p for p in paths if p not in taken and not is_result(p, but=[kind]) and _split(p)[1] not in others
            ]
            for key in {_key(name), Path(_key(name)).name}:
                self._files.setdefault(key, []).extend(usable)

    def of(self, source: Source) -> Path | None:
        """The partner of a mask, if it has one."""
        name = _key(identifier(source.place, Path()))
        candidates = self._files.get(name) or self._files.get(Path(name).name, [])
        exact = [path for path in candidates if path.name == source.place.name.replace("_mask.png", ENDINGS[self.kind])]
        return single_file(exact or candidates)
