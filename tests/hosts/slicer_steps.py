"""What Slicer's MONAI Label plugin does with files, in Slicer's own logic: Kitware's slicer-core."""

import SimpleITK
import slicer
from vtkmodules.util.numpy_support import vtk_to_numpy


def _load(scene, kind, path):
    node, storage = scene.AddNewNodeByClass(kind), scene.AddNewNodeByClass("vtkMRMLVolumeArchetypeStorageNode")
    storage.SetFileName(str(path))
    storage.SetSingleFile(True)
    assert storage.ReadData(node)
    return node


def _save(scene, node, path):
    storage = scene.AddNewNodeByClass("vtkMRMLVolumeArchetypeStorageNode")
    storage.SetFileName(str(path))
    assert storage.WriteData(node)
    return path


def _pixels(node):
    columns, rows, _ = node.GetImageData().GetDimensions()
    return vtk_to_numpy(node.GetImageData().GetPointData().GetScalars()).reshape(rows, columns, -1).squeeze().copy()


class Scene:
    """A photograph, opened. slicer-core lacks ITK's picture readers, so ITK's view of a file reaches it as NRRD."""

    def __init__(self, photograph, scratch):
        self.scene, self.scratch = slicer.vtkMRMLScene(), scratch
        if not photograph.name.endswith((".nrrd", ".nii.gz")):
            image = SimpleITK.ReadImage(str(photograph))
            photograph = scratch / "opened.nrrd"
            SimpleITK.WriteImage(SimpleITK.JoinSeries(image) if image.GetDimension() == 2 else image, str(photograph))
        self.volume = _load(self.scene, "vtkMRMLVectorVolumeNode", photograph)
        self.photograph = _pixels(self.volume)

    def upload(self, name):
        return _save(self.scene, self.volume, self.scratch / name)

    def place(self, mask):
        """Import a mask in world space, and export it on the volume's grid, as pixels and as the submitted file."""
        logic = slicer.vtkSlicerSegmentationsModuleLogic
        segmentation = self.scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
        segmentation.CreateDefaultDisplayNodes()
        segmentation.SetReferenceImageGeometryParameterFromVolumeNode(self.volume)
        assert logic.ImportLabelmapToSegmentationNode(
            _load(self.scene, "vtkMRMLLabelMapVolumeNode", mask), segmentation
        )
        exported = self.scene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode")
        assert logic.ExportVisibleSegmentsToLabelmapNode(segmentation, exported, self.volume)
        return _pixels(exported) > 0, _save(self.scene, exported, self.scratch / "submitted.nii.gz")
