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

OPEN_DATA: Config = {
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
    "never_worse": False,
}

APPEARANCE = make(".training.RandAppearanced", keys="image", disease=0.2, camera=0.25)
_LISTED = {key: value for key, value in RELEASE.items() if key not in ("split", "validation")}  # the list has the parts

_IN_FOCUS = {f"train#preprocessing#transforms#6#{name}": 0 for name in ("pale", "defocus")}
_CONSISTENT = {
    "loss": make(".training.ConsistencyLoss", loss=SEGMENTATION_LOSS),
    "train#inferer": make(".training.TwinInferer", twins="$@batch_size // 3", mixed_precision="@mixed_precision"),
}

GENERAL: Config = OPEN_DATA | {
    "title": "Lean U-Net",
    "description": "The fastest model, with true widths and whole trees, for colour and red-free photographs.",
    "references": [],
    "changelog": {
        "0.1.0": "First release.",
        "0.3.0": "A smaller network, with whole trees and true widths, also under blur.",
    },
    "data_source": "CHASE_DB1, HRF, FIVES, IDRiD and RIDB (CC BY 4.0)",
    "data_license": OPEN_DATA["data_license"].replace("three", "five")
    + """\
IDRiD:     Porwal et al. 2018, doi 10.3390/data3030025 (reduced to a third; its vessels were model-labelled)
RIDB:      Mendeley Data, doi 10.17632/tjw3zwntv6 (its vessels were model-labelled)
""",
    "network": make(".networks.LeanUNet", features=[16, 32, 48, 64], depth=1, norm=["batch", {"momentum": 0.02}]),
    "demo_epochs": 4,
    "optimizer": ".training.Muon",
    "settings": {"batch_size": 12, "patch_size": 96, "learning_rate": 0.001, "weight_decay": 0.05},
    "zoom": 1.6,
    "augmentations": [APPEARANCE | {"edges": 0.1, "pale": 0.12, "defocus": 0.5}],
    "overlays": {
        "train_teacher": _LISTED
        | _IN_FOCUS
        | {"network_def#features": [16, 32, 64, 96], "network_def#depth": 2}
        | {"epochs": 64, "learning_rate": 0.006, "val_interval": 64},
        "train_student": _LISTED
        | _IN_FOCUS
        | _CONSISTENT
        | {"epochs": 128, "learning_rate": 0.006, "val_interval": 128},
        "train_release": _LISTED
        | _CONSISTENT
        | {"pretrained": True, "epochs": 120, "batch_size": 24, "learning_rate": 0.004, "val_interval": 120},
    },
}


EPOCHS = 56  # of 250 steps: about two hours of one core for either network, or 50 minutes with bfloat16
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
    """A paper's network, trained on the observers' labels of the open data, for fine-tuning."""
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
        "augmentations": [APPEARANCE],
        "overlays": {"train_release": RELEASE | {"epochs": EPOCHS, "learning_rate": 0.008, "val_interval": 14}},
    }
    return GENERAL | OPEN_DATA | _PAPER_NETWORKS[paper] | own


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
        "changelog": {"0.1.0": "First release.", "0.3.0": "New weights, from a longer run."},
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
        "augmentations": [APPEARANCE],
        "overlays": {"train_paper": literal_recipe(paper, data_set)},
    }


_SELF_TRAINED: Config = GENERAL | {
    "changelog": {"0.3.0": "First release."},
    "network": GENERAL["network"]
    | {"in_channels": 4, "out_channels": 2, "features": [16, 32, 48, 64, 96], "depth": [1, 1, 2, 2, 2]},
    "demo_epochs": 2,
    "settings": GENERAL["settings"] | {"batch_size": 4, "patch_size": 256},
}
_SECOND_ROUND = _LISTED | {"pretrained": True, "learning_rate": 0.004}

ARTERY_VEIN = _SELF_TRAINED | {
    "title": "Artery and vein",
    "task": "Tell arteries from veins in fundus photographs",
    "description": "Divides the vessels into arteries and veins. Research use only.",
    "data_source": "HRF's artery and vein labels, which state no licence. Research use only.",
    "data_license": """\
Research use only. These weights learned from the artery and vein labels of HRF (Hemelings et al. 2019, doi
10.1016/j.compmedimag.2019.05.004), which are published for use with citation, and state no licence.

"""
    + GENERAL["data_license"].replace("These weights were trained on", "The photographs are those of"),
    "loss": make(".training.VesselClassLoss"),
    "zoom": [0.8, 1.6],
    "patches": {"spread": 0.8},
    "augmentations": [APPEARANCE | {"disease": 0.15}],
    "overlays": {
        "train_teacher": _LISTED | {"epochs": 40, "learning_rate": 0.006, "val_interval": 40},
        "train_student": _SECOND_ROUND | {"epochs": 72, "val_interval": 72},
        "train_release": _SECOND_ROUND
        | {"train#preprocessing#transforms#5#stretch": 1.3}
        | {"train#preprocessing#transforms#6#fade": 0.3, "train#preprocessing#transforms#6#pale": 0.25}
        | {"epochs": 160, "batch_size": 8, "val_interval": 160},
    },
}

_WIDE_PUPIL = {"train#preprocessing#transforms#6#small_pupil": 0}
_HAZY = {"train#preprocessing#transforms#5#spread": 0.65, "train#preprocessing#transforms#6#haze": 0.3}
DISC_FOVEA = _SELF_TRAINED | {
    "title": "Optic disc and fovea",
    "task": "Find the optic disc and the fovea in fundus photographs",
    "description": "Finds the optic disc's outline and the fovea, and so the eye's side.",
    "data_license": GENERAL["data_license"]
    .replace("; its vessels were model-labelled", "")
    .replace(" (its vessels were model-labelled)", ""),
    # Without Dice the probabilities stay honest, so a fovea that disease hides still has a low, wide peak.
    "loss": make(".training.StructureLoss", loss=make("torch.nn.BCEWithLogitsLoss")),
    "zoom": [0.75, 1.8],
    "patches": {"rotation": 25, "spread": 0.55},
    "augmentations": [
        make(".training.RandViewd", keys=BOTH, diameter="$@pipeline.diameter"),
        APPEARANCE | {"disease": 0.1},
    ],
    "overlays": {
        "train_teacher": _LISTED
        | _WIDE_PUPIL
        | {"loss": SEGMENTATION_LOSS}
        | {"epochs": 16, "learning_rate": 0.006, "val_interval": 16},
        "train_student": _SECOND_ROUND | _WIDE_PUPIL | {"epochs": 60, "val_interval": 60},
        "train_pupil": _SECOND_ROUND | {"epochs": 28, "learning_rate": 0.002, "val_interval": 28},
        "train_haze": _SECOND_ROUND | _HAZY | {"epochs": 56, "learning_rate": 0.003, "val_interval": 56},
        "train_release": _SECOND_ROUND | _HAZY | {"epochs": 120, "batch_size": 8, "val_interval": 120},
    },
}

BUNDLES: dict[str, Config] = {
    "artery_vein": ARTERY_VEIN,
    "disc_fovea": DISC_FOVEA,
    "general": GENERAL,
    "efdg": on_open_data("efdg", 4),
    "gcc": on_open_data("gcc", 4),
    **{f"{paper}_{data_set}": on_benchmark(paper, data_set) for paper in PAPERS for data_set in NATIVE_DIAMETERS},
}
