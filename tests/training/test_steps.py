import pytest
import torch
from ignite.engine import Engine

from monai_vessel.networks.blocks import TransformerLayer
from monai_vessel.training import CosineSchedule, LateAttention, Muon, RandAppearanced, RandDegraded, RandPatchd
from monai_vessel.training.muon import orthogonalise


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


def test_the_papers_grid_patches_are_whole_cells():
    picture = torch.arange(96.0 * 144).reshape(1, 96, 144)
    sample = RandPatchd("image", on_grid=True, flips=False, rotation=0, zoom=1, elastic=0, optical=0).set_random_state(
        0
    )
    cells = {tuple(picture[0, x : x + 48, y : y + 48].flatten().tolist()) for x in (0, 48) for y in (0, 48, 96)}
    assert {
        tuple(sample({"image": picture, "fov": picture + 1})["image"].flatten().tolist()) for _ in range(60)
    } == cells


def test_another_appearance_leaves_vessels_and_the_surround_in_place():
    patch = torch.full((3, 64, 64), 0.1)
    patch[:, 30:35], patch[:, :, :8] = -3, 0
    change = RandAppearanced("image", disease=0.5, camera=0.5).set_random_state(0)
    results = torch.stack([change({"image": patch})["image"] for _ in range(50)])
    assert not results[..., :8].any()
    assert results[:, 1].mean(dim=(0, 2)).topk(5, largest=False).indices.sort().values.tolist() == [30, 31, 32, 33, 34]
    assert results.std(dim=0)[..., 8:].min() > 0.1
    assert patch[0, 0, 8] == 0.1


@pytest.mark.parametrize("shape", [(16, 72), (72, 16)])
def test_orthogonalising_approaches_the_singular_vectors_product(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    assert torch.linalg.matrix_norm(orthogonalise(matrix) - left @ right, 2) < 0.33


def test_muon_fits_a_convolution_and_resumes_exactly():
    torch.manual_seed(0)
    teacher, inputs = torch.nn.Conv2d(2, 8, 3), torch.randn(4, 2, 12, 12)

    def fit(is_resumed):
        torch.manual_seed(1)
        student = torch.nn.Conv2d(2, 8, 3)
        optimizer = Muon(student.parameters(), 0.02, 0)
        for step in range(160):
            if is_resumed and step == 40:
                state, optimizer = optimizer.state_dict(), Muon(student.parameters(), 0.02, 0)
                optimizer.load_state_dict(state)
            for group in optimizer.param_groups:
                group["lr"] = 0.04 * (1 - step / 160)
            optimizer.zero_grad()
            (loss := (student(inputs) - teacher(inputs)).square().mean()).backward()
            optimizer.step()
        return loss.item()

    assert fit(False) == fit(True) < 0.002


def test_muon_calls_its_closure():
    layer = torch.nn.Conv2d(8, 8, 3)
    optimizer, before = Muon(layer.parameters(), 0.1), layer.weight.detach().clone()

    def closure():
        (loss := layer(torch.ones(1, 8, 3, 3)).square().mean()).backward()
        return loss

    assert optimizer.step(closure) > 0
    assert not torch.equal(layer.weight, before)
