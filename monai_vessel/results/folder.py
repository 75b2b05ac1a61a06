"""The files of a results folder: where each lies, its records, and the locks that let runs share it."""

import json
import os
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from monai_vessel.errors import StrPath, VesselError
from monai_vessel.formats.files import write_text
from monai_vessel.formats.stamps import ENDINGS
from monai_vessel.reports.replacing import set_aside
from monai_vessel.results.record import FORMAT_VERSION, Record, hash_of_path, signature_of

STATE = ".results"


def folded(name: str) -> str:
    """A name as Windows and macOS compare it."""
    return unicodedata.normalize("NFC", name).casefold()


class ResultsFolder:
    """A folder of results. Nothing is written before it is asked for.

    Each photograph has a record in the hidden sub-folder ``.results``, in a file of its own, so that processes on
    several machines can write them. Locks are taken in the order ``plan``, one record, ``summary``.

    Args:
        path: the folder.
        tell: is given each message that is no failure, such as where a file was set aside.
    """

    def __init__(self, path: StrPath, tell: Callable[[str], Any] = print) -> None:
        self.path = Path(str(path)).expanduser()
        self.state = self.path / STATE
        self.tell = tell

    def file(self, base: str, kind: str) -> Path:
        """Where one kind of result lies, for a record's ``base``."""
        return self.path / (base + ENDINGS[kind])

    def signatures(self, base: str) -> dict[str, str]:
        """The signature of each kind of result that is on disk."""
        start = os.path.join(self.path, base)
        return {kind: signature for kind, end in ENDINGS.items() if (signature := signature_of(start + end))}

    def thumbnail(self, base: str) -> Path:
        return self.state / "thumbnails" / f"{hash_of_path(folded(base))}.jpg"

    def _record_file(self, base: str) -> Path:
        return self.state / "records" / f"{hash_of_path(folded(base))}.json"

    def _load(self, file: Path) -> Record | None:
        try:
            fields = json.loads(file.read_bytes())
        except (FileNotFoundError, ValueError):  # a power cut can empty a record; its masks are then taken over
            return None
        if fields["format_version"] > FORMAT_VERSION:
            raise VesselError(f"{self.path} was written by a newer version of monai_vessel. Upgrade it.")
        return Record.from_json(fields)

    def each_record(self) -> Iterator[Record]:
        """Every record, in any order, read as it is needed."""
        return filter(None, map(self._load, (self.state / "records").glob("*.json")))

    def records(self) -> list[Record]:
        """Every record, in the order of the table."""
        return sorted(self.each_record(), key=lambda record: record.name.split("/"))

    def record(self, base: str) -> Record | None:
        return self._load(self._record_file(base))

    def save(self, record: Record) -> None:
        write_text(self._record_file(record.base), json.dumps(record.as_json()))

    def forget(self, record: Record) -> None:
        self._record_file(record.base).unlink(missing_ok=True)

    def lock(self, name: str) -> AbstractContextManager[Any]:
        """Excludes other threads and processes. The system releases it if this process dies."""
        return FileLock(self.state / "locks" / name)

    @contextmanager
    def locked(self, record: Record) -> Iterator[Record]:
        """The record as it is on disk now, which no other run can change until the block ends."""
        with self.lock(hash_of_path(folded(record.base))[:2]):
            yield self.record(record.base) or record

    def set_aside(self, path: Path, reason: str) -> None:
        """Move a person's work out of the way, and say so."""
        self.tell(f"{path} {reason}. It is kept as {set_aside(path, self.path)}")
