import cv2
import numpy as np
import pytest

from monai_vessel.errors import VesselError
from monai_vessel.imaging import Pipeline


def test_the_input_is_standard_inside_the_fov_zero_outside_and_blind_to_exposure(photograph):
    picture, fov, _ = Pipeline().prepare(photograph)
    assert (picture[fov].mean(), picture[fov].std()) == pytest.approx((0, 1), abs=1e-4)
    assert not picture[~fov].any()
    dim, everywhere = photograph // 2, np.ones(photograph.shape[:2], bool)
    np.testing.assert_array_equal(Pipeline().enhance(dim, everywhere), Pipeline().enhance(2 * dim, everywhere))


def test_a_bright_disc_in_a_dark_retina_keeps_its_vessels():
    photograph = np.full((200, 200, 3), 30, np.uint8)
    photograph[80:120, 80:120], photograph[80:120, 98:102] = 220, 150
    picture = Pipeline(clahe_clip=None).enhance(photograph, np.ones((200, 200), bool))
    background, disc, vessel = picture[0, 0], picture[100, 90], picture[100, 100]
    assert (vessel - background) / (disc - background) == pytest.approx(120 / 190, abs=0.01)


@pytest.mark.parametrize("change", [{"threshold": 1.5}, {"channel": "red"}, {"diamter": 500}])
def test_wrong_settings_are_named(change, tmp_path):
    (tmp_path / "pipeline.json").write_text(Pipeline().to_json())
    with pytest.raises(VesselError, match=next(iter(change))):
        Pipeline.load(tmp_path / "pipeline.json", **change)


def odd_picture(seed):
    """Flat shapes, gradients or noise, at any size and aspect."""
    random = np.random.default_rng(seed)
    shape = random.permutation([random.integers(16, 700), random.choice([16, 40, 300, 700])])
    if seed % 20 == 0:
        shape = random.permutation([16, 70_000])
    picture = np.full((*shape, 3), random.choice([0, 0, 30, 255]), np.uint8)
    for _ in range(random.integers(1, 5)):
        a, b = (random.integers(shape[::-1]).tolist() for _ in range(2))
        colour = random.integers(256, size=3).tolist()
        if random.random() < 0.5:
            cv2.circle(picture, a, int(random.integers(1, 300)), colour, int(random.choice([-1, -1, 2])))
        else:
            cv2.rectangle(picture, a, b, colour, int(random.choice([-1, 1])))
    return cv2.add(picture, random.integers(random.choice([1, 1, 8, 200]), size=picture.shape, dtype=np.uint8))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(40))
def test_any_picture_is_prepared_or_refused_in_words(seed):
    picture = odd_picture(seed)
    try:
        prepared = Pipeline(diameter=200).prepare(picture)
    except VesselError as error:
        assert "no retina" in str(error) or "fields of view" in str(error)  # some of them hold two discs
    else:
        assert np.isfinite(prepared.picture).all()
        assert prepared.frame.restore(prepared.picture).shape == picture.shape[:2]


def test_colour_needs_no_word_about_clahe():
    assert Pipeline(channel="colour") == Pipeline(channel="colour", clahe_clip=None)
    with pytest.raises(VesselError, match="clahe_clip"):
        Pipeline(channel="colour", clahe_clip=3.0)
