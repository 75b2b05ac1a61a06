"""``monai-vessel segment``"""

from pathlib import Path
from typing import Annotated, Any

import typer

from monai_vessel.cli.messages import BAD_USAGE, FAILED, note, passed_over, reported, say, say_trouble, with_progress


def _thresholds(options: list[str]) -> dict[str, float]:
    try:
        return {name or "vessel": float(value) for name, _, value in (option.rpartition("=") for option in options)}
    except ValueError as error:
        raise typer.BadParameter("--threshold takes a number, or a structure and a number: disc=0.4") from error


def segment(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the results.")],
    inputs: Annotated[
        list[Path] | None, typer.Argument(metavar="INPUT", help="Photographs, or folders of them.")
    ] = None,
    study_list: Annotated[
        Path | None,
        typer.Option(
            "--list", metavar="FILE.csv", help="Measure the photographs in its `path` column, and keep its others."
        ),
    ] = None,
    sample: Annotated[bool, typer.Option("--sample", help="Segment the sample photograph.")] = False,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME|DIR", help="A name from `models`, or a bundle's folder. Several run in order."),
    ] = None,
    anatomy: Annotated[
        bool | None,
        typer.Option(
            help="Also find arteries, veins, the disc and the fovea. "
            "Default: with --measure, --list or --report, or if the folder's table has them."
        ),
    ] = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:1, mps, ...")] = "auto",
    threshold: Annotated[
        list[str] | None,
        typer.Option(metavar="[STRUCTURE=]P", help="Replace the model's own threshold. Lower finds fainter vessels."),
    ] = None,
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
        bool, typer.Option("--overwrite", help="Redo finished work and corrections, and replace files in the way.")
    ] = False,
) -> None:
    """Write a vessel mask, STEM_mask.png, for each photograph, and a mask for any other structure found."""
    from monai_vessel.cohort.segmenting import Outcome, segment_all
    from monai_vessel.cohort.sharing import Ranks
    from monai_vessel.data.sample import sample_photograph
    from monai_vessel.inference.bundle import ANATOMY_MODELS, DEFAULT_MODEL
    from monai_vessel.inference.segmenter import Segmenter
    from monai_vessel.morphometry.measures import check_spacing
    from monai_vessel.results.finishing import finish
    from monai_vessel.results.folder import ResultsFolder
    from monai_vessel.results.inputs import find_photographs
    from monai_vessel.results.locating import Surroundings
    from monai_vessel.results.matching import plan
    from monai_vessel.results.study_list import read_list
    from monai_vessel.results.summary import Summary
    from monai_vessel.results.update import Request
    from monai_vessel.structures import VESSEL
    from monai_vessel.threads import keep_freed_memory

    if not (inputs or study_list or sample):
        raise typer.BadParameter("give photographs or folders, or --list, or --sample.")
    measure = measure or study_list is not None
    keep_freed_memory()
    wanted = {"probability": probability, "fov": fov, "overlay": overlay, "seg": dicom_seg}
    request = Request(kinds=frozenset(filter(wanted.get, wanted)), mm_per_px=mm_per_px, overwrite=overwrite)
    folder = ResultsFolder(output, tell=note)
    with reported(BAD_USAGE):
        check_spacing(mm_per_px)
        ranks = Ranks()
        listed = read_list(study_list, note) if study_list else {}
        names = [*(inputs or []), *([sample_photograph()] if sample else [])]
        found = find_photographs(names, folder, [row.source for row in listed.values()])
        options: dict[str, Any] = {"threshold": _thresholds(threshold or []), "scale": scale, "flips": flips}
        summary = Summary(folder, measure or mm_per_px is not None, report, overwrite)
        options["anatomy"] = (measure or report or summary.has_row_by(ANATOMY_MODELS)) if anatomy is None else anatomy
        segmenter = Segmenter(model or DEFAULT_MODEL, device=ranks.device(device), **options)
        ranks.agree((segmenter.digest, request, measure, report, found.sources, listed))
        jobs, unreadable = ranks.from_first(lambda: plan(folder, found, segmenter.makers[VESSEL][1], overwrite))

    with reported(FAILED):
        outcomes, own = [], ranks.share(jobs)
        for outcome in with_progress(segment_all(segmenter, own, summary, request, listed), "Segmenting", len(own)):
            say_trouble(outcome.path, outcome.row)
            outcomes.append(outcome)
        outcomes = ranks.gather(outcomes)
        if ranks.rank > 0:
            return
        for path, cause in unreadable.items():
            outcomes.append(Outcome(path, {"status": "failed", "message": cause}))
            say_trouble(path, outcomes[-1].row)
        finish(summary, Surroundings(found.sources), unreadable.items(), listed)
    good = [outcome for outcome in outcomes if outcome.row["status"] in ("ok", "flagged")]
    if dicom_seg and (plain := sum(not outcome.has_seg for outcome in good)):
        say(f"{plain} photographs are not DICOM, and got no DICOM SEG.", err=True)
    done, failed = sum(outcome.has_written for outcome in good), len(outcomes) - len(good)
    counts = f"{done} segmented, {len(good) - done} up to date, {failed} failed"
    counts += f", {sum(outcome.row['status'] == 'flagged' for outcome in good)} flagged" * summary.has_table
    say(f"{counts}{passed_over(found.passed_over)}. Results: {folder.path}")
    raise typer.Exit(FAILED if failed else 0)
