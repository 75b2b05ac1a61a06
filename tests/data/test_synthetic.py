import numpy as np
import pytest
from skimage.measure import label

from monai_vessel.data import synthetic_fundus


@pytest.mark.parametrize("seed", range(4))
def test_a_seed_gives_one_dark_connected_tree(seed):
    photograph, vessels, fov = synthetic_fundus(seed)
    np.testing.assert_array_equal(photograph, synthetic_fundus(seed).photograph)
    assert not np.array_equal(vessels, synthetic_fundus(seed + 1).label)
    assert 0.06 < vessels[fov].mean() < 0.2
    assert not vessels[~fov].any()
    assert np.bincount(label(vessels)[vessels]).max() > 0.9 * vessels.sum()
    assert np.median(photograph[vessels, 1]) < np.median(photograph[fov & ~vessels, 1])
