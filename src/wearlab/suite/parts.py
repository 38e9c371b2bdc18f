"""The networks that runs, checkpoints and model files hold, as the parts of a model file."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from wearlab.inference.model_file import read_model
from wearlab.io.datasets import BUILT_IN
from wearlab.io.errors import WearlabError
from wearlab.io.files import file_digest
from wearlab.io.runs import Run
from wearlab.io.tasks import task_of
from wearlab.nn.build import build
from wearlab.training.checkpoints import Weights

CPU = torch.device("cpu")
UNRECORDED = "not recorded"


@dataclass
class Part:
    weights: Weights
    network: str
    place: Path
    task: str
    origin: dict[str, Any]  # The experiment, id and data that a model file records.
    trained_on: dict[str, Any]  # The data's `size`, `layout` `root` and `source`, and the `scale`.
    run: Run | None = None

    @property
    def licences(self) -> dict[str, str]:
        """Of its data, and of the data of the weights that it started from."""
        source = self.trained_on["source"]
        own = "Apache-2.0" if source["origin"] == BUILT_IN else source.get("licence", UNRECORDED)
        inherited = self.weights.checkpoint.get("wearlab", {}).get("inherited", {})
        return inherited | {source["origin"]: own} | source.get("further", {})


def parts_of(source: Path) -> dict[str, Part]:
    """Of a run's folder or a checkpoint, with the prerequisites that inference needs too."""
    parts, needs = _of_run(Run.open(source)) if source.is_dir() else _of_checkpoint(source)
    return {name: part for need in needs for name, part in parts_of(need).items()} | parts


def _of_run(run: Run) -> tuple[dict[str, Part], list[Path]]:
    run.require_trained()
    config, data = run.config, run.config["data"]
    if not config["exports"]:
        return {}, []
    origin = {"experiment": run.name, "id": run.id, "data": config["source"]["origin"]}
    task = task_of(config["model"]["kind"], data.get("kind", ""), data["layout"]).name
    about = (run.folder, task, origin, {**data, "source": config["source"], "scale": config["scale"]["name"]}, run)
    weights = Weights.open(run)
    # A pair set is needed only for training, and may be gone.
    needs = [need.folder for role, need in run.needs.items() if role != "pairs"]
    return {part: Part(weights, network, *about) for part, network in config["exports"].items()}, needs


def _of_checkpoint(path: Path) -> tuple[dict[str, Part], list[Path]]:
    weights = Weights.open(path)
    if (record := weights.checkpoint.get("wearlab")) is None:
        raise WearlabError(
            f"{path} does not say what data it saw. Name its run's folder, or train with our DataModule."
        )
    task = task_of(record["kind"] or "", record["layout"])
    origin = {"experiment": record.get("experiment"), "id": file_digest(path)[:10], "data": record["source"]["origin"]}
    about = (path, task.name, origin, {"scale": "small" if record["root"] else "tiny", **record})
    parts = {}
    for network, spec in weights.specs().items():  # A detector's network is a `classifier`, of the kind `detector`.
        if part := next((name for name in (spec["kind"].partition(".")[2], network) if name in task.parts), None):
            parts[part] = Part(weights, network, *about)
    return parts, [Path(need) for need in record["needs"].values()]


def _is_model_file(source: Path) -> bool:
    return not (source.is_dir() or zipfile.is_zipfile(source))


def licences_of(source: Path) -> dict[str, str]:
    if _is_model_file(source):
        card = read_model(source, CPU)[0]
        return {origin["data"]: UNRECORDED for origin in card.runs.values()} | card.licences
    return {data: terms for part in parts_of(source).values() for data, terms in part.licences.items()}


def initial_weights(run: Run) -> dict[tuple[str, str], dict[str, Tensor]]:
    """What `init_from` gives each of the run's networks and critics, by group and name."""
    if not (named := run.config["init_from"]):
        return {}
    source, model, exports = Path(named), run.config["model"], run.config["exports"]
    if not _is_model_file(source):
        weights = Weights.open(source)
        found = {(g, name): weights.state(name, g) for g in ("networks", "critics") for name in weights.specs(g)}
        if not any(name in model["networks"] for _, name in found):  # As for a generator's warper.
            held = {part: one.weights.state(one.network) for part, one in parts_of(source).items() if part in exports}
            found = {("networks", exports[part]): state for part, state in held.items()}
    else:
        networks = read_model(source, CPU)[1]
        found = {("networks", name): networks[part].state_dict() for part, name in exports.items() if part in networks}
    found = {(group, name): state for (group, name), state in found.items() if model[group].get(name)}
    if not any(group == "networks" for group, _ in found):
        raise WearlabError(f"{source} holds none of {run.name}'s networks. Name another for init_from.")
    for (group, name), state in found.items():
        with torch.device("meta"):
            wanted = build(model[group][name]).state_dict()
        if {key: value.shape for key, value in state.items()} != {key: value.shape for key, value in wanted.items()}:
            raise WearlabError(
                f"The {name} in {source} does not fit {run.name}'s. Give the scale and the model.{group}.{name} "
                "settings that it was trained with."
            )
    return found
