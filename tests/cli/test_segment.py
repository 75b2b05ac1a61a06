import os
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from monai_vessel import Segmenter
from monai_vessel.data import synthetic_fundus
from tests import forms
from tests.helpers import command, files, python, save

EYES = [synthetic_fundus(seed, (150, 170)).photograph for seed in range(2)]


@pytest.fixture
def segment(small_bundle, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments, model=small_bundle: command("segment", *arguments, "--model", model)


def test_outputs_lie_on_the_viewers_grid_in_mirrored_folders(segment, small_bundle, tmp_path):
    (tmp_path / "in" / "sub").mkdir(parents=True)
    forms.turned(tmp_path / "in" / "sub" / "глаз.PNG", EYES[0], 6)
    (tmp_path / "in" / "notes.txt").write_text("not a photograph")
    assert segment("in", "-o", "out", "--probability", "--fov", "--overlay").exit_code == 0
    assert set(files(tmp_path / "out")) == {
        f"sub/глаз_{e}" for e in ("mask.png", "probability.png", "fov.png", "overlay.jpg")
    }
    mask, probability, fov = (
        np.asarray(Image.open(f"out/sub/глаз_{kind}.png")) for kind in ("mask", "probability", "fov")
    )
    expected = Segmenter(small_bundle)(EYES[0])
    np.testing.assert_array_equal(mask, expected.mask * 255)
    np.testing.assert_array_equal(fov, expected.fov * 255)
    np.testing.assert_allclose(probability / 65535, expected.probability, atol=1e-5)
    assert Image.open("out/sub/глаз_overlay.jpg").size == (170, 150)


def test_bad_files_are_named_and_the_rest_are_done(segment, tmp_path):
    whole = save(tmp_path / "in" / "z.jpg", EYES[0]).read_bytes()
    save(tmp_path / "in" / "black.png", EYES[0] * 0)
    for name, content in {"cut.jpg": whole[:2000], "empty.png": b"", "text.tif": b"hello"}.items():
        (tmp_path / "in" / name).write_bytes(content)
    result = segment("in", "gone.jpg", "-o", "out")
    assert result.exit_code == 1
    causes = ["black.png: no retina", "cut.jpg: the file is truncated", "empty.png: the file is empty"]
    for cause in [*causes, "text.tif: not an image", "gone.jpg: no such file"]:
        assert cause in result.output
    assert set(files(tmp_path / "out")) == {"z_mask.png"}


def test_two_inputs_never_share_an_output(segment, tmp_path):
    for name in ("one/a.jpg", "one/a.png", "one/A.png", "one/a.jpg.png", "one/b.png", "two/b.png"):
        save(tmp_path / name, EYES[0])
    assert "6 segmented" in segment("one", "two", "one/b.png", "-o", "out").output
    names = set(files(tmp_path / "out"))
    assert len({name.casefold() for name in names}) == 6
    assert {"a.jpg_mask.png", "one/b_mask.png", "two/b_mask.png"} < names
    assert "6 up to date" in segment("one", "two", "-o", "out").output


def test_a_later_run_on_a_namesake_keeps_the_earlier_result(segment, tmp_path):
    segment(save(tmp_path / "a.jpg", EYES[0]), "-o", "out")
    before = files(tmp_path / "out")
    segment(save(tmp_path / "a.png", EYES[1]), "-o", "out")
    assert files(tmp_path / "out").items() > before.items()


def test_in_place_results_replace_no_input_and_are_not_inputs(segment, tmp_path):
    save(tmp_path / "in" / "a.jpg", EYES[0])
    save(tmp_path / "in" / "a_mask.png", EYES[1])
    before = files(tmp_path / "in")
    assert "2 segmented" in segment("in", "-o", "in", "--overwrite").output
    assert "0 segmented, 2 up to date" in segment("in", "-o", "in").output
    assert files(tmp_path / "in").items() > before.items()


def test_finished_work_is_skipped_until_content_model_or_options_change(segment, small_bundle, tmp_path):
    model = shutil.copytree(small_bundle, tmp_path / "model")

    def changed_by(*options):
        before = files(tmp_path / "out")
        result = segment("a.png", "-o", "out", *options, model=model)
        changed = {name for name, _ in files(tmp_path / "out").items() - before.items()}
        assert ("1 segmented" if changed else "1 up to date") in result.output
        return changed

    both = {"a_mask.png", "a_overlay.jpg"}
    save(tmp_path / "a.png", EYES[0])
    assert changed_by() == {"a_mask.png"}
    assert changed_by() == set()
    assert changed_by("--overlay") == {"a_overlay.jpg"}
    save(tmp_path / "a.png", EYES[1])
    assert changed_by() == both  # an overlay of the old photograph would mislead
    assert changed_by("--threshold", 0.9) == both
    assert np.asarray(Image.open("out/a_mask.png")).any()
    weights = torch.load(model / "models" / "model.pt")
    torch.save(weights | {"head.bias": weights["head.bias"] - 100}, model / "models" / "model.pt")
    assert changed_by("--threshold", 0.9) == both
    assert not np.asarray(Image.open("out/a_mask.png")).any()


@pytest.mark.parametrize(
    "arguments",
    [[], ["."], ["--sample", "--model", "nope"], ["--sample", "--device", "abacus"], ["--sample", "--threshold", "2"]],
)
def test_bad_usage(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert command("segment", "-o", "out", *arguments).exit_code == 2
    assert not list(tmp_path.iterdir())


def test_any_name_is_printed_in_windows_encoding(quick_bundle, desk):
    save(desk / "глаз" / "眼.png", EYES[0] * 0)
    line = ["-m", "monai_vessel", "segment", desk / "глаз", "-o", desk / "итог", "--model", quick_bundle]
    result = python(*line, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    assert result.stdout.strip().endswith("\\u0438\\u0442\\u043e\\u0433")


@pytest.mark.parametrize("name", ["", "segment", "measure", "evaluate", "label", "models", "download", "ablate"])
def test_help(name):
    assert "Usage" in command(*name.split(), "--help").output


def test_models_lists_the_shipped_bundles():
    output = command("models").output
    assert "general (default):" in output
    assert "\ngcc:" in output


@pytest.mark.parametrize("is_default", [True, False])
def test_the_default_job_and_an_exported_model_need_no_torch_and_no_socket(is_default, segment, small_bundle, tmp_path):
    model = "general" if is_default else small_bundle
    segment("--sample", "-o", "first", model=model)
    environment = os.environ | ({"XDG_CACHE_HOME": str(tmp_path / "empty")} if is_default else {})
    program = """
import sys
sys.addaudithook(lambda event, _: event.startswith("socket.") and print("network:", event))
from monai_vessel.cli import app
app(sys.argv[1:], standalone_mode=False)
print("loaded:", {"torch", "monai"} & set(sys.modules))
"""
    result = python(
        "-c",
        program,
        "segment",
        "--sample",
        "-o",
        tmp_path / "second",
        "--model",
        model,
        "--device",
        "cpu",
        env=environment,
    )
    assert "loaded: set()" in result.stdout
    assert "network:" not in result.stdout
    assert files(tmp_path / "first") == files(tmp_path / "second")
