"""``monai-vessel ablate``"""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from monai_vessel.cli.messages import BAD_USAGE, FAILED, reported, say


def ablate(
    table: Annotated[str, typer.Argument(help="efdg, gcc_5 to gcc_9, or a YAML file.")],
    dataset_dir: Annotated[Path, typer.Option(metavar="DIR", help="The data set of the table's bundle.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The runs.")] = Path("runs/ablations"),
    steps: Annotated[int, typer.Option(min=1, help="Training steps for each row.")] = 500,
    bundle: Annotated[
        str | None, typer.Option(metavar="NAME|DIR", help="Replace the table's bundle: gcc_stare, for example.")
    ] = None,
) -> None:
    """Train each row of an ablation table from scratch, and print the table. Run it again to go on."""
    from monai_vessel.ablation.running import Ablation
    from monai_vessel.ablation.table import as_markdown, load_table

    with reported(BAD_USAGE):
        loaded = load_table(table)
    if bundle not in (None, loaded.bundle):  # the paper's figures are for the table's own set
        loaded = replace(loaded, bundle=str(bundle), rows=[replace(row, paper=None) for row in loaded.rows])
    ablation, scores = Ablation(loaded, dataset_dir, output, steps), []
    with reported(FAILED), redirect_stdout(sys.stderr):  # the table alone goes to the standard output
        for number, row in enumerate(loaded.rows, 1):
            say(f"Row {number} of {len(loaded.rows)}: {row.name}")
            scores.append([ablation.score(row, seed) for seed in row.seeds])
    say(f"{loaded.title}. `{loaded.bundle}`'s recipe for {steps} steps; F1 on its validation photographs, inside")
    say(f"the field of view, at the best threshold.\n\n{as_markdown(loaded, scores)}")
