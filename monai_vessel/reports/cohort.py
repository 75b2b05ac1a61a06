"""A cohort as static HTML: distributions, and a picture of each photograph, troubled ones first."""

import base64
import io
import os
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
import numpy as np
from PIL import Image

from monai_vessel.errors import VesselError
from monai_vessel.imaging.files import write_text

PER_PAGE = 100
_MARK = b'<meta name="generator" content="monai_vessel cohort report">'
_ORDER = ("failed", "no retina", "flagged", "ok")
_PLOTTED = {
    "density": "Density, share of the FOV",
    "length_fov": "Total length, in FOV diameters",
    "mean_width_fov": "Mean width, in FOV diameters",
    "tortuosity": "Tortuosity, arc over chord",
    "branch_points": "Branch points",
    "branching_angle_deg": "Branching angle, degrees",
    "fractal_dimension": "Fractal dimension",
}
Entry = tuple[dict[str, Any], Path | None]
"""A row of the table, and the photograph's overlay."""


def check_replaceable(path: Path) -> None:
    """Refuse to replace a file that is not such a report."""
    if path.exists() and _MARK not in path.read_bytes():
        raise VesselError(f"{path} exists, and is not a cohort report. --overwrite replaces it.")


def _thumbnail(overlay: Path) -> str:
    file = io.BytesIO()
    with Image.open(overlay) as image:
        image.thumbnail((400, 400), reducing_gap=1.0)
        image.save(file, "JPEG", quality=70, comment="")
    return base64.b64encode(file.getvalue()).decode()


def _distribution(rows: list[dict[str, Any]], column: str) -> dict[str, Any] | None:
    values = np.array([row.get(column, np.nan) for row in rows], float)
    is_ok = np.array([row["status"] == "ok" for row in rows])[np.isfinite(values)]
    if not len(values := values[np.isfinite(values)]):
        return None
    counts, edges = np.histogram(values, 30)
    heights = np.column_stack([counts, np.histogram(values[is_ok], edges)[0]]) * 80 / counts.max()
    quartiles = np.percentile(values[is_ok], [25, 50, 75]).tolist() if is_ok.any() else None
    return {
        "title": _PLOTTED[column],
        "heights": heights.round(1).tolist(),
        "ends": edges[[0, -1]],
        "quartiles": quartiles,
    }


def write_report(path: Path, entries: list[Entry]) -> None:
    """Write ``path`` and, beyond ``PER_PAGE`` photographs, further pages in the folder ``STEM_pages`` beside it."""
    entries = sorted(entries, key=lambda entry: _ORDER.index(entry[0]["status"]))
    rows = [row for row, _ in entries]
    chunks = [entries[first : first + PER_PAGE] for first in range(0, len(entries), PER_PAGE)]
    folder = path.with_name(f"{path.stem}_pages")
    pages = [path, *(folder / f"page_{number}.html" for number in range(2, len(chunks) + 1))]
    environment = jinja2.Environment(loader=jinja2.PackageLoader("monai_vessel.reports", "."), autoescape=True)
    counts = Counter(row["status"] for row in rows)
    shared = {
        "counts": [(status, counts[status]) for status in _ORDER],
        "models": sorted({row["model"] for row in rows if "model" in row}),
        "plots": [plot for column in _PLOTTED if (plot := _distribution(rows, column))],
    }
    for page, chunk in zip(pages, chunks, strict=True):

        def link(target: Path, page: Path = page) -> str:
            return quote(os.fsencode(os.path.relpath(target, page.parent).replace(os.sep, "/")))

        cards = [(row, overlay and link(overlay), overlay and _thumbnail(overlay)) for row, overlay in chunk]
        links = [(link(other), other == page, some[0][0]) for other, some in zip(pages, chunks, strict=True)]
        table = link(path.with_name("measurements.csv"))
        write_text(
            page, environment.get_template("cohort.html").render(cards=cards, pages=links, table=table, **shared)
        )
    for stale in set(folder.glob("page_*.html")) - set(pages):
        if _MARK in stale.read_bytes():
            stale.unlink()
