import pytest
import torch
from ignite.engine import Engine

from monai_vessel.networks.blocks import TransformerLayer
from monai_vessel.training import CosineSchedule, LateAttention, RandDegraded, RandPatchd


def observed(handler, value, epochs, steps):
    seen = []
    engine = Engine(lambda *_: seen.append(value()))
    handler.attach(engine)
    engine.run(range(steps), epochs)
    return seen


def test_the_learning_rate_rises_and_falls():
    optimizer = torch.optim.SGD([torch.zeros(1)], 1)
    rates = observed(CosineSchedule(optimizer, 2.0, 0.1), lambda: optimizer.param_groups[0]["lr"], 10, 10)
    assert [rates[0], rates[49], rates[99]] == pytest.approx([0.2, 1.01, 0.02])


def test_only_untrained_attention_starts_late():
    layers = torch.nn.ModuleList([TransformerLayer(4), TransformerLayer(4)])
    torch.nn.init.ones_(layers[1].out.weight)
    seen = observed(LateAttention(layers, 0.5), lambda: [layer.attend for layer in layers], 4, 1)
    assert seen == [[False, True]] * 2 + [[True, True]] * 2


def test_degraded_patches_stay_close_to_their_source():
    patch = torch.linspace(-2, 2, 48 * 48).reshape(1, 48, 48).sin()
    degrade = RandDegraded("image", 0.5).set_random_state(0)
    for _ in range(20):
        error = degrade({"image": patch})["image"] - patch
        assert 0 < error.abs().max() <= 0.25
        assert error.mean().abs() < 0.06


def test_patches_are_centred_in_the_fov_and_keep_their_labels():
    places = torch.stack(torch.meshgrid(torch.arange(200.0), torch.arange(160.0), indexing="ij"))
    fov = torch.zeros(1, 200, 160)
    fov[0, 100:150, 40:90] = 1
    sample = RandPatchd(["image", "label"], 33, elastic=0).set_random_state(0)
    handedness = set()
    for _ in range(30):
        patch = sample({"image": places, "label": places[:1], "fov": fov})
        assert torch.equal(patch["image"][:1], patch["label"])
        assert fov[0][tuple(patch["image"][:, 16, 16].round().int())] == 1
        area = (
            torch.stack([patch["image"][:, 20, 16], patch["image"][:, 16, 20]]) - patch["image"][:, 16, 16]
        ).det() / 16
        assert 1 / 1.32**2 < area.abs() < 1.32**2
        handedness.add(area.sign().item())
    assert handedness == {-1, 1}
