"""`wearlab doctor`: what this machine has, and whether both papers work on it. One failure hides nothing else."""

import io
import platform
import shutil
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, suppress
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, NamedTuple

from wearlab.io import tasks, weights
from wearlab.io.errors import WearlabError
from wearlab.io.files import cache_dir
from wearlab.io.kinds import resolve

LIBRARIES = ("torch", "torchvision", "pytorch-lightning", "hydra-core", "numpy", "pillow", "dlib", "onnxruntime")
ONE_STEP = ("scale=tiny", "all:budget.images=2", "all:budget.batch=2", "all:scoring.kind=null")
FEW_PAIRS = ("glasses/pairs:model.mix={attgan:0,stargan:0}", "glasses/pairs:model.held_out=2")


class Finding(NamedTuple):
    topic: str
    text: str
    failed: bool = False


def examine(data: Path | None, device: str | None) -> Iterator[Finding]:
    yield Finding("wearlab", f"{_version('wearlab')} on Python {platform.python_version()}, {platform.platform()}")
    yield Finding("libraries", ", ".join(f"{name} {_version(name)}" for name in LIBRARIES))
    yield (found := _attempt("device", partial(_device, device)))
    if found.failed:
        device = "cpu"
        yield _attempt("instead", partial(_device, device))
    yield _attempt("compiler", partial(_compiler, device))
    yield _attempt("free disk", _disks)
    for name in weights.REGISTRY:
        yield _attempt(name, partial(_pretrained, name))
    yield _attempt("data", partial(_data, data))
    for task, experiment, overrides, edit in (
        ("tryon", "tryon/generator", (), _dress),
        ("glasses", "glasses/cgan", FEW_PAIRS, _remove_glasses),
    ):
        with tempfile.TemporaryDirectory(prefix="wearlab-", ignore_cleanup_errors=True) as folder:
            model = Path(folder, "model.safetensors")
            yield (trained := _attempt(f"{task} step", partial(_train, task, experiment, overrides, model, device)))
            photo = f"{task} photo"
            yield Finding(photo, "not tried") if trained.failed else _attempt(photo, partial(edit, model, device))


def _attempt(topic: str, work: Callable[[], str]) -> Finding:
    try:
        with redirect_stderr(said := io.StringIO()):
            return Finding(topic, work())
    except (WearlabError, OSError) as error:
        _, marker, trace = said.getvalue().partition("Traceback")  # A job prints its own, and goes on.
        return Finding(topic, f"{error}\n{marker}{trace}".strip(), True)
    except Exception as error:
        return Finding(topic, f"{error!r}\n{traceback.format_exc()}".strip(), True)


def _version(name: str) -> str:
    try:
        return version(name)
    except PackageNotFoundError:
        return "absent"


def _device(name: str | None) -> str:
    import torch

    from wearlab.nn import nvidia
    from wearlab.nn.device import describe, pick_device

    build = f"for CUDA {torch.version.cuda}" if torch.version.cuda else "without CUDA"
    return f"{describe(pick_device(name))}; torch built {build}; NVIDIA GPU: {nvidia.found() or 'none'}"


def _compiler(name: str | None) -> str:
    from wearlab.nn.device import can_compile, pick_device

    reason = can_compile(pick_device(name))
    return f"torch.compile cannot work: {reason}" if reason else "torch.compile has what it needs"


def _disks() -> str:
    def free(folder: Path) -> float:
        return shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free / 1e9

    return f"{free(Path.cwd()):.0f} GB here, {free(cache_dir()):.0f} GB for the cache in {cache_dir()}"


def _pretrained(name: str) -> str:
    return str(weights.fetch(name, download=False)) if weights.find(name) else f"absent ({weights.REGISTRY[name].use})"


def _data(folder: Path | None) -> str:
    if folder is None:
        return "the built-in drawings; --data DIR looks in a folder"
    layouts = dict.fromkeys(resolve(kind) for task in tasks.tasks().values() for kind in task.data_sets.values())
    found = [f"{path} ({kind.title}): {kind(path).summary()}" for kind in layouts for path in kind.usable(folder)]
    if not found:
        raise WearlabError(f"{folder} holds no data set that wearlab knows. `wearlab data check` lists the layouts.")
    return "\n".join(found)


def _train(task: str, experiment: str, overrides: tuple[str, ...], model: Path, device: str | None) -> str:
    from wearlab.suite.config import quoted
    from wearlab.suite.export import export
    from wearlab.suite.launch import finish
    from wearlab.suite.plan import Planner

    start, planner = time.monotonic(), Planner()
    given = [*ONE_STEP, *overrides, f"runs={quoted(model.parent)}", f"trainer.accelerator='{device or 'auto'}'"]
    # Compiling takes minutes, and loader processes would take longer to start than the step.
    given += ["trainer.compile=false", "trainer.workers=0", "trainer.validation_images=2"]
    runs = [planner.plan(name, given) for name in (experiment, *tasks.task(task).helpers.values())]
    finish(runs)
    export(runs, model)
    return f"ok, in {time.monotonic() - start:.0f} s"


def _dress(model: Path, device: str | None) -> str:
    """After one step the annotator finds no one, so the data's own labels stand in."""
    from wearlab.inference.loading import load_model
    from wearlab.tryon.data.viton import VitonFolder

    try_on, people, warps = load_model(model, device, "tryon"), VitonFolder.open(None), list[Any]()
    path = partial(people.path, name=people.names("test")[0])
    labels = {"parse": path("parse"), "densepose": path("parts"), "pose": path("pose")}
    try_on.parts["warper"].register_forward_hook(lambda *_: warps.append(True))
    with suppress(WearlabError):
        try_on(path("person"), path("garment"))
    try:
        try_on(path("person"), path("garment"), garment_mask=path("garment_mask"), **labels)
    except WearlabError:
        if not warps:  # Once the networks have run, a refusal is only of their untrained result.
            raise
    return "ok"


def _remove_glasses(model: Path, device: str | None) -> str:
    """Likewise the eyes' known places stand in for finding a wearer, which also needs no dlib."""
    import numpy as np

    from wearlab.glasses.geometry import CELEBA_EYES
    from wearlab.inference.loading import load_model

    remover, eyes = load_model(model, device, "glasses"), np.array(CELEBA_EYES)
    remover.find = lambda photo: [(eyes, bool(remover.chances(photo, eyes)))]
    remover(tasks.task("glasses").code("demo_photos")()["face"])
    return "ok"
