"""The life of a training run: start or resume, keep the best weights, stop early, and say where the result is."""

import logging
from pathlib import Path
from typing import Any

from ignite.engine import Engine, Events
from monai.engines import Evaluator
from torch import distributed, nn

from monai_vessel.data.cases import not_labelled
from monai_vessel.data.checks import check_labels
from monai_vessel.errors import VesselError
from monai_vessel.formats import Label
from monai_vessel.imaging import Pipeline
from monai_vessel.networks.running import load_weights
from monai_vessel.structures import VESSEL
from monai_vessel.training.comparison import MaskScorer, kept_scores, summary
from monai_vessel.training.config import is_demo, running_config
from monai_vessel.training.progress import Board
from monai_vessel.training.run_folder import RunFolder, score_in_words
from monai_vessel.training.steps import rank

log = logging.getLogger(__name__)

DEMO_NOTICE = "This is a DEMO on synthetic photographs. To train on real ones, add --dataset_dir DIR."


def announce() -> None:
    """Say so if the config that calls this is about to run the demo."""
    if is_demo(running_config()):
        log.info(DEMO_NOTICE)


class Run:
    """The trainer's handler that keeps a run's folder. Attach it after the ``ValidationHandler``.

    It touches no file before training starts, and never one outside its folder.

    Args:
        network: the network, without any distributed wrapper.
        pipeline: the preprocessing, stored with the threshold that validation chooses.
        evaluator: gives the key metric, which chooses the weights, and ``threshold``.
        output_dir: where the new folder is made.
        weights: the state dict to start from; None trains from scratch. If the pipeline has further inputs or
            other outputs than the vessels, layers of another size start anew.
        resume: a run folder to go on with, from its last finished epoch.
        patience: stop after this many validations without a new best; None never stops early.
        never_worse: whether to score ``weights`` first, and keep them unless an epoch does better. A vessel model's
            masks then have to reach their F1 at its best threshold, and to lose at most 0.005 of their clDice.
    """

    def __init__(
        self,
        network: nn.Module,
        pipeline: Pipeline,
        evaluator: Evaluator,
        output_dir: str,
        weights: str | None = None,
        resume: str | None = None,
        patience: int | None = None,
        never_worse: bool = False,
    ) -> None:
        self.config = running_config()
        self.network = network
        self.pipeline = pipeline
        self.evaluator = evaluator
        self.output_dir = Path(str(output_dir)).expanduser()
        self.weights = weights
        self.resume = resume
        self.patience = patience
        self.is_writer = rank() == 0
        self.compares = never_worse and bool(weights)
        self.scorer = MaskScorer(evaluator, pipeline) if self.compares and pipeline.outputs == (VESSEL,) else None

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.STARTED, self._start)
        engine.add_event_handler(Events.EPOCH_COMPLETED, self._finish_epoch)
        if distributed.is_initialized():
            is_last_step = Events.ITERATION_COMPLETED(lambda trainer, step: step % trainer.state.epoch_length == 0)
            engine.add_event_handler(is_last_step, self._share_buffers)
        if self.is_writer:
            engine.add_event_handler(Events.COMPLETED, self._finish)

    def _share_buffers(self) -> None:
        """Give every process the first one's batch statistics, so that all validate the network that is saved."""
        for buffer in self.network.buffers():
            distributed.broadcast(buffer, 0)

    def _start(self, trainer: Any) -> None:
        engines = {"training": trainer, "validation": self.evaluator}
        split = {part: [str(item["image"]) for item in e.data_loader.dataset.data] for part, e in engines.items()}
        if self.resume is not None:
            self.folder = RunFolder(Path(str(self.resume)).expanduser())
        if self.resume is not None and (state := self.folder.load_checkpoint(self.config, split)):
            self._restore(trainer, state)
        else:
            self._check_labels(*(engine.data_loader.dataset.data for engine in engines.values()))
            if self.weights:
                advice = "To train another network from scratch, add --pretrained False."
                is_plain = (self.pipeline.outputs, self.pipeline.inputs) == ((VESSEL,), ())
                load_weights(self.network, self.weights, advice, any_channels=not is_plain)
            self.record: dict[str, Any] = {"demo": is_demo(self.config), "seed": self.config["seed"]}
            self.record |= {"started_from": self.weights, "split": split, "best": None, "history": []}
            if self.is_writer and self.resume is None:
                kind = "demo_" if self.record["demo"] else ""
                self.folder = RunFolder.create(self.output_dir, self.config, self.pipeline, kind)
        self.record["epochs"] = trainer.state.max_epochs
        if self.is_writer:
            self.board = Board(self.folder.path / "logs", trainer.state.epoch + 1)
            self.log_file = logging.FileHandler(self.folder.path / "logs" / "train.log", encoding="utf-8")
            self.log_file.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
            logging.getLogger("monai_vessel").addHandler(self.log_file)
            log.info(
                "Training on %d photographs and validating on %d, on %s.",
                *map(len, split.values()),
                trainer.state.device,
            )
            log.info("If it is interrupted, go on with: %s", self.folder.resume_command)
        if self.compares and not self.record["history"]:
            self._score_start()

    def _validated(self) -> dict[str, Any]:
        metrics, key = self.evaluator.state.metrics, self.evaluator.state.key_metric_name  # type: ignore[attr-defined]
        further = {name: value for name, value in metrics.items() if name == "f1_by_structure"}
        return {"f1": metrics[key], "threshold": metrics["threshold"]} | further

    def _own_threshold(self) -> float:
        """That of the starting weights, which may be another run's."""
        root = Path(str(self.weights)).resolve().parents[1]
        file, is_ours = root / "configs" / "pipeline.json", root == Path(self.config["bundle_root"]).resolve()
        own = Pipeline.load(file) if file.is_file() and not is_ours else self.pipeline
        return own.wall or own.thresholds.get(VESSEL, 0.5)

    def _score_start(self) -> None:
        """Make the starting weights the model to beat, as epoch 0."""
        self.evaluator.run()
        self.evaluator.state.epoch = 0
        best = self.record["best"] = {"epoch": 0} | self._validated()
        comparison = self.record["comparison"] = {"start_f1": best["f1"]}
        if self.is_writer:
            log.info("validation of the starting weights: %s", score_in_words(best))
        if self.scorer:
            scores, best["threshold"] = self.scorer.of_start(self._own_threshold(), best["threshold"])
            comparison |= scores
        if self.is_writer:
            self.folder.save_model(self.network, self.pipeline, self.record)

    def _keep_if_best(self, epoch: int, validated: dict[str, Any]) -> bool:
        if self.record["best"] and validated["f1"] <= self.record["best"]["f1"]:
            return False
        if self.scorer and not self.scorer.accepts(validated["threshold"], self.record["comparison"]):
            return False
        self.record["best"] = {"epoch": epoch} | validated
        return True

    def _check_labels(self, training: list[Any], validation: list[Any]) -> None:
        def lacking(items: list[Any]) -> list[str]:
            labelled = {name for item in items for name in Label.parse(item["label"]).structures}
            return [name for name in self.pipeline.outputs if name not in labelled]

        if never := lacking([*training, *validation]):
            raise not_labelled(never)
        if unlearned := lacking(training):
            raise VesselError(f"Only validation photographs have a label of: {', '.join(unlearned)}.")
        check_labels([*training, *validation], self.pipeline.outputs)
        for name in lacking(validation):
            log.info("No validation photograph has a label of '%s': it is not scored, and its threshold is 0.5.", name)

    def _restore(self, trainer: Any, state: dict[str, Any]) -> None:
        self.network.load_state_dict(state["network"])
        trainer.optimizer.load_state_dict(state["optimizer"])
        if trainer.scaler and state["scaler"]:
            trainer.scaler.load_state_dict(state["scaler"])
        self.record = state["record"]
        if self.is_writer:
            self.folder.save_checkpoint(state)  # rewrites run.json, which may be an epoch behind
        trainer.state.epoch = len(self.record["history"])
        trainer.state.iteration = trainer.state.epoch * trainer.state.epoch_length
        if trainer.state.epoch >= trainer.state.max_epochs or self._has_stalled():
            trainer.terminate()

    def _has_stalled(self) -> bool:
        best = self.record["best"]
        since = [entry for entry in self.record["history"][best["epoch"] :] if "f1" in entry] if best else []
        return self.patience is not None and len(since) >= max(self.patience, 1)

    def _finish_epoch(self, trainer: Any) -> None:
        epoch, validation = trainer.state.epoch, self.evaluator.state
        if epoch == trainer.state.max_epochs and validation.epoch != epoch:
            self.evaluator.run(epoch)
        entry = {"loss": trainer.state.metrics.get("loss"), "learning_rate": trainer.optimizer.param_groups[0]["lr"]}
        is_best = False
        if validation.epoch == epoch:
            entry |= (validated := self._validated())
            is_best = self._keep_if_best(epoch, validated)
        self.record["history"].append({"epoch": epoch, **entry})
        if self.is_writer:
            try:
                self._write_epoch(trainer, entry, is_best)
            except OSError as error:
                advice = f"Earlier epochs are kept. Go on with: {self.folder.resume_command}"
                raise VesselError(f"Cannot write to {self.folder.path}: {error.strerror}. {advice}") from error
        if self._has_stalled():
            log.info("Stopping early: %d validations without a new best.", self.patience)
            trainer.terminate()

    def _write_epoch(self, trainer: Any, entry: dict[str, Any], is_best: bool) -> None:
        if is_best:
            self.folder.save_model(self.network, self.pipeline, self.record)
        state = {"network": self.network.state_dict(), "optimizer": trainer.optimizer.state_dict()}
        self.folder.save_checkpoint(
            state | {"scaler": trainer.scaler and trainer.scaler.state_dict(), "record": self.record}
        )
        if "f1" in entry:
            log.info("validation: %s%s", score_in_words(entry), ", best" * is_best)
            self.board.add_picture(trainer.state.epoch, self.evaluator.state.output[0])
        self.board.add_scalars(trainer.state.epoch, entry)

    def _finish(self, trainer: Engine) -> None:
        if best := self.record["best"]:
            log.info("Kept epoch %d: validation %s.", best["epoch"], score_in_words(kept_scores(self.record)))
            if "comparison" in self.record:
                log.info("%s", summary(self.record))
            log.info('Use it with: monai-vessel segment PHOTOS -o out --model "%s"', self.folder.path)
        if self.record["demo"]:
            log.info(DEMO_NOTICE)
        self.board.writer.close()
        logging.getLogger("monai_vessel").removeHandler(self.log_file)
        self.log_file.close()
