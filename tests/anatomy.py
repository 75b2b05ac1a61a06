"""A bundle with artery, vein, disc and fovea outputs, trained as a user would on synthetic photographs."""

from monai_vessel.data import write_synthetic_set
from tests.helpers import ROOT, run_bundle

OUTPUTS = ["artery", "vein", "disc", "fovea"]
SHAPE = (200, 220)


def partly_labelled_set(folder, count=12):
    """The first third has no disc or fovea labelled, and the last third no artery or vein."""
    write_synthetic_set(folder, count, 1, SHAPE, OUTPUTS)
    names = sorted(path.name for path in (folder / "images").iterdir())
    for structures, part in ((OUTPUTS[2:], names[: count // 3]), (OUTPUTS[:2], names[-count // 3 :])):
        for path in (folder / structure / name for structure in structures for name in part):
            path.unlink()
    return folder


def train(data, runs, outputs=OUTPUTS, steps=400, root=ROOT, **more):
    general = root / "bundles" / "general"
    settings = {
        "pipeline#outputs": outputs,
        "pipeline#diameter": 192,
        "pipeline#tile": 208,
        "pipeline#chroma_blur": 0.0,  # colour is what tells these arteries from these veins
        "train#preprocessing#transforms#5#zoom": 1.4,
        "network_def#features": [16, 32],
        "network_def#depth": 1,
        "train#preprocessing#transforms#6#_disabled_": True,  # other cameras' colours take longer to learn
        "pretrained": False,
        "patch_size": 64,
        "batch_size": 8,
        "learning_rate": 0.02,
        "epochs": 1,
        "steps_per_epoch": steps,
    }
    run_bundle("training", general, bundle_root=general, dataset_dir=data, output_dir=runs, **settings | more)
    return max(runs.iterdir())
