"""Find a recorded photograph that a run was not given."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from monai_vessel.formats.files import content_hash, is_detached_header
from monai_vessel.results.inputs import Source
from monai_vessel.results.record import Record, hash_of_path, signature_of


def content_of(path: Path, record: Record | None) -> str:
    """The hash of a file, which is not read if it has not been touched since ``record`` was made of it."""
    if record and record.content and record.signature == signature_of(path) and not is_detached_header(path):
        return record.content
    return content_hash(path)


class Surroundings:
    """The folders of a run's inputs, those above them and those beside them.

    A record holds only the hash of its photograph's folder, so that folder can be recognised, but not looked up.
    """

    def __init__(self, sources: Iterable[Source]) -> None:
        sources = list(sources)
        roots = {source.root for source in sources}
        folders = {source.path.parent for source in sources}
        folders |= {above for folder in folders for above in folder.parents}
        for listed in roots | {root.parent for root in roots}:
            with suppress(OSError), os.scandir(listed) as entries:
                folders |= {Path(entry.path) for entry in entries if entry.is_dir()}
        self._by_hash = {hash_of_path(folder): folder for folder in folders}

    def path_of(self, record: Record) -> Path | None:
        """Where the photograph was last seen, if that is known. It may not be there now."""
        root = self._by_hash.get(record.root)
        return root and root / record.place

    def photograph_of(self, record: Record) -> Path | None:
        """The photograph, if it is still where it was, and unchanged."""
        with suppress(OSError):
            if (path := self.path_of(record)) and content_of(path, record) == record.content:
                return path
        return None
