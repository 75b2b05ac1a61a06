"""``monai-vessel segment``"""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from monai_vessel.cli.messages import BAD_USAGE, FAILED, reported, say, with_progress


def segment(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the results.")],
    inputs: Annotated[
        list[Path] | None, typer.Argument(metavar="INPUT", help="Photographs, or folders of them.")
    ] = None,
    sample: Annotated[bool, typer.Option("--sample", help="Segment the sample photograph.")] = False,
    model: Annotated[
        str | None, typer.Option(metavar="NAME|DIR", help="A name from `models`, or a bundle's folder.")
    ] = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:1, ...")] = "auto",
    threshold: Annotated[float | None, typer.Option(help="Replace the model's own threshold.")] = None,
    probability: Annotated[bool, typer.Option("--probability", help="Also write a 16-bit probability map.")] = False,
    fov: Annotated[bool, typer.Option("--fov", help="Also write the field of view.")] = False,
    overlay: Annotated[bool, typer.Option("--overlay", help="Also write the mask drawn on the photograph.")] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Redo finished work, and replace files in the way.")
    ] = False,
) -> None:
    """Write a vessel mask, STEM_mask.png, for each photograph."""
    from monai_vessel.data import sample_photograph
    from monai_vessel.inference.batch import segment_all
    from monai_vessel.inference.bundle import DEFAULT_MODEL
    from monai_vessel.inference.outputs import plan
    from monai_vessel.inference.segmenter import Segmenter

    if not inputs and not sample:
        raise typer.BadParameter("give photographs or folders, or --sample.")
    wanted = {"mask": True, "probability": probability, "fov": fov, "overlay": overlay}
    with reported(BAD_USAGE):
        jobs = plan([*(inputs or []), *([sample_photograph()] if sample else [])], output)
        segmenter = Segmenter(DEFAULT_MODEL if model is None else model, device=device, threshold=threshold)
        output.expanduser().mkdir(parents=True, exist_ok=True)

    counts: Counter[str] = Counter()
    kinds = [kind for kind, is_wanted in wanted.items() if is_wanted]
    for job, status, cause in segment_all(segmenter, with_progress(jobs, "Segmenting"), kinds, overwrite):
        counts[status] += 1
        if cause:
            say(f"failed: {job.source}: {cause}", err=True)
    say(f"{counts['done']} segmented, {counts['skipped']} up to date, {counts['failed']} failed. Results: {output}")
    raise typer.Exit(FAILED if counts["failed"] else 0)
