"""Find a bundle, and read what inference needs from it."""

import hashlib
import json
import sys
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from monai_vessel import __version__
from monai_vessel.errors import StrPath, VesselError, root_cause
from monai_vessel.imaging import Pipeline
from monai_vessel.imaging.pipeline import DEFAULT_MODEL
from monai_vessel.structures import VESSEL, implied_by

if TYPE_CHECKING:
    from torch import nn

__all__ = ["find_scripts", "pipeline_file"]

ANATOMY_MODELS = ("artery_vein", "disc_fovea")
DIGEST_KEY = "monai_vessel_digest"
"""Where an ONNX export keeps its :attr:`Bundle.digest`."""


def shipped_bundles() -> dict[str, Path]:
    """The bundles that come with the package, by name."""
    package = Path(__file__).parents[1]
    root = package / "bundles" if (package / "bundles").is_dir() else package.parent / "bundles"  # a wheel, or a clone
    return {path.parents[1].name: path.parents[1] for path in sorted(root.glob("*/configs/pipeline.json"))}


def pipeline_file(bundle_root: str) -> Path:
    """The path of a bundle's ``pipeline.json``.

    Args:
        bundle_root: its config's root. MONAI Deploy leaves that of a shipped bundle as ``bundles/NAME`` wherever it
            runs, so such a root is also looked up in the package.
    """
    root = Path(bundle_root)
    if not root.is_dir() and root.parent == Path("bundles"):
        root = shipped_bundles().get(root.name, root)
    return root / "configs" / "pipeline.json"


def find_scripts(folder: StrPath) -> None:
    """Let Python import the file of a user's own network, which a run folder keeps.

    Args:
        folder: where it is.
    """
    if (entry := str(Path(folder).resolve())) not in sys.path:
        sys.path.append(entry)


class Bundle:
    """A shipped bundle by its name, or any other by its folder.

    A bundle's config can name any Python class as its network, so use only folders that you trust.
    """

    def __init__(self, model: StrPath = DEFAULT_MODEL) -> None:
        shipped = shipped_bundles()
        self.root = shipped[model] if isinstance(model, str) and model in shipped else Path(model).expanduser()
        if not self.root.is_dir():
            raise VesselError(f"There is no model '{model}'. Give a bundle's folder, or one of: {', '.join(shipped)}.")
        self.weights = self.root / "models" / "model.pt"
        for file in (self.weights, *(self.root / "configs" / name for name in ("pipeline.json", "inference.json"))):
            if not file.is_file():
                raise VesselError(f"{self.root} is not a trained bundle: it has no {file.relative_to(self.root)}.")
        self.pipeline = Pipeline.load(self.root / "configs" / "pipeline.json")

    @property
    def name(self) -> str:
        return self.root.resolve().name

    def config(self, name: str) -> dict[str, Any]:
        """The content of ``configs/NAME.json``."""
        path = self.root / "configs" / f"{name}.json"
        try:
            return dict(json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise VesselError(f"Cannot read {path}: {error}") from error

    @cached_property
    def digest(self) -> str:
        """A hash of all that decides a tile's logits: the weights, the network and this package's version."""
        definition = json.dumps([self.config("inference")["network_def"], self.pipeline.tile, __version__])
        return hashlib.sha256(self.weights.read_bytes() + definition.encode()).hexdigest()

    def network(self) -> "nn.Module":
        """The trained network, in evaluation mode. This imports torch and MONAI."""
        from monai.bundle import ConfigParser

        from monai_vessel.networks.running import load_weights

        config: dict[str, Any] = self.config("inference") | {"bundle_root": str(self.root)}
        try:
            network = ConfigParser(config).get_parsed_content("network_def")
        except Exception as error:
            target, cause = config["network_def"].get("_target_"), root_cause(error)
            advice = "Install what it needs, or put that on PYTHONPATH"
            raise VesselError(f"Cannot build {target}, the network of {self.name}: {cause}. {advice}.") from error
        return load_weights(network, self.weights).eval()


def structures_of(bundles: Iterable[Bundle]) -> tuple[str, ...]:
    """What some bundles find between them."""
    return implied_by(name for bundle in bundles for name in bundle.pipeline.outputs)


def bundles_to_run(models: Iterable[StrPath], anatomy: bool = False) -> list[Bundle]:
    """The models in order, each after the bundle that gives its inputs. If none finds vessels, the default leads.

    With ``anatomy``, each of ``ANATOMY_MODELS`` follows, unless one of its structures has been found by then.
    """
    ordered: list[Bundle] = []

    def add(bundle: Bundle, waiting: frozenset[Path]) -> None:
        needed, root = set(bundle.pipeline.inputs), bundle.root.resolve()
        if needed - set(structures_of(ordered)) and root not in waiting:
            add(Bundle(bundle.pipeline.input_model), waiting | {root})
        if missing := needed - set(structures_of(ordered)):
            raise VesselError(f"{bundle.name} takes '{min(missing)}' as an input. Name a model that finds it first.")
        ordered.append(bundle)

    for model in models:
        add(Bundle(model), frozenset())
    if VESSEL not in structures_of(ordered):
        ordered.insert(0, Bundle(DEFAULT_MODEL))
    for bundle in map(Bundle, ANATOMY_MODELS * anatomy):
        if set(bundle.pipeline.outputs).isdisjoint(structures_of(ordered)):
            add(bundle, frozenset())
    return ordered
