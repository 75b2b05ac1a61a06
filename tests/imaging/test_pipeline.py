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
