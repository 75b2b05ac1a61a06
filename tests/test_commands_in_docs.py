"""The manual's shell examples, as they are written, on small synthetic photographs. Training is cut to a step."""

import shlex
import shutil
import subprocess
import sys

import pytest

from monai_vessel.data import synthetic_fundus
from tests.dicom import photograph_file
from tests.helpers import ROOT, command, save
from tests.layouts import fill
from tests.test_docs import blocks

# Installs, servers, torchrun, ablations, the demo and resuming have tests of their own.
ELSEWHERE = ("pip install", " label ", "torchrun", " ablate ", "demo", "RUN")


def lines(page):
    text = "".join(blocks(ROOT / page, "sh")).replace("\\\n", "")
    ours = [line for line in text.splitlines() if line.startswith(("monai-vessel", "python -m monai.bundle"))]
    return [line for line in ours if not any(word in line for word in ELSEWHERE)]


@pytest.fixture
def readers_desk(labelled, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "bundles", "bundles")
    for pipeline in tmp_path.glob("bundles/*/configs/pipeline.json"):
        pipeline.write_text(pipeline.read_text().replace('"scale": null', '"scale": 0.15'))
    copies = {"images": "photos", "labels": "labels masks other_out"}
    shutil.copytree(labelled, "DATA")
    for source, targets in copies.items():
        for target in targets.split():
            shutil.copytree(labelled / source, target)
    shutil.copytree("photos", "PHOTOS", dirs_exist_ok=True)
    (tmp_path / "study.csv").write_text(f"path,person\nphotos/{min(tmp_path.glob('photos/*')).name},1\n")
    eye = synthetic_fundus(0, (150, 170))
    for path in (tmp_path / "masks").iterdir():
        save(tmp_path / "fovs" / path.name, eye.fov)
    for path in ("another.dcm", "STUDY/eye.dcm"):
        photograph_file(tmp_path / path, eye.photograph)
    return fill(tmp_path / "DRIVE", "drive").parent


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(f"docs/{name}.md" for name in ("segmenting", "folder", "measuring", "evaluation", "training", "deploy")),
    ],
)
def test_a_pages_commands_run(page, readers_desk):
    assert lines(page)
    for line in lines(page):
        program, *words = shlex.split(line, comments=True)
        if page.endswith("evaluation.md"):  # it scores predictions that the reader already has
            shutil.rmtree("out", ignore_errors=True)
            shutil.copytree("DRIVE/test/1st_manual" if "DRIVE" in words else "labels", "out")
        if program == "monai-vessel":
            result = command(*words)
            assert result.exit_code == 0, (line, result.output)
        else:
            words += ["--epochs=1", "--steps_per_epoch=1", "--batch_size=2"] * ("training" in words)
            result = subprocess.run([sys.executable, *words], capture_output=True, text=True)
            assert result.returncode == 0, (line, result.stderr)
