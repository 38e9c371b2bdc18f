"""Clocks, the yardstick, and the plain path that ours is compared with."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from math import inf
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import psutil


@dataclass
class Result:
    work: str
    ours: list[float]  # One value for each repeat.
    unit: str
    target: float | None = None
    plain: list[float] = field(default_factory=list)
    megabytes: float = 0
    note: str = ""


def settled() -> float:
    """The time, once the GPU has done all that it was given."""
    import torch

    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def timed(work: Callable[[], Any], repeats: int = 5, warm: int = 2) -> list[float]:
    seconds = []
    for _ in range(warm + repeats):
        start = time.perf_counter()
        work()
        seconds.append(settled() - start)
    return seconds[warm:]


@cache
def yardstick() -> float:
    """The seconds of one float32 pass of VGG16's convolutions over 1×3×256×256, on the CPU."""
    import torch
    from torchvision.models.vgg import cfgs, make_layers

    features, image = make_layers(cfgs["D"]).eval(), torch.rand(1, 3, 256, 256)
    with torch.inference_mode():
        return median(timed(lambda: features(image), 7))


def in_units(seconds: Sequence[float]) -> list[float]:
    return [value / yardstick() for value in seconds]


def peak_megabytes() -> float:
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


@contextmanager
def plain_layout() -> Iterator[None]:
    """Every request for channels-last gets torch's default layout, and every convolution is torch's own."""
    import torch

    with patch.object(torch, "channels_last", torch.contiguous_format), patch("wearlab.nn.winograd.MIN_TILES", inf):
        yield


def command(*arguments: Any, cwd: Path, **options: Any) -> tuple[float, float]:
    """The seconds and peak megabytes of `wearlab ARGUMENTS`. Mapped files don't count: the system can drop them."""
    start, peak = time.perf_counter(), 0
    with (cwd / "command.log").open("w+") as log:
        words = [sys.executable, "-m", "wearlab", *map(str, arguments)]
        process = psutil.Popen(words, cwd=cwd, stdout=log, stderr=subprocess.STDOUT, **options)
        while process.poll() is None:
            with suppress(psutil.Error):
                memory = process.memory_info()
                peak = max(peak, memory.rss - getattr(memory, "shared", 0))
            time.sleep(0.02)
        log.seek(0)
        if process.returncode and "Wrote" not in log.read():  # A batch may hold a photo with no face.
            log.seek(0)
            raise RuntimeError(f"{' '.join(words)} failed:\n{log.read()[-2000:]}")
    return time.perf_counter() - start, peak / 1e6
