"""What differs between the bundles: network, data, recipe and terms. ``write_bundles`` makes their configs."""

from typing import Any

from monai_vessel.data import public_set

Config = dict[str, Any]


def make(target: str, **arguments: Any) -> Config:
    """A component. A leading dot stands for this package."""
    return {"_target_": f"monai_vessel{target}" if target.startswith(".") else target, **arguments}


def compose(*transforms: Config) -> Config:
    return make("Compose", transforms=list(transforms))


BOTH = ["image", "label"]
PLAIN_TENSORS = make("ToTensord", keys=BOTH, track_meta=False)
SEGMENTATION_LOSS = make(".training.StructureLoss", loss=make("DiceCELoss", sigmoid=True, batch=True))
PAPERS = {"efdg": ("EFDG-UNet", "doi 10.1038/s41598-025-33694-0"), "gcc": ("GCC-UNet", "arXiv 2409.11508")}

OPEN_DATA = {
    "data_set": None,
    "split": "efdg",
    "loss": SEGMENTATION_LOSS,
    "data_source": "CHASE_DB1, HRF and FIVES (CC BY 4.0)",
    "data_license": """\
These weights were trained on three public data sets, each under CC BY 4.0
(https://creativecommons.org/licenses/by/4.0/). Their photographs and labels are the work of their authors, and are not
part of this bundle. They were cropped, rescaled and enhanced for training.

CHASE_DB1: Fraz et al. 2012, doi 10.1109/TBME.2012.2205687
HRF:       Budai et al. 2013, doi 10.1155/2013/154860
FIVES:     Jin et al. 2022, figshare 19688169 (20 photographs, recompressed as JPEG)
""",
}
RELEASE: Config = {
    "pretrained": False,
    "split": "all",
    "validation": ["13l", "13r", "14l", "14r", "15_dr", "15_g", "15_h", "fives/3_a", "fives/4_a", "fives/5_a"],
    "steps_per_epoch": 250,
    "val_interval": 4,
    "patience": None,
}

GENERAL = OPEN_DATA | {
    "title": "Lean U-Net",
    "description": "The fastest and most accurate model, for colour and red-free fundus photographs.",
    "references": [],
    "changelog": {"0.1.0": "First release."},
    "network": make(".networks.LeanUNet", norm=["batch", {"momentum": 0.02}]),
    "demo_epochs": 4,
    "optimizer": ".training.Muon",
    "settings": {"batch_size": 12, "patch_size": 96, "learning_rate": 0.001, "weight_decay": 0.05},
    "zoom": 1.4,
    "augmentations": [make(".training.RandAppearanced", keys="image", disease=0.2, camera=0.25)],
    "overlays": {"train_release": RELEASE | {"epochs": 96, "learning_rate": 0.006, "val_interval": 12}},
}


EPOCHS = 56  # of 250 steps: over 90 minutes of one core for either network
ABLATION_STEPS = 2000
_LAYERS = {"in_channels": 3, "norm": ["batch", {"momentum": 0.02}]}
_PAPER_NETWORKS: dict[str, Config] = {
    "efdg": {
        "network": make(".networks.EFDGUNet", **_LAYERS, dropout=0.0, hub_training_keys=192),
        "loss": SEGMENTATION_LOSS,
    },
    "gcc": {
        "network": make(".networks.GCCUNet", **_LAYERS),
        "loss": make(".training.SelectorLoss", loss=SEGMENTATION_LOSS, network="@network_def"),
    },
}
_BATCHES: dict[str, Config] = {"efdg": {}, "gcc": {"batch_size": 8, "patch_size": 64}}


def on_open_data(paper: str, demo_epochs: int) -> Config:
    """A paper's network, trained as ``general`` is, for fine-tuning."""
    title, reference = PAPERS[paper]
    own = {
        "title": title,
        "description": f"{title} for colour and red-free fundus photographs.",
        "references": [f"{title}, {reference}"],
        "changelog": {
            "0.1.0": "First release.",
            "0.2.0": "Faster tiling, and evaluation under torchrun.",
            "0.3.0": "New weights, on colour input, that use every mechanism of the network.",
        },
        "demo_epochs": demo_epochs,
        "settings": {"learning_rate": 0.001, "weight_decay": 0.05, **_BATCHES[paper]},
        "zoom": 1.6,
        "overlays": {"train_release": RELEASE | {"epochs": EPOCHS, "learning_rate": 0.008, "val_interval": 14}},
    }
    return GENERAL | _PAPER_NETWORKS[paper] | own


NATIVE_DIAMETERS = {"drive": 540, "stare": 650, "chase": 920}
TERMS = {
    "drive": "DRIVE (Staal et al. 2004, doi 10.1109/TMI.2004.825627) is for research and education. Research use only.",
    "stare": "STARE (Hoover et al. 2000, doi 10.1109/42.845178) states no licence. Research use only.",
    "chase": "CHASE_DB1 (Fraz et al. 2012, doi 10.1109/TBME.2012.2205687) is under CC BY 4.0.",
}


def literal_recipe(paper: str, data_set: str) -> Config:
    """The overlay that trains as the paper says: on grey 48 px patches at the camera's own scale, with Adam."""
    diameter, steps = NATIVE_DIAMETERS[data_set], "train#preprocessing#transforms"
    shared = {
        "network_def": make(f".networks.{PAPERS[paper][0].replace('-', '')}"),
        "pipeline#diameter": diameter,
        "pipeline#clahe_clip": 2.0,
        "pipeline#tile": 48,
        "pipeline#flips": False,
        "patch_size": 48,
        "train_on_all": False,
        "validate_on_all": False,
        "val_interval": 1,
        "weight_decay": 0.0,
        "loss": make(".training.StructureLoss", loss=make("torch.nn.BCEWithLogitsLoss")),
        "optimizer#_target_": "torch.optim.Adam",
    }
    if paper == "gcc":
        still = {"flips": False, "rotation": 0, "zoom": 1, "elastic": 0, "optical": 0}
        return shared | {
            "pipeline#channel": "luminance",
            "pipeline#gamma": 1 / 1.2,
            "epochs": 60,
            "steps_per_epoch": 15_000 // 32,
            "batch_size": 32,
            "learning_rate": 5e-4,
            "patience": 10,
            f"{steps}#5": make(".training.RandPatchd", keys=BOTH, size=48, **still),
            f"{steps}#6": PLAIN_TENSORS,
        }
    photographs = len(public_set(data_set).splits["efdg"]["training"].split())
    per_level = 1 / 25  # of the standardised picture, for a step of one in eight bits
    return shared | {
        "pipeline#channel": "green",
        "epochs": 100,
        "steps_per_epoch": photographs * (diameter // 48) ** 2 // 16,
        "batch_size": 16,
        "learning_rate": 1e-4,
        "patience": None,
        "train#handlers#1": make(".training.PlateauSchedule", optimizer="@optimizer", evaluator="@validate#evaluator"),
        f"{steps}#5": make(".training.RandPatchd", keys=BOTH, size=48, on_grid=True, rotation=170, zoom=1),
        f"{steps}#6": compose(
            make("RandGaussianSmoothd", keys="image", sigma_x=[0.8, 1.4], sigma_y=[0.8, 1.4], prob=0.5),
            make("RandGaussianNoised", keys="image", std=round(50**0.5 * per_level, 2), prob=0.5),
            make("RandScaleIntensityd", keys="image", factors=0.2, prob=0.5),
            make("RandShiftIntensityd", keys="image", offsets=0.2 * 100 * per_level, prob=0.5),
            PLAIN_TENSORS,
        ),
    }


def on_benchmark(paper: str, data_set: str) -> Config:
    """A paper's whole network, from scratch, on that paper's split of one set."""
    (title, reference), known = PAPERS[paper], public_set(data_set)
    return _PAPER_NETWORKS[paper] | {
        "title": f"{title} on {known.title}",
        "description": f"{title}, trained on its paper's split of {known.title}, for comparisons on that set.",
        "references": [f"{title}, {reference}"],
        "changelog": {"0.1.0": "First release."},
        "data_set": data_set,
        "split": paper,
        "data_source": TERMS[data_set],
        "data_license": f"{TERMS[data_set]}\nIts photographs and labels are not part of this bundle: {known.site}\n",
        "demo_epochs": 0,
        "optimizer": ".training.Muon",
        "settings": {"pretrained": False, "steps_per_epoch": 250, "val_interval": 100, "patience": None}
        | {"epochs": EPOCHS, "learning_rate": 0.008, "weight_decay": 0.05, **_BATCHES[paper]}
        | {"train_on_all": paper == "gcc", "validate_on_all": True},
        "pipeline": {"flips": True, "overlap": 0.25},
        "zoom": 1.6,
        "augmentations": GENERAL["augmentations"],
        "overlays": {"train_paper": literal_recipe(paper, data_set)},
    }


BUNDLES: dict[str, Config] = {
    "general": GENERAL,
    "efdg": on_open_data("efdg", 4),
    "gcc": on_open_data("gcc", 4),
    **{f"{paper}_{data_set}": on_benchmark(paper, data_set) for paper in PAPERS for data_set in NATIVE_DIAMETERS},
}
