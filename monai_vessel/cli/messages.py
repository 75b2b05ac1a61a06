"""The commands' messages, progress bars and exit statuses."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import typer

from monai_vessel.errors import VesselError

FAILED = 1
BAD_USAGE = 2
INTERRUPTED = 130


def say(message: str, *, err: bool = False) -> None:
    """Print a message that may hold file names, with their control characters and undecodable bytes spelled out."""
    text = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in message)
    print(text, file=sys.stderr if err else sys.stdout)  # by way of sys.stderr, it appears above the progress bar


def note(message: str) -> None:
    """Say something that is no failure, beside the failures."""
    say(f"note: {message}", err=True)


def passed_over(count: int) -> str:
    """The end of a command's last line, for so many files that are no pictures."""
    return f", {count} other file{'s' * (count > 1)} passed over" if count else ""


def say_trouble(file: object, row: dict[str, Any]) -> None:
    """Name a file whose row of the table has a message."""
    if row.get("message"):
        say(f"{'flagged' if row['status'] == 'flagged' else 'failed'}: {file}: {row['message']}", err=True)


@contextmanager
def reported(status: int) -> Iterator[None]:
    """Turn an error that the user can mend into one message and an exit status."""
    try:
        yield
    except (VesselError, OSError) as error:
        say(f"error: {error}", err=True)
        raise typer.Exit(status) from error
    except KeyboardInterrupt as error:
        say("interrupted: finished files are kept, and the same command goes on from there", err=True)
        raise typer.Exit(INTERRUPTED) from error


def with_progress[T](items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """The items, with a progress bar and the time left if the error stream is a terminal."""
    if not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, description, total, console=Console(stderr=True), transient=True)
