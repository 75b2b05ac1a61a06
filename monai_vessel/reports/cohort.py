"""A cohort as static HTML: distributions, and a picture of each photograph, troubled ones first."""

import base64
import os
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import jinja2
import numpy as np

from monai_vessel.formats.files import write_text
from monai_vessel.morphometry import measures, quality

PER_PAGE = 100
MARK = b'<meta name="generator" content="monai_vessel cohort report">'
_ORDER = ("failed", "no retina", "flagged", "ok")
_PLOTTED = {
    f"{each.name}_fov" if "fov" in each.units else each.columns[0]: each.plot
    for each in (*quality.QUANTITIES, *measures.QUANTITIES)
    if each.plot
}


class Entry(NamedTuple):
    """A row of the table, the picture that its card links to, and that picture's thumbnail."""

    row: dict[str, Any]
    picture: Path | None = None
    thumbnail: Path | None = None


def _inlined(thumbnail: Path | None) -> str | None:
    with suppress(FileNotFoundError):  # another run is redrawing it
        return base64.b64encode(thumbnail.read_bytes()).decode() if thumbnail else None
    return None


def _pages_folder(path: Path) -> Path:
    return path.with_name(f"{path.stem}_pages")


def remove_pages(path: Path, but: Collection[Path] = ()) -> None:
    """Delete the further pages of the report ``path``."""
    for page in set(_pages_folder(path).glob("page_*.html")) - set(but):
        if MARK in page.read_bytes():
            page.unlink()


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
    entries = sorted(entries, key=lambda entry: _ORDER.index(entry.row["status"]))
    rows = [entry.row for entry in entries]
    chunks = [entries[first : first + PER_PAGE] for first in range(0, max(len(entries), 1), PER_PAGE)]
    pages = [path, *(_pages_folder(path) / f"page_{number}.html" for number in range(2, len(chunks) + 1))]
    environment = jinja2.Environment(loader=jinja2.PackageLoader("monai_vessel.reports", "."), autoescape=True)
    counts = Counter(row["status"] for row in rows)
    shared = {
        "counts": [(status, counts[status]) for status in _ORDER],
        "models": sorted({row["model"] for row in rows if row.get("model")}),
        "has_calibre": any("avr" in row for row in rows),
        "plots": [plot for column in _PLOTTED if (plot := _distribution(rows, column))],
    }
    template, firsts = environment.get_template("cohort.html"), [chunk[0].row if chunk else {} for chunk in chunks]
    addresses = {target: quote(os.fsencode(target.relative_to(path.parent).as_posix())) for target in pages}
    for page, chunk in zip(pages, chunks, strict=True):
        up = "" if page == path else "../"
        cards = [
            (row, picture and up + quote(os.fsencode(picture.relative_to(path.parent).as_posix())), _inlined(thumbnail))
            for row, picture, thumbnail in chunk
        ]
        links = [(up + addresses[other], other == page, first) for other, first in zip(pages, firsts, strict=True)]
        tables = {"table": f"{up}measurements.csv", "dictionary": f"{up}measurements_dictionary.csv"}
        write_text(page, template.render(cards=cards, pages=links, **tables, **shared))
    remove_pages(path, but=pages)
