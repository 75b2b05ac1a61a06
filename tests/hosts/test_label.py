"""The real server on loopback, with the official client and a stand-in for Slicer's plugin.

It needs MONAI Label and slicer-core.
"""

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
from monai_vessel.apps.label.datastore import PhotographStore
from monai_vessel.data import synthetic_fundus
from monai_vessel.imaging.layout import turn
from monai_vessel.inference.bundle import Bundle, shipped_bundles
from monai_vessel.structures import STRUCTURES
from monai_vessel.transforms import LoadImageRGB, LoadMask
from tests.dicom import NUMBER, photograph_file
from tests.forms import turned
from tests.helpers import dice, save
from tests.hosts.slicer_plugin import Plugin

SLICER = {"result_extension": ".nrrd", "result_dtype": "uint8", "weights": "latest"}
WRITERS = {
    "plain.png": save,
    "dpi.JPG": lambda path, rgb: save(path, rgb, dpi=(300, 300), quality=95),
    "scan.tiff": lambda path, rgb: save(path, rgb, dpi=(300, 300)),
    "sideways.jpeg": lambda path, rgb: turned(path, rgb, 6, quality=95, dpi=(72, 72)),
    "upside.down.jpg": lambda path, rgb: turned(path, rgb, 3, quality=95),
    "bottom_up.tif": lambda path, rgb: turned(path, rgb, 4),
    "plain.WebP": lambda path, rgb: save(path, rgb, lossless=True),
    "visit 2/dpi.JPG": lambda path, rgb: save(path, rgb[:, ::-1], dpi=(150, 150), quality=95),
    f"{NUMBER}.dcm": lambda path, rgb: photograph_file(path, rgb, PixelSpacing=[0.02, 0.02], SeriesInstanceUID="1.2.3"),
    "same_series.dcm": lambda path, rgb: photograph_file(path, rgb[::-1], SeriesInstanceUID="1.2.3", InstanceNumber=2),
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
            yield SimpleNamespace(
                url=url[0], client=MONAILabelClient(url[0], studies.parent), studies=studies, log=log, pid=process.pid
            )
        finally:
            process.terminate()
    for text in (log, *studies.rglob("*.log")):
        assert NUMBER not in text.read_text()


@pytest.fixture(scope="module")
def server(photograph, small_bundle, tmp_path_factory):
    studies = tmp_path_factory.mktemp("label") / "studies"
    for name, write in WRITERS.items():
        write(studies / name, photograph)
    photograph_file(studies / "ct.dcm", photograph, SOPClassUID="1.2.840.10008.5.1.4.1.1.2")
    (studies / f"{NUMBER}_cut.jpg").write_bytes((studies / "dpi.JPG").read_bytes()[:9000])
    with running(studies, "--model", small_bundle, "--device", "cpu") as started:
        yield started


def test_the_address_is_not_buried_under_the_schedulers_log(server):
    assert server.client.info()
    assert "timeloop" not in server.log.read_text().lower()


def id_of(server, file):
    objects = server.client.datastore()["objects"]
    return next(name for name, entry in objects.items() if name + entry["image"]["ext"] == file)


def infer(server, model, image, **params):
    path, answer = server.client.infer(model, image, SLICER | params)
    return SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(path))[0], answer["weights"]


def assert_lands_and_comes_back(server, plugin, file, model="general", segmenter=None):
    """Run and Submit: the mask lies on the photograph in the scene, and its label trains with that file."""
    expected = (segmenter or Segmenter())(file)
    (code,) = (code for code in range(1, 9) if looks_like(turn(expected.photograph, code), plugin.photograph))
    plugin.run(model)
    np.testing.assert_array_equal(plugin.mask, turn(expected.mask, code))
    plugin.submit()
    pairs = requests.get(f"{server.url}/datastore/?output=train").json()
    (pair,) = (pair for pair in pairs if Path(pair["image"]) == file)
    np.testing.assert_array_equal(LoadMask()(pair["label"], LoadImageRGB()(pair["image"]))[..., 0].T, expected.mask)


def file_of(server, image_id):
    return server.studies / (image_id + server.client.datastore()["objects"][image_id]["image"]["ext"])


def looks_like(a, b):
    return a.shape == b.shape and np.abs(a.astype(int) - b).mean() < 1


def test_it_offers_every_model_and_sees_every_file(server):
    info = server.client.info()
    assert list(info["models"])[:2] == ["small", "general"]
    assert set(info["models"]) == set(info["trainers"]) == {"small", *shipped_bundles()}
    assert info["datastore"]["total"] == len(WRITERS) + 1


def test_next_sample_in_every_format(server, tmp_path):
    plugin, done = Plugin(server.url, tmp_path), set()
    while image_id := plugin.next_sample():
        assert_lands_and_comes_back(server, plugin, file := file_of(server, image_id))
        done.add(file.relative_to(server.studies).as_posix())
    assert done == set(WRITERS)


@pytest.mark.parametrize("file", [file for file in WRITERS if "WebP" not in file])
def test_add_data_on_a_photograph_of_the_folder(server, file, tmp_path):
    plugin = Plugin(server.url, tmp_path, client_id=file)
    plugin.add_data(server.studies / file)
    assert_lands_and_comes_back(server, plugin, server.studies / file)
    assert plugin.info["datastore"]["total"] == len(WRITERS) + 1


def test_add_data_on_another_photograph(server, photograph, tmp_path):
    plugin = Plugin(server.url, tmp_path)
    plugin.add_data(save(tmp_path / "new.jpg", photograph[20:], dpi=(300, 300)))
    plugin.run()
    assert_lands_and_comes_back(server, plugin, server.studies / "new.nii.gz")
    session = server.client.create_session(str(server.studies / "new.nii.gz"))["session_id"]
    path = server.client.infer("general", "unsaved", SLICER, session_id=session)[0]
    np.testing.assert_array_equal(SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(path))[0], plugin.mask)
    (server.studies / "new.nii.gz").unlink()


def test_four_clients_at_once_get_their_own_masks(server, photograph, tmp_path):
    files = [save(tmp_path / f"{code}.png", turn(photograph, code)) for code in range(1, 5)] * 2

    def ask(file):
        return MONAILabelClient(server.url, str(tmp_path)).infer("general", "", SLICER, file=str(file))[0]

    with ThreadPoolExecutor(4) as pool:
        for file, mask in zip(files, pool.map(ask, files), strict=True):
            assert dice(SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(mask))[0], Segmenter()(file).mask) == 1


def test_refusals_name_their_cause_and_the_server_goes_on(server, photograph, tmp_path):
    client, outside = server.client, save(tmp_path / "private.png", np.roll(photograph, 20, 0))
    small = save(tmp_path / "small.png", np.eye(30, dtype=bool))
    plugin, label = Plugin(server.url, tmp_path), Segmenter()(photograph).mask.astype(np.uint8)
    for name, slices in {"stack": [label] * 3, "mirrored": [label[:, ::-1]], "empty": [label * 0]}.items():
        SimpleITK.WriteImage(SimpleITK.GetImageFromArray(np.stack(slices)), str(tmp_path / f"{name}.nii.gz"))
    plugin.add_data(*(save(tmp_path / f"{number}.png", photograph[..., number]) for number in range(3)))
    for request, cause in {
        plugin.run: "Single File",
        lambda: client.save_label("dpi", str(tmp_path / "stack.nii.gz")): "3 slices",
        lambda: client.save_label("dpi", str(tmp_path / "mirrored.nii.gz")): "do not lie on",
        lambda: client.save_label("dpi", str(tmp_path / "empty.nii.gz")): "mark no vessel",
        lambda: plugin.start_training(max_epochs=0): "at least 1",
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


@pytest.mark.parametrize("page", ["batch/infer/general", "wsi/infer/general", "scoring/sum", "model/general"])
def test_pages_that_slicer_does_not_need_are_not_served(server, page):
    assert requests.post(f"{server.url}/{page}").status_code == 404


QUICK = {"max_epochs": 2, "steps_per_epoch": 3}


def test_twelve_numbered_photographs_of_mixed_sizes(quick_bundle, tmp_path):
    studies, segmenter = tmp_path / "studies", Segmenter(quick_bundle)
    for number in range(1, 13):
        save(studies / f"{number}.jpg", synthetic_fundus(number, (200, 220 + number % 3 * 10)).photograph, quality=95)
    with running(studies, "--model", quick_bundle) as server:
        plugins = [Plugin(server.url, tmp_path / f"slicer{is_local}", is_local) for is_local in (True, False)]
        first = plugins[1].next_sample()
        save(file := file_of(server, first), synthetic_fundus(99, (200, 220)).photograph, quality=95)  # taken again
        for turn_number in range(12):
            plugin = plugins[turn_number % 2]  # the retaken one comes last, so it is downloaded again
            assert_lands_and_comes_back(server, plugin, file_of(server, plugin.next_sample()), "quick", segmenter)
        assert plugins[0].next_sample() is None
        plugin.start_training("quick", **QUICK)
        assert plugin.watch_training()[1] == "Training: DONE"
    (record,) = studies.glob(".monai_vessel/runs/quick/*/run.json")
    trained = [Path(path) for paths in json.loads(record.read_text())["split"].values() for path in paths]
    assert (sorted(trained), file in trained) == (sorted(studies.glob("*.jpg")), True)


def test_the_whole_loop(photograph, tmp_path):
    studies, shipped = tmp_path / "studies", Bundle("general").weights.read_bytes()
    noisy = cv2.add(photograph // 16, np.random.default_rng(0).integers(5, size=photograph.shape, dtype=np.uint8))
    for name, pixels in {f"{NUMBER}.png": photograph, "mirrored.png": photograph[:, ::-1], "poor.png": noisy}.items():
        save(studies / name, pixels)
    with running(studies) as server:
        plugin = Plugin(server.url, tmp_path / "slicer")
        assert plugin.next_sample() == "poor"
        for _ in range(2):
            with pytest.raises(MONAILabelClientException) as caught:
                plugin.start_training()
            assert "at least two labels" in caught.value.msg
            assert plugin.next_sample() != "poor"
            plugin.run()
            plugin.submit()

        save(studies / f"{NUMBER}.png", photograph[::-1])  # its label no longer fits
        plugin.start_training(**QUICK)
        assert plugin.watch_training()[1] == "Training: ERROR"
        assert re.match(f"TRAINING FAILED: These labels do not lie on .*: labels/final/{NUMBER}", plugin.app_name)
        assert "Training failed: These labels do not lie on" in server.log.read_text()
        save(studies / f"{NUMBER}.png", photograph)
        plugin.start_training(**QUICK)
        assert plugin.stop_training() == ("STOPPED", "Stopped.")

        before, runs = infer(server, "general", "mirrored")[0], []
        for pretrained in (False, True):
            plugin.start_training(pretrained=pretrained, **QUICK)
            percents, tooltip = plugin.watch_training()
            assert (percents[0], percents, tooltip) == (1, sorted(percents), "Training: DONE")
            statistics = next(iter(plugin.info["train_stats"].values()))
            assert (statistics["epoch"], statistics["served"], plugin.app_name) == (2, True, "monai_vessel")
            runs.append(studies / ".monai_vessel" / "runs" / "general" / statistics["run"])
            after, weights = infer(server, "general", "mirrored")
            assert weights == runs[-1].name
            assert dice(after, Segmenter(runs[-1])(studies / "mirrored.png").mask) == 1 > dice(after, before)
        assert dice(infer(server, "general", "mirrored", weights="original")[0], before) == 1
    first, second = (run / "models" / "model.pt" for run in runs)
    assert [json.loads((run / "run.json").read_text())["started_from"] for run in runs] == [None, str(first)]
    change = (torch.load(first)["head.0.weight"] - torch.load(second)["head.0.weight"]).abs().max().item()
    has_helped = statistics["best_metric_epoch"] > 0  # six steps may not, and then the starting weights are served
    assert (change < 0.01, change > 0, "weights are kept" in statistics["verdict"]) == (
        True,
        has_helped,
        not has_helped,
    )
    assert Bundle("general").weights.read_bytes() == shipped
    with running(studies) as server:
        assert infer(server, "general", "mirrored")[1] == runs[-1].name


def test_arteries_veins_disc_and_fovea(anatomy_bundle, tmp_path):
    studies, name, segmenter = tmp_path / "studies", anatomy_bundle.name, Segmenter(anatomy_bundle)
    for number in range(4):
        save(studies / f"{number}.png", synthetic_fundus(number, (260, 300)).photograph)
    with running(studies, "--model", anatomy_bundle) as server:
        plugin, expected = Plugin(server.url, tmp_path / "slicer"), {}
        assert plugin.info["labels"] == ["vessel", "artery", "vein", "crossing", "disc", "fovea"]
        plugin.next_sample()
        plugin.run("general")  # this label has vessels alone, and the other segments stay empty
        plugin.submit()
        with pytest.raises(MONAILabelClientException) as caught:
            plugin.start_training(name)
        assert "at least two labels" in caught.value.msg
        while image_id := plugin.next_sample():
            masks = expected[image_id] = segmenter(file_of(server, image_id)).masks
            plugin.run(name)
            np.testing.assert_array_equal(plugin.segment("fovea"), masks["fovea"])
            np.testing.assert_array_equal(plugin.segment("disc"), masks["disc"] & ~masks["vessel"])
            np.testing.assert_array_equal(plugin.segment("vein"), masks["vein"] & ~masks["artery"] & ~masks["fovea"])
            plugin.submit()
        for model in (name, "general"):
            plugin.start_training(model, **QUICK)
            assert (plugin.watch_training()[1], plugin.app_name) == ("Training: DONE", "monai_vessel")
        plugin.run(name)
        assert dice(plugin.segment("artery"), masks["artery"]) > 0.7
    for image, label in PhotographStore(str(studies), tmp_path / "copies").submitted().items():
        truths = label.read(STRUCTURES)
        assert list(truths) == list(expected.get(image.stem, ["vessel"]))
        for structure, mask in expected.get(image.stem, {}).items():
            assert dice(truths[structure], mask) > (0.95 if structure == "disc" else 0.99)
    for model, count in {name: 3, "general": 4}.items():
        (record,) = studies.glob(f".monai_vessel/runs/{model}/*/run.json")
        assert sum(map(len, json.loads(record.read_text())["split"].values())) == count


@pytest.mark.parametrize(("name", "segment"), [("artery_vein", "vein"), ("disc_fovea", "fovea")])
def test_a_shipped_anatomy_model_proposes_and_trains(name, segment, photograph, tmp_path):
    for number, flip in enumerate((np.s_[:], np.s_[:, ::-1])):
        save(tmp_path / "studies" / f"{number}.png", photograph[flip])
    with running(tmp_path / "studies") as server:
        plugin = Plugin(server.url, tmp_path / "slicer")
        while image_id := plugin.next_sample():
            expected = Segmenter(name)(file_of(server, image_id)).masks[segment]
            plugin.run(name)
            assert dice(plugin.segment(segment), expected) > 0.95
            plugin.submit()
        plugin.start_training(name, **QUICK)
        assert (plugin.watch_training()[1], plugin.app_name) == ("Training: DONE", "monai_vessel")
        plugin.run(name)
        assert dice(plugin.segment(segment), expected) > 0.7
