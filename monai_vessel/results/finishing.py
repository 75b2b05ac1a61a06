"""End a run: catch up with the rest of the folder, and write its table and its report."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from monai_vessel.results.locating import Surroundings
from monai_vessel.results.record import Record
from monai_vessel.results.study_list import Listed
from monai_vessel.results.summary import Summary, failed_row
from monai_vessel.results.update import DRAWN, Request, update
from monai_vessel.threads import in_threads


def finish(
    summary: Summary,
    surroundings: Surroundings,
    unreadable: Iterable[tuple[Path, str]] = (),
    listed: Mapping[Path, Listed] | None = None,
) -> None:
    """End a run: catch up with the corrections of all other photographs, and rewrite the table and the report.

    Args:
        summary: the folder's table and report.
        surroundings: where the run may find photographs that it was not given.
        unreadable: the inputs that could not be opened, each with the cause.
        listed: the rows of the run's list, by photograph.
    """
    folder, request = summary.folder, Request(table=summary.has_table, report=summary.has_report)

    def is_behind(record: Record) -> bool:
        if {kind: file.signature for kind, file in record.files.items()} != folder.signatures(record.base):
            return True
        if record.failure or "mask" not in record.files:
            return False
        needed = ["signals"] * request.table + ["thumbnail"] * request.report
        is_made = all(record.made_from.get(name) == record.masks_state for name in needed)
        is_scaled = not request.table or record.made_from.get("values") == record.values_state
        has_thumbnail = not request.report or folder.thumbnail(record.base).exists()
        return not (is_made and is_scaled and has_thumbnail) or bool({*record.owed} - {"probability"})

    def catch_up(record: Record) -> bool:
        current = update(folder, record, surroundings.photograph_of(record), request)[0]
        return "mask" in current.files and bool({*DRAWN} & {*current.owed} - {*record.owed})

    if waiting := sum(in_threads(catch_up, filter(is_behind, folder.records()))):
        folder.tell(
            f"Removed the outdated overlay or SEG of {waiting} photographs. Run `segment` on those to redraw them."
        )
    summary.write(failed_row(path, cause, (listed or {}).get(path)) for path, cause in unreadable)
