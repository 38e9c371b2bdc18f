"""What the benchmarks' own processes are asked to do."""

import platform
from pkgutil import resolve_name
from typing import Any

from benchmarks.setting import Setting
from benchmarks.timing import Result


def run_case(setting: Setting, case: str, *arguments: str) -> list[Result]:
    return resolve_name(f"benchmarks.{case}")(setting, *arguments)


def machine(setting: Setting) -> dict[str, Any]:
    import torch

    from benchmarks.timing import yardstick
    from wearlab.nn.device import has_bfloat16, pick_device

    device = pick_device()
    return {
        "device": torch.cuda.get_device_name() if device.type == "cuda" else platform.machine(),
        "threads": torch.get_num_threads(),
        "bfloat16": has_bfloat16(device.type),
        "torch": str(torch.__version__),
        "data": "given" if setting.data else "built-in",
        "yardstick_seconds": round(yardstick(), 4),
    }
