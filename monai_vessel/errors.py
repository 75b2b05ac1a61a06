"""The errors that users can cause and fix, and how they are reported."""

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike, fspath

__all__ = ["VesselError"]

StrPath = str | PathLike[str]
_OPENCV_OUT_OF_MEMORY = -4  # cv2.Error.StsNoMem: OpenCV has one exception class, with a code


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


def cause_of(error: BaseException) -> str:
    """Why one file failed, in words that follow its name."""
    if isinstance(error, VesselError):
        return error.cause if isinstance(error, UnreadableError) else str(error)
    if isinstance(error, MemoryError) or getattr(error, "code", None) == _OPENCV_OUT_OF_MEMORY:
        return "there is not enough memory for it"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return f"unexpected {type(error).__name__}: {(str(error).strip().splitlines() or [''])[-1]}"


def print_any_name() -> None:
    """Make the standard output escape the characters that its encoding lacks, as the error stream does."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def listing(things: Iterable[object], most: int = 20) -> str:
    """Names for a message: all of them, or the first few and a count."""
    names = [str(thing) for thing in things]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def user_error(error: BaseException) -> VesselError | None:
    """The :class:`VesselError` behind an exception, if there is one. MONAI wraps what its components raise."""
    return cause if isinstance(cause := root_cause(error), VesselError) else None


@contextmanager
def named_errors(path: StrPath) -> Iterator[None]:
    """Put the file's name on a :class:`VesselError` that has none."""
    try:
        yield
    except UnreadableError:
        raise
    except VesselError as error:
        raise UnreadableError(path, str(error)) from error


def root_cause(error: BaseException) -> BaseException:
    """The :class:`VesselError` behind an exception or, if there is none, the first exception of its chain."""
    while error.__cause__ and not isinstance(error, VesselError):
        error = error.__cause__
    return error


def is_bundle_command() -> bool:
    """Whether this program is ``python -m monai.bundle``."""
    return getattr(sys.modules["__main__"].__spec__, "name", "") == "monai.bundle.__main__"


@contextmanager
def brief_errors() -> Iterator[None]:
    """Under ``python -m monai.bundle``, end the program with one line for an error that the user can mend."""
    try:
        yield
    except (Exception, KeyboardInterrupt) as error:
        cause = root_cause(error)
        if not is_bundle_command() or not isinstance(cause, VesselError | KeyboardInterrupt):
            raise
        is_interrupt = isinstance(cause, KeyboardInterrupt)
        print("interrupted" if is_interrupt else f"error: {cause}", file=sys.stderr)
        raise SystemExit(130 if is_interrupt else 1) from error
