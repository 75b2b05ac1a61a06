"""The one template of every bundle's configs. Run ``python -m tools.write_bundles`` after changing it or ``recipes``.

``pipeline.json`` and ``model.pt`` come from a training run, and the model card is written by its author.
"""

import json
from pathlib import Path
from typing import Any

from monai_vessel import __version__
from monai_vessel.imaging import Pipeline
from monai_vessel.training.run_folder import input_format, output_format
from tools.recipes import BUNDLES, Config, compose, make

ROOT = Path(__file__).parents[1]

DEMO = "monai_vessel.training.is_demo(monai_vessel.training.running_config())"
CHECK = "$monai_vessel.training.check_command_line()"
PIPELINE = make(".imaging.Pipeline.load", path="$monai_vessel.inference.bundle.pipeline_file(@bundle_root)")
LOAD_IMAGE = make(".transforms.LoadImageRGBd", keys="image", dtype="uint8")
LOAD_LABEL = make(".transforms.LoadMaskd", keys="label", dtype="int8", structures="$@pipeline.outputs")
PREPARE_IMAGE = make(
    ".transforms.PrepareFundusd",
    keys="image",
    pipeline="@pipeline",
    input_masks="$monai_vessel.inference.workflow.input_masks",
)
DECODE = make(".transforms.DecodeLogitsd", keys="pred", pipeline="@pipeline")
PROBABILITY_AND_FOV = compose(DECODE | {"probabilities": True, "fov_key": "fov"})
TILES = make(".inference.inferer.TileInferer", pipeline="@pipeline")
LOAD_WEIGHTS = make(
    "CheckpointLoader", load_path="@weights", load_dict={"model": "@network"}, map_location="cpu", strict=True
)


def labelled(structures: str) -> Config:
    """The preprocessing for scoring, with the label's channels named by an attribute of the pipeline."""
    return compose(
        LOAD_IMAGE,
        LOAD_LABEL | {"structures": f"$@pipeline.{structures}"},
        make(".transforms.LoadMaskd", keys="fov", dtype="uint8", vessels=False, allow_missing_keys=True),
        make(".transforms.EnsureFundusLayoutd", keys=["image", "label", "fov"], allow_missing_keys=True),
        PREPARE_IMAGE,
    )


def frame(name: str, settings: Config, parts: Config, verb: str, engine: str) -> Config:
    """What every config shares: settings first, then the network, the parts, and the entry points."""
    return {
        "bundle_root": f"bundles/{name}",
        "dataset_dir": None,
        **settings,
        "network_def": BUNDLES[name]["network"],
        "imports": [
            f"$import monai_vessel{part}"
            for part in ("", ".inference.bundle", ".inference.workflow", ".networks.running", ".training")
        ],
        "weights": "$@bundle_root + '/models/model.pt'",
        "pipeline": PIPELINE,
        "device": "$monai_vessel.networks.running.choose_device()",
        "network": "$monai_vessel.networks.running.place(@network_def, @device)",
        "initialize": [CHECK],
        **parts,
        "run": f"$monai_vessel.training.run_engine('{engine}')",
        verb: "@run",
    }


def evaluator(prefix: str = "@", network: str = "@network", **arguments: Any) -> Config:
    parts = {"val_data_loader": "dataloader", "inferer": "inferer", "postprocessing": "postprocessing"}
    references = {argument: prefix + part for argument, part in parts.items()}
    return make("SupervisedEvaluator", device="@device", network=network, **references, **arguments)


def train(name: str) -> Config:
    settings = {
        "data_list": None,
        "data_set": BUNDLES[name]["data_set"],
        "output_dir": "runs",
        "resume": None,
        "pretrained": True,
        "split": BUNDLES[name]["split"],
        "validation": 0.2,
        "train_on_all": False,
        "validate_on_all": False,
        "epochs": f"${BUNDLES[name]['demo_epochs']} if {DEMO} else 20",
        "steps_per_epoch": 50,
        "batch_size": 16,
        "patch_size": "$@pipeline.tile",
        "learning_rate": 0.0005,
        "weight_decay": 0.01,
        "late_attention": 0.0,
        "val_interval": 1,
        "patience": 8,
        "never_worse": True,
        "seed": 0,
        "mixed_precision": True,
        "workers": 0,
    } | BUNDLES[name]["settings"]
    both, patches = ["image", "label"], {"zoom": BUNDLES[name]["zoom"], **BUNDLES[name].get("patches", {})}
    training = {
        "preprocessing": compose(
            LOAD_IMAGE,
            LOAD_LABEL,
            make(".transforms.EnsureFundusLayoutd", keys=both),
            PREPARE_IMAGE | {"keys": both, "fov_key": "fov"},
            make("ToTensord", keys=[*both, "fov"], track_meta=False),
            make(".training.RandPatchd", keys=both, size="@patch_size", **patches),
            *BUNDLES[name]["augmentations"],
        ),
        "dataset": make(
            "CacheDataset", data="$@data.training", transform="@train#preprocessing", copy_cache=False, progress=False
        ),
        "sampler": make(
            "torch.utils.data.RandomSampler",
            data_source="@train#dataset",
            num_samples="$@steps_per_epoch * @batch_size",
        ),
        "dataloader": make(
            "DataLoader",
            dataset="@train#dataset",
            sampler="@train#sampler",
            batch_size="@batch_size",
            num_workers="@workers",
            multiprocessing_context="$monai_vessel.training.worker_start_method(@workers)",
        ),
        "inferer": make(".training.PatchInferer", mixed_precision="@mixed_precision"),
        "handlers": [
            make(".training.SeedEachEpoch", seed="@seed"),
            make(".training.CosineSchedule", optimizer="@optimizer", peak="@learning_rate"),
            make(".training.LateAttention", network="@network_def", share="@late_attention"),
            make(".training.StopOnNaN"),
            make(".training.Progress"),
            make("ValidationHandler", validator="@validate#evaluator", interval="@val_interval"),
            make(
                ".training.Run",
                network="@network_def",
                pipeline="@pipeline",
                evaluator="@validate#evaluator",
                output_dir="@output_dir",
                weights="$@weights if @pretrained else None",
                resume="@resume",
                patience="@patience",
                never_worse="@never_worse",
            ),
        ],
        "trainer": make(
            "SupervisedTrainer",
            device="@device",
            max_epochs="@epochs",
            train_data_loader="@train#dataloader",
            network="@network",
            loss_function="@loss",
            optimizer="@optimizer",
            inferer="@train#inferer",
            train_handlers="@train#handlers",
            amp="$@mixed_precision and str(@device).startswith('cuda')",
            decollate=False,
            optim_set_to_none=True,
        ),
    }
    validation = {
        "preprocessing": labelled("outputs"),
        "dataset": make("CacheDataset", data="$@data.validation", transform="@validate#preprocessing", progress=False),
        "dataloader": make("DataLoader", dataset="@validate#dataset"),
        "inferer": TILES,
        "postprocessing": PROBABILITY_AND_FOV,
        "key_metric": {"f1": make(".metrics.BestF1", structures="$@pipeline.outputs")},
        "evaluator": evaluator("@validate#", "@network_def", key_val_metric="@validate#key_metric"),
    }
    keys = ("dataset_dir", "data_list", "split", "validation", "seed", "data_set", "train_on_all", "validate_on_all")
    data = {key: f"@{key}" for key in keys}
    channels = {"in_channels": "$@pipeline.channels", "out_channels": "$len(@pipeline.outputs)"}
    parts = {
        "network_def": BUNDLES[name]["network"] | channels,
        "pipeline": PIPELINE | BUNDLES[name].get("pipeline", {}),
        "initialize": [CHECK, "$monai_vessel.training.announce()", "$monai.utils.set_determinism(@seed)"],
        "data": make(".training.TrainingData", **data, structures="$@pipeline.outputs"),
        "loss": BUNDLES[name]["loss"],
        "optimizer": make(
            BUNDLES[name]["optimizer"],
            params="$@network.parameters()",
            lr="@learning_rate",
            weight_decay="@weight_decay",
        ),
        "train": training,
        "validate": validation,
    }
    return frame(name, settings, parts, "training", "train#trainer")


def inference(name: str) -> Config:
    parts = {
        "preprocessing": compose(LOAD_IMAGE, make(".transforms.EnsureFundusLayoutd", keys="image"), PREPARE_IMAGE),
        "dataset": make(
            "Dataset",
            data="$monai_vessel.inference.workflow.photographs_in(@dataset_dir, @output_dir)",
            transform="@preprocessing",
        ),
        "dataloader": make(".inference.workflow.SkipUnreadable", loader=make("DataLoader", dataset="@dataset")),
        "inferer": make(".inference.exported.ExportInferer", pipeline="@pipeline", bundle_root="@bundle_root"),
        "postprocessing": compose(
            DECODE,
            make(".inference.workflow.SaveImageMaskd", keys="pred", overwrite="@overwrite", bundle_root="@bundle_root"),
        ),
        "handlers": [LOAD_WEIGHTS],
        "evaluator": evaluator(val_handlers="@handlers"),
        "finalize": ["$@dataloader.raise_failures()"],
    }
    return frame(name, {"output_dir": "out", "overwrite": False}, parts, "inference", "evaluator")


def evaluate(name: str) -> Config:
    parts = {
        "preprocessing": labelled("structures"),
        "dataset": make(
            "Dataset",
            data="$monai_vessel.inference.workflow.cases_to_score("
            "@dataset_dir, @data_list, @split, @part, @data_set, @pipeline.structures)",
            transform="@preprocessing",
        ),
        "dataloader": make("DataLoader", dataset="@dataset"),
        "inferer": TILES,
        "postprocessing": PROBABILITY_AND_FOV,
        "protocol": {
            "predictions": "@weights",
            "labels": "$str(@data_list or @dataset_dir)",
            "split": "@split",
            "part, if the data has parts": "@part",
            "region": "inside the FOV (the data's masks, or else found in the photographs)",
        },
        "scores": make(".metrics.VesselScores", pipeline="@pipeline"),
        "key_metric": {"f1": make(".metrics.VesselScores", names="f1", pipeline="@pipeline")},
        "handlers": [
            LOAD_WEIGHTS,
            make(".reports.handler.ScoreReport", scores="@scores", protocol="@protocol", output_dir="@output_dir"),
        ],
        "evaluator": evaluator(
            key_val_metric="@key_metric", additional_metrics={"scores": "@scores"}, val_handlers="@handlers"
        ),
    }
    settings = {
        "data_list": None,
        "data_set": BUNDLES[name]["data_set"],
        "output_dir": None,
        "split": BUNDLES[name]["split"],
        "part": "test",
    }
    return frame(name, settings, parts, "evaluation", "evaluator")


MULTI_GPU = {
    "+imports": ["$import monai_vessel.training.parallel"],
    "+initialize": ["$monai_vessel.training.parallel.join()"],
    "device": "$monai_vessel.training.parallel.join()",
    "network": "$monai_vessel.training.parallel.replicate(monai_vessel.networks.running.place(@network_def, @device))",
    "finalize": ["$torch.distributed.destroy_process_group()"],
}

LOGGING = """[loggers]
keys=root,monai_vessel,ignite

[handlers]
keys=console

[formatters]
keys=plain

[logger_root]
level=WARNING
handlers=console

[logger_monai_vessel]
level=INFO
handlers=
qualname=monai_vessel

[logger_ignite]
level=CRITICAL
handlers=
qualname=ignite

[handler_console]
class=StreamHandler
formatter=plain
args=(sys.stdout,)

[formatter_plain]
format=%(message)s
"""


def metadata(name: str) -> Config:
    bundle, pipeline = BUNDLES[name], Pipeline.load(ROOT / "bundles" / name / "configs" / "pipeline.json")
    tensor = {
        "type": "image",
        "num_channels": 1,
        "spatial_shape": [pipeline.tile] * 2,
        "dtype": "float32",
        "is_patch_data": True,
    }
    return {
        "schema": "https://github.com/Project-MONAI/MONAI-extra-test-data/releases/download/0.8.1/meta_schema_20240725.json",
        "version": max(bundle["changelog"]),
        "changelog": bundle["changelog"],
        "monai_version": "1.6.2",
        "pytorch_version": "2.15.0",
        "numpy_version": "2.6.0",
        "required_packages_version": {"monai_vessel": __version__, "pytorch-ignite": "0.5.5"},
        "bundle": name,
        "name": bundle["title"] + " retinal vessel" * ("task" not in bundle) + " segmentation",
        "task": bundle.get("task", "Segment the blood vessels in fundus photographs"),
        "description": bundle["description"],
        "authors": "The monai_vessel authors",
        "copyright": "Copyright (c) The monai_vessel authors",
        "data_source": bundle["data_source"],
        "data_type": "2D photographs",
        "intended_use": "Research software, not a medical device.",
        "references": bundle["references"],
        "network_data_format": {
            "inputs": {
                "image": tensor | {"format": "magnitude", "modality": "OP", "value_range": []} | input_format(pipeline)
            },
            "outputs": {"pred": tensor | {"format": "raw", "value_range": []} | output_format(pipeline)},
        },
    }


def files() -> dict[Path, str]:
    """The text of every file that the template owns."""
    texts: dict[Path, str] = {}
    for name, bundle in BUNDLES.items():
        configs = {"train": train(name), "inference": inference(name), "evaluate": evaluate(name)}
        configs |= bundle["overlays"] | {"multi_gpu_train": MULTI_GPU, "metadata": metadata(name)}
        folder = ROOT / "bundles" / name
        texts |= {
            folder / "configs" / f"{key}.json": json.dumps(value, indent=4) + "\n" for key, value in configs.items()
        }
        texts[folder / "configs" / "logging.conf"] = LOGGING
        texts[folder / "docs" / "data_license.txt"] = bundle["data_license"]
        texts[folder / "LICENSE"] = (ROOT / "LICENSE").read_text(encoding="utf-8")
    return texts


if __name__ == "__main__":
    for path, text in files().items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
