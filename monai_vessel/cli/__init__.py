"""The ``monai-vessel`` command. Each subcommand imports what it needs as it runs, so that ``--help`` is instant."""

import warnings

import typer

from monai_vessel import __version__
from monai_vessel.cli.ablate import ablate
from monai_vessel.cli.download import download
from monai_vessel.cli.evaluate import evaluate
from monai_vessel.cli.label import label
from monai_vessel.cli.measure import measure
from monai_vessel.cli.models import models
from monai_vessel.cli.segment import segment
from monai_vessel.errors import print_any_name

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (segment, measure, evaluate, label, models, download, ablate):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def main(
    version: bool = typer.Option(False, "--version", callback=_show_version, is_eager=True, help="Show the version."),
) -> None:
    """Segment the blood vessels in fundus photographs. Research software, not a medical device."""
    print_any_name()
    warnings.filterwarnings("ignore", module="pydicom")  # about headers that break the standard, as most cameras' do
