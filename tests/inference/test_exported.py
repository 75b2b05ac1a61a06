import pytest
import torch

from monai_vessel.inference.bundle import Bundle
from monai_vessel.inference.exported import ExportInferer
from monai_vessel.inference.inferer import TileInferer


@pytest.mark.parametrize("name", ["general", "efdg", "gcc"])
def test_the_export_stands_in_only_while_the_network_is_the_bundles(name):
    bundle, calls = Bundle(name), []
    network, inputs = bundle.network(), torch.randn(1, 3, 60, 50, generator=torch.Generator().manual_seed(0))
    fast, plain = ExportInferer(bundle.pipeline, str(bundle.root)), TileInferer(bundle.pipeline)
    before = fast(inputs, network)
    network.register_forward_hook(lambda *_: calls.append(1))
    assert torch.equal(fast(inputs, network), before)
    assert not calls
    assert torch.allclose(before, plain(inputs, network), atol=1e-3)

    network.load_state_dict({key: value * 1.02 for key, value in network.state_dict().items()})
    assert torch.equal(fast(inputs, network), plain(inputs, network))
    assert not torch.allclose(fast(inputs, network), before, atol=1e-2)


def test_without_a_bundle_to_export_the_network_runs(tmp_path):
    pipeline, inputs = Bundle("gcc").pipeline, torch.ones(1, 3, 20, 20)
    network = torch.nn.Conv2d(3, 1, 1).eval()
    assert torch.allclose(ExportInferer(pipeline, str(tmp_path))(inputs, network), network(inputs), atol=1e-6)
