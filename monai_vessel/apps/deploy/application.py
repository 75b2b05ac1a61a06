"""DICOM ophthalmic photographs in, a DICOM SEG for each out."""

import hashlib
import logging
import sys
from pathlib import Path
from typing import Any

from monai.deploy.conditions import CountCondition
from monai.deploy.core import Application, Operator, RuntimeEnv, parse_args
from monai.deploy.core.arg_parser import set_up_logging

from monai_vessel import Segmenter
from monai_vessel.apps.deploy.photographs import find_photographs, series_of
from monai_vessel.apps.privacy import log_no_patients
from monai_vessel.errors import NoRetinaError, VesselError
from monai_vessel.formats.dicom import dicom_header
from monai_vessel.formats.dicom_seg import Segment, write_segmentation
from monai_vessel.formats.files import writable_folder
from monai_vessel.imaging.pipeline import DEFAULT_MODEL
from monai_vessel.morphometry.quality import has_vessels
from monai_vessel.results.update import failure
from monai_vessel.threads import in_threads, keep_freed_memory

log = logging.getLogger(__name__)
USAGE = """usage: python -m monai_vessel.apps.deploy -i STUDY -o FOLDER [options]

Writes a DICOM SEG of the vessels for each retinal photograph.

  -i, --input STUDY      a folder of DICOM files, with any sub-folders
  -o, --output FOLDER    where the SEGs go
  -m, --model FOLDER     a bundle to use in place of the default one
  --anatomy              also the arteries, the veins, the disc and the fovea
  -l, --log-level LEVEL  DEBUG, INFO, WARN, ERROR or CRITICAL"""


class FindPhotographsOperator(Operator):
    """Emits the paths of a folder's photographs. The SDK's loader would hold every file's pixels, and log its name."""

    def __init__(self, fragment: Any, *conditions: Any, folder: Path, **options: Any) -> None:
        self.folder = folder
        super().__init__(fragment, *conditions, **options)

    def setup(self, spec: Any) -> None:
        spec.output("photographs")

    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        op_output.emit(find_photographs(self.folder), "photographs")


class VesselSegmentationOperator(Operator):
    """Writes a SEG for each path that it receives, and keeps the cause of each failure in ``failures``."""

    def __init__(self, fragment: Any, *conditions: Any, segmenter: Segmenter, folder: Path, **options: Any) -> None:
        self.segmenter = segmenter
        self.folder = folder
        self.written = 0
        self.failures: list[str] = []
        super().__init__(fragment, *conditions, **options)

    def setup(self, spec: Any) -> None:
        spec.input("photographs")

    def _segment(self, path: Path) -> Exception | None:
        segmenter = self.segmenter
        # The same photograph and model give the same name, so a second run adds no second copy.
        name = hashlib.sha256(f"{dicom_header(path).get('SOPInstanceUID')}{segmenter.digest}".encode()).hexdigest()[:24]
        try:
            result = segmenter(path)
            if not (result.shows_retina and has_vessels(result.mask.sum() / result.fov.sum())):
                raise NoRetinaError("the picture shows something else")
            segments = [Segment(*each, segmenter.name, segmenter.digest) for each in result.masks.items()]
            write_segmentation(self.folder / f"{name}.dcm", segments, path)
        except Exception as error:  # whatever one photograph raises, the rest are done
            return error
        return None

    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        paths = op_input.receive("photographs")
        for path, error in zip(paths, in_threads(self._segment, paths), strict=True):
            if error is None:
                self.written += 1
                continue
            header, trouble = dicom_header(path), failure(error, path)
            instance = f"{series_of(header)}, instance {header.get('InstanceNumber') or 'without a number'}"
            message = f"{instance}: {trouble['message'].replace(path.name, 'the file')}"
            if trouble["status"] == "no retina":
                log.warning("Passed over %s.", message)
            else:
                log.error("Failed: %s.", message)
                self.failures.append(message)


class VesselApplication(Application):
    """Takes the SDK's options and environment variables. The model is a bundle's folder, or else the default one.

    ``--anatomy`` adds the arteries, the veins, the disc and the fovea.
    """

    def compose(self) -> None:
        # Not init_app_context: it logs the input's path, and loads whatever is in the model's folder as TorchScript.
        arguments = [word for word in self.argv if word != "--anatomy"]
        options, environment = parse_args(arguments), RuntimeEnv({"model": ("HOLOSCAN_MODEL_PATH", "")})
        set_up_logging(options.log_level)
        log_no_patients()
        source, folder = Path(options.input or environment.input), Path(options.output or environment.output)
        if not source.exists():
            raise VesselError("The input does not exist. Name it with --input.")
        writable_folder(folder)
        model = options.model or environment.model
        if model and not options.model and not any(Path(model).glob("*")):
            model = ""  # a package sets the variable even if it holds no model
        if model and len(bundles := list(Path(model).glob("*/configs/pipeline.json"))) == 1:
            model = bundles[0].parents[1]  # a package keeps each model in a folder below the models' folder
        find = FindPhotographsOperator(self, CountCondition(self, 1), folder=source, name="find")
        segmenter = Segmenter(model or DEFAULT_MODEL, anatomy="--anatomy" in self.argv)
        self.writer = VesselSegmentationOperator(self, segmenter=segmenter, folder=folder, name="segment")
        self.add_flow(find, self.writer)


def main() -> int:
    """Run it. The status is 0 if all is done, 1 if a photograph failed or there was none, and 2 for bad usage."""
    if {"-h", "--help"} & {*sys.argv}:  # Holoscan would answer, with its own options alone
        print(USAGE)
        return 0
    keep_freed_memory()
    application = VesselApplication()
    try:
        application.run()
    except VesselError as error:
        log.error("%s", error)
        return 2
    writer = application.writer
    log.info("%d segmented, %d failed.", writer.written, len(writer.failures))
    return int(bool(writer.failures) or not writer.written)
