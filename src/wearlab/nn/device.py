"""The tuned path: which device, which precision, which memory layout."""

import ctypes
import os
import platform
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, TypeVar

import torch
from torch import Tensor, nn

from wearlab.io.errors import WearlabError, unknown
from wearlab.nn import nvidia

M = TypeVar("M", bound=nn.Module)

_exact = ContextVar("exact", default=False)


def pick_device(name: str | None = None) -> torch.device:
    """CUDA, then Apple's MPS, then the CPU, unless one is named. A GPU that should work and does not is an error."""
    kind, colon, number = (name or "auto").partition(":")
    if kind == "cpu" and not colon:
        return torch.device("cpu")
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    count = torch.cuda.device_count() if kind == "cuda" and available["cuda"] else 1
    exists = not colon or (kind != "auto" and number in map(str, range(count)))
    if exists and kind in ("auto", "cuda") and (fault := nvidia.fault(int(number or 0))):
        raise WearlabError(
            f"{fault} To use the CPU, name it (--device cpu, trainer.accelerator=cpu) or set CUDA_VISIBLE_DEVICES=-1."
        )
    choices = [kind for kind, here in available.items() if here]
    if not exists or kind not in ("auto", *choices):
        raise WearlabError(f"This machine has no device '{name}'. Choose from: {', '.join(choices)}.")
    return torch.device(choices[0] if kind == "auto" else str(name))


@cache
def has_bfloat16(kind: str) -> bool:
    """Emulated bfloat16 is slower than float32, so only native support counts."""
    if kind == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return kind == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def precision_of(device: torch.device, setting: str = "auto") -> Literal["bfloat16", "float32"]:
    """What a precision setting becomes on this device."""
    if setting not in (settings := ("auto", "bfloat16", "float32")):
        raise unknown("precision", str(setting), settings)
    return "bfloat16" if setting == "bfloat16" or (setting == "auto" and has_bfloat16(device.type)) else "float32"


def describe(device: torch.device, precision: str = "auto") -> str:
    """Such as "cuda (NVIDIA H100) in bfloat16" or "cpu (2 threads) in float32"."""
    detail = ""
    if device.type == "cuda":
        detail = f" ({torch.cuda.get_device_name(device)})"
    elif device.type == "cpu":
        threads = torch.get_num_threads()
        detail = f" ({threads} thread{'s' * (threads > 1)})"
    return f"{device}{detail} in {precision_of(device, precision)}"


def autocast(device: torch.device, precision: str = "auto") -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=precision_of(device, precision) == "bfloat16")


@contextmanager
def exact(device: torch.device) -> Iterator[None]:
    """True float32 inside, whatever is set outside: no autocast, and no TF32 in products or convolutions."""
    backends: Any = torch.backends
    with ExitStack() as undo:
        operations = (backends.cuda.matmul, backends.mkldnn.matmul, backends.cudnn.conv, backends.mkldnn.conv)
        for operation in (*operations, backends.cudnn.rnn):
            undo.callback(setattr, operation, "fp32_precision", operation.fp32_precision)
        # torch has older switches too, and refuses to read them once old and new disagree.
        with suppress(RuntimeError):
            undo.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
            torch.set_float32_matmul_precision("highest")
        with suppress(RuntimeError):
            undo.callback(setattr, backends.cudnn, "allow_tf32", backends.cudnn.allow_tf32)
            backends.cudnn.allow_tf32 = False
        for operation in operations:
            operation.fp32_precision = "ieee"
        undo.callback(_exact.reset, _exact.set(True))
        for kind in {device.type, "cpu"} - {"meta"}:  # Metrics gather their values on the CPU.
            undo.enter_context(torch.autocast(kind, enabled=False))
        yield


def can_compile(device: torch.device) -> str | None:
    """None if `torch.compile` can work on this device, and otherwise why it cannot."""
    if device.type == "cuda":
        if torch.version.hip is None and (capability := torch.cuda.get_device_capability(device)) < (7, 0):
            return f"Triton needs a GPU of compute capability 7.0, and this one has {capability[0]}.{capability[1]}"
        if find_spec("triton") is None:
            return "Triton is not installed"
        language, variable, compilers = "C", "CC", ["gcc", "clang"]
    else:
        language, variable, compilers = "C++", "CXX", [{"darwin": "clang++", "win32": "cl"}.get(sys.platform, "g++")]
    if named := os.environ.get(variable):
        compilers = [named, *shlex.split(named)[:1]]
    if not any(map(shutil.which, compilers)):
        return f"there is no {language} compiler ({compilers[0]})"
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        return "Python's C headers are not installed"
    return None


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
    if not _exact.get():
        tune_process()
    return module.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def freeze[M: nn.Module](module: M, device: torch.device) -> M:
    return place(module.eval().requires_grad_(False), device)


def channels_last(images: Tensor) -> Tensor:
    return images.contiguous(memory_format=torch.channels_last)
