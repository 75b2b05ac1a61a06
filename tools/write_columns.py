"""Write the manual's list of measurements from their declarations: ``python -m tools.write_columns``."""

import re
from pathlib import Path

from monai_vessel.morphometry import measures
from monai_vessel.morphometry.columns import Quantity
from monai_vessel.morphometry.repeatability import repeatability_of

PAGE = Path(__file__).parents[1] / "docs" / "columns.md"
_HEADING = "| Column | Units | Definition | Source | ICC, CV |\n|---|---|---|---|---|\n"
_ZONES_HEADING = "| Prefix | Density | Width | Tortuosity | Curvature | Branching | Fractal |\n" + "|---" * 7 + "|\n"


def _figures(quantity: Quantity) -> str:
    if (figures := repeatability_of(quantity.columns[0])) is None:
        return ""
    text = f"{figures.icc:.2f}, {figures.cv:.1%}"
    return f"**{text}**" if figures.repeats else text


def page() -> str:
    """The page's text, with the lists as they should be."""
    rows, zones = [], dict[str, list[str]]()
    for each in measures.QUANTITIES:
        if prefix := re.match(r".*zone_[bc]_(?!coverage)", each.name):
            zones.setdefault(prefix[0], []).append(_figures(each))
        else:
            units = " ".join(f"`_{unit}`" for unit in each.units)
            rows.append(f"| `{each.name}` | {units} | {each.definition} | {each.source} | {_figures(each)} |\n")
    text = PAGE.read_text("utf-8")
    of_zones = [f"| `{prefix}` | {' | '.join(cells)} |\n" for prefix, cells in zones.items()]
    for heading, lines in ((_HEADING, rows), (_ZONES_HEADING, of_zones)):
        text = re.sub(re.escape(heading) + r"(\|.*\n)*", heading + "".join(lines), text)
    return text


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
