"""Which files of a DICOM study are photographs to segment. Messages name no file and no patient."""

import logging
from collections import Counter
from pathlib import Path
from typing import Any

from monai_vessel.formats.dicom import dicom_header
from monai_vessel.formats.dicom_kinds import objection_to_file

log = logging.getLogger(__name__)


def series_of(header: Any) -> str:
    """Words for a file's series that do not identify the patient."""
    return f"series {header.get('SeriesNumber') or 'without a number'}"


def find_photographs(folder: Path) -> list[Path]:
    """The photographs in a folder and below it, or the one file given, each instance once."""
    photographs: dict[str, Path] = {}
    passed_over: Counter[str] = Counter()
    for path in sorted(path for path in [folder, *folder.rglob("*")] if path.is_file()):
        if (header := dicom_header(path)) is None:
            passed_over["not DICOM, or damaged"] += 1
        elif objection := objection_to_file(path):
            passed_over[f"in {series_of(header)}, {objection}"] += 1
        else:
            photographs.setdefault(header.get("SOPInstanceUID") or str(path), path)
    for reason, count in passed_over.items():
        log.warning("Passed over %d file(s): %s.", count, reason)
    return list(photographs.values())
