"""Every recipe, for a few steps, on synthetic photographs that are named as its set's are."""

import json

import pytest
from monai.bundle import run

from monai_vessel import Segmenter
from monai_vessel.data import public_set
from monai_vessel.errors import user_error
from monai_vessel.inference.bundle import shipped_bundles
from tests.helpers import run_bundle
from tests.layouts import fill

BENCHMARKS = [name for name in shipped_bundles() if name.startswith(("efdg_", "gcc_"))]


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets")
    for name in ("drive", "stare", "chase"):
        fill(folder / name, name)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("overlay", [[], ["train_paper"]], ids=["own", "paper"])
@pytest.mark.parametrize("name", BENCHMARKS)
def test_a_recipe_trains_on_its_papers_split_alone(name, overlay, sets, tmp_path):
    root, (paper, data_set) = shipped_bundles()[name], name.split("_")
    quick = {"epochs": 2, "steps_per_epoch": 1, "batch_size": 2, "pipeline#diameter": 96, "pipeline#flips": False}
    configs = [str(root / "configs" / f"{file}.json") for file in ("train", *overlay)]
    run(
        "training", config_file=configs, bundle_root=str(root), dataset_dir=str(sets), output_dir=str(tmp_path), **quick
    )
    (folder,) = tmp_path.iterdir()
    record, split = json.loads((folder / "run.json").read_text()), public_set(data_set).splits[paper]
    assert (record["demo"], record["started_from"], len(record["history"])) == (False, None, 2)
    if not overlay:  # the threshold comes from the whole training part, and so do GCC-UNet's weights
        both = f"{split['training']} {split['validation']}"
        split = {"training": both if paper == "gcc" else split["training"], "validation": both}
    for part, paths in record["split"].items():
        assert all(key in path.lower().rpartition("/")[2] for key, path in zip(split[part].split(), paths, strict=True))
    assert Segmenter(folder).pipeline.channels == (1 if overlay else 3)


@pytest.mark.parametrize(("name", "advice"), [("gcc_drive", "grand-challenge"), ("efdg_stare", "download stare")])
@pytest.mark.parametrize("verb", ["training", "evaluation"])
def test_without_its_data_a_bundle_says_where_to_get_it(name, advice, verb, labelled, tmp_path):
    root = shipped_bundles()[name]
    for data in ({}, {"dataset_dir": labelled}):
        with pytest.raises(RuntimeError) as caught:
            run_bundle(verb, root, bundle_root=root, output_dir=tmp_path, **data)
        assert advice in str(user_error(caught.value))
