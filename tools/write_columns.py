"""Write the manual's list of measurements from their declarations: ``python -m tools.write_columns``."""

import re
from pathlib import Path

from monai_vessel.morphometry import anatomy, measures

PAGE = Path(__file__).parents[1] / "docs" / "measuring.md"
_HEADING = "| Column | Units | Definition | Source |\n|---|---|---|---|\n"


def page() -> str:
    """The page's text, with the list as it should be."""
    rows = (
        f"| `{each.name}` | {' '.join(f'`_{unit}`' for unit in each.units)} | {each.definition} | {each.source} |\n"
        for each in (*measures.QUANTITIES, *anatomy.QUANTITIES)
    )
    return re.sub(re.escape(_HEADING) + r"(\|.*\n)*", _HEADING + "".join(rows), PAGE.read_text("utf-8"))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
