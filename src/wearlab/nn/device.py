"""The tuned path: which device, which precision, which memory layout."""

import ctypes
import platform
from functools import cache
from typing import TypeVar

import torch
from torch import Tensor, nn

from wearlab.io.errors import WearlabError

M = TypeVar("M", bound=nn.Module)


def pick_device(name: str | None = None) -> torch.device:
    """CUDA, then Apple's MPS, then the CPU, unless one is named."""
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name in (None, "auto"):
        return torch.device(next(kind for kind, here in available.items() if here))
    if not available.get(str(name).partition(":")[0]):
        choices = ", ".join(kind for kind, here in available.items() if here)
        raise WearlabError(f"This machine has no device '{name}'. Choose from: {choices}.")
    return torch.device(str(name))


@cache
def has_bfloat16(kind: str) -> bool:
    """Emulated bfloat16 is slower than float32, so only native support counts."""
    if kind == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return kind == "cpu" and torch.cpu._is_avx512_bf16_supported()


def autocast(device: torch.device, precision: str = "auto") -> torch.autocast:
    enabled = precision == "bfloat16" or (precision == "auto" and has_bfloat16(device.type))
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)


@cache
def tune_process() -> None:
    torch.backends.cudnn.benchmark = True
    if torch.cuda.is_available():
        torch.set_float32_matmul_precision("high")  # TF32
    if platform.libc_ver()[0] == "glibc":
        # glibc hands each large tensor back to the kernel, which then zeroes its pages again at every step.
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 1 << 30)
        libc.mallopt(mmap_threshold, 1 << 28)


def place[M: nn.Module](module: M, device: torch.device) -> M:
    tune_process()
    return module.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def freeze[M: nn.Module](module: M, device: torch.device) -> M:
    return place(module.eval().requires_grad_(False), device)


def channels_last(images: Tensor) -> Tensor:
    return images.contiguous(memory_format=torch.channels_last)
