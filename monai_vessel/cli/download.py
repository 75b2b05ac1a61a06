"""``monai-vessel download``"""

from pathlib import Path
from typing import Annotated

import typer

from monai_vessel.cli.messages import BAD_USAGE, FAILED, reported, say


def download(
    name: Annotated[str, typer.Argument(help="drive, stare, chase, hrf or fives.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="DIR", help="By default data/NAME.")] = None,
) -> None:
    """Download a public data set, or say how to get one that cannot be downloaded by a program."""
    from monai_vessel.data import download as fetching
    from monai_vessel.data import public_set

    with reported(BAD_USAGE):
        known = public_set(name)
    folder = output or Path("data", known.title)
    with reported(FAILED):
        fetching.download(known, folder)
    say(f"{known.title} is in {folder}. Its terms and the paper to cite are at {known.site}")
