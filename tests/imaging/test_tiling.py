import numpy as np
import pytest

from monai_vessel.imaging.tiling import BACKGROUND, predict_tiled, with_flips


@pytest.mark.parametrize("seed", range(20))
def test_a_pointwise_network_is_reproduced_at_any_size(seed):
    random = np.random.default_rng(seed)
    picture = random.normal(size=(2, *random.integers(1, 130, 2))).astype(np.float32)
    result = predict_tiled(picture, lambda tiles: 3 * tiles[:, ::-1], 48, random.uniform(0, 0.6), 5)
    np.testing.assert_allclose(result, 3 * picture[::-1], rtol=1e-4, atol=1e-5)


def test_tiles_reach_beyond_the_picture():
    tiles = []
    predict_tiled(np.ones((1, 96, 96), np.float32), lambda batch: tiles.extend(batch) or batch, 48, 0.25)
    assert not tiles[0][0, :9].any()
    assert not tiles[-1][0, :, -9:].any()


def test_empty_tiles_are_not_computed():
    picture, seen = np.zeros((1, 96, 96), np.float32), []
    picture[0, 5, 5] = 1
    result = predict_tiled(picture, lambda tiles: seen.append(len(tiles)) or tiles, 48, 0)
    assert seen == [1]
    assert result[0, 5, 5] == pytest.approx(1)
    assert (result[0, 39:] == BACKGROUND).all()


@pytest.mark.parametrize("seed", range(20))
def test_skipping_tiles_never_leaves_retina_uncovered(seed):
    random = np.random.default_rng(seed)
    picture = (random.random((1, *random.integers(20, 200, 2))) < 0.002).astype(np.float32)
    assert predict_tiled(picture, lambda tiles: tiles, 48, random.uniform(0, 0.6))[picture > 0] == pytest.approx(1)


def test_a_picture_that_fits_one_tile_gets_one():
    seen = []
    predict_tiled(np.ones((1, 795, 300), np.float32), lambda tiles: seen.append(tiles.shape) or tiles, 800, 0.1)
    assert seen == [(1, 1, 800, 800)]


def test_flips_average_the_four_mirror_images():
    tiles, ramp = np.arange(4.0).reshape(1, 1, 2, 2), np.array([[0, 1], [2, 5]])
    np.testing.assert_array_equal(with_flips(lambda batch: batch * ramp)(tiles), 2 * tiles)
