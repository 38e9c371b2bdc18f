"""Why an NVIDIA GPU that should be usable is not. torch alone would fall back to the CPU, or fail at its first step."""

import os
import re
import shutil
import subprocess
import warnings

import torch

BUILDS = "https://pytorch.org/get-started/locally/"
SLURM_COUNTS = ("SLURM_GPUS", "SLURM_GPUS_ON_NODE", "SLURM_GPUS_PER_NODE", "SLURM_GPUS_PER_TASK")
SLURM_IDS = ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS")


def fault(index: int = 0) -> str | None:
    """The cause and the remedy. None if GPU `index` works, or if there is none and none was expected."""
    if torch.cuda.is_available():
        return _without_kernels(index)
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    if card := found():
        return _unreachable(card)
    if request := _slurm_request():
        return (
            f"This job asked Slurm for GPUs ({request}), but torch {torch.__version__} finds none on this node. "
            "Start it with srun or sbatch, on a partition that has GPUs."
        )
    return None


def found() -> str | None:
    """The first card and its driver's version, as the driver's own tool gives them."""
    if not (tool := shutil.which("nvidia-smi")):
        return None
    try:
        query = [tool, "--query-gpu=name,driver_version", "--format=csv,noheader"]
        answer = subprocess.run(query, capture_output=True, text=True, errors="replace", timeout=30)
    except OSError, subprocess.TimeoutExpired:
        return None
    first = answer.stdout.strip().partition("\n")[0]
    if answer.returncode:  # Login nodes often have the tool and no card. A mismatch is an update awaiting a restart.
        return first if "mismatch" in first else None
    return first.replace(", ", ", driver ") or None


def _unreachable(card: str) -> str:
    cause = f"There is an NVIDIA GPU here ({card}), but torch {torch.__version__}"
    if torch.version.cuda is None:
        return f"{cause} was built without CUDA. Install a CUDA build of torch ({BUILDS})."
    if "mismatch" in card:
        return f"{cause} cannot reach it. Restart the machine, so that the updated driver loads."
    try:
        torch.cuda.init()
        said = "no device is visible"
    except (RuntimeError, AssertionError) as error:
        said = re.split(r"\.\s|\n", str(error))[0]
    if "driver" not in said.lower() and (visible := os.environ.get("CUDA_VISIBLE_DEVICES")):
        return f"{cause} cannot use it: {said}. Check CUDA_VISIBLE_DEVICES, which is '{visible}'."
    return (
        f"{cause}, built for CUDA {torch.version.cuda}, cannot use it: {said}. "
        f"Update the driver, or install the build of torch that fits it ({BUILDS})."
    )


def _without_kernels(index: int) -> str | None:
    """Machine code (sm_) runs on later cards of its own generation, and PTX (compute_) on any later card."""
    built = [
        (kind, divmod(int(number), 10))
        for kind, number in re.findall(r"(sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))
    ]
    if not built:  # ROCm names its architectures otherwise.
        return None
    with warnings.catch_warnings(action="ignore"):
        card = torch.cuda.get_device_capability(index)
    if any(code <= card and (kind == "compute" or code[0] == card[0]) for kind, code in built):
        return None
    age = "an older" if all(card < code for _, code in built) else "a newer"
    return (
        f"torch {torch.__version__} has no code for this GPU ({torch.cuda.get_device_name(index)}, compute capability "
        f"{card[0]}.{card[1]}). Install a build of torch for {age} CUDA ({BUILDS})."
    )


def _slurm_request() -> str | None:
    for name in (*SLURM_COUNTS, *SLURM_IDS):
        value = os.environ.get(name, "")
        if value and (name in SLURM_IDS or value.rpartition(":")[2] != "0"):  # A count may read "a100:2".
            return f"{name}={value}"
    return None
