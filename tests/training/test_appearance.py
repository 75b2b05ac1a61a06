import numpy as np
import pytest
import torch

from monai_vessel.training import RandAppearanced, RandPatchd, RandViewd


def test_defocus_blurs_a_vessel_but_keeps_the_contrast():
    patch = torch.full((3, 64, 64), 1e-3)
    patch[:, :, 30:33] = -1

    def greens(defocus):
        change = RandAppearanced("image", disease=0, camera=0, defocus=defocus)
        return np.array([change.set_random_state(seed)({"image": patch})["image"][1] for seed in range(20)])

    sharp, soft = greens(0), greens(1)
    assert np.abs(soft).mean(axis=(1, 2)) == pytest.approx(np.abs(sharp).mean(axis=(1, 2)), rel=1e-3)
    assert (soft[:, 0, 29] < -0.05).all()
    assert (sharp[:, 0, 29] > 0).all()


def test_a_pale_fundus_has_green_bands_and_leaves_the_surround_alone():
    patch = torch.full((3, 96, 96), 1e-3)
    patch[:, :20] = 0
    plain, pale = (RandAppearanced("image", disease=0, camera=0, pale=share) for share in (0, 1))
    spreads = []
    for seed in range(20):
        changed = pale.set_random_state(seed)({"image": patch})["image"]
        assert not changed[:, :20].any()
        assert plain.set_random_state(seed)({"image": patch})["image"].abs().max() < 0.01
        spreads.append(changed[:, 20:].std(dim=(1, 2)).tolist())
    red, green, blue = np.median(spreads, axis=0)
    assert green > max(red, blue, 0.15)


@pytest.mark.parametrize("seed", range(12))
def test_haze_leaves_the_labels_and_the_surround_alone(seed):
    y, x = np.ogrid[:128, :128]
    label = torch.tensor(np.array([np.hypot(x - 40, y - 64) < 10, np.hypot(x - 90, y - 64) < 3]), dtype=torch.float32)
    image = torch.rand(4, 128, 128, generator=torch.Generator().manual_seed(seed)) + 0.1
    view = RandViewd(["image", "label"], 128, haze=1).set_random_state(seed)({"image": image, "label": label})
    changed, shown = RandAppearanced("image").set_random_state(seed)(view)["image"], view["image"][0] != 0
    assert changed.dtype == torch.float32
    assert changed.isfinite().all()
    assert not changed[:, ~shown].any()
    assert torch.equal(view["label"], label * shown)


def test_fading_takes_the_colours_from_a_part_and_leaves_the_mask():
    patch, change = torch.ones(4, 96, 96), RandAppearanced("image", disease=0, camera=0, fade=1)
    faded = torch.stack([change.set_random_state(seed)({"image": patch})["image"] for seed in range(20)])
    assert faded[:, 3].eq(1).all()
    left = faded[:, 1] / faded[:, 1].amax(dim=(1, 2), keepdim=True)
    assert 0.25 < (left < 0.31).float().mean() < 0.6
    assert (left > 0.99).float().mean() > 0.25


@pytest.mark.parametrize("seed", range(8))
def test_stretching_keeps_the_area_and_stays_within_its_ratio(seed):
    places = torch.stack(torch.meshgrid(*[torch.arange(400.0)] * 2, indexing="ij"))
    sample = RandPatchd("image", 41, spread=0.1, zoom=1, stretch=1.5, elastic=0, optical=0).set_random_state(seed)
    patch = sample({"image": places, "fov": torch.ones(1, 400, 400)})["image"]
    most, least = torch.linalg.svdvals(torch.stack([patch[:, 40, 0], patch[:, 0, 40]]) - patch[:, 0, 0]) / 40
    assert most * least == pytest.approx(1, abs=0.005)
    assert 1.002 < most / least <= 1.505
