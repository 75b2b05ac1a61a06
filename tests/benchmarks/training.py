"""Seconds a training step, data included: a bundle's own, and the same network as MONAI's tutorials would train it."""

import time
from itertools import islice
from tempfile import TemporaryDirectory

import numpy as np
import torch
from ignite.engine import Events
from monai import transforms
from monai.bundle import ConfigWorkflow
from monai.data import CacheDataset, DataLoader
from monai.losses import DiceCELoss

from monai_vessel import transforms as ours
from monai_vessel.inference.bundle import Bundle
from monai_vessel.training import worker_start_method

BOTH = ["image", "label"]
PATCHES = 4  # cut from each augmented picture
WORKERS = {"cpu": 0, "cuda": 8}


def pace(times, device):
    """Workers deliver in bursts, so their steps are averaged, once what they drew ahead is used up."""
    return float(np.mean(np.diff(times[3 * WORKERS[device] :])) if WORKERS[device] else np.median(np.diff(times[1:])))


def bundle_step(name, folder, steps, device):
    root, times = Bundle(name).root, []
    with TemporaryDirectory() as runs:
        settings = {"bundle_root": str(root), "dataset_dir": str(folder), "output_dir": runs, "device": device}
        settings |= {"workers": WORKERS[device], "steps_per_epoch": 2 * steps, "never_worse": False}
        workflow = ConfigWorkflow(str(root / "configs" / "train.json"), logging_file=False, **settings)
        workflow.initialize()
        trainer = workflow.trainer
        trainer.add_event_handler(Events.ITERATION_COMPLETED, lambda: times.append(time.perf_counter()))
        trainer.add_event_handler(Events.ITERATION_COMPLETED(once=steps + 2), trainer.interrupt)
        trainer.run()
    return pace(times, device), trainer.data_loader.batch_size


def plain_step(name, cases, steps, device):
    bundle = Bundle(name)
    settings, network = bundle.config("train"), bundle.network().to(device).train()
    size = settings["patch_size"] if isinstance(settings["patch_size"], int) else bundle.pipeline.tile
    augment = [
        *(ours.LoadImageRGBd("image"), ours.LoadMaskd("label"), ours.EnsureFundusLayoutd(BOTH)),
        ours.PrepareFundusd(BOTH, bundle.pipeline),
        transforms.RandFlipd(BOTH, 0.5, 0),
        transforms.Rand2DElasticd(BOTH, (24, 24), (0, 1), prob=1.0, rotate_range=np.pi, scale_range=0.3),
        transforms.RandGaussianSmoothd("image", prob=0.25),
        transforms.RandScaleIntensityd("image", 0.3, 1.0),
        transforms.RandShiftIntensityd("image", 0.5, prob=1.0),
        transforms.RandGaussianNoised("image", 0.3),
        transforms.RandSpatialCropSamplesd(BOTH, size, PATCHES),
    ]
    dataset = CacheDataset([case.as_item() for case in cases], transforms.Compose(augment), progress=False)
    pictures, order = settings["batch_size"] // PATCHES, [*range(len(cases))] * 1000
    workers = {"num_workers": WORKERS[device], "multiprocessing_context": worker_start_method(WORKERS[device])}
    loader = DataLoader(dataset, batch_size=pictures, sampler=order, **workers)
    optimizer, loss, times = torch.optim.AdamW(network.parameters()), DiceCELoss(sigmoid=True, batch=True), []
    scaler = torch.GradScaler(enabled=device == "cuda")
    for batch in islice(loader, steps + 2):
        optimizer.zero_grad()
        with torch.autocast(device, enabled=device == "cuda"):
            value = loss(network(batch["image"].to(device)), batch["label"].to(device))
        scaler.scale(value).backward()
        scaler.step(optimizer)
        scaler.update()
        value.item()
        times.append(time.perf_counter())
    return pace(times, device)
