"""A stand-in for 3D Slicer's MONAI Label plugin: its buttons, call for call and with its default options.

Volumes and segmentations go through Slicer's own logic, from Kitware's slicer-core. That lacks ITK's readers for PNG,
JPEG and TIFF, so Add Data converts those to MetaImage first. What the plugin would show in a dialog is raised.
"""

import os
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from urllib.parse import quote_plus
from urllib.request import urlretrieve

import SimpleITK
import slicer
from monailabel.client import MONAILabelClient
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkStringArray

SINGLE_FILE = 4  # vtkSlicerVolumesLogic's loading options: Add Data offers it, and `loadVolume` leaves it off
LABEL_MAP = 1
SEGMENTATIONS = slicer.vtkSlicerSegmentationsModuleLogic


def pixels_of(node):
    """(slices, rows, columns, channels)"""
    image = node.GetImageData()
    return vtk_to_numpy(image.GetPointData().GetScalars()).reshape(*image.GetDimensions()[::-1], -1).copy()


def _strings(names):
    array = vtkStringArray()
    for name in names:
        array.InsertNextValue(name)
    return array


class Plugin:
    def __init__(self, url, folder, is_local=True, client_id="user-xyz"):
        self.url, self.folder, self.is_local, self.numbers = url, Path(folder), is_local, count()
        (self.folder / "cache").mkdir(parents=True, exist_ok=True)
        self.client = MONAILabelClient(url, str(folder), client_id)
        self.fetch_info()

    def fetch_info(self):
        self.info = self.client.info()
        assert not self.info.get("config")  # or the plugin asks for a newer server

    @property
    def app_name(self):
        """What the box at the top of the panel shows."""
        return self.info["name"]

    def _options(self, section, name):
        options = self.info[section][name].get("config", {})
        return {key: value[0] if isinstance(value, list) else value for key, value in options.items()}

    def _load(self, path, name, options=0):
        logic = slicer.vtkSlicerVolumesLogic()
        logic.SetMRMLScene(self.scene)
        node = logic.AddArchetypeVolume(str(path), name, options)
        assert node, f"Slicer cannot load {path}"
        return node

    def _save(self, node):
        storage = self.scene.AddNewNodeByClass("vtkMRMLVolumeArchetypeStorageNode")
        storage.SetFileName(path := str(self.folder / f"tmp{next(self.numbers)}x.nii.gz"))
        assert storage.WriteData(node)
        return path

    def _open(self, path, name, sample, options=0):
        self.scene, self.sample = slicer.vtkMRMLScene(), sample
        SEGMENTATIONS().SetMRMLScene(self.scene)  # registers the kinds of segment, as the module does at start
        self.volume = self._load(path, name, options)
        self.segmentation = self.scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
        self.segmentation.CreateDefaultDisplayNodes()
        self.segmentation.SetReferenceImageGeometryParameterFromVolumeNode(self.volume)
        for label in self.info["labels"]:
            self.segmentation.GetSegmentation().AddEmptySegment(label, label)

    def _import(self, path, labels):
        labelmap = self._load(path, "result", LABEL_MAP | SINGLE_FILE)  # the plugin pushes it from SimpleITK
        assert SEGMENTATIONS.ImportLabelmapToSegmentationNode(labelmap, self.segmentation, _strings(labels))

    def next_sample(self, strategy="uncertainty"):
        sample = self.client.next_sample(strategy, self._options("strategies", strategy))
        if not sample.get("id"):
            return None
        name, path = sample.get("name", sample["id"]), sample.get("path")
        if not (self.is_local and os.path.exists(path)):
            path = self.folder / "cache" / name  # one folder for all downloads, in which a file of that name is reused
            if not path.exists():
                urlretrieve(f"{self.url}/datastore/image?image={quote_plus(sample['id'])}", path)
        self._open(path, name, sample)
        with suppress(KeyError):
            info = self.client.datastore()["objects"][sample["id"]]["labels"]["original"]["info"]
            self._import(self.client.download_label(sample["id"], "original"), info["params"]["label_names"])
        return sample["id"]

    def add_data(self, *paths):
        """Open a file with Add Data, which names its volume by its stem. Several files are stacked, as Slicer may."""
        images = [SimpleITK.ReadImage(str(path)) for path in paths]
        converted = self.folder / f"added{next(self.numbers)}x.mha"
        SimpleITK.WriteImage(
            SimpleITK.JoinSeries(images) if images[0].GetDimension() == 2 else images[0], str(converted)
        )
        self._open(converted, paths[0].stem, {"id": paths[0].stem, "session": True}, SINGLE_FILE)

    def _upload_if_new(self):
        if self.sample.get("session"):
            self.client.upload_image(self._save(self.volume), self.volume.GetName())  # the answer is not read
            self.sample["session"] = False

    def run(self, model="general", **options):
        self._upload_if_new()
        params = self._options("models", model) | options | {"result_extension": ".nrrd", "result_dtype": "uint8"}
        path, answer = self.client.infer(model, self.sample["id"], params, None, None, None)
        self._import(path, sorted(answer["label_names"], key=answer["label_names"].get))
        os.unlink(path)
        return answer

    def _export(self):
        labelmap = self.scene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode")
        SEGMENTATIONS.ExportSegmentsToLabelmapNode(
            self.segmentation, _strings(self.info["labels"]), labelmap, self.volume
        )
        return labelmap

    @property
    def photograph(self):
        (only_slice,) = pixels_of(self.volume)
        return only_slice

    def segment(self, name):
        """One segment, on the volume's grid."""
        return pixels_of(self._export())[0, ..., 0] == self.info["labels"].index(name) + 1

    @property
    def mask(self):
        """All segments together, on the volume's grid."""
        return pixels_of(self._export())[0, ..., 0] > 0

    def submit(self):
        self._upload_if_new()
        segments = [{"name": name, "idx": index} for index, name in enumerate(self.info["labels"], 1)]
        params = {"label_info": segments, "model": "general"}
        self.client.save_label(self.sample["id"], self._save(self._export()), params=params)
        self.fetch_info()

    def start_training(self, model="general", **options):
        self.client.train_start(model, self._options("trainers", model) | options)
        time.sleep(1)
        assert self.client.train_status(True)  # or the plugin would never start to poll

    def watch_training(self):
        """Poll until it ends. Returns the progress bar's values, and its last tooltip."""
        percents, deadline = [], time.monotonic() + 600
        while (status := self.client.train_status(False))["status"] == "RUNNING":
            assert time.monotonic() < deadline
            statistics = next(iter(self.client.info()["train_stats"].values()))
            percents.append(max(1, 100 * statistics.get("epoch", 1) / statistics.get("total_epochs", 1)))
            time.sleep(0.5)
        self.fetch_info()
        return percents, f"Training: {status['status']}"

    def stop_training(self):
        status = self.client.train_stop()
        return status["status"], status.get("result", status.get("details", [])[-1])
