"""What the long runs of the shipped models add to training."""

from collections import Counter

import numpy as np
import pytest
import torch

from monai_vessel.training import EchoLoader, RandAppearanced, RandViewd


@pytest.mark.parametrize("workers", [0, 1])
def test_an_epoch_holds_each_patch_once_in_each_mirror_with_its_own_label(workers):
    corners = torch.tensor([[[0, 1], [2, 3]]])
    patches = [{"image": 4 * number + corners, "label": -4 * number - corners} for number in range(21)]
    loader = EchoLoader(patches, "cpu", batch_size=2, num_workers=workers)
    batches = list(loader)
    assert len(batches) == len(loader) == 44
    assert all(torch.equal(batch["image"], -batch["label"]) for batch in batches)
    assert Counter(torch.cat([batch["image"][:, 0, 0, 0] for batch in batches]).tolist()) == Counter(range(84))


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


@pytest.mark.parametrize("seed", range(12))
def test_haze_and_a_pale_fundus_leave_the_labels_and_the_surround_alone(seed):
    y, x = np.ogrid[:128, :128]
    label = torch.tensor(np.array([np.hypot(x - 40, y - 64) < 10, np.hypot(x - 90, y - 64) < 3]), dtype=torch.float32)
    image = torch.rand(4, 128, 128, generator=torch.Generator().manual_seed(seed)) + 0.1
    view = RandViewd(["image", "label"], 128, haze=1).set_random_state(seed)({"image": image, "label": label})
    changed, shown = RandAppearanced("image", pale=1).set_random_state(seed)(view)["image"], view["image"][0] != 0
    assert changed.dtype == torch.float32
    assert changed.isfinite().all()
    assert not changed[:, ~shown].any()
    assert torch.equal(view["label"], label * shown)
