"""The evaluation as one self-contained HTML page."""

import base64
from pathlib import Path

import cv2
import jinja2
import numpy as np

from monai_vessel.evaluation.folder import FolderEvaluation, Pictures
from monai_vessel.evaluation.pixels import Floats, curves
from monai_vessel.evaluation.summary import Summary
from monai_vessel.formats.files import write_text
from monai_vessel.imaging.frame import resize
from monai_vessel.reports.replacing import Output
from monai_vessel.reports.scores import ALL_TITLES, notes, number, score_rows
from monai_vessel.structures import VESSEL

MOST_MAPS = 100
_MAP_SIDE = 900
# Orange and sky blue are Okabe and Ito's, which stay apart with every common colour deficiency.
COLOURS = {
    "background": (0, 0, 0),
    "false vessel": (230, 159, 0),
    "missed vessel": (86, 180, 233),
    "found vessel": (255, 255, 255),
    "outside the FOV": (70, 70, 70),
}


def error_map(pictures: Pictures) -> str:
    """The vessels' pixels in the colours of their outcomes, as a base64 PNG."""
    outcome = pictures.masks[VESSEL] + 2 * (pictures.truths[VESSEL] > 0).astype(np.uint8)
    if pictures.fov is not None:
        outcome[~pictures.fov] = 4
    scale = min(_MAP_SIDE / max(outcome.shape), 1)
    shape = max(round(outcome.shape[0] * scale), 1), max(round(outcome.shape[1] * scale), 1)
    picture = resize(np.array(list(COLOURS.values()), np.uint8)[:, ::-1][outcome], shape)
    return base64.b64encode(cv2.imencode(".png", picture, [cv2.IMWRITE_PNG_COMPRESSION, 6])[1].tobytes()).decode()


def _polyline(x: Floats, y: Floats) -> str:
    """SVG points in a 300 x 300 box, without those that would fall on their predecessor."""
    points = np.round(np.nan_to_num(np.column_stack([300 * x, 300 * (1 - y)])) * 2) / 2
    moved = np.concatenate([[True], np.diff(points, axis=0).any(axis=1)])
    return " ".join(f"{across:g},{down:g}" for across, down in points[moved])


def page_output(path: Path) -> Output:
    """The file for :func:`write_page`."""
    return Output(path, "evaluate", (b"<title>Vessel segmentation scores",))


def write_page(path: Path, evaluation: FolderEvaluation, summary: Summary) -> None:
    """The protocol, the scores, the curves, each image's scores and the error maps, lowest F1 first."""
    with_vessels = set(evaluation.scored.tally.names)
    images = sorted(summary["images"], key=lambda image: image["f1"] if image["name"] in with_vessels else 2)
    plots = []
    if evaluation.scored.tally.graded:
        false_positive_rate, recall, precision = curves(evaluation.scored.tally.histogram)
        plots = [
            ("auc", "False positive rate", "Sensitivity", _polyline(false_positive_rate, recall)),
            ("pr_auc", "Sensitivity", "Precision", _polyline(recall, precision)),
        ]
    environment = jinja2.Environment(loader=jinja2.PackageLoader("monai_vessel.reports", "."), autoescape=True)
    page = environment.get_template("page.html").render(
        summary=summary,
        images=images,
        maps=[
            (image, error_map(evaluation.read(image["name"]))) for image in images[: min(len(with_vessels), MOST_MAPS)]
        ],
        plots=plots,
        notes=notes(summary),
        colours=COLOURS,
        titles=ALL_TITLES,
        score_rows=score_rows,
        number=number,
    )
    write_text(path, page)
