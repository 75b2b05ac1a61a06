"""Take over results that have no record: those of versions 0.1.0 and 0.2.0, and copies without ``.results``."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from monai_vessel.errors import VesselError
from monai_vessel.formats import read_mask, read_photograph
from monai_vessel.formats.files import SET_ASIDE_MARK, content_hash, stem_of
from monai_vessel.formats.stamps import ENDINGS, Stamp, checksum_of, digest_of, kind_of, stamp_of
from monai_vessel.imaging.retina import lies_on_vessels
from monai_vessel.results.folder import STATE, ResultsFolder, folded
from monai_vessel.results.inputs import Source
from monai_vessel.results.record import File, Record

# Those versions' stamps hold one hash of the photograph and the model. These are their models with default options.
_EARLIER_MODELS = (
    "inference.json",
    "6989ce7955d7ebadbfd30fd44fde9c6a0a70ecbfa5ce98dadcf8ec152245b7da",  # general, 0.2.0
    "2702cf9260a646a109343734b742281ff0498eb45b9cb7820db0beb86df7643f",  # efdg, 0.2.0
    "29e987c872c436326766b716b2b85f52a501b3854c6cb85628bdfe99beca9d7b",  # gcc, 0.2.0
    "ebe3252b889633a84cbc1cc857f6407e325a3ebb45be92f207948dc0465cb7bf",  # efdg, 0.1.0
    "8f3a2371ed4e122d053f7fa3ff6b1f683d35cdc7617061524976945e6f599f6e",  # gcc, 0.1.0
)


def _kept_row(mask: Path) -> Path:
    """Where version 0.2.0 kept a mask's row of the table."""
    return mask.parent / ".measurements" / (mask.name.removesuffix(ENDINGS["mask"]) + ".json")


def unrecorded_bases(folder: ResultsFolder) -> Iterator[str]:
    """The base of every mask in a sub-folder that holds results. Sub-folders that are another study's are left out."""
    for parent, folders, names in os.walk(folder.path):
        is_another = {STATE, SET_ASIDE_MARK, "measurements.csv"} & {*folders, *names} and Path(parent) != folder.path
        folders[:] = [] if is_another else [name for name in folders if not name.startswith(".")]
        results = [Path(parent, name) for name in names if kind_of(name) and not name.startswith(".")]
        if not is_another and any(stamp_of(path) or _kept_row(path).exists() for path in results):
            masks = (path for path in results if path.name.endswith(ENDINGS["mask"]))
            yield from (path.relative_to(folder.path).as_posix().removesuffix(ENDINGS["mask"]) for path in masks)


def record_of_mask(folder: ResultsFolder, base: str) -> Record:
    """A record from what a mask and the files beside it say of themselves."""
    mask = folder.file(base, "mask")
    stamps: dict[str, Stamp] = {kind: stamp for kind in ENDINGS if (stamp := stamp_of(folder.file(base, kind)))}
    first = next(iter(stamps.values()), None)
    record = Record(base, str(PurePosixPath(base).with_name(Path(first.source).name)) if first else base)
    record.content, record.model = (first.photograph, first.model) if first else (None, "")
    record.files = {"mask": File()} | {kind: File("", stamp.digest, stamp.checksum) for kind, stamp in stamps.items()}
    if "fov" in stamps and stamps["fov"].checksum is None:  # those versions stamped no checksum on it
        with suppress(VesselError):
            record.files["fov"].written = checksum_of(read_mask(folder.file(base, "fov")))
    with suppress(OSError, ValueError, KeyError):
        kept = json.loads(_kept_row(mask).read_bytes())
        record.files["mask"].digest, mask_hash, record.mm_per_px = kept["key"]
        record.model = kept["row"]["model"]
        if mask_hash == content_hash(mask):
            record.keep_fov_size(kept["row"], checksum_of(read_mask(mask)))
    return record


class Unclaimed:
    """Records whose photograph has not been seen, and which photograph each is of.

    Args:
        folder: their folder.
        records: those without a photograph.
        model: the digest of the model in use, which may have made them.
    """

    def __init__(self, folder: ResultsFolder, records: Iterable[Record], model: str) -> None:
        self.folder = folder
        self.models = (model, *_EARLIER_MODELS)
        self.by_key: dict[str, list[Record]] = {}
        for record in records:
            for key in {folded(PurePosixPath(record.name).name), *(file.digest for file in record.files.values())}:
                self.by_key.setdefault(key, []).append(record)

    def _candidates(self, source: Source, keys: Iterable[str]) -> list[Record]:
        """Results in sub-folders belong only to photographs in sub-folders of the same names."""
        found = [record for key in keys for record in self.by_key.get(key, ()) if record.content is None]
        parents = source.path.parent.parts
        mirrored = [
            r for r in found if (own := PurePosixPath(r.base).parent.parts) == parents[len(parents) - len(own) :]
        ]
        return sorted(mirrored, key=lambda record: (record.name != source.place.as_posix(), -record.base.count("/")))

    def by_stamp(self, source: Source, content: str) -> Record | None:
        """The record whose stamps prove that it is of this photograph, under any name."""
        return next(iter(self._candidates(source, (digest_of(content, model) for model in self.models))), None)

    def by_picture(self, source: Source) -> Record | None:
        """A record of the photograph's name whose mask lies on its vessels."""
        names = dict.fromkeys(map(folded, (source.path.name, stem_of(source.path))))
        return next((r for r in self._candidates(source, names) if mask_fits(self.folder, r.base, source)), None)


def mask_fits(folder: ResultsFolder, base: str, source: Source) -> bool:
    """Whether the mask at ``base`` shows the vessels of a photograph."""
    with suppress(VesselError):
        return lies_on_vessels(read_mask(folder.file(base, "mask")), read_photograph(source.path))
    return False
