"""Train one run to the end of its budget, from wherever it had got to, in a stock Trainer."""

import logging
import math
import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch
from hydra.utils import get_class
from lightning_fabric.plugins.environments import LightningEnvironment, SLURMEnvironment, TorchElasticEnvironment
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.loggers import Logger
from pytorch_lightning.loggers.logger import DummyLogger
from pytorch_lightning.strategies import DDPStrategy
from pytorch_lightning.utilities.exceptions import MisconfigurationException, SIGTERMException

from wearlab.io.errors import Stopped, WearlabError, unread
from wearlab.io.kinds import check_settings, parameters
from wearlab.io.runs import Run
from wearlab.nn.device import can_compile, pick_device, precision_of
from wearlab.suite.assembly import data_of, module_of
from wearlab.suite.validity import PRECISIONS
from wearlab.training import checkpoints
from wearlab.training.callbacks import Provenance, RunLog, SampleGrids, SeedEachStep
from wearlab.training.saving import AtomicCheckpoints, SaveAndStop

OWN_SETTINGS = (
    *("accelerator", "devices", "num_nodes", "precision", "compile"),
    *("workers", "checkpoint_seconds", "validations", "validation_images"),
)
# A run's record rests on those left out.
TRAINER_ARGUMENTS = parameters(Trainer).keys() - {"callbacks", "logger", "plugins", "enable_checkpointing", "barebones"}
LOG_ROWS = 200
COMPILED_STEPS = 20_000


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Its advice is on workers and loaders that we size ourselves. A user's own Trainer still gets it."""
    with ExitStack() as undo, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
        for logger in map(logging.getLogger, ("pytorch_lightning", "lightning_fabric")):
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        yield


def trainer_arguments(run: Run) -> dict[str, Any]:
    """Those of `trainer.*` that go to Lightning as they are."""
    return {name: value for name, value in run.config["trainer"].items() if name not in OWN_SETTINGS}


@quiet_lightning()
def check_trainer(run: Run) -> None:
    for name in sorted(trainer_arguments(run).keys() - TRAINER_ARGUMENTS):
        raise unread(f"trainer.{name}", [f"trainer.{known}" for known in {*TRAINER_ARGUMENTS, *OWN_SETTINGS}])
    # These two reach beyond the Trainer as it is made.
    given = {name: value for name, value in trainer_arguments(run).items() if name not in ("strategy", "deterministic")}
    try:
        Trainer(accelerator="cpu", logger=False, plugins=LightningEnvironment(), **given) if given else None
    except (TypeError, ValueError, MisconfigurationException) as error:
        raise WearlabError(f"Lightning refuses a setting under trainer: {error}") from error
    own_callbacks(run)


def own_callbacks(run: Run) -> list[Callback]:
    made = []
    for name, entry in run.config["callbacks"].items():
        if entry:
            settings = dict(entry)
            try:
                kind = get_class(settings.pop("_target_"))
            except (ImportError, ValueError) as error:
                raise WearlabError(f"callbacks.{name}: cannot import {entry['_target_']}. Install it.") from error
            if not issubclass(kind, Callback):
                raise WearlabError(f"callbacks.{name}: {entry['_target_']} is no Lightning callback. Name one.")
            check_settings(kind, settings, f"callbacks.{name}")
            made.append(kind(**settings))
    return made


def compiles(setting: bool | str, device: torch.device, steps: float) -> bool:
    """Compiling takes minutes, which only a long run on a GPU wins back."""
    worth_it = device.type == "cuda" and steps >= COMPILED_STEPS
    return setting is True or (setting == "auto" and worth_it and can_compile(device) is None)


@quiet_lightning()
def fit(run: Run, logger: Logger | None = None) -> None:
    module, data = module_of(run), data_of(run, epoch_images=int(run.config["budget"]["images"]))
    trainer = _trainer(run, logger)
    steps = run.config["budget"]["images"] / run.config["budget"]["batch"]
    if compiles(run.config["trainer"]["compile"], trainer.strategy.root_device, steps):
        for network in module.live.values():  # Not critics: a compiled module has no double backward.
            network.compile()
    try:
        trainer.fit(module, data, ckpt_path=checkpoints.latest(run.checkpoint))
    except SIGTERMException as error:  # Before the first step. Lightning would exit with status 0.
        raise Stopped("Stopped. Repeat the command to go on.") from error


def _trainer(run: Run, logger: Logger | None) -> Trainer:
    config, settings = run.config, run.config["trainer"]
    device = pick_device(settings["accelerator"])
    environment, devices, nodes = _cluster(settings["devices"], settings["num_nodes"])
    steps = math.ceil(config["budget"]["images"] / config["budget"]["batch"])
    facts = {"data": config["source"], "needs": {role: need.id for role, need in run.needs.items()}}
    if config["init_from"]:
        facts["init_from"] = {"name": Path(config["init_from"]).name, "fingerprint": config["contents"]["init_from"]}
    arguments: dict[str, Any] = {
        "accelerator": device.type,
        "devices": [device.index] if device.type == "cuda" and device.index and devices == 1 else devices,
        "num_nodes": nodes,
        # A switched-off term, or a critic's own step, leaves some parameters without gradients.
        "strategy": DDPStrategy(find_unused_parameters=True) if devices * nodes > 1 else "auto",
        "precision": PRECISIONS[precision_of(device, settings["precision"])],
        "benchmark": not settings.get("deterministic"),
        "max_epochs": 1,  # Of the whole budget.
        "val_check_interval": math.ceil(steps / settings["validations"]),
        "check_val_every_n_epoch": None,
        "num_sanity_val_steps": -1 if config["init_from"] else 0,  # So the log starts with the parent's scores.
        "log_every_n_steps": max(math.ceil(steps / LOG_ROWS), 10),
        "enable_progress_bar": False,
        "enable_model_summary": False,
        "default_root_dir": run.folder,
    }
    callbacks = [
        SeedEachStep(config["seed"]),
        RunLog(run.folder / "log.csv", run.name),
        SampleGrids(run.folder / "samples"),
        *own_callbacks(run),
        Provenance(run.folder / "provenance.json", facts),
        SaveAndStop(run.checkpoint, settings["checkpoint_seconds"]),
    ]
    plugins = [environment, AtomicCheckpoints()]
    return Trainer(
        **arguments | trainer_arguments(run), logger=logger or DummyLogger(), callbacks=callbacks, plugins=plugins
    )


def _cluster(devices: int, nodes: int) -> tuple[Any, int, int]:
    """The processes exist already: Lightning's own way of starting them would repeat the whole command."""
    if TorchElasticEnvironment.detect():
        environment, devices = TorchElasticEnvironment(), int(os.environ["LOCAL_WORLD_SIZE"])
        return environment, devices, environment.world_size() // devices
    if devices * nodes > 1 and os.environ.get("SUBMITIT_EXECUTOR") == "slurm":
        return SLURMEnvironment(auto_requeue=False), devices, nodes  # submitit requeues.
    return LightningEnvironment(), 1, 1
