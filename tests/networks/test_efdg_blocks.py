"""Each block against its equations, written out with the block's own weights."""

import pytest
import torch
from torch import nn
from torch.nn import functional

from monai_vessel.networks.blocks import AGRB, PFAM, FNHub, TransformerLayer, UpAGRB


def randomised(block):
    for name, tensor in block.state_dict().items():
        if tensor.is_floating_point():
            tensor.copy_(torch.rand_like(tensor) + 0.5 if name.endswith("var") else 0.4 * torch.randn_like(tensor))
    return block.eval()


def conv_bn(layer, x):
    norm = layer.adn.N
    x = functional.conv2d(x, layer.conv.weight, padding="same").movedim(1, -1)
    return ((x - norm.running_mean) / (norm.running_var + norm.eps).sqrt() * norm.weight + norm.bias).movedim(-1, 1)


def gate(layers, descriptor):
    hidden = (descriptor @ layers.fc1.weight.T + layers.fc1.bias).relu()
    return (hidden @ layers.fc2.weight.T + layers.fc2.bias).sigmoid()[:, :, None, None]


def bilinear(x, size):
    """Eq. 13-14: each neighbour counts (1 - |dx|)(1 - |dy|)."""

    def weights(new, old):
        places = ((torch.arange(new) + 0.5) * old / new - 0.5).clamp(0, old - 1)
        return (1 - (places[:, None] - torch.arange(old)).abs()).clamp(min=0)

    return weights(size[0], x.shape[2]) @ x @ weights(size[1], x.shape[3]).T


@pytest.mark.parametrize("channels", [3, 8])
def test_agrb_is_equations_1_to_4(channels):
    block, x = randomised(AGRB(2, channels, 8)), torch.randn(2, channels, 6, 5)
    x2 = conv_bn(block.conv2, conv_bn(block.conv1, x).relu())
    shortcut = x if channels == 8 else functional.conv2d(x, block.shortcut.weight, block.shortcut.bias)
    torch.testing.assert_close(block(x), (x2 + gate(block.gate, x2.mean((2, 3))) * shortcut).relu())


def test_agrb_drops_whole_channels_of_the_main_branch_only():
    x = torch.rand(2, 8, 6, 6)
    block = AGRB(2, 8, 8, dropout=1.0)
    torch.testing.assert_close(block(x), gate(block.gate, torch.zeros(2, 8)) * x)
    dropped = AGRB(2, 8, 64, dropout=0.5).dropout(torch.ones(1, 64, 6, 6))
    assert torch.equal(dropped.amin((2, 3)), dropped.amax((2, 3)))


def test_up_agrb_enlarges_and_concatenates():
    block, x, skip = randomised(UpAGRB(2, 4, 3, 5)), torch.randn(2, 4, 3, 4), torch.randn(2, 3, 6, 7)
    torch.testing.assert_close(
        block(x, skip), block.block(torch.cat([bilinear(x, (6, 7)), skip], 1)), atol=1e-4, rtol=0
    )


def test_pfam_is_equations_5_to_11():
    block, x = randomised(PFAM(2, 8, reduction=2)), torch.randn(2, 8, 6, 5)
    channel = x * gate(block.channel_gate, x.mean((2, 3)) + x.amax((2, 3)))
    pooled = torch.stack([x.mean(1), x.amax(1)], 1)
    assert block.spatial_gate.weight.shape == (1, 2, 7, 7)
    spatial = x * functional.conv2d(pooled, block.spatial_gate.weight, block.spatial_gate.bias, padding=3).sigmoid()
    torch.testing.assert_close(block(x), conv_bn(block.fuse, torch.cat([channel, spatial], 1)).relu())


def test_hub_is_equations_12_to_19():
    hub = randomised(FNHub(2, (3, 5, 6), hidden_channels=4))
    skips = [torch.randn(2, 3, 8, 12), torch.randn(2, 5, 4, 6), torch.randn(2, 6, 2, 3)]
    unified = [conv_bn(layer, skip).relu() for layer, skip in zip(hub.unify, skips, strict=True)]
    for level, skip, result in zip(hub.levels, skips, hub(skips), strict=True):
        size, layer = skip.shape[2:], level.encoder[0]
        tokens = torch.stack([bilinear(s, size) for s in unified], 1).reshape(2, 12, -1).mT
        q, k, v = layer.qkv(tokens).chunk(3, -1)
        tokens = layer.norm1(tokens + layer.out((q @ k.mT / 12**0.5).softmax(-1) @ v))
        tokens = layer.norm2(tokens + layer.mlp(tokens))
        fused = tokens.mT.reshape(2, 3, 4, *size).mean(1)
        torch.testing.assert_close(result, conv_bn(level.project, fused).relu(), atol=1e-4, rtol=0)


def test_transformer_layer_is_torchs_with_several_heads():
    ours, theirs = randomised(TransformerLayer(12, heads=3)), nn.TransformerEncoderLayer(12, 3, 24, 0, batch_first=True)
    theirs.self_attn.in_proj_weight, theirs.self_attn.in_proj_bias = ours.qkv.weight, ours.qkv.bias
    theirs.self_attn.out_proj, theirs.linear1, theirs.linear2 = ours.out, ours.mlp[0], ours.mlp[2]
    theirs.norm1, theirs.norm2 = ours.norm1, ours.norm2
    x = torch.randn(2, 7, 12)
    torch.testing.assert_close(ours(x), theirs(x))


def test_a_new_layer_is_the_same_without_attention():
    layer, x = TransformerLayer(12), torch.randn(2, 7, 12)
    expected = layer(x)
    layer.attend = False
    assert torch.equal(layer(x), expected)


def test_training_attends_to_drawn_keys_and_evaluation_to_all():
    full, x = randomised(TransformerLayer(12)), torch.randn(2, 30, 12)
    (layer := TransformerLayer(12, training_keys=5)).load_state_dict(full.state_dict())
    torch.manual_seed(3)
    drawn = torch.randperm(30)[:5]
    q, k, v = layer.qkv(x).chunk(3, -1)
    tokens = layer.norm1(x + layer.out((q @ k[:, drawn].mT / 12**0.5).softmax(-1) @ v[:, drawn]))
    torch.manual_seed(3)
    torch.testing.assert_close(layer(x), layer.norm2(tokens + layer.mlp(tokens)))
    assert torch.equal(layer.eval()(x), full(x))
