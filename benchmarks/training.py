"""Training: a step against the same step in eager float32, and the share of a run that is not steps."""

import time
from collections.abc import Callable
from itertools import count
from statistics import median
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch

from benchmarks.setting import Setting
from benchmarks.timing import Result, peak_megabytes, plain_layout, timed
from wearlab.io.kinds import resolve
from wearlab.io.runs import Run
from wearlab.nn.build import build
from wearlab.nn.device import freeze, pick_device
from wearlab.suite.config import quoted
from wearlab.suite.launch import finish
from wearlab.suite.plan import Planner
from wearlab.training.data import on_device
from wearlab.training.fit import fit
from wearlab.training.method import Method
from wearlab.training.mirrors import Mirror

MODULES = {"tryon/full": "warper", "tryon/generator": "generator", "glasses/cgan": "remover"}
# An untrained warper serves the generator, and "unknown" conditions the remover: both cost what real ones do.
untrained_warper = patch(
    "wearlab.tryon.gc_vton.module.trained_network",
    lambda run, name, device: freeze(build(run.config["model"]["networks"][name]), device),
)


def planned(setting: Setting, experiment: str, *overrides: str) -> Run:
    given = [f"runs={quoted(setting.home / 'runs')}", "scoring.kind=null", *overrides]
    if experiment.startswith("tryon"):
        return Planner().plan(experiment, [*given, f"data.root={quoted(setting.people(120))}"])
    given += ["needs.classifier=null", "data.conditions=unknown", f"data.root={quoted(setting.faces(330))}"]
    given += ["glasses/pairs:model.mix={attgan:0,stargan:0}", "glasses/pairs:budget.images=64"]
    run = Planner().plan(experiment, given)
    finish(run.needs.values())
    return run


def stepper(run: Run, fused: bool) -> Callable[[], Any]:
    """One step, from reading its batch to the last optimiser."""
    device, steps = pick_device(), count()
    data, method = resolve(run.config["data"]["kind"])(run), resolve(run.config["model"]["kind"])(run).to(device)
    optimizers = method.configure_optimizers()
    for optimizer in optimizers:
        optimizer.param_groups[0]["fused"] = fused
    method.trainer, method.manual_backward = (
        SimpleNamespace(optimizers=optimizers, global_rank=0),
        torch.Tensor.backward,
    )

    def step() -> Any:
        batch = data.batch(on_device(data.step(next(steps)), device))
        for name, value in vars(batch).items() if not fused else ():
            setattr(batch, name, value.contiguous())
        return method.training_step(batch)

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
    budget, base = run.config["budget"], median(plain)
    rate = budget["batch"] / median(ours)
    note = f"{rate:.3g} images/s; the schedule takes {budget['images'] / rate / 3600:.3g} h"
    work = f"a {MODULES[experiment]} step at {scale}"
    return [Result(work, [x / base for x in ours], "plain", 1 / 3, [x / base for x in plain], megabytes, note)]


@untrained_warper
def overhead(setting: Setting, experiment: str) -> list[Result]:
    """A fifth of a `small` run, with a fifth of its validations, and a whole save."""
    images = planned(setting, experiment).config["budget"]["images"] // 5
    folder = setting.home / f"overhead-{time.time_ns()}"
    run = planned(setting, experiment, f"budget.images={images}", "trainer.validations=1", f"run_dir={quoted(folder)}")
    training_step, spent = Method.training_step, []

    def clocked(self: Method, batch: Any) -> Any:
        start, losses = time.perf_counter(), training_step(self, batch)
        spent.append(time.perf_counter() - start)
        return losses

    with patch.object(Method, "training_step", clocked):
        seconds = fit(run, Mirror(run))["seconds"]
    work = f"outside the {MODULES[experiment]}'s steps"
    return [Result(work, [1 - sum(spent) / seconds], "run", 0.1, megabytes=peak_megabytes())]
