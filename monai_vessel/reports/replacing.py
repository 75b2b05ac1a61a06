"""Replace a table or a report without losing anyone's work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from monai_vessel.errors import VesselError
from monai_vessel.formats.files import SET_ASIDE_MARK, atomic, content_hash, write_text

SET_ASIDE = "set_aside"


def set_aside(path: Path, root: Path) -> Path:
    """Move a file below ``root`` to the same place in ``root/set_aside/TIME``, and return its new path."""
    time = f"{datetime.now():%Y-%m-%d_%H%M%S}"
    targets = (root / SET_ASIDE / (f"{time}_{n}" if n > 1 else time) / path.relative_to(root) for n in count(1))
    target = next(target for target in targets if not target.exists())
    target.parent.mkdir(parents=True, exist_ok=True)
    (root / SET_ASIDE / SET_ASIDE_MARK).touch()
    return path.rename(target)


@dataclass(frozen=True)
class Output:
    """A file that a command writes anew at each run.

    Args:
        path: the file.
        command: the command that writes it.
        marks: bytes that all occur near the start of every such file, even after a spreadsheet has saved it.
        is_table: whether people type into it. A hidden file beside a table holds its hash, which shows if they have.
        version: the format that a table's last column states. One of another format is set aside, not replaced.
    """

    path: Path
    command: str
    marks: tuple[bytes, ...]
    is_table: bool = False
    version: int | None = None

    @property
    def _hashes(self) -> Path:
        return self.path.with_name(f".{self.path.name}.sha256")

    def _writer(self) -> str | None:
        """The command that wrote the table exactly as it is now."""
        words = self._hashes.read_text("ascii").split() if self._hashes.exists() else []
        return words[0] if words and content_hash(self.path) in words else None

    def _start(self) -> bytes:
        with self.path.open("rb") as file:
            return file.read(1 << 20 if self.is_table else 4096)

    def _is_outdated(self) -> bool:
        rows = self._start().split(b"\r\n")[1:-1]
        return bool(self.version and rows) and not any(row.endswith(b",%d" % (self.version or 0)) for row in rows)

    def is_ours(self) -> bool:
        """Whether the file exists, and this command wrote it. It may have been edited since."""
        if not self.path.is_file():
            return False
        start = self._start()
        return all(mark in start for mark in self.marks) and self._writer() in (None, self.command)

    def check(self, overwrite: bool) -> None:
        """Refuse, before any work is done, to replace a file that this command did not write."""
        if self.path.exists() and not overwrite and not self.is_ours():
            raise VesselError(f"{self.path} exists, and `{self.command}` did not write it. --overwrite replaces it.")

    def keep_edits(self, tell: Callable[[str], Any]) -> None:
        """Set the file aside if it is a table of this command's that someone may have changed, or of an old format."""
        if self.is_table and self.is_ours() and ((is_edited := self._writer() is None) or self._is_outdated()):
            cause = "may hold edits" if is_edited else "was measured in an earlier way"
            kept = set_aside(self.path, self.path.parent)
            tell(f"{self.path} {cause}, and is written anew. The old one is kept as {kept}")

    @contextmanager
    def replacing(self, tell: Callable[[str], Any]) -> Iterator[Path]:
        """Give a temporary path to write, which then takes the file's place."""
        with atomic(self.path) as temporary:
            yield temporary
            self.keep_edits(tell)
            if self.is_table:  # with the old hash too, in case of a kill before the file is in place
                earlier = [content_hash(self.path)] if self.path.is_file() else []
                write_text(self._hashes, " ".join([self.command, content_hash(temporary), *earlier]))
