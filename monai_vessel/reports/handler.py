"""Report the scores of a bundle's evaluation."""

import logging
from pathlib import Path

from ignite.engine import Engine, Events

from monai_vessel.metrics import VesselScores
from monai_vessel.reports.scores import as_text, write_csv, write_json
from monai_vessel.scoring.bootstrap import Bootstrap
from monai_vessel.scoring.summary import Scored

log = logging.getLogger(__name__)


class ScoreReport:
    """Log the table of ``monai-vessel evaluate``; given a folder, also write ``scores.json`` and ``scores.csv``."""

    def __init__(self, scores: VesselScores, protocol: dict[str, str], output_dir: str | None = None) -> None:
        self.scores = scores
        self.protocol = protocol
        self.output_dir = output_dir

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.COMPLETED, self)

    def __call__(self, engine: Engine) -> None:
        if getattr(engine.state, "rank", 0):
            return
        tally = self.scores.tally
        protocol = self.protocol | {"vessel": f"probability >= {tally.threshold:g}"}
        summary = Scored(tally, Bootstrap(len(tally.rows))).summary(protocol)
        log.info("%s", as_text(summary))
        if self.output_dir is not None:
            write_json(Path(str(self.output_dir)).expanduser() / "scores.json", summary)
            write_csv(Path(str(self.output_dir)).expanduser() / "scores.csv", summary)
