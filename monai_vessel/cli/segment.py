"""``monai-vessel segment``"""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from monai_vessel.cli.messages import BAD_USAGE, FAILED, reported, say, say_trouble, with_progress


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
    scale: Annotated[
        float | None, typer.Option(help="Enlarge by this much: the angle of view over 45 degrees. Default: automatic.")
    ] = None,
    flips: Annotated[bool | None, typer.Option(help="Average over four mirror images: four times the time.")] = None,
    probability: Annotated[bool, typer.Option("--probability", help="Also write a 16-bit probability map.")] = False,
    fov: Annotated[bool, typer.Option("--fov", help="Also write the field of view.")] = False,
    overlay: Annotated[bool, typer.Option("--overlay", help="Also write the mask drawn on the photograph.")] = False,
    dicom_seg: Annotated[bool, typer.Option("--dicom-seg", help="Also write a DICOM SEG for DICOM input.")] = False,
    measure: Annotated[bool, typer.Option("--measure", help="Also write measurements.csv.")] = False,
    report: Annotated[
        bool, typer.Option("--report", help="Also write report.html, overlays and measurements.")
    ] = False,
    mm_per_px: Annotated[float | None, typer.Option(help="The size of a pixel on the retina, for measuring.")] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Redo finished work, and replace files in the way.")
    ] = False,
) -> None:
    """Write a vessel mask, STEM_mask.png, for each photograph."""
    from monai_vessel.cohort.segmenting import Batch
    from monai_vessel.cohort.sharing import Ranks
    from monai_vessel.data.sample import sample_photograph
    from monai_vessel.imaging.files import writable_folder
    from monai_vessel.inference.bundle import DEFAULT_MODEL
    from monai_vessel.inference.outputs import plan
    from monai_vessel.inference.segmenter import Segmenter

    if not inputs and not sample:
        raise typer.BadParameter("give photographs or folders, or --sample.")
    wanted = {"mask": True, "probability": probability, "fov": fov, "overlay": overlay or report, "seg": dicom_seg}
    measure, output = measure or report or mm_per_px is not None, output.expanduser()
    with reported(BAD_USAGE):
        ranks = Ranks()
        jobs = plan([*(inputs or []), *([sample_photograph()] if sample else [])], output)
        options: dict[str, Any] = {"threshold": threshold, "scale": scale, "flips": flips}
        segmenter = Segmenter(DEFAULT_MODEL if model is None else model, device=ranks.device(device), **options)
        if measure:
            from monai_vessel.cohort.results import Results

            results = Results(output, report, mm_per_px, overwrite)
        writable_folder(output)
        own = ranks.share(jobs, (segmenter.digest, wanted, measure, mm_per_px, [job.name for job in jobs]))

    batch = Batch(segmenter, [kind for kind, is_wanted in wanted.items() if is_wanted], overwrite, measure, mm_per_px)
    with reported(FAILED):
        outcomes = []
        for outcome in with_progress(batch.run(own), "Segmenting", len(own)):
            say_trouble(outcome.job.source, outcome.row)
            outcomes.append(outcome)
        outcomes = ranks.gather(outcomes)
        if ranks.rank > 0:
            return
        if measure:
            results.write(outcomes)
    rows = Counter(outcome.row["status"] for outcome in outcomes)
    counts = Counter(outcome.status for outcome in outcomes if outcome.row["status"] in ("ok", "flagged"))
    failed, flagged = len(outcomes) - counts.total(), f", {rows['flagged']} flagged" * measure
    if dicom_seg and (plain := sum(o.status != "failed" and not o.job.path("seg").exists() for o in outcomes)):
        say(f"{plain} photographs are not DICOM, and got no DICOM SEG.", err=True)
    say(f"{counts['done']} segmented, {counts['skipped']} up to date, {failed} failed{flagged}. Results: {output}")
    raise typer.Exit(FAILED if failed else 0)
