import json
import re

import numpy as np
import onnxruntime
import pytest
import torch
from monai.bundle import ConfigWorkflow, ckpt_export, onnx_export, verify_net_in_out

from monai_vessel import Segmenter
from monai_vessel.data import write_synthetic_set
from monai_vessel.imaging.tiling import predict_tiled
from monai_vessel.inference.bundle import Bundle, shipped_bundles
from monai_vessel.inference.inferer import torch_predictor
from monai_vessel.structures import STRUCTURES
from tests.helpers import dice, run_bundle
from tools.recipes import PAPERS
from tools.write_bundles import files


@pytest.fixture(scope="module")
def every_structure(tmp_path_factory):
    return write_synthetic_set(tmp_path_factory.mktemp("structures"), 4, 0, (150, 170), list(STRUCTURES))


def test_configs_are_the_templates():
    assert [path for path, text in files().items() if path.read_text() != text] == [], "python -m tools.write_bundles"


@pytest.mark.parametrize("root", shipped_bundles().values(), ids=shipped_bundles())
@pytest.mark.parametrize(("config", "kind"), [("train", "train"), ("inference", "infer"), ("evaluate", "eval")])
def test_properties(root, config, kind, every_structure, tmp_path):
    paths = {"bundle_root": root, "dataset_dir": every_structure, "output_dir": tmp_path}
    folders = {name: str(path) for name, path in paths.items()} | {"data_set": None}
    workflow = ConfigWorkflow(str(root / "configs" / f"{config}.json"), workflow_type=kind, **folders)
    workflow.initialize()
    assert workflow.check_properties() == []
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("root", shipped_bundles().values(), ids=shipped_bundles())
class TestEveryBundle:
    def files(self, root):
        return {"config_file": str(root / "configs/inference.json"), "meta_file": str(root / "configs/metadata.json")}

    def test_files_and_shapes(self, root):
        verify_net_in_out("network_def", device="cpu", **self.files(root))
        assert (root / "models" / "model.pt").stat().st_size < 6e6
        assert all((root / name).is_file() for name in ("LICENSE", "docs/data_license.txt"))
        assert (metadata := Bundle(root).config("metadata"))["version"] in metadata["changelog"]
        assert metadata["network_data_format"]["outputs"]["pred"]["value_range"] == []  # logits have no bounds
        card, pipeline = (root / "docs" / "README.md").read_text(), Bundle(root).pipeline
        assert all(f"{value:.3f}" in card for value in filter(None, [*pipeline.thresholds.values(), pipeline.wall]))

    @pytest.mark.slow
    def test_monais_exports_give_the_same_mask(self, root, photograph, tmp_path):
        bundle = Bundle(root)
        ckpt_export("network_def", str(tmp_path / "model.ts"), str(bundle.weights), **self.files(root))
        onnx_export("network_def", str(tmp_path / "model.onnx"), str(bundle.weights), **self.files(root))
        session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
        predictors = [
            torch_predictor(net, torch.device("cpu"))
            for net in (bundle.network(), torch.jit.load(tmp_path / "model.ts"))
        ]
        predictors.append(lambda tiles: session.run(None, {session.get_inputs()[0].name: tiles})[0])
        picture = np.atleast_3d(bundle.pipeline.prepare(photograph, masks=Segmenter()(photograph).masks).picture)
        picture = picture.T[:, :100, 70:170] if bundle.pipeline.inputs else picture.T[:, 150:250, 150:250]
        expected, *exported = (predict_tiled(picture, predict, bundle.pipeline.tile, 0.25, 1) for predict in predictors)
        for logits in exported:
            np.testing.assert_allclose(logits, expected, atol=0.01)
            assert dice(logits, expected) > 0.9999


@pytest.mark.slow
@pytest.mark.parametrize("name", [f"{paper}_{data}" for paper in PAPERS for data in ("chase", "drive", "stare")])
def test_evaluation_gives_the_cards_scores(name, request, tmp_path):
    root, data = shipped_bundles()[name], request.getfixturevalue("open_data" if "chase" in name else "benchmarks")
    folder = data / {"chase": "CHASE_DB1", "drive": "DRIVE", "stare": "STARE"}[name.partition("_")[2]]
    run_bundle("evaluation", root, bundle_root=root, dataset_dir=folder, output_dir=tmp_path)
    pooled = json.loads((tmp_path / "scores.json").read_text())["pooled"]
    (row,) = re.findall(r"^\| inside .*", (root / "docs" / "README.md").read_text(), re.MULTILINE)
    stated = [float(number) for number in re.findall(r"\| (\.\d+)", row)]
    assert stated == pytest.approx([pooled[key] for key in ("f1", "se", "sp", "acc", "auc")], abs=0.001)
