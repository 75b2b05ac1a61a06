"""``monai-vessel label``"""

import signal
from pathlib import Path
from typing import Annotated

import typer

from monai_vessel.cli.messages import BAD_USAGE, reported


def label(
    studies: Annotated[Path, typer.Option(metavar="DIR", help="The folder of photographs. Labels are saved in it.")],
    port: Annotated[int, typer.Option(help="0 takes any free one.")] = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on. There is no password.")] = "127.0.0.1",
    model: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="A bundle of your own to offer too. May be repeated.")
    ] = None,
    state: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where trained weights go. Default: STUDIES/.monai_vessel")
    ] = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:1, mps, ...")] = "auto",
) -> None:
    """Run a MONAI Label server for 3D Slicer."""
    from monai_vessel.apps.label.server import serve
    from monai_vessel.threads import keep_freed_memory

    keep_freed_memory()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that uploads are deleted, as after Ctrl-C
    with reported(BAD_USAGE):
        serve(studies, state, model or [], host, port, device)
