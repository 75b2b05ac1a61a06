"""``monai-vessel evaluate``"""

from pathlib import Path
from typing import Annotated

import typer

from monai_vessel.cli.messages import BAD_USAGE, FAILED, note, reported, say, with_progress


def _folder(text: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="DIR", exists=True, file_okay=False, help=text)


def _file(name: str, text: str) -> typer.models.OptionInfo:
    return typer.Option(name, metavar="FILE", dir_okay=False, help=text)


def evaluate(
    predictions: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Masks or probability maps.")],
    labels: Annotated[Path | None, _folder("The labels.")] = None,
    fov: Annotated[Path | None, _folder("With --labels: FOV masks.")] = None,
    images: Annotated[Path | None, _folder("With --labels: photographs to find the FOVs in.")] = None,
    dataset: Annotated[str | None, typer.Option(metavar="NAME", help="drive, stare, chase, hrf or fives.")] = None,
    dataset_dir: Annotated[Path | None, _folder("That set, as its archives unpack.")] = None,
    split: Annotated[str | None, typer.Option(help="efdg, gcc or all; by default the one that the files fit.")] = None,
    part: Annotated[str, typer.Option(help="training, validation or test.")] = "test",
    observer: Annotated[int, typer.Option(min=1, max=2, help="Whose labels of a public set.")] = 1,
    whole_image: Annotated[bool, typer.Option("--whole-image", help="Score outside the FOV too.")] = False,
    threshold: Annotated[float | None, typer.Option(min=0, max=1, help="For probability maps; by default 0.5.")] = None,
    compare: Annotated[Path | None, _folder("Other predictions, for a paired difference.")] = None,
    json_file: Annotated[Path | None, _file("--json", "Write everything as JSON.")] = None,
    csv_file: Annotated[Path | None, _file("--csv", "Write a row for each image.")] = None,
    report: Annotated[Path | None, _file("--report", "Write an HTML page with curves and error maps.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace other files in the way.")] = False,
) -> None:
    """Score a folder of predictions, from any method, against a folder of labels or a public set."""
    from monai_vessel.data import public_set
    from monai_vessel.data.splits import check_names
    from monai_vessel.evaluation.folder import FolderEvaluation
    from monai_vessel.evaluation.references import from_folders, from_public_set
    from monai_vessel.reports.page import page_output, write_page
    from monai_vessel.reports.scores import as_text, csv_output, json_output, write_csv, write_json

    with reported(BAD_USAGE):
        check_names(split or "all", part)
        if dataset:
            public_set(dataset)
        asked = ((json_file, json_output), (csv_file, csv_output), (report, page_output))
        outputs = [output(path) for path, output in asked if path]
        if len({output.path.resolve() for output in outputs}) < len(outputs):
            raise typer.BadParameter("--json, --csv and --report each need a file of their own.")
        for output in outputs:
            output.check(overwrite)
    with reported(FAILED):
        if labels and not (dataset or dataset_dir or split) and (part, observer) == ("test", 1):
            references = from_folders(labels, fov, images)
        elif dataset and dataset_dir and not (labels or fov or images):
            references = from_public_set(dataset, dataset_dir, predictions, split, part, observer)
        else:
            raise typer.BadParameter("give either --labels and its options, or --dataset, --dataset-dir and theirs.")
        references = references.without_fov() if whole_image else references
        evaluations = [FolderEvaluation(folder, references, threshold) for folder in (predictions, compare) if folder]
        for name in with_progress(list(references.by_name), "Scoring"):
            for evaluation in evaluations:
                evaluation.score(name)
        summary = evaluations[0].summary(*evaluations[1:])
        say(as_text(summary))
        if json_file:
            write_json(json_file, summary)
        if csv_file:
            write_csv(csv_file, summary, note)
        if report:
            write_page(report, evaluations[0], summary)
