"""Bring one photograph's results up to date with the photograph, the model, and the masks on disk."""

import errno
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from monai_vessel.errors import NoRetinaError, VesselError, cause_of
from monai_vessel.formats import read_photograph
from monai_vessel.formats.decode import exif_orientation
from monai_vessel.formats.dicom import dicom_header
from monai_vessel.formats.dicom_kinds import laterality
from monai_vessel.formats.stamps import ANATOMY_KINDS, KINDS, MASK_KINDS, Stamp, digest_of, stamp_of
from monai_vessel.formats.write import write_picture
from monai_vessel.imaging import Frame, find_fov
from monai_vessel.imaging.landmarks import disc_of
from monai_vessel.imaging.overlay import draw_on
from monai_vessel.imaging.retina import can_be_retina
from monai_vessel.morphometry.fundus import Fundus
from monai_vessel.morphometry.signals import signals
from monai_vessel.reports.thumbnails import write_thumbnail
from monai_vessel.results import classes
from monai_vessel.results.files import Files
from monai_vessel.results.folder import ResultsFolder
from monai_vessel.results.record import Record
from monai_vessel.results.rows import measured, stated_spacing, with_message
from monai_vessel.results.study_list import Listed
from monai_vessel.structures import VESSEL, Mask, Masks

if TYPE_CHECKING:  # it imports pydicom, which is slow to load
    from monai_vessel.formats.dicom_seg import Segment

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG)
DRAWN = ("overlay", "seg")
"""The kinds of result that show the masks."""


class Prediction(NamedTuple):
    """What a model makes of a photograph. A bundle's own inference has only the first two to give."""

    masks: Masks
    frame: Frame
    probabilities: Mapping[str, NDArray[np.float32]] | None = None
    photograph: NDArray[np.uint8] | None = None


class Model(NamedTuple):
    """What makes the masks."""

    makers: Mapping[str, tuple[str, str]]
    """For each structure that it finds, a name, and a digest that changes whenever the mask would."""
    predict: Callable[[Path, Mask | None], Prediction]
    """From a photograph, and a person's mask of its vessels if there is one."""


@dataclass(frozen=True)
class Request:
    """What a run asks for.

    Args:
        model: None leaves the masks as they are.
        kinds: the results to write besides the mask. Only DICOM gets a ``seg``.
        table: whether to measure.
        report: whether to draw an overlay and its thumbnail.
        mm_per_px: replaces any spacing in the files, now and in later runs.
        redo: whether to run the model even where its masks are current.
        overwrite: whether to replace corrected masks and files in the way. They are set aside.
        listed: the photograph's row of a study's list. Its scale wins over ``mm_per_px``.
    """

    model: Model | None = None
    kinds: frozenset[str] = frozenset()
    table: bool = False
    report: bool = False
    mm_per_px: float | None = None
    redo: bool = False
    overwrite: bool = False
    listed: Listed | None = None


class _Update:
    """The steps for one record, in an order that leaves nothing stale if the run is killed between any two."""

    def __init__(self, folder: ResultsFolder, record: Record, source: Path | None, request: Request) -> None:
        self.folder = folder
        self.record = record
        self.source: Any = source
        self.request = request
        self.files = Files(folder, record)
        self.prediction: Prediction | None = None
        self.written: set[str] = set()

    @cached_property
    def photograph(self) -> NDArray[np.uint8]:
        at_hand = self.prediction and self.prediction.photograph
        return read_photograph(self.source) if at_hand is None else at_hand  # type: ignore[return-value]

    @cached_property
    def fov(self) -> NDArray[np.bool_] | None:
        if (frame := self.record.frame) and "fov" not in self.record.corrections:
            return frame.fov()
        return self.files.mask("fov") if "fov" in self.record.files else None

    @cached_property
    def orientation(self) -> int:
        return exif_orientation(self.source) if self.source else 1

    def _stamp(self, kind: str, digest: str) -> Stamp:
        makers = self.request.model.makers if self.request.model else {}
        model = {KINDS[name]: maker for name, (maker, _) in makers.items()}.get(kind, self.record.model)
        return Stamp(Path(self.record.place).name, digest, None, self.record.content, self.orientation, model)

    def _write(self, kind: str, stamp: Stamp, writer: Callable[[Path, str], Any], mask: Any = None) -> None:
        if self.files.path(kind).exists() and not self.request.overwrite:
            raise VesselError(f"{self.files.path(kind).name} is in the way of its result. --overwrite sets that aside")
        self.files.write(kind, stamp, writer, mask)
        self.written.add(kind)

    def _write_picture(self, kind: str, digest: str, picture: NDArray[Any], like: Stamp | None = None) -> None:
        stamp = like._replace(digest=digest) if like else self._stamp(kind, digest)
        mask = picture if kind in MASK_KINDS else None
        self._write(kind, stamp, lambda path, comment: write_picture(path, picture, comment), mask)

    def _lacks(self, kind: str) -> bool:
        is_wanted = (
            kind in self.request.kinds or kind in self.record.owed or (kind == "overlay" and self.request.report)
        )
        return is_wanted and kind not in self.record.files

    def drop_stale(self) -> None:
        self.files.notice_changes()
        record = self.record
        for kind in DRAWN if "mask" in record.files else (*DRAWN, "probability"):
            if kind in record.files and (
                "mask" not in record.files or record.files[kind].digest != record.masks_digest
            ):
                self.files.discard(kind)
        if "mask" not in record.files or record.made_from.get("thumbnail") != record.masks_state:
            record.made_from.pop("thumbnail", None)
            self.folder.thumbnail(record.base).unlink(missing_ok=True)

    def _note_frame(self, frame: Frame) -> None:
        self.record.shape = list(frame.shape)
        self.record.outline = " ".join(map(str, frame.outline.astype(int).ravel().tolist()))
        self.record.spacing = stated_spacing(self.source)
        self.record.stated_eye = laterality(self.source)

    def _masks_to_write(self, model: Model) -> dict[str, str]:
        """The model's structures by their kind of result, less those whose file's name is a photograph's."""
        masks = {KINDS[name]: name for name in model.makers}
        for kind in list(filter(self.files.is_taken, masks)):
            self.folder.tell(f"{self.files.path(kind).name} is a photograph, so {self.record.name} gets no {kind}.")
            del masks[kind]
        return masks

    def _digest(self, model: Model, masks: dict[str, str], kind: str) -> str:
        own = model.makers[masks.get(kind, VESSEL)][1]
        return digest_of(str(self.record.content), own + classes.corrections_behind(self.record, kind))

    def _is_outdated(self, model: Model, masks: dict[str, str], kind: str) -> bool:
        record, request = self.record, self.request
        if (file := record.files.get(kind)) is None:
            return kind in masks or self._lacks(kind)
        if kind in record.corrections:
            return request.overwrite
        return request.redo or request.overwrite or file.digest != self._digest(model, masks, kind) or not record.shape

    def segment(self, model: Model) -> None:
        record, request, masks = self.record, self.request, self._masks_to_write(model)
        digest, is_outdated = partial(self._digest, model, masks), partial(self._is_outdated, model, masks)
        with_vessels = ["probability", "fov"] * (VESSEL in model.makers)
        if not any(map(is_outdated, [*masks, *with_vessels[:1]])):
            return
        is_followed = "mask" in record.corrections and len(masks) > 1 and not request.overwrite
        self.prediction = found = model.predict(self.source, self.files.mask("mask") if is_followed else None)
        followed = {kind: digest(kind) for kind in masks}
        self.drop_stale()  # someone may have saved a correction meanwhile
        outdated = list(filter(is_outdated, [*with_vessels, *masks]))
        for kind in (*DRAWN, *outdated) if masks.keys() & outdated else outdated:
            self.files.discard(kind, "was edited, and is made anew")
        self._note_frame(found.frame)
        if "mask" in outdated:
            record.model, record.is_retina = model.makers[VESSEL][0], None
            record.made_from = {key: text for key, text in record.made_from.items() if key == classes.MADE_FROM}
        for kind in filter(masks.get, outdated):
            self._write_picture(kind, digest(kind) if request.overwrite else followed[kind], found.masks[masks[kind]])
        if "probability" in outdated and found.probabilities is not None:
            self._write_picture("probability", digest("probability"), found.probabilities[VESSEL])
        self.prediction = found._replace(probabilities=None)  # the largest of its arrays

    def follow_corrections(self) -> None:
        for kind, mask in (changes := classes.changes(self.files, self.written)).items():
            digest = self.record.files[kind].digest if kind in self.written else digest_of("", "fitted")
            stamp = stamp_of(self.files.path(kind))
            self.files.discard(kind)
            self._write_picture(kind, digest, mask, stamp)
        if changes:
            self.drop_stale()
        if state := classes.state(self.record):
            self.record.made_from[classes.MADE_FROM] = state

    def look_at_photograph(self) -> None:
        record = self.record
        if not record.shape:
            self._note_frame(Frame.around(find_fov(self.photograph), 64))
            record.made_from = {}
        is_in_memory = self.prediction and self.prediction.photograph is not None
        if record.is_retina is None and (is_in_memory or self.request.table) and (frame := record.frame):
            record.is_retina = can_be_retina(self.photograph, self.files.mask("mask"), frame)
        if self.request.table and record.made_from.get("signals") != record.masks_state:
            disc = disc_of(self.files.mask("disc"), self.fov) if "disc" in record.files else None
            record.signals = signals(self.photograph, np.asarray(self.fov), disc)
            record.made_from["signals"] = record.masks_state

    def _segment_of(self, structure: str, mask: Mask) -> "Segment":
        from monai_vessel.formats.dicom_seg import Segment

        kind = KINDS[structure]
        stamp = None if structure == VESSEL else stamp_of(self.files.path(kind))
        model = stamp.model if stamp else self.record.model
        return Segment(structure, mask, model, self.record.files[kind].digest, kind in self.record.corrections)

    def draw(self) -> None:
        record, fov = self.record, lambda: np.asarray(self.fov)
        if self._lacks("fov"):
            self._write_picture("fov", record.files["mask"].digest, fov())
        if self._lacks("overlay"):
            overlay = np.require(self.photograph, requirements=["C", "W"])
            self.prediction = vars(self)["photograph"] = None  # this is its last use, so it is drawn on
            self._write_picture("overlay", record.masks_digest, draw_on(overlay, self.files.structures(), fov()))
            record.made_from.pop("thumbnail", None)
        if self._lacks("seg") and dicom_header(self.source):
            from monai_vessel.formats.dicom_seg import write_segmentation

            def write(path: Path, comment: str) -> None:
                segments = [self._segment_of(name, mask) for name, mask in self.files.structures().items()]
                write_segmentation(path, segments, self.source, comment)

            self._write("seg", self._stamp("seg", record.masks_digest), write)

    @cached_property
    def fundus(self) -> Fundus:
        record, fundus = self.record, Fundus(self.files.structures(), self.fov)
        if self.fov is None and record.made_from.get("fov size") == str(record.files["mask"].found):
            fundus.fov_area = np.count_nonzero(fundus.masks[VESSEL]) / record.values["density"]
            fundus.fov_diameter = record.values["fov_diameter_px"]
        else:
            record.made_from.pop("fov size", None)
        return fundus

    def summarise(self) -> None:
        record, request = self.record, self.request
        if request.table and record.made_from.get("values") != record.values_state:
            values = measured(self.fundus, record.mm_per_px or record.spacing)
            record.values = with_message(values, classes.objection(record, self.fundus.masks))
            if stamps := [stamp for kind in ANATOMY_KINDS if (stamp := stamp_of(self.files.path(kind)))]:
                names = dict.fromkeys(name for stamp in stamps for name in stamp.model.split("+"))
                record.values["anatomy_model"] = "+".join(names)
            record.made_from["values"] = record.values_state
        if request.report and not (record.made_from.get("thumbnail") and self.folder.thumbnail(record.base).exists()):
            overlay = self.files.path("overlay") if "overlay" in record.files else None
            write_thumbnail(self.folder.thumbnail(record.base), overlay, self.fundus)
            record.made_from["thumbnail"] = record.masks_state

    def take_request(self) -> None:
        record, request, listed = self.record, self.request, self.request.listed
        scale = listed.mm_per_px if listed else None
        remembered = None if request.overwrite or scale is not None else record.mm_per_px
        record.mm_per_px = scale or request.mm_per_px or remembered
        record.listed = listed.cells if listed else record.listed

    def run(self) -> None:
        record, request = self.record, self.request
        self.drop_stale()
        if request.model:
            self.take_request()
            self.segment(request.model)
            record.failure = {}
        if "mask" not in record.files:
            return
        record.failure = {}
        for kind in () if record.is_measured else record.corrections:
            self.files.mask(kind)  # reports an unusable correction, even if nothing needs it
        self.follow_corrections()
        if self.source:
            self.look_at_photograph()
            self.draw()
        self.prediction = vars(self)["photograph"] = None  # frees their memory before measuring
        self.summarise()


def update(folder: ResultsFolder, record: Record, source: Path | None, request: Request) -> tuple[Record, bool]:
    """Update one photograph's results. Whatever goes wrong is kept as the record's ``failure``, but for a full disk.

    Args:
        folder: the results.
        record: the photograph's record.
        source: the photograph. Without it, what cannot be made from the masks alone is left for a later run.
        request: what to make.

    Returns:
        The record as it is now, and whether any result was written.
    """
    with folder.locked(record) as current:
        if current.content != record.content:  # another run has found another photograph in its place
            return current, False
        steps, before = _Update(folder, current, source, request), repr(current)
        try:
            steps.run()
        except Exception as error:
            if isinstance(error, OSError) and error.errno in _NO_ROOM:
                raise VesselError(
                    f"Cannot write to {folder.path}: {cause_of(error)}. Finished files are kept."
                ) from error
            current.failure = failure(error, source)
        if repr(current) != before:
            folder.save(current)
        return current, bool(steps.written)


def failure(error: Exception, source: Path | None) -> dict[str, str]:
    """The status and the message for an error. A library's message may hold the photograph's path: it is cut out."""
    message = cause_of(error).replace(str(source), source.name) if source else cause_of(error)
    if isinstance(error, OSError) and error.filename and str(error.filename) != str(source):
        message = f"cannot write its results: {message}"
    is_no_retina = isinstance(error, NoRetinaError) or isinstance(error.__cause__, NoRetinaError)
    return {"status": "no retina" if is_no_retina else "failed", "message": message}
