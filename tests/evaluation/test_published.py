"""Values from the literature: GCC-UNet's Tables 1 and 4, and the spreadsheets of Yan et al."""

import json

import pytest

from monai_vessel.evaluation.skeletal import skeletal_similarity
from monai_vessel.evaluation.topology import Vessels, connectivity_area_length
from monai_vessel.formats import read_label, read_mask
from tests.helpers import command


def evaluated(predictions, benchmarks, tmp_path):
    options = ["--dataset", "drive", "--dataset-dir", benchmarks / "DRIVE", "--json", tmp_path / "scores.json"]
    assert command("evaluate", benchmarks / predictions, *options).exit_code == 0
    return json.loads((tmp_path / "scores.json").read_text())


def test_drives_second_observer(benchmarks, tmp_path):
    published = {"se": 0.7760, "sp": 0.9724, "acc": 0.9472, "mcc": 0.7600, "cal": 0.8375, "a": 0.9398, "l": 0.8906}
    published |= {"rse": 0.8584, "rsp": 0.9919, "racc": 0.9574}
    means = evaluated("DRIVE/test/2nd_manual", benchmarks, tmp_path)["mean"]
    assert {key: means[key] for key in published} == pytest.approx(published, abs=0.001)


@pytest.mark.parametrize(
    ("method", "expected"),
    [("DRIU", (0.9793, 0.9064, 0.8210)), ("HED", (0.9696, 0.8773, 0.7938)), ("N4_Fields", (0.9686, 0.8851, 0.8021))],
)
def test_other_methods_on_drive(method, expected, benchmarks, tmp_path):
    result = evaluated(f"predictions/{method}", benchmarks, tmp_path)
    assert (result["pooled"]["auc"], result["pooled"]["pr_auc"], result["oracle"]["f1"]) == pytest.approx(
        expected, abs=0.001
    )


@pytest.mark.parametrize(
    ("name", "cal", "rse"), [("im0162", 0.649, (0.950, 0.895, 0.839)), ("im0163", 0.771, (0.915, 0.825, 0.734))]
)
def test_stares_second_observer_at_three_alphas(name, cal, rse, benchmarks):
    pair = [
        Vessels.of(read_label(benchmarks / "STARE" / f"labels-{who}" / f"{name}.{who}.ppm")) for who in ("vk", "ah")
    ]
    fov = read_mask(benchmarks / "STARE_fov" / f"{name}.ppm")
    assert connectivity_area_length(*pair)["cal"] == pytest.approx(cal, abs=0.001)
    assert [skeletal_similarity(*pair, fov, alpha)["rse"] for alpha in (0.2, 0.5, 0.8)] == pytest.approx(rse, abs=0.003)
