import os
from pathlib import Path

import cv2
import pytest

from monai_vessel.data import sample_photograph, write_synthetic_set
from monai_vessel.formats import read_photograph
from tests.anatomy import partly_labelled_set, train
from tests.helpers import shrunk_bundle

if "PYTEST_XDIST_WORKER" in os.environ:  # the workers already fill the cores
    os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


def _folder_from(variable, content):
    if not os.environ.get(variable):
        pytest.skip(f"set {variable} to a folder with {content}")
    return Path(os.environ[variable]).resolve()


@pytest.fixture(scope="session")
def open_data():
    return _folder_from("MONAI_VESSEL_DATA", "CHASE_DB1 and HRF")


@pytest.fixture(scope="session")
def benchmarks():
    return _folder_from("MONAI_VESSEL_BENCHMARKS", "DRIVE, STARE, STARE_fov and predictions")


@pytest.fixture(scope="session")
def photograph():
    """A real photograph, wider than high and cut at the top, so that no flip or turn leaves it the same."""
    return cv2.resize(read_photograph(sample_photograph()), (700, 700), interpolation=cv2.INTER_AREA)[60:]


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    return write_synthetic_set(tmp_path_factory.mktemp("labelled"), 4, shape=(150, 170))


@pytest.fixture(scope="session")
def small_bundle(tmp_path_factory):
    """The gcc bundle at a small working size, which makes it quick."""
    return shrunk_bundle("gcc", tmp_path_factory.mktemp("bundles") / "small", diameter=192)


@pytest.fixture(scope="session")
def quick_bundle(tmp_path_factory):
    """The default bundle at a small working size, for tests that run the command many times."""
    return shrunk_bundle("general", tmp_path_factory.mktemp("bundles") / "quick", diameter=256, tile=272)


@pytest.fixture(scope="session")
def anatomy_bundle(tmp_path_factory):
    """A small bundle with artery, vein, disc and fovea outputs. It takes about twenty seconds to train."""
    folder = tmp_path_factory.mktemp("anatomy")
    return train(partly_labelled_set(folder / "data"), folder / "runs")


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
