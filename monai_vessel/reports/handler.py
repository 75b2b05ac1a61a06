"""Report the scores of a bundle's evaluation."""

import logging
from functools import partial
from pathlib import Path

from ignite.engine import Engine, Events

from monai_vessel.errors import VesselError
from monai_vessel.evaluation.bootstrap import Bootstrap
from monai_vessel.evaluation.summary import Scored
from monai_vessel.metrics import VesselScores
from monai_vessel.reports.scores import as_text, csv_output, json_output, write_csv, write_json

__all__ = ["ScoreReport"]

log = logging.getLogger(__name__)


class ScoreReport:
    """Log the table of ``monai-vessel evaluate``, and optionally write ``scores.json`` and ``scores.csv``.

    Args:
        scores: the evaluator's metric.
        protocol: lines that say what was scored against what.
        output_dir: where to write the files. None writes none.
    """

    def __init__(self, scores: VesselScores, protocol: dict[str, str], output_dir: str | None = None) -> None:
        self.scores = scores
        self.protocol = protocol
        self.folder = None if output_dir is None else Path(str(output_dir)).expanduser()

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.STARTED, self._check_files)
        engine.add_event_handler(Events.COMPLETED, self)

    def _check_files(self) -> None:
        for output in (
            (json_output(self.folder / "scores.json"), csv_output(self.folder / "scores.csv")) if self.folder else ()
        ):
            if output.path.exists() and not output.is_ours():
                raise VesselError(f"{output.path} exists, and no evaluation wrote it. Choose another --output_dir.")

    def __call__(self, engine: Engine) -> None:
        if getattr(engine.state, "rank", 0):
            return
        tally = self.scores.tally
        pipeline = self.scores.pipeline
        rule = "the bundle's mask, at" if pipeline and (pipeline.wall or pipeline.constrained) else "probability >="
        protocol = self.protocol | {name: f"{rule} {value:g}" for name, value in self.scores.thresholds.items()}
        summary = Scored(tally, Bootstrap(len(tally.rows))).summary(protocol)
        log.info("%s", as_text(summary))
        if self.folder:
            write_json(self.folder / "scores.json", summary)
            write_csv(self.folder / "scores.csv", summary, partial(log.info, "%s"))
