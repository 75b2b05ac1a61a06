"""The real server on loopback, with the official client. It needs MONAI Label and slicer-core."""

import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import requests
import SimpleITK
import torch
from monailabel.client import MONAILabelClient
from monailabel.client.client import MONAILabelClientException

from monai_vessel import Segmenter
from monai_vessel.imaging.layout import turn
from monai_vessel.inference.bundle import Bundle, shipped_bundles
from monai_vessel.transforms import LoadImageRGB, LoadMask
from tests.dicom import NUMBER, photograph_file
from tests.forms import turned
from tests.helpers import dice, save
from tests.hosts.slicer_steps import Scene

SLICER = {"result_extension": ".nrrd", "result_dtype": "uint8", "weights": "latest"}
WRITERS = {
    "plain.png": save,
    "dpi.JPG": lambda path, rgb: save(path, rgb, dpi=(300, 300), quality=95),
    "scan.tiff": lambda path, rgb: save(path, rgb, dpi=(300, 300)),
    "sideways.jpeg": lambda path, rgb: turned(path, rgb, 6, quality=95, dpi=(72, 72)),
    "upside.down.jpg": lambda path, rgb: turned(path, rgb, 3, quality=95),
    "bottom_up.tif": lambda path, rgb: turned(path, rgb, 4),
    "plain.WebP": lambda path, rgb: save(path, rgb, lossless=True),
    f"{NUMBER}.dcm": lambda path, rgb: photograph_file(path, rgb, PixelSpacing=[0.02, 0.02]),
}


@contextmanager
def running(studies, *options):
    log = studies.with_name("server.log")
    line = [sys.executable, "-m", "monai_vessel", "label", "--studies", studies, "--port", "0", *options]
    with log.open("w") as file, subprocess.Popen(line, stdout=file, stderr=file) as process:
        try:
            deadline = time.monotonic() + 120
            while not (url := re.search(r"http://127\.0\.0\.1:\d+", log.read_text())):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield SimpleNamespace(url=url[0], client=MONAILabelClient(url[0], studies.parent), studies=studies, log=log)
        finally:
            process.terminate()
    for text in (log, *studies.rglob("*.log")):
        assert NUMBER not in text.read_text()


@pytest.fixture(scope="module")
def server(photograph, small_bundle, tmp_path_factory):
    studies = tmp_path_factory.mktemp("label") / "studies"
    for name, write in WRITERS.items():
        write(studies / name, photograph)
    (studies / f"{NUMBER}_cut.jpg").write_bytes((studies / "dpi.JPG").read_bytes()[:9000])
    with running(studies, "--model", small_bundle) as started:
        yield started


def id_of(server, file):
    objects = server.client.datastore()["objects"]
    return next(name for name, entry in objects.items() if name + entry["image"]["ext"] == file)


def infer(server, model, image, **params):
    path, answer = server.client.infer(model, image, SLICER | params)
    return SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(path))[0], answer["weights"]


def assert_lands_and_comes_back(server, image_id, file, scene):
    expected = Segmenter()(file)
    (code,) = (code for code in range(1, 9) if looks_like(turn(expected.photograph, code), scene.photograph))
    placed, submitted = scene.place(server.client.infer("general", image_id, SLICER)[0])
    np.testing.assert_array_equal(placed, turn(expected.mask, code))
    server.client.save_label(image_id, str(submitted))
    pairs = requests.get(f"{server.url}/datastore/?output=train").json()
    (pair,) = (pair for pair in pairs if Path(pair["image"]) == file)
    np.testing.assert_array_equal(LoadMask()(pair["label"], LoadImageRGB()(pair["image"]))[..., 0].T, expected.mask)


def looks_like(a, b):
    return a.shape == b.shape and np.abs(a.astype(int) - b).mean() < 1


def test_it_offers_every_model_and_sees_every_file(server):
    info = server.client.info()
    assert list(info["models"])[:2] == ["small", "general"]
    assert set(info["models"]) == set(info["trainers"]) == {"small", *shipped_bundles()}
    assert info["datastore"]["total"] >= len(WRITERS) + 1


@pytest.mark.parametrize("file", WRITERS)
def test_the_mask_lands_on_the_photograph_and_the_label_lines_up(server, file, tmp_path):
    image_id = id_of(server, file)
    opened = Path(requests.get(f"{server.url}/datastore/image/info", {"image": image_id}).json()["path"])
    assert_lands_and_comes_back(server, image_id, server.studies / file, Scene(opened, tmp_path))


@pytest.mark.parametrize("name", ["nifti.nii.gz", "nrrd.nrrd"])
def test_slicers_own_uploads(server, name, tmp_path):
    upload = Scene(server.studies / "dpi.JPG", tmp_path).upload(name)
    session = server.client.create_session(str(upload))["session_id"]
    scene = Scene(upload, tmp_path)
    placed = scene.place(server.client.infer("general", "unsaved", SLICER, session_id=session)[0])[0]
    np.testing.assert_array_equal(placed, Segmenter()(scene.photograph).mask)
    image_id = server.client.upload_image(str(upload), name.partition(".")[0])["image"]
    assert_lands_and_comes_back(server, image_id, server.studies / name, scene)


def test_four_clients_at_once_get_their_own_masks(server, photograph, tmp_path):
    files = [save(tmp_path / f"{code}.png", turn(photograph, code)) for code in range(1, 5)] * 2

    def ask(file):
        return MONAILabelClient(server.url, str(tmp_path)).infer("general", "", SLICER, file=str(file))[0]

    with ThreadPoolExecutor(4) as pool:
        for file, mask in zip(files, pool.map(ask, files), strict=True):
            assert dice(SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(mask))[0], Segmenter()(file).mask) == 1


def test_refusals_name_their_cause_and_the_server_goes_on(server, photograph, tmp_path):
    client, outside = server.client, save(tmp_path / "private.png", photograph[::-1])
    small = save(tmp_path / "small.png", np.eye(30, dtype=bool))
    for request, cause in {
        lambda: client.infer("general", f"{NUMBER}_cut", SLICER): "truncated",
        lambda: client.infer("general", str(outside), SLICER): "no such photograph",
        lambda: client.infer("nope", id_of(server, "plain.png"), SLICER): "no model",
        lambda: client.upload_image(str(outside), "dpi"): "that name already",
        lambda: client.upload_image(str(outside), "../beside"): "slash",
        lambda: client.save_label("dpi", str(small)): "30 x 30 pixels",
    }.items():
        with pytest.raises(MONAILabelClientException) as caught:
            request()
        assert cause in caught.value.msg
    assert infer(server, "small", "dpi")[0].any()


@pytest.mark.parametrize(
    "headers", [{"Origin": "http://page.invalid"}, {"Host": "page.invalid"}, {"Sec-Fetch-Site": "cross-site"}]
)
def test_web_pages_are_refused(server, headers):
    response = requests.get(f"{server.url}/info/", headers=headers)
    assert response.status_code == 403
    assert "access-control-allow-origin" not in response.headers


def train(server, **params):
    config = server.client.info()["trainers"]["general"]["config"]
    server.client.train_start("general", config | {"run_id": "", "max_epochs": 2, "steps_per_epoch": 3} | params)
    deadline = time.monotonic() + 300
    while (status := server.client.train_status())["status"] not in ("DONE", "ERROR"):
        assert time.monotonic() < deadline
        time.sleep(0.3)
    return status


def test_the_whole_loop(photograph, tmp_path):
    studies, shipped = tmp_path / "studies", Bundle("general").weights.read_bytes()
    noisy = cv2.add(photograph // 16, np.random.default_rng(0).integers(5, size=photograph.shape, dtype=np.uint8))
    for name, pixels in {f"{NUMBER}.png": photograph, "mirrored.png": photograph[:, ::-1], "poor.png": noisy}.items():
        save(studies / name, pixels)
    with running(studies) as server:
        samples = [server.client.next_sample("uncertainty", {}) for _ in range(3)]
        assert [sample["id"] == "poor" for sample in samples] == [True, False, False]
        assert "at least two labels" in str(train(server)["details"])
        for sample in samples[1:]:
            mask = server.client.infer("general", sample["id"], SLICER)[0]
            server.client.save_label(sample["id"], str(Scene(Path(sample["path"]), tmp_path).place(mask)[1]))
        before, runs = infer(server, "general", "mirrored")[0], []
        for pretrained in (False, True):
            assert (status := train(server, pretrained=pretrained))["status"] == "DONE", status
            statistics = next(iter(server.client.info()["train_stats"].values()))
            assert (statistics["epoch"], statistics["total_epochs"], statistics["served"]) == (2, 2, True)
            runs.append(studies / ".monai_vessel" / "runs" / "general" / statistics["run"])
            after, weights = infer(server, "general", "mirrored")
            assert weights == runs[-1].name
            assert dice(after, Segmenter(runs[-1])(studies / "mirrored.png").mask) == 1 > dice(after, before)
        assert dice(infer(server, "general", "mirrored", weights="original")[0], before) == 1
    first, second = (run / "models" / "model.pt" for run in runs)
    assert [json.loads((run / "run.json").read_text())["started_from"] for run in runs] == [None, str(first)]
    assert 0 < (torch.load(first)["head.0.weight"] - torch.load(second)["head.0.weight"]).abs().max() < 0.01
    assert Bundle("general").weights.read_bytes() == shipped
    with running(studies) as server:
        assert infer(server, "general", "mirrored")[1] == runs[-1].name
