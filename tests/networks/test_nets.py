import io
from functools import partial

import numpy as np
import onnxruntime
import pytest
import torch
from monai.bundle import ConfigParser
from monai.networks import convert_to_onnx

from monai_vessel.networks import EFDGUNet, GCCUNet, LeanUNet


def count(network):
    return sum(parameter.numel() for parameter in network.parameters())


@pytest.mark.parametrize("kind", [EFDGUNet, GCCUNet, partial(LeanUNet, in_channels=1)], ids=["efdg", "gcc", "lean"])
class TestEveryNetwork:
    @pytest.fixture
    def network(self, kind):
        """After a step of training, so that no weight is still at zero."""
        torch.manual_seed(0)
        network = kind()
        network(torch.randn(4, 1, 32, 32)).square().mean().backward()
        torch.optim.Adam(network.parameters()).step()
        network.zero_grad()
        return network.eval()

    @pytest.mark.parametrize("size", [(48, 48), (37, 53), (5, 1)])
    def test_any_size(self, network, size):
        assert network(torch.randn(2, 1, *size)).shape == (2, 1, *size)

    def test_channels(self, kind):
        assert kind(in_channels=3, out_channels=2, features=(8, 16, 32))(torch.randn(2, 3, 16, 16)).shape == (
            2,
            2,
            16,
            16,
        )

    def test_every_parameter_learns(self, network):
        network.train()(torch.randn(4, 1, 32, 32)).square().mean().backward()
        assert [name for name, p in network.named_parameters() if p.grad is None or not p.grad.any()] == []

    def test_bfloat16(self, network):
        x = torch.randn(2, 1, 16, 16)
        with torch.autocast("cpu"):
            mixed = network(x)
        mixed.float().mean().backward()
        torch.testing.assert_close(mixed.float(), network(x), atol=0.05, rtol=0.05)

    def test_images_in_a_batch_are_independent(self, network):
        x = torch.randn(3, 1, 24, 24)
        torch.testing.assert_close(network(x)[1:2], network(x[1:2]))

    def test_save_and_load(self, network, kind):
        torch.save(network.state_dict(), file := io.BytesIO())
        other = kind().eval()
        other.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
        x = torch.randn(1, 1, 24, 24)
        assert torch.equal(other(x), network(x))

    def test_torchscript(self, network):
        torch.jit.save(torch.jit.script(network), file := io.BytesIO())
        x = torch.randn(2, 1, 37, 48)
        torch.testing.assert_close(torch.jit.load(io.BytesIO(file.getvalue()))(x), network(x))

    def test_onnx_at_another_size(self, network):
        axes = {"x": {0: "batch", 2: "height", 3: "width"}}
        model = convert_to_onnx(
            network, [torch.randn(2, 1, 48, 48)], ["x"], dynamic_axes=axes, use_trace=True, dynamo=False
        )
        x = torch.randn(3, 1, 37, 53)
        result = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x.numpy()})[0]
        np.testing.assert_allclose(result, network(x).detach().numpy(), atol=1e-4)

    def test_short_and_dotted_names(self, kind):
        kind = type(kind())
        for target in (kind.__name__, f"monai_vessel.networks.{kind.__name__}"):
            assert isinstance(ConfigParser({"net": {"_target_": target}}).get_parsed_content("net"), kind)

    @pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
    def test_cuda_in_mixed_precision(self, network):
        x = torch.randn(2, 1, 48, 48)
        expected = network(x)
        with torch.autocast("cuda"):
            result = network.cuda()(x.cuda())
        torch.testing.assert_close(result.float().cpu(), expected, atol=0.02, rtol=0.02)


def test_efdg_ablation_rows_add_modules():
    rows = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (1, 0, 1), (1, 1, 1)]
    networks = [EFDGUNet(use_agrb=a, use_pfam=p, use_hub=h) for a, p, h in rows]
    assert all(network(torch.randn(2, 1, 16, 16)).shape == (2, 1, 16, 16) for network in networks)
    assert [count(network) for network in networks] == sorted({count(network) for network in networks})


def test_efdg_in_three_dimensions():
    assert EFDGUNet(3, features=(4, 8))(torch.randn(2, 1, 8, 6, 7)).shape == (2, 1, 8, 6, 7)


def test_efdg_refuses_a_whole_photograph_before_any_layer_runs():
    with pytest.raises(ValueError, match="tiles"):
        EFDGUNet()(torch.zeros(1).expand(1, 1, 30_000, 30_000))


def test_gcc_has_the_papers_size_and_so_has_its_plain_unet():
    assert count(GCCUNet()) == pytest.approx(390_000, rel=0.15)
    assert count(GCCUNet(branches="local", bottleneck="none", multi_scale="none")) == pytest.approx(290_000, rel=0.01)


SWITCHES = {
    "branches": ["local", "global"],
    "capsule": ["plain"],
    "fusion": ["sk", "conv"],
    "arrangement": ["parallel"],
    "bottleneck": ["none", "se", "cbam", "non_local", "self_attention", "cga", "sga"],
    "multi_scale": ["none", "conv", "individual", "concat"],
}


@pytest.mark.parametrize(("switch", "value"), [(switch, value) for switch in SWITCHES for value in SWITCHES[switch]])
def test_gcc_switches_change_the_network_and_it_still_trains_and_scripts(switch, value):
    network, x = GCCUNet(**{switch: value}), torch.randn(2, 1, 19, 24)
    network(x).mean().backward()
    assert count(network) != count(GCCUNet())
    assert all(parameter.grad is not None for parameter in network.parameters())
    torch.testing.assert_close(torch.jit.script(network.eval())(x), network(x))


@pytest.mark.parametrize("switch", SWITCHES)
def test_gcc_refuses_an_unknown_value(switch):
    with pytest.raises(ValueError, match="nonsense"):
        GCCUNet(**{switch: "nonsense"})
