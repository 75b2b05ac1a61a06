"""How the commands talk."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import typer

from monai_vessel.errors import VesselError

FAILED = 1
BAD_USAGE = 2
T = TypeVar("T")


def say(message: str, *, err: bool = False) -> None:
    """Print a message that may hold file names, with their control characters and undecodable bytes spelled out."""
    text = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in message)
    print(text, file=sys.stderr if err else sys.stdout)  # by way of sys.stderr, it appears above the progress bar


@contextmanager
def reported(status: int) -> Iterator[None]:
    """Turn an error that the user can mend into one message and an exit status."""
    try:
        yield
    except (VesselError, OSError) as error:
        say(f"error: {error}", err=True)
        raise typer.Exit(status) from error


def with_progress(items: Sequence[T], description: str) -> Iterable[T]:
    """The items, with a progress bar and the time left if the error stream is a terminal."""
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    return track(items, description, console=console, transient=True, disable=not console.is_terminal)
