import os
import subprocess

import pytest
import torch

from wearlab.io.errors import WearlabError
from wearlab.nn import device as devices
from wearlab.nn import nvidia
from wearlab.nn.device import can_compile, describe, exact, pick_device, precision_of

CPU, CUDA = torch.device("cpu"), torch.device("cuda")
OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 11040). Please update your GPU driver"


@pytest.fixture
def machine(monkeypatch):
    """Stands in for nvidia-smi and for torch.cuda."""
    for name in (*nvidia.SLURM_COUNTS, *nvidia.SLURM_IDS, "CUDA_VISIBLE_DEVICES", "CC", "CXX"):
        monkeypatch.delenv(name, raising=False)

    def init():
        raise RuntimeError(OLD_DRIVER)

    def build(smi=None, status=0, cuda="13.2", capability=None, tools=(), **environment):
        monkeypatch.setattr("shutil.which", lambda name: name if name in tools or (smi and "smi" in name) else None)
        monkeypatch.setattr("subprocess.run", lambda query, **_: subprocess.CompletedProcess(query, status, smi))
        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
        monkeypatch.setattr(torch.cuda, "init", init)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: capability is not None)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "A card")
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_80", "sm_90a", "sm_120", "compute_120"])
        for name, value in environment.items():
            monkeypatch.setenv(name, value)

    return build


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ({"smi": "Tesla T4, 470.82\n"}, r"Tesla T4, driver 470\.82.*too old.*Update the driver"),
        ({"smi": "Tesla T4, 580.1\n", "cuda": None}, "built without CUDA"),
        ({"smi": "Failed to initialize NVML: Driver/library version mismatch", "status": 18}, "Restart"),
        ({"capability": (6, 1)}, r"capability 6\.1.*older CUDA"),
        ({"SLURM_GPUS_PER_NODE": "a100:2"}, "asked Slurm"),
        ({"SLURM_JOB_GPUS": "0", "CUDA_VISIBLE_DEVICES": "NoDevFiles"}, "asked Slurm"),
    ],
)
def test_a_gpu_that_should_work_and_does_not_stops_the_command(machine, state, cause):
    machine(**state)
    for name in (None, "auto", "cuda"):
        with pytest.raises(WearlabError, match=f"{cause}.*--device cpu"):
            pick_device(name)
    assert pick_device("cpu") == CPU


@pytest.mark.parametrize(
    ("state", "device"),
    [
        ({}, CPU),
        ({"smi": "No devices were found", "status": 6}, CPU),
        ({"smi": "Tesla T4, 470.82", "SLURM_GPUS": "1", "CUDA_VISIBLE_DEVICES": ""}, CPU),
        ({"SLURM_GPUS_PER_NODE": "0"}, CPU),
        ({"capability": (8, 9)}, CUDA),
        ({"capability": (13, 0)}, CUDA),
    ],
)
def test_a_sound_machine_gets_its_best_device(machine, state, device):
    machine(**state)
    assert pick_device() == device
    for name in ("cuda:1", "cuda:x", "gpu"):
        with pytest.raises(WearlabError, match="no device"):
            pick_device(name)


def test_compiling_needs_a_recent_card_triton_and_a_compiler(machine, monkeypatch, tmp_path):
    monkeypatch.setattr("sysconfig.get_path", lambda _: os.fspath(tmp_path))
    monkeypatch.setattr(devices, "find_spec", lambda _: None)
    machine(capability=(6, 1))
    assert "6.1" in can_compile(CUDA)
    machine(capability=(8, 0))
    assert "Triton is not" in can_compile(CUDA)
    monkeypatch.setattr(devices, "find_spec", lambda _: object())
    assert "no C compiler" in can_compile(CUDA) and "no C++ compiler" in can_compile(CPU)
    machine(capability=(8, 0), tools=["gcc"])
    assert "headers" in can_compile(CUDA)
    (tmp_path / "Python.h").touch()
    assert can_compile(CUDA) is None
    assert describe(CUDA, "float32") == "cuda (A card) in float32" and precision_of(CPU, "bfloat16") == "bfloat16"


def test_exact_turns_off_autocast_and_tf32_and_puts_them_back():
    def state():
        matmul, conv = torch.backends.cuda.matmul, torch.backends.cudnn.conv
        return matmul.allow_tf32, matmul.fp32_precision, conv.fp32_precision, (torch.eye(2) @ torch.eye(2)).dtype

    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("high")
    try:
        with torch.autocast("cpu", torch.bfloat16):
            with pytest.raises(KeyError), exact(CUDA):
                assert state() == (False, "ieee", "ieee", torch.float32) and not torch.backends.cudnn.allow_tf32
                raise KeyError
            assert state() == (True, "tf32", "tf32", torch.bfloat16) and torch.backends.cudnn.allow_tf32
    finally:
        torch.set_float32_matmul_precision(before)
