"""``monai-vessel measure``"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from monai_vessel.cli.messages import BAD_USAGE, FAILED, note, passed_over, reported, say, say_trouble, with_progress


def measure(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.csv", dir_okay=False, help="The table.")],
    masks: Annotated[
        list[Path] | None, typer.Argument(metavar="MASK", help="Vessel masks, or folders of them.")
    ] = None,
    fov: Annotated[Path | None, typer.Option(metavar="DIR", help="A mask of the field of view for each.")] = None,
    artery: Annotated[Path | None, typer.Option(metavar="DIR", help="A mask of the arteries for each.")] = None,
    vein: Annotated[Path | None, typer.Option(metavar="DIR", help="A mask of the veins for each.")] = None,
    disc: Annotated[Path | None, typer.Option(metavar="DIR", help="A mask of the optic disc for each.")] = None,
    fovea: Annotated[Path | None, typer.Option(metavar="DIR", help="A mask with a dot on the fovea for each.")] = None,
    mm_per_px: Annotated[float | None, typer.Option(help="The size of a pixel on the retina.")] = None,
    segments: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", dir_okay=False, help="Also write a row for each vessel segment.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace other files in the way.")] = False,
) -> None:
    """Write a table of vessel measurements, with a row for each mask."""
    from monai_vessel.cohort.measuring import MaskSet
    from monai_vessel.results.companions import Companions
    from monai_vessel.results.rows import table_output, write_measurements, write_segments

    if segments and segments.resolve() == output.resolve():
        raise typer.BadParameter("--segments needs a file of its own.")
    with reported(BAD_USAGE):
        folders = {"fov": fov, "artery": artery, "vein": vein, "disc": disc, "fovea": fovea}
        mask_set = MaskSet(masks or [], {kind: folder for kind, folder in folders.items() if folder}, mm_per_px)
        table = table_output(output, "measure")
        segment_table = table_output(segments, "measure") if segments else None
        for file in filter(None, (table, segment_table)):
            file.check(overwrite)
    rows = []

    def measured() -> Iterator[tuple[str, list[dict[str, Any]]]]:
        for row, found in with_progress(mask_set.measure(segments is not None), "Measuring", mask_set.count):
            say_trouble(row["file"], row)
            rows.append(row)
            yield row["file"], found

    with reported(FAILED):
        if segment_table:
            with segment_table.replacing(note) as temporary:
                write_segments(temporary, measured())
        else:
            list(measured())
        with table.replacing(note) as temporary:
            write_measurements(temporary, rows)
        Companions(table, note).write(rows)
    failed = sum(row["status"] == "failed" for row in rows)
    say(f"{len(rows) - failed} measured, {failed} failed{passed_over(mask_set.passed_over)}. Table: {output}")
    raise typer.Exit(FAILED if failed else 0)
