"""Training: a step against the same step in eager float32, and the share of a run that is not steps."""

import time
from collections.abc import Callable
from itertools import count
from statistics import median
from typing import Any
from unittest.mock import patch

import torch

from benchmarks.setting import Setting
from benchmarks.timing import Result, peak_megabytes, plain_layout, settled, timed
from wearlab.io.files import read_json
from wearlab.io.runs import Run
from wearlab.nn.build import build
from wearlab.nn.device import autocast, freeze, pick_device, place
from wearlab.nn.packing import frozen
from wearlab.suite.assembly import data_of, module_of
from wearlab.suite.config import quoted
from wearlab.suite.fit import compiles, fit
from wearlab.suite.launch import finish
from wearlab.suite.plan import Planner
from wearlab.training.data import on_device
from wearlab.training.method import Method

MODULES = {"tryon/full": "warper", "tryon/generator": "generator", "glasses/cgan": "remover"}
# An untrained warper serves the generator, and "unknown" conditions the remover: both cost what real ones do.
untrained_warper = patch("wearlab.tryon.gc_vton.module.trained_network", lambda *_: _warper[0])
_warper: list[Any] = []


def planned(setting: Setting, experiment: str, *overrides: str) -> Run:
    given = [f"runs={quoted(setting.home / 'runs')}", "scoring.kind=null", *overrides]
    if experiment.startswith("tryon"):
        run = Planner().plan(experiment, [*given, f"data.root={quoted(setting.people(120))}"])
        _warper[:] = [
            freeze(build(need.config["model"]["networks"]["warper"]), pick_device()) for need in run.needs.values()
        ]
        return run
    given += ["needs.classifier=null", "data.conditions=unknown", f"data.root={quoted(setting.faces(330))}"]
    given += ["glasses/pairs:model.mix={attgan:0,stargan:0}", "glasses/pairs:budget.images=64"]
    run = Planner().plan(experiment, given)
    finish(run.needs.values())
    return run


def stepper(run: Run, fused: bool) -> Callable[[], Any]:
    """One step, from reading its batch to the optimiser."""
    device, steps = pick_device(), count()
    data, method = data_of(run), place(module_of(run), device)
    for module in method.frozen.values():
        frozen(module, device)
    optimizer = method.configure_optimizers()["optimizer"]
    for group in optimizer.param_groups:
        group["fused"] = fused

    def step() -> None:
        batch = data.on_after_batch_transfer(on_device(data.share(next(steps)), device))
        for name, value in vars(batch).items() if not fused else ():
            setattr(batch, name, value.contiguous() if isinstance(value, torch.Tensor) else value)
        with autocast(device, run.config["trainer"]["precision"]):
            losses = method.step_losses(batch)
        torch.stack([*losses.values()]).sum().backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


@untrained_warper
def step(setting: Setting, experiment: str, scale: str) -> list[Result]:
    heavy = scale == "paper" and pick_device().type == "cpu"
    given = [f"scale={scale}", *(["budget.batch=2"] if heavy else [])]
    run, repeats = planned(setting, experiment, *given), (2, 2) if heavy else (12, 12)
    ours, megabytes = timed(stepper(run, True), *repeats), peak_megabytes()
    plainly = planned(
        setting, experiment, *given, "trainer.precision=float32", "trainer.compile=false", "data.cache=false"
    )
    with plain_layout():
        plain = timed(stepper(plainly, False), repeats[0], 1 if heavy else 4)
    base, note = median(plain), f"{run.config['budget']['batch'] / median(ours):.3g} images/s"
    work = f"a {MODULES[experiment]} step at {scale}"
    return [Result(work, [x / base for x in ours], "plain", 1 / 3, [x / base for x in plain], megabytes, note)]


@untrained_warper
def schedule(setting: Setting, experiment: str, *overrides: str) -> list[Result]:
    """The hours of a `paper` run, from steps in its own Trainer, with its loaders and as it would be compiled."""
    device, whole = pick_device(), planned(setting, experiment, "scale=paper", *overrides).config
    images, batch = whole["budget"]["images"], whole["budget"]["batch"]
    compiled = compiles(whole["trainer"]["compile"], device, images / batch)
    warm, clocked, batch = (20, 40, batch) if device.type == "cuda" else (1, 1, 2)
    short = [f"budget.images={batch * (warm + clocked + 1)}", f"budget.batch={batch}", "trainer.limit_val_batches=0"]
    short += [f"trainer.compile={compiled}", "trainer.checkpoint_seconds=3600"]
    run, marks = planned(setting, experiment, "scale=paper", *overrides, *short), [time.perf_counter()]

    def mark(self: Method, _: Any, index: int) -> None:
        if index in (warm, warm + clocked):
            marks.append(settled())

    with patch.object(Method, "on_train_batch_start", mark):
        fit(run)
    rate = clocked * batch / (marks[2] - marks[1])
    note = f"{rate:.3g} images/s, {'compiled' if compiled else 'eager'}, after {marks[1] - marks[0]:.0f} s"
    if device.type == "cuda":
        note += f", in {torch.cuda.max_memory_allocated() / 1e9:.1f} GB of the GPU"
    return [Result(f"{experiment} at paper", [images / rate / 3600], "hours", megabytes=peak_megabytes(), note=note)]


@untrained_warper
def overhead(setting: Setting, experiment: str) -> list[Result]:
    """A fifth of a `small` run, with a fifth of its validations, and a whole save."""
    images = planned(setting, experiment).config["budget"]["images"] // 5
    folder = setting.home / f"overhead-{time.time_ns()}"
    run = planned(setting, experiment, f"budget.images={images}", "trainer.validations=1", f"run_dir={quoted(folder)}")
    optimizer_step, spent = Method.optimizer_step, []  # Lightning runs both passes inside it.

    def clocked(self: Method, *arguments: Any) -> None:
        start = time.perf_counter()
        optimizer_step(self, *arguments)
        spent.append(time.perf_counter() - start)

    with patch.object(Method, "optimizer_step", clocked):
        fit(run)
    seconds = read_json(folder / "provenance.json")["seconds"]
    work = f"outside the {MODULES[experiment]}'s steps"
    return [Result(work, [1 - sum(spent) / seconds], "run", 0.1, megabytes=peak_megabytes())]
