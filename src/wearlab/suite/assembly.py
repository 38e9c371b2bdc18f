"""From a planned run to the module and DataModule that any Trainer takes."""

from pathlib import Path
from typing import Any

import torch

from wearlab.io.kinds import parameters, resolve
from wearlab.io.runs import Run
from wearlab.suite.parts import initial_weights, licences_of
from wearlab.training.checkpoints import Weights
from wearlab.training.data import Data
from wearlab.training.method import Method


def inputs(run: Run) -> dict[str, str]:
    """Prerequisites and further files, by role. Each goes to whichever constructor names that role."""
    files = {role: path for role, path in run.config["files"].items() if path}
    return {role: str(need.folder) for role, need in run.needs.items()} | files


def _arguments(run: Run, settings: dict[str, Any], offered: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    settings = dict(settings)
    factory = resolve(settings.pop("kind"))
    settings.pop("choices", None)  # Alternatives that other settings refer to.
    taken = parameters(factory)
    return factory, {name: value for name, value in (inputs(run) | offered).items() if name in taken} | settings


def module_arguments(run: Run) -> tuple[type[Method], dict[str, Any]]:
    return _arguments(run, run.config["model"], {"seed": run.config["seed"], "size": run.config["data"]["size"]})


def data_arguments(run: Run) -> tuple[type[Data], dict[str, Any]]:
    config = run.config
    scored_by = {name: value for name, value in config["scoring"].items() if name not in ("needs", "optional")}
    scored_by["downloads"] = config["scale"]["downloads"]
    scored_by["judges"] = {role: str(judge.folder) for role, judge in run.judges.items()}
    loading = {name: config["trainer"][name] for name in ("workers", "validation_images")}
    offered = {"seed": config["seed"], "batch_size": int(config["budget"]["batch"]), "scored_by": scored_by}
    return _arguments(run, config["data"], offered | loading)


def data_of(run: Run, **changes: Any) -> Any:
    factory, arguments = data_arguments(run)
    return factory(**arguments | changes)


def module_of(run: Run) -> Any:
    """With its first weights, or those that `init_from` names."""
    factory, arguments = module_arguments(run)
    module = factory(**arguments)
    module.origin = {"experiment": run.name, "scale": run.config["scale"]["name"]}
    if run.config["init_from"]:
        module.origin["inherited"] = licences_of(Path(run.config["init_from"]))
    for (group, name), state in initial_weights(run).items():
        for holder in (module.critics,) if group == "critics" else (module.live, module.ema):
            if holder is not None and name in holder:
                holder[name].load_state_dict(state)
    return module


def networks_of(run: Run, device: torch.device) -> dict[str, Any]:
    """A finished run's networks, and the frozen ones that its module was given."""
    taken = module_arguments(run)[1]
    sources = [(Weights.open(need), [role]) for role, need in run.needs.items() if role in taken]
    sources.append((own := Weights.open(run), list(own.specs())))
    return {name: weights.network(name, device) for weights, names in sources for name in names}
