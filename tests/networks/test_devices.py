"""Choosing a device. A GPU is imitated: the CPU build of torch fails at its first use, as an unsupported one does."""

import pytest
import torch

from monai_vessel import Segmenter
from monai_vessel.data import synthetic_fundus
from monai_vessel.errors import VesselError
from monai_vessel.networks import running
from monai_vessel.training.parallel import backend_for
from tests.helpers import dice

EYE = synthetic_fundus(0, (150, 170)).photograph


def test_a_gpu_that_runs_no_kernel_gives_the_cpu_and_one_line(quick_bundle, monkeypatch, caplog):
    def no_kernel(*_):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nand more lines")

    ones = torch.ones
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr("shutil.which", lambda name: name)
    with monkeypatch.context() as patch:
        patch.setattr(torch, "ones", lambda *size, device: ones(*size))  # memory can be had
        patch.setattr(torch.nn.functional, "conv2d", no_kernel)
        assert running.choose_device().type == "cpu"
        with pytest.raises(VesselError, match="no kernel image"):
            running.choose_device("cuda")
    assert [len(message.splitlines()) for message in caplog.messages] == [1]
    assert Segmenter(quick_bundle)(EYE).mask.any()


@pytest.mark.parametrize(
    ("name", "processes", "devices", "backend"),
    [
        ("auto", 2, ["cuda:0", "cuda:1"], "nccl"),
        ("cuda", 3, ["cuda:0", "cuda:1", "cuda:0"], "gloo"),
        ("cuda:1", 2, ["cuda:1", "cuda:1"], "gloo"),
        ("cpu", 2, ["cpu", "cpu"], "gloo"),
    ],
)
def test_processes_on_a_host_with_two_gpus(name, processes, devices, backend, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(running, "_prove", lambda device: None)
    monkeypatch.setenv("LOCAL_WORLD_SIZE", str(processes))
    chosen = [running.device_of_process(name, rank) for rank in range(processes)]
    assert (list(map(str, chosen)), {backend_for(name, device) for device in chosen}) == (devices, {backend})


def test_mps_by_name():
    if torch.backends.mps.is_available():
        assert dice(Segmenter(device="mps")(EYE).mask, Segmenter(device="cpu")(EYE).mask) > 0.99
    else:
        with pytest.raises(VesselError, match="'mps' cannot be used"):
            Segmenter(device="mps")
