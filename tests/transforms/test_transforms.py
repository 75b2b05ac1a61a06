import pickle

import cv2
import numpy as np
import pytest
import torch
from monai.data import DataLoader, Dataset, MetaTensor, PersistentDataset, decollate_batch, set_track_meta
from monai.transforms import Compose, EnsureChannelFirstd, Invertd, LoadImage, LoadImaged, Resized

from monai_vessel import transforms as t
from monai_vessel.data import synthetic_fundus
from monai_vessel.errors import VesselError
from monai_vessel.imaging import Pipeline
from monai_vessel.transforms.bridge import to_array
from tests import forms
from tests.helpers import dice, iou, save

FUNDUS = synthetic_fundus(2, (200, 260))
BOTH = ["image", "label"]
ARGUMENTS = {
    "AdjustGamma": {},
    "CLAHE": {},
    "CropToFOV": {"diameter": 96},
    "EnsureFundusLayout": {},
    "FindFOV": {},
    "PrepareFundus": {"pipeline": Pipeline(diameter=96)},
    "RandOpticalDistortion": {"prob": 1.0},
    "ToGrey": {},
}


def item():
    image = MetaTensor(FUNDUS.photograph.T.astype(np.float32), meta={"filename_or_obj": "eye.png"})
    return {"image": image, "label": MetaTensor(FUNDUS.label.T[None].astype(np.float32))}


def test_every_transform_has_both_forms():
    names = {name for name in t.__all__ if not name.endswith("d")}
    assert set(t.__all__) == names | {f"{name}d" for name in names}
    assert names - set(ARGUMENTS) == {
        "DecodeLogits",
        "LoadImageRGB",
        "LoadMask",
        "MeasureVessels",
        "RestoreToPhotograph",
    }


@pytest.mark.parametrize("name", ARGUMENTS)
class TestLikeMonai:
    def seeded(self, name, *keys, **options):
        transform = getattr(t, name + "d" * bool(keys))(*keys, **ARGUMENTS[name], **options)
        return transform.set_random_state(7) if name.startswith("Rand") else transform

    def test_forms_agree_and_keep_metadata_and_input(self, name):
        data = item()
        result = self.seeded(name, "image")(data)["fov" if name == "FindFOV" else "image"]
        assert result.meta["filename_or_obj"] == "eye.png"
        assert torch.equal(result, self.seeded(name)(item()["image"]))
        assert torch.equal(result, self.seeded(name)(FUNDUS.photograph.T).float())
        assert torch.equal(data["image"], item()["image"])
        assert not data["image"].applied_operations

    def test_missing_keys(self, name):
        assert self.seeded(name, "absent", allow_missing_keys=True)({"other": 1}) == {"other": 1}
        with pytest.raises(KeyError):
            self.seeded(name, "absent")({"other": 1})

    def test_pickle(self, name):
        original = self.seeded(name, "image")
        copy = pickle.loads(pickle.dumps(original))
        assert torch.equal(copy(item())["image"], original(item())["image"])

    def test_without_metadata_tracking(self, name):
        set_track_meta(False)
        try:
            assert type(self.seeded(name)(torch.from_numpy(FUNDUS.photograph.T))) is torch.Tensor
        finally:
            set_track_meta(True)


def test_values_worked_by_hand():
    pixel = torch.tensor([100.0, 200.0, 50.0]).reshape(3, 1, 1)
    assert t.ToGrey()(pixel).item() == 200
    assert t.ToGrey("luminance")(pixel).item() == pytest.approx(30 + 118 + 5.5)
    assert t.AdjustGamma(2)(torch.full((1, 1, 1), 51.0)).item() == pytest.approx(255 * 0.04)


@pytest.mark.parametrize("white", [1, 1.2, 255, 4095])
def test_clahe_is_opencvs_in_any_range(white):
    green = FUNDUS.photograph[..., 1].copy()
    green[0, 0] = 255
    expected = cv2.createCLAHE(2.0, (8, 8)).apply(green)
    np.testing.assert_allclose(t.CLAHE()(green.T[None] * (white / 255))[0].numpy().T * 255 / white, expected, atol=1e-3)


def test_distortion_follows_its_formula_moves_keys_together_and_inverts():
    ramp = MetaTensor(torch.arange(101.0)[None, :, None].expand(1, 101, 101))
    transform = t.RandOpticalDistortiond(BOTH, 1.0, limit=0.14).set_random_state(3)
    result = transform({"image": ramp, "label": ramp})
    k = transform.twin.strength
    assert abs(k) > 0.03
    assert result["image"][0, 90, 50].item() == pytest.approx(50 + 40 * (1 + k * 40**2 / 5000), abs=0.04)
    assert torch.equal(result["image"], result["label"])
    assert (transform.inverse(result)["image"] - ramp)[0, 10:-10, 10:-10].abs().max() < 0.06


def test_crop_inverts_in_a_compose_with_monais_own_transforms(tmp_path):
    files = {"image": save(tmp_path / "a.png", FUNDUS.photograph), "label": save(tmp_path / "b.png", FUNDUS.label)}
    crop = t.CropToFOVd([*BOTH, "fov"], 400, mode=["bilinear", "nearest", "nearest"])
    compose = Compose(
        [LoadImaged(BOTH), EnsureChannelFirstd(BOTH), t.FindFOVd("image"), crop, Resized("image", (512, 512))]
    )
    data = decollate_batch(next(iter(DataLoader(Dataset([files], compose)))))[0]
    assert data["label"].shape[1:] == pytest.approx((400, 400), abs=3)
    assert data["label"].unique().tolist() == [0, 1]
    restored = Invertd("label", compose, orig_keys="label")(data)["label"]
    assert dice(restored[0].T, FUNDUS.label) > 0.99
    torch.testing.assert_close(restored.affine, torch.eye(4, dtype=torch.float64))


def test_prepare_is_the_pipeline_and_survives_a_disk_cache(tmp_path):
    pipeline = Pipeline(diameter=400)
    prepare = t.PrepareFundusd(BOTH, pipeline, fov_key="working_fov")
    dataset = PersistentDataset([item()], Compose([prepare]), tmp_path, track_meta=True, weights_only=False)
    for data in (dataset[0], dataset[0]):
        np.testing.assert_array_equal(data["image"][0].numpy().T, pipeline.prepare(FUNDUS.photograph).picture)
        restored = t.RestoreToPhotographd("label", fov_key="fov")(data)
        assert dice(restored["label"][0].T > 0.5, FUNDUS.label) > 0.99
        assert iou(restored["fov"][0].numpy().T, FUNDUS.fov) > 0.98


def test_crop_refuses_a_label_of_another_size():
    with pytest.raises(VesselError, match="is 200 x 260 pixels"):
        t.CropToFOVd(BOTH)(item() | {"label": torch.zeros(1, 200, 260)})


@pytest.mark.parametrize("form", ["lzw tiff", "exif 6", "dicom", "nrrd volume"])
def test_loaded_pair_has_the_layout_of_monais_png(form, tmp_path):
    label = forms.itk("label.nii.gz", as_volume=True)(tmp_path, FUNDUS.label.astype(np.int16))
    load = Compose([t.LoadImageRGBd("image"), t.LoadMaskd("label"), t.EnsureFundusLayoutd(BOTH)])
    data = load({"image": forms.EXACT[form](tmp_path, FUNDUS.photograph), "label": label})
    assert torch.equal(data["image"], LoadImage(ensure_channel_first=True)(save(tmp_path / "b.png", FUNDUS.photograph)))
    assert torch.equal(data["label"], item()["label"])
    assert torch.equal(data["image"].affine, data["label"].affine)


@pytest.mark.parametrize("shape", [(40, 30), (40, 30, 1), (40, 30, 3), (40, 30, 1, 3), (3, 40, 30)])
def test_layouts_that_hosts_hand_over(shape):
    result = t.EnsureFundusLayout()(MetaTensor(torch.zeros(shape), affine=torch.diag(torch.tensor([-2.0, -2, 1, 1]))))
    assert result.shape == (3 if 3 in shape else 1, 40, 30)
    assert torch.equal(result.affine, torch.eye(4, dtype=torch.float64))


def test_measuring_uses_the_items_fov():
    mask, fov = torch.zeros(1, 300, 40), torch.zeros(1, 300, 40)
    mask[:, :, 18:23], fov[:, 50:250] = 1, 1
    found = t.MeasureVesselsd("pred", mm_per_px=0.02)({"pred": mask, "fov": fov})["pred_measurements"]
    assert [found[name] for name in ("density", "length_px", "mean_width_mm")] == pytest.approx([1 / 8, 200, 0.1], 0.01)


def test_a_photograph_is_not_copied_on_its_way_to_the_pipeline(tmp_path):
    loaded = t.LoadImageRGB(dtype="uint8")(save(tmp_path / "a.png", FUNDUS.photograph))
    pixels = to_array(t.EnsureFundusLayout()(loaded))
    assert np.shares_memory(pixels, loaded.numpy()) and pixels.flags.c_contiguous


def test_decoding_gives_a_label_map_and_keeps_the_overlaps():
    pipeline = Pipeline(diameter=96, outputs=("artery", "vein"), threshold={"vein": 0.9})
    image = t.PrepareFundus(pipeline)(item()["image"])
    logits = torch.full((2, *image.shape[1:]), -9.0)
    logits[0, :60], logits[1, 40:] = 1, 3  # probabilities of .73 and .95
    result = t.DecodeLogitsd("pred", pipeline)({"image": image, "pred": logits})
    assert result["pred"][0, [80, 135, 200], 100].tolist() == [2, 4, 3]
    assert [mask[100, 135] for mask in result["pred_findings"].masks.values()] == [True] * 3
    probabilities = t.DecodeLogits(pipeline, probabilities=True)(logits, image)
    assert probabilities[:, 135, 100].tolist() == pytest.approx([0.7311, 0.9526], abs=1e-4)
