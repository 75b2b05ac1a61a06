"""One of the processes of the distributed test."""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from torch import distributed

from monai_vessel.data import synthetic_fundus
from monai_vessel.metrics import VesselMetric


def batch():
    cases = [synthetic_fundus(seed, (120, 140)) for seed in range(3)]
    label, fov = (torch.from_numpy(np.stack([case[i].T[None] for case in cases])).float() for i in (1, 2))
    noise = torch.randn(label.shape, generator=torch.Generator().manual_seed(0))
    return (noise + 3.5 * label - 1.5).sigmoid(), label, fov


if __name__ == "__main__":
    distributed.init_process_group("gloo")
    rank, metric = distributed.get_rank(), VesselMetric()
    metric(*(tensor[rank::2] for tensor in batch()))
    Path(sys.argv[1], str(rank)).write_text(json.dumps(metric.aggregate()))
    distributed.destroy_process_group()
