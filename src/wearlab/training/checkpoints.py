"""Reading checkpoints, and the trained networks in them. It needs no Lightning."""

import os
import pickle
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from wearlab.io.errors import WearlabError
from wearlab.io.files import check_format
from wearlab.io.runs import Run
from wearlab.nn.build import build
from wearlab.nn.device import freeze

PREVIOUS = "previous.ckpt"
PLAIN = "Have each callback's state_dict hold only those, such as float(x) for a NumPy number."
Trained = Run | str | os.PathLike[str]  # A run, its folder, or a checkpoint.


def read(path: Path) -> dict[str, Any] | None:
    """The checkpoint, or None if it is damaged. Only tensors and plain values are accepted."""
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():  # torch.load skips the checksums.
                return None
        state = torch.load(path, "cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise WearlabError(f"{path} holds more than tensors and plain values, so it is not opened. {PLAIN}") from error
    except zipfile.BadZipFile, RuntimeError, EOFError, OSError, ValueError:
        return None
    check_format("checkpoint", state.get("format") if isinstance(state, dict) else None, path)
    return state


def latest(path: Path) -> Path | None:
    """The newest whole checkpoint to resume from, or None for a new run."""
    present = [candidate for candidate in (path, path.with_name(PREVIOUS)) if candidate.exists()]
    for candidate in present:
        if read(candidate) is not None:
            if candidate != present[0]:
                print(f"{path} is damaged; going on from {candidate.name}.", file=sys.stderr)
                path.replace(path.with_suffix(".damaged"))  # Or the next save would push it over the good one.
            return candidate
    if present:
        raise WearlabError(f"Every checkpoint in {path.parent} is damaged. Delete that folder to train afresh.")
    return None


@dataclass
class Weights:
    """What a run or a checkpoint holds."""

    settings: dict[str, Any]  # The module's arguments.
    checkpoint: dict[str, Any]

    @classmethod
    def open(cls, source: Trained) -> Weights:
        if not isinstance(source, Run) and not Path(source).is_dir():
            if (checkpoint := read(Path(source))) is None:
                raise WearlabError(f"{source} is missing or damaged, or is no checkpoint of wearlab's. Check the path.")
            if checkpoint["format"] == 1:  # Its run holds the settings.
                return cls(Run.open(Path(source).absolute().parents[1]).config["model"], checkpoint)
            return cls(checkpoint["hyper_parameters"], checkpoint)
        run = source if isinstance(source, Run) else Run.open(Path(source))
        run.require_trained()
        if published := run.config["model"].get("published"):
            state = {f"nets.classifier.{k}": v for k, v in build(published, pretrained=True).state_dict().items()}
            return cls({"networks": {"classifier": published}}, {"state_dict": state})
        if (checkpoint := read(run.checkpoint)) is None:
            raise WearlabError(
                f"{run.checkpoint} is missing or damaged. Delete the run's provenance.json and train it again."
            )
        return cls(run.config["model"], checkpoint)

    def specs(self, group: str = "networks") -> dict[str, dict[str, Any]]:
        return {name: spec for name, spec in (self.settings.get(group) or {}).items() if self.state(name, group)}

    def state(self, name: str, group: str = "networks") -> dict[str, Tensor]:
        """The averaged weights, if any were kept."""
        stored = self.checkpoint["state_dict"]
        holder = "critics" if group == "critics" else "ema" if any(k.startswith("ema.") for k in stored) else "nets"
        prefix = f"{holder}.{name}."
        return {key.removeprefix(prefix): value for key, value in stored.items() if key.startswith(prefix)}

    def network(self, name: str, device: torch.device, group: str = "networks") -> Any:
        with torch.random.fork_rng(devices=[]):  # Building draws first weights, and must not disturb training's draws.
            network = build(self.specs(group)[name])
        network.load_state_dict(self.state(name, group))
        return freeze(network, device)


def trained_network(source: Trained, name: str, device: torch.device, group: str = "networks") -> Any:
    """One network of a finished run or a checkpoint, frozen."""
    weights = Weights.open(source)
    if name not in weights.specs(group):
        raise WearlabError(f"{getattr(source, 'folder', source)} holds no {name}. Name a run that trained one.")
    return weights.network(name, device, group)
