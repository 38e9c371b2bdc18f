"""Whatever can be checked is checked before anything trains."""

from collections.abc import Sequence

import torch

from wearlab.io import weights
from wearlab.io.errors import Unavailable, WearlabError, listing, unread
from wearlab.io.kinds import check_settings, resolve
from wearlab.io.runs import Run
from wearlab.metrics.scorer import Scorer
from wearlab.nn.device import can_compile, pick_device
from wearlab.suite import assembly, fit
from wearlab.suite.parts import initial_weights
from wearlab.training.method import Optimisation


def check(runs: Sequence[Run]) -> None:
    training = [run for run in runs if not run.trained]
    for run in training:
        if "networks" in run.config["model"]:
            _check_settings(run)
        if run.config["checked_by"]:
            resolve(run.config["checked_by"])(run)
    _require_weights(training)
    for run in runs:
        scoring = run.config["scoring"]
        if scoring["kind"] and (metrics := resolve(scoring["kind"]).pretrained):
            Scorer(scoring["protocol"], torch.device("cpu"), run.config["scale"]["downloads"]).prepare(metrics)


def _check_settings(run: Run) -> None:
    config, model = run.config, run.config["model"]
    (module, arguments), (data, data_arguments) = assembly.module_arguments(run), assembly.data_arguments(run)
    check_settings(module, arguments, "model")
    check_settings(data, data_arguments, "data")
    check_settings(data, config["scoring"]["data"], "scoring.data")
    check_settings(Optimisation, model["optimizer"], "model.optimizer")
    Optimisation(**model["optimizer"])
    for role in assembly.inputs(run).keys() - arguments.keys() - data_arguments.keys():
        raise unread(
            f"{'needs' if role in run.needs else 'files'}.{role}",
            [f"needs.{name}" for name in config["needs"] if name != role],
        )
    for group in ("networks", "critics", "losses"):
        for name, spec in model.get(group, {}).items():
            if spec and "kind" not in spec:
                if group != "critics" or any(map(model["weights"].get, module.critic_users)):
                    raise WearlabError(f"model.{group}.{name} has no kind. Add one, or set it to null.")
            elif spec:
                check_settings(resolve(spec["kind"]), spec.keys() - {"kind", "pretrained"}, f"model.{group}.{name}")
    for name in model.get("losses", {}).keys() - model["weights"].keys():
        raise WearlabError(f"model.losses.{name} has no weight. Add model.weights.{name}.")
    fit.check_trainer(run)
    initial_weights(run)


def check_machine(runs: Sequence[Run]) -> None:
    """For runs that will start on this machine."""
    for run in runs:
        trainer = run.config["trainer"]
        device = pick_device(trainer["accelerator"])
        present = {"cuda": torch.cuda.device_count(), "mps": 1}.get(device.type, trainer["devices"])
        if trainer["devices"] > present:
            raise WearlabError(f"trainer.devices={trainer['devices']}, but this machine has {present}. Lower it.")
        if trainer["compile"] is True and (cause := can_compile(device)):
            raise WearlabError(f"Cannot compile: {cause}. Set trainer.compile=false.")


def _require_weights(runs: Sequence[Run]) -> None:
    missing = []
    for name in sorted({name for run in runs for name in pretrained_files(run)}):
        try:
            weights.fetch(name)
        except Unavailable as error:
            missing.append(str(error))
    if missing:
        raise Unavailable(f"Nothing was trained, for want of:{listing(missing)}")


def pretrained_files(run: Run) -> list[str]:
    """The registry files without which this run cannot train."""
    model = run.config["model"]
    losses = [spec for name, spec in model.get("losses", {}).items() if model["weights"].get(name)]
    specs = [*model.get("networks", {}).values(), *model.get("critics", {}).values(), *losses]
    return [spec["pretrained"] for spec in specs if spec and spec.get("pretrained")]
