"""The shipped weights use their papers' mechanisms, on tiles of a real photograph that is in no test part."""

from functools import cache

import pytest
import torch

from monai_vessel.formats import read_label, read_photograph
from monai_vessel.inference.bundle import Bundle
from tools import mechanisms
from tools.recipes import BUNDLES


def bundles_of(paper):
    return [name for name in BUNDLES if name.startswith(paper)]


@cache
def network_and_tiles(name, data):
    bundle, hrf = Bundle(name), data / "HRF"
    pair = read_photograph(hrf / "images" / "15_h.jpg"), read_label(hrf / "manual1" / "15_h.tif")
    return bundle.network(), *mechanisms.real_tiles(bundle.pipeline, *pair, 24)


def change_without(mechanism, network, tiles):
    with torch.no_grad():
        whole = network(tiles)
        with mechanisms.knocked_out(network, mechanism, tiles):
            return (network(tiles) - whole).abs().mean().item()


@pytest.mark.parametrize("name", bundles_of("gcc"))
def test_sga_selects_the_vessels(name, open_data):
    network, tiles, labels = network_and_tiles(name, open_data)
    selected, of_vessel = mechanisms.selection(network, tiles, labels)
    assert 0.05 < selected < 0.95
    assert of_vessel > 0.5
    assert change_without("SGA", network, tiles) > 0.01


def spreads_of_layers(name, data):
    network, tiles, _ = network_and_tiles(name, data)
    spreads = mechanisms.spreads(network, "GC-Conv's graphs", tiles)
    return [channel + atom for channel, atom in zip(spreads[::2], spreads[1::2], strict=True)]


ONE_IDLE_LAYER = pytest.mark.xfail(reason="the gates of one layer hardly vary, as its card says", strict=True)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[ONE_IDLE_LAYER] * (name == "gcc_chase")) for name in bundles_of("gcc")]
)
def test_the_gates_of_every_gc_conv_vary_with_the_input(name, open_data):
    assert min(spreads_of_layers(name, open_data)) > 0.01


@pytest.mark.parametrize("name", bundles_of("gcc"))
def test_the_output_depends_on_gates_that_vary(name, open_data):
    assert sorted(spreads_of_layers(name, open_data))[1] > 0.01
    assert change_without("GC-Conv's graphs", *network_and_tiles(name, open_data)[:2]) > 0.01


@pytest.mark.parametrize("name", bundles_of("efdg"))
def test_the_hubs_attention_is_no_plain_average(name, open_data):
    network, tiles, _ = network_and_tiles(name, open_data)
    assert min(mechanisms.entropies(network, tiles)) <= 0.98
    assert change_without("attention", network, tiles) > 0.01
