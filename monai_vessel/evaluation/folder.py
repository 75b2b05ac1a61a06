"""Score a folder of predictions."""

from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from monai_vessel.errors import VesselError, named_errors
from monai_vessel.evaluation import Tally
from monai_vessel.evaluation.bootstrap import Bootstrap
from monai_vessel.evaluation.predictions import find_predictions, read_prediction
from monai_vessel.evaluation.references import References
from monai_vessel.evaluation.summary import Scored, Summary
from monai_vessel.evaluation.tally import threshold_map
from monai_vessel.formats.classes import Truth
from monai_vessel.formats.read import align, size_mismatch, turned_or_not
from monai_vessel.formats.stamps import stamp_of
from monai_vessel.structures import VESSEL, Mask

_MAP = "probability"


class Pictures(NamedTuple):
    """One image's predictions and labels, on one grid.

    Args:
        masks: the predicted structures.
        truths: their labels.
        fov: the pixels to score. None is all.
        values: the vessels' probability map or, if there is none, their mask.
    """

    masks: dict[str, Mask]
    truths: dict[str, Truth]
    fov: Mask | None
    values: NDArray[Any] | None


def _turned_like(mask: NDArray[Any], prediction: NDArray[Any], orientation: int) -> NDArray[Any]:
    """A mask as it is, or turned by a photograph's EXIF orientation: whichever holds more of the prediction."""
    fitting = [option for option in turned_or_not(mask, orientation) if option.shape == prediction.shape]
    return max(fitting, key=lambda option: float(prediction[option > 0].sum()), default=mask)


class FolderEvaluation:
    """One folder of predictions against some references. Pairing is checked at once; :meth:`score` reads the files.

    Args:
        folder: masks, probability maps, or both as ``segment`` writes them.
        references: the labels.
        threshold: for probability maps. None is 0.5, or the mask that lies beside a map.
    """

    def __init__(self, folder: Path, references: References, threshold: float | None = None) -> None:
        self.folder = folder
        self.references = references
        self.threshold = threshold
        self.predictions = find_predictions(folder, references)
        with_vessels = sum(VESSEL in prediction.structures for prediction in self.predictions.values())
        self.scored = Scored(Tally(0.5 if threshold is None else threshold), Bootstrap(with_vessels))
        self._has_masks = self._has_maps = False

    def read(self, name: str) -> Pictures:
        """The files of one of ``predictions``."""
        reference, (predicted, structures, probability) = self.references.by_name[name], self.predictions[name]
        truths, fov, photograph = reference.read(structures)
        source = None if photograph is None else reference.photograph
        own_file = predicted.file if VESSEL in structures and not predicted.classes else None
        others = (structure for structure in structures if not (structure == VESSEL and own_file))
        arrays: dict[str, NDArray[Any]] = {k: v > 0 for k, v in predicted.read(others, photograph, source).items()}
        for key, path in ((VESSEL, own_file), (_MAP, probability)) if own_file else ():
            if path:
                array = read_prediction(path, key == _MAP)
                arrays[key] = align(array, path, photograph, source) if photograph is not None and source else array
        stamp = stamp_of(predicted.files[0]) if photograph is None else None
        if stamp and stamp.orientation != 1:  # the label may have been drawn without the EXIF rotation
            truths = {key: _turned_like(truth, arrays[key], stamp.orientation) for key, truth in truths.items()}
            fov = None if fov is None else _turned_like(fov, arrays[structures[0]], stamp.orientation)
        shape = truths[structures[0]].shape
        sized = [(reference.fov, fov), *((reference.label.file_of(key), truth) for key, truth in truths.items())]
        sized += [(probability if key == _MAP else predicted.file_of(key), array) for key, array in arrays.items()]
        for path, each in sized:
            if each is not None and each.shape != shape:
                raise size_mismatch(str(path), each.shape, reference.label.file_of(structures[0]), shape)
        values = arrays.pop(_MAP, arrays.get(VESSEL))
        if values is not None:
            decisive = arrays[VESSEL] if self.threshold is None else values
            self._has_masks |= decisive.dtype == bool
            self._has_maps |= decisive.dtype != bool
            arrays[VESSEL] = threshold_map(decisive, self.scored.tally.threshold)
        return Pictures(arrays, truths, fov, values)

    def score(self, name: str) -> None:
        """Add one image, if it has predictions. Call it for each reference, in order."""
        if name not in self.predictions:
            return
        (masks, truths, fov, values), tally = self.read(name), self.scored.tally
        tally.anatomy.add(name, masks, truths, fov)
        if values is not None:
            with named_errors(self.predictions[name].label.file_of(VESSEL)):
                histogram = tally.add(values, truths[VESSEL] > 0, fov, name, masks[VESSEL])
            self.scored.bootstrap.add(len(tally.rows) - 1, histogram)

    def summary(self, other: "FolderEvaluation | None" = None) -> Summary:
        """The result; with ``other``, also the paired difference from it."""
        tally = self.scored.tally
        is_all_background = not any(counts[0] + counts[1] for counts in tally.counts)
        if is_all_background and self.threshold is None and self._has_maps:
            raise VesselError(
                f"No pixel in {self.folder} reaches a probability of 0.5. If that is so, give --threshold."
            )
        protocol = {
            "predictions": str(self.folder),
            "labels": self.references.description,
            "region": self.references.region,
        }
        ways = ["masks as given"] * self._has_masks + [f"probability >= {tally.threshold:g}"] * self._has_maps
        summary = self.scored.summary(protocol | ({"vessel": " or ".join(ways)} if ways else {}))
        if other:
            summary["comparison"] = {"other": str(other.folder), **self.scored.minus(other.scored)}
        return summary
