from itertools import product

import pytest
import torch
from torch.nn import functional

from monai_vessel.networks.blocks import (
    BGA,
    CGA,
    MSGF,
    SGA,
    SGAF,
    CapsuleConv,
    ChannelGraph,
    GraphCapsuleConv,
    GraphConv,
)
from monai_vessel.networks.blocks import routing as routing_module
from monai_vessel.networks.blocks.routing import coupling, route
from tests.networks.votes import batched, squash, vectorised, votes_of


def calibrated(block, *inputs):
    """In evaluation mode, with the node statistics of these inputs."""
    block(*inputs)
    return block.eval()


def looped(layer, x):
    """Procedure 1 of Sabour et al., one pixel, child and parent at a time."""
    votes = votes_of(layer, x).flatten(3, 4)
    batch, height, width, children, capsules, _ = votes.shape
    pixels = []
    for image, row, column in product(range(batch), range(height), range(width)):
        vote = votes[image, row, column]
        b = [[torch.zeros((), dtype=x.dtype)] * capsules for _ in range(children)]
        for _ in range(layer.iterations):
            c = [torch.stack(b[i]).softmax(0) for i in range(children)]
            v = [squash(sum(c[i][j] * vote[i, j] for i in range(children))) for j in range(capsules)]
            b = [[b[i][j] + vote[i, j] @ v[j] for j in range(capsules)] for i in range(children)]
        pixels.append(torch.cat(v))
    return torch.stack(pixels).reshape(batch, height, width, -1).permute(0, 3, 1, 2)


@pytest.mark.parametrize("reference", [looped, vectorised, batched])
@pytest.mark.parametrize(("kind", "iterations"), [(CapsuleConv, 1), (CapsuleConv, 3), (GraphCapsuleConv, 4)])
def test_routing_matches_the_literal_forms_in_values_and_gradients(reference, kind, iterations, monkeypatch):
    monkeypatch.setattr(routing_module, "_BLOCK_SIZE", 1)  # so that the batch goes in pieces
    layer = kind(2, 3, 4, iterations=iterations).double()
    x = torch.randn(2, 2, 2, 3, dtype=torch.float64, requires_grad=True)
    ours, theirs, direction = layer(x), reference(layer, x), torch.randn(2, 12, 2, 3, dtype=torch.float64)
    torch.testing.assert_close(ours, theirs)
    gradients = [torch.autograd.grad(result, [x, *layer.parameters()], direction) for result in (ours, theirs)]
    torch.testing.assert_close(*gradients)


def test_coupling_sums_to_one_and_moves_towards_agreement():
    # Both children cast the same vote for parent 0, and opposite votes for parent 1.
    weights = torch.tensor([[[[1.0, 1.0], [0.0, 0.0]], [[0.0, 0.0], [1.0, -1.0]]]])
    children, outputs, shares = torch.ones(1, 2, 1), torch.zeros(1, 2, 2, 1), []
    for iterations in (1, 2, 3, 4):
        c = coupling(children[:, None], weights, outputs)
        torch.testing.assert_close(c.sum(1), torch.ones(1, 2, 1))
        shares.append(c[0, 0, 0, 0].item())
        outputs = outputs + route(children, weights, iterations)
    assert shares[:2] == pytest.approx([0.5, 0.6225], abs=1e-4)  # |s| = 1 squashes to 1/2, and sigmoid(1/2) = 0.6225
    assert shares == sorted(set(shares))


def test_routing_stores_nothing_the_size_of_its_coefficients():
    layer, x, sizes = GraphCapsuleConv(4, 4, 4), torch.randn(2, 4, 16, 16, requires_grad=True), []
    with torch.autograd.graph.saved_tensors_hooks(lambda tensor: sizes.append(tensor.numel()) or tensor, lambda t: t):
        layer(x)
    assert max(sizes) == 9 * x.numel()


def test_graph_convolution_on_a_path_by_hand():
    conv = GraphConv(1, 1)
    conv.load_state_dict({"linear.weight": torch.tensor([[2.0]]), "linear.bias": torch.tensor([1.0])})
    path = torch.tensor([[0.0, 1, 0], [1, 0, 1], [0, 1, 0]])
    result = conv(torch.tensor([[[6.0], [0], [0]]]), path).flatten()
    assert result.tolist() == pytest.approx([2 * 6 / 2 + 1, 2 * 6 / 6**0.5 + 1, 1])


def test_channel_graph_passes_messages_along_its_edges_and_only_there():
    graph = ChannelGraph(12)
    influence = torch.autograd.functional.jacobian(graph, torch.rand(1, 12))[0, :, 0] != 0
    edges = graph.adjacency() > 0
    assert 12 < edges.sum() < 12 * 11
    assert torch.equal(influence, edges | torch.eye(12, dtype=torch.bool))


def test_channel_graph_shares_its_layers_between_nodes_as_no_squeeze_and_excitation_does():
    graph, x, order = ChannelGraph(12), torch.rand(3, 12), torch.randperm(12)
    expected = graph(x)[:, order]
    graph.positions.data = graph.positions.data[order]
    torch.testing.assert_close(graph(x[:, order]), expected)


def test_gc_convs_gates_differ_between_images_from_the_first_step():
    layer, x, gates = GraphCapsuleConv(16, 4, 16), torch.randn(32, 16, 12, 12), []
    for graph in (calibrated(layer, x).channel_graph, layer.atom_graph):
        graph.register_forward_hook(lambda _, __, output: gates.append(output.std(0).mean()))
    layer(x)
    assert min(gates) > 0.01


def test_weights_without_node_statistics_give_their_old_result_in_training_too():
    graph, x = ChannelGraph(5), torch.rand(4, 5)
    old = {name: value for name, value in graph.state_dict().items() if not name.startswith("norm.")}
    expected = torch.sigmoid(graph.readout(graph.conv(x[..., None], graph.adjacency()).relu())[..., 0] + graph.bias)
    assert not torch.allclose(graph(x), expected)
    graph.load_state_dict(old)
    (copy := ChannelGraph(5)).load_state_dict(graph.state_dict())
    for result in (graph(x), copy(x), graph.eval()(x)):
        assert torch.equal(result, expected)


def expand(weights):
    return weights[:, :, None, None]


def graphs_in(block):
    return sum(isinstance(module, GraphConv) for module in block.modules())


def test_sgaf_is_equations_5_to_8_with_two_graph_convolutions():
    local, context = torch.randn(2, 2, 6, 4, 5)
    block = calibrated(SGAF(6), local, context)
    refined = [
        x * expand(graph(x.mean((2, 3))) * graph((local + context).mean((2, 3)))) + x
        for x, graph in ((local, block.local_graph), (context, block.global_graph))
    ]
    torch.testing.assert_close(block(local, context), refined[0] + refined[1])
    assert graphs_in(block) == 2


@pytest.mark.parametrize(("mode", "graphs"), [("shared", 1), ("individual", 3), ("concat", 1), ("conv", 0)])
def test_msgf_is_equations_17_to_20(mode, graphs):
    block, maps = (
        MSGF((4, 6, 8), mode=mode),
        [torch.randn(2, 4, 8, 8), torch.randn(2, 6, 4, 4), torch.randn(2, 8, 2, 2)],
    )
    block = calibrated(block, maps)
    scales = [
        functional.interpolate(conv(x), (8, 8), mode="bilinear") for conv, x in zip(block.match, maps, strict=True)
    ]
    if mode == "concat":
        scales = [torch.cat(scales, 1)]
    if graphs:
        scales = [x * expand(block.graphs[i % graphs](x.mean((2, 3)))) + x for i, x in enumerate(scales)]
    weight = torch.cat([conv.weight for conv in block.join], 1)
    torch.testing.assert_close(block(maps), functional.conv2d(torch.cat(scales, 1), weight, block.join[0].bias))
    assert graphs_in(block) == graphs


def test_cga_is_equations_9_and_10_and_comes_first_in_bga():
    block, x = BGA(6), torch.randn(2, 6, 4, 5)
    assert [type(half) for half in block] == [CGA, SGA]
    torch.testing.assert_close(block(x), block[1](x * expand(block[0].graph(x.mean((2, 3)))) + x))


def selecting_by_first_channel():
    block = SGA(4)
    block.selector.load_state_dict({"weight": torch.zeros(2, 4, 1, 1), "bias": torch.zeros(2)})
    block.selector.weight.data[1, 0] = 1
    return block


def test_sga_equals_a_dense_adjacency():
    block, x = selecting_by_first_channel(), torch.randn(1, 4, 5, 6)
    places = (x[0, 0].sigmoid() > 0.4).nonzero()
    nodes = x[0, :, places[:, 0], places[:, 1]].T
    assert 5 < len(nodes) < 25
    with_loops = ((places[:, None] - places).abs().amax(-1) <= 1).float()
    scale = with_loops.sum(1).rsqrt()
    spatial = ((scale[:, None] * with_loops * scale) @ nodes @ block.transform.weight[:, :, 0, 0].T).relu()
    expected = x.clone()
    expected[0, :, places[:, 0], places[:, 1]] = (block.channel_graph(nodes.mean(0)[None]) * spatial).T
    torch.testing.assert_close(block(x), expected)


def test_background_never_enters_the_graph():
    block, x = selecting_by_first_channel(), torch.randn(1, 4, 5, 6)
    vessel, changed = x[0, 0].sigmoid() > 0.4, x.clone()
    changed[0, 1:, ~vessel] += 100
    assert torch.equal(block(changed)[..., vessel], block(x)[..., vessel])
    assert torch.equal(block(changed)[..., ~vessel], changed[..., ~vessel])


def test_an_all_background_map_passes_and_the_selector_still_learns():
    block, x = selecting_by_first_channel(), -1 - torch.rand(2, 4, 5, 6)
    result = block(x)
    result.sum().backward()
    assert torch.equal(result, x)
    assert all(parameter.grad.isfinite().all() for parameter in block.parameters())
    assert block.selector.weight.grad.any()
