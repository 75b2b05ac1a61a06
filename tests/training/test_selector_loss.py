import math

import pytest
import torch

from monai_vessel.networks import GCCUNet
from monai_vessel.training import SelectorLoss


def no_loss(prediction, label):
    return torch.zeros(())


def test_the_selectors_cross_entropy_by_hand():
    network, label = GCCUNet(), torch.zeros(2, 1, 16, 16)
    label[:, :, 3, :12] = 1  # crosses one of the four cells, and half of another
    network.bottleneck[1].selector.load_state_dict(
        {"weight": torch.zeros(2, 128, 1, 1), "bias": torch.tensor([0, math.log(3)])}  # a probability of 3/4
    )
    loss, x = SelectorLoss(no_loss, network, 2.0), torch.rand(2, 1, 16, 16)
    assert loss(network(x), label).item() == pytest.approx(-2 * (1.5 * math.log(0.75) + 2.5 * math.log(0.25)) / 4)
    assert loss(network.eval()(x), label) == 0


def test_without_sga_it_is_the_plain_loss():
    network, label = GCCUNet(bottleneck="cga"), torch.ones(2, 1, 16, 16)
    plain = torch.nn.BCEWithLogitsLoss()
    loss, logits = SelectorLoss(plain, network), network(label)
    assert loss(logits, label) == plain(logits, label)
