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
from monai_vessel.evaluation.topology import Mask
from monai_vessel.formats.read import align, size_mismatch, turned_or_not
from monai_vessel.formats.stamps import stamp_of


class Pictures(NamedTuple):
    values: NDArray[Any]
    mask: Mask
    label: Mask
    fov: Mask | None


def _turned_like(mask: Mask, prediction: NDArray[Any], orientation: int) -> Mask:
    """A mask as it is, or turned by a photograph's EXIF orientation: whichever holds more of the prediction."""
    fitting = [option for option in turned_or_not(mask, orientation) if option.shape == prediction.shape]
    return max(fitting, key=lambda option: float(prediction[option].sum()), default=mask)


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
        self.scored = Scored(Tally(0.5 if threshold is None else threshold), Bootstrap(len(self.predictions)))
        self._sources_of_masks: set[str] = set()

    def read(self, name: str) -> Pictures:
        reference, prediction = self.references.by_name[name], self.predictions[name]
        label, fov, photograph = reference.read()
        arrays = [read_prediction(path, is_map) for path, is_map in zip(prediction, (False, True), strict=True) if path]
        if photograph is not None and reference.photograph:
            arrays = [align(array, prediction.path, photograph, reference.photograph) for array in arrays]
        elif (stamp := stamp_of(prediction.path)) and stamp.orientation != 1:  # a label may follow the stored picture
            label = _turned_like(label, arrays[0], stamp.orientation)
            fov = None if fov is None else _turned_like(fov, arrays[0], stamp.orientation)
        for path, array in ((reference.fov, fov), *zip(prediction, arrays, strict=False)):
            if array is not None and array.shape != label.shape:
                raise size_mismatch(str(path), array.shape, reference.label, label.shape)
        decisive = arrays[0 if self.threshold is None else -1]
        threshold = self.scored.tally.threshold
        self._sources_of_masks.add("masks as given" if decisive.dtype == bool else f"probability >= {threshold:g}")
        return Pictures(arrays[-1], threshold_map(decisive, threshold), label, fov)

    def score(self, name: str) -> None:
        """Add one image. Call it for each of ``predictions``, in order."""
        values, mask, label, fov = self.read(name)
        with named_errors(self.predictions[name].path):
            histogram = self.scored.tally.add(values, label, fov, name, mask)
        self.scored.bootstrap.add(len(self.scored.tally.rows) - 1, histogram)

    def summary(self, other: "FolderEvaluation | None" = None) -> Summary:
        """The result; with ``other``, also the paired difference from it."""
        tally = self.scored.tally
        is_all_background = not any(counts[0] + counts[1] for counts in tally.counts)
        if is_all_background and self.threshold is None and any(">=" in way for way in self._sources_of_masks):
            raise VesselError(
                f"No pixel in {self.folder} reaches a probability of 0.5. If that is so, give --threshold."
            )
        protocol = {
            "predictions": str(self.folder),
            "labels": self.references.description,
            "region": self.references.region,
        }
        summary = self.scored.summary(protocol | {"vessel": " or ".join(sorted(self._sources_of_masks))})
        if other:
            summary["comparison"] = {"other": str(other.folder), **self.scored.minus(other.scored)}
        return summary
