import json
import shutil
from functools import partial

import numpy as np
import onnx
import pytest
import torch
from PIL import Image

from monai_vessel import Segmenter
from monai_vessel.data import synthetic_fundus
from monai_vessel.errors import VesselError, user_error
from monai_vessel.inference.bundle import ANATOMY_MODELS, DEFAULT_MODEL, Bundle, shipped_bundles
from monai_vessel.inference.export import export_onnx
from tests import forms
from tests.alterations import ALTERATIONS
from tests.helpers import ALL_PURPOSE, dice, run_bundle, save

EYE = synthetic_fundus(5, (150, 170)).photograph


@pytest.mark.parametrize("name", ALL_PURPOSE)
def test_shipped_weights_find_vessels_and_the_bundle_agrees(name, tmp_path):
    photograph, label, _ = synthetic_fundus(7)
    result = Segmenter(name)(save(tmp_path / "in" / "eye.png", photograph))
    assert dice(result.mask, label) > 0.75
    assert not result.probability[~result.fov].any()
    root = shipped_bundles()[name]
    run_bundle("inference", root, bundle_root=root, dataset_dir=tmp_path / "in", output_dir=tmp_path / "out")
    assert dice(Image.open(tmp_path / "out" / "eye_mask.png"), result.mask) > 0.999


@pytest.mark.parametrize("name", [DEFAULT_MODEL, *ANATOMY_MODELS])
def test_the_shipped_export_is_that_of_the_shipped_weights(name):
    bundle = Bundle(name)
    stored = onnx.load(bundle.weights.with_suffix(".onnx")).metadata_props
    assert [entry.value for entry in stored] == [bundle.digest], f"python -m tools.release {name}"


def test_with_flips_a_mirrored_photograph_gets_the_mirrored_mask(photograph):
    plain, averaged = (
        dice(segmenter(photograph).mask, segmenter(photograph[:, ::-1]).mask[:, ::-1])
        for segmenter in (Segmenter(), Segmenter(flips=True))
    )
    assert averaged > 0.98 > plain


def test_arrays_in_any_range(small_bundle):
    segmenter = Segmenter(small_bundle)
    for array in (EYE / 255, EYE * np.uint16(257), Image.fromarray(EYE).convert("RGBA"), EYE.transpose(2, 0, 1)):
        np.testing.assert_array_equal(segmenter(array).mask, segmenter(EYE).mask)


def test_a_stale_or_damaged_export_is_never_used(small_bundle, tmp_path):
    root = shutil.copytree(small_bundle, tmp_path / "model")
    (root / "models" / "model.onnx").write_bytes(export_onnx(Bundle(root)))
    weights = torch.load(root / "models" / "model.pt")
    torch.save(weights | {"head.bias": weights["head.bias"] - 100}, root / "models" / "model.pt")
    assert not Segmenter(root)(EYE).mask.any()
    (root / "models" / "model.onnx").write_bytes(b"damaged")
    assert not Segmenter(root)(EYE).mask.any()


@pytest.mark.parametrize("outputs", [2, 3])
def test_two_outputs_are_background_and_vessel_and_more_are_refused(outputs, small_bundle, desk):
    root = shutil.copytree(small_bundle, desk / "model")
    weights, config = torch.load(root / "models" / "model.pt"), Bundle(root).config("inference")
    weight, bias = weights["head.weight"], weights["head.bias"]
    split = {
        "head.weight": torch.cat([-weight, *[0 * weight] * (outputs - 1)]),
        "head.bias": torch.cat([5 - bias, *[5 + 0 * bias] * (outputs - 1)]),
    }
    torch.save(weights | split, root / "models" / "model.pt")  # a softmax of two gives the same as before
    config["network_def"]["out_channels"] = outputs
    (root / "configs" / "inference.json").write_text(json.dumps(config))
    run = partial(
        run_bundle, "inference", root, bundle_root=root, dataset_dir=save(desk / "in" / "eye.png", EYE).parent
    )
    if outputs == 2:
        run()
        for mask in (Segmenter(root)(EYE).mask, Image.open("out/eye_mask.png")):
            assert dice(mask, Segmenter(small_bundle)(EYE).mask) > 0.999
        return
    for attempt in (run, lambda: Segmenter(root)(EYE)):
        with pytest.raises((VesselError, RuntimeError)) as caught:
            attempt()
        assert "3 outputs" in str(user_error(caught.value))


@pytest.mark.parametrize(("content", "cause"), [(b"damaged", "damaged"), (None, "do not fit")])
def test_wrong_weights_are_an_error(content, cause, small_bundle, tmp_path):
    root = shutil.copytree(small_bundle, tmp_path / "model")
    (root / "models" / "model.pt").write_bytes(content or Bundle("efdg").weights.read_bytes())
    with pytest.raises(VesselError, match=cause):
        Segmenter(root)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_agrees_with_the_cpu(photograph):
    assert dice(Segmenter(device="cuda")(photograph).mask, Segmenter(device="cpu")(photograph).mask) > 0.99


@pytest.fixture(scope="module", params=ALL_PURPOSE)
def clean(request, photograph):
    segmenter = Segmenter(request.param)
    return segmenter, segmenter(photograph)


@pytest.mark.slow
class TestOneMaskFromEveryForm:
    """Lossless forms give the same pixels, so only the others are here."""

    @pytest.mark.parametrize("form", forms.LOSSY)
    def test_lossy_files(self, clean, form, photograph, tmp_path):
        assert dice(clean[0](forms.LOSSY[form](tmp_path, photograph)).mask, clean[1].mask) >= 0.95

    @pytest.mark.parametrize("form", ["white surround", "black padding", "white padding", "text", "red-free"])
    def test_altered_photographs(self, clean, form, photograph):
        altered = ALTERATIONS[form](photograph, photograph[..., 0] > 25)[0]
        assert dice(clean[0](altered).mask, ALTERATIONS[form](photograph, clean[1].mask)[1]) >= 0.90

    def test_luminance(self, clean, photograph):
        assert dice(clean[0](Image.fromarray(photograph).convert("L")).mask, clean[1].mask) >= 0.85


def test_map_keeps_the_order_and_stops_at_what_cannot_be_used(quick_bundle, tmp_path):
    segmenter, eyes = Segmenter(quick_bundle), [synthetic_fundus(seed, (150, 170)).photograph for seed in range(7)]
    results = segmenter.map([*eyes, tmp_path / "missing.png", EYE])
    for eye in eyes:
        np.testing.assert_array_equal(next(results).mask, segmenter(eye).mask)
    with pytest.raises(VesselError, match=r"missing\.png"):
        next(results)


def test_map_takes_only_a_few_photographs_ahead(quick_bundle):
    sources = iter([EYE] * 1000)
    next(Segmenter(quick_bundle).map(sources))
    assert len(list(sources)) > 990
