"""The errors that users can cause, and mend."""

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike, fspath

StrPath = str | PathLike[str]


class VesselError(ValueError):
    """Something is wrong with an input or a setting. The message says what, and needs no traceback."""


class NoRetinaError(VesselError):
    """A picture was read, and shows no retina."""

    def __str__(self) -> str:
        return f"no retina found: {self.args[0]}"


class UnreadableError(VesselError):
    """A file cannot be used as a picture."""

    def __init__(self, path: StrPath, cause: str) -> None:
        super().__init__(path, cause)
        self.path = path
        self.cause = cause

    def __str__(self) -> str:
        return f"{fspath(self.path)}: {self.cause}"


def cause_of(error: Exception) -> str:
    """Why one file failed, in words that follow its name."""
    if isinstance(error, VesselError):
        return error.cause if isinstance(error, UnreadableError) else str(error)
    if isinstance(error, MemoryError) or "Insufficient memory" in str(error):  # OpenCV has one class for all
        return "there is not enough memory for it"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return f"unexpected {type(error).__name__}: {(str(error).strip().splitlines() or [''])[-1]}"


def print_any_name() -> None:
    """Have the standard output spell out what its encoding lacks, as the error stream does, and not fail on it."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def listing(things: Iterable[object], most: int = 20) -> str:
    """Names for a message: all of them, or the first few and a count."""
    names = [str(thing) for thing in things]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def user_error(error: BaseException | None) -> VesselError | None:
    """The :class:`VesselError` behind an exception, if there is one. MONAI wraps what its components raise."""
    while error is not None and not isinstance(error, VesselError):
        error = error.__cause__
    return error


@contextmanager
def named_errors(path: StrPath) -> Iterator[None]:
    """Put the file's name on a :class:`VesselError` that has none."""
    try:
        yield
    except UnreadableError:
        raise
    except VesselError as error:
        raise UnreadableError(path, str(error)) from error
