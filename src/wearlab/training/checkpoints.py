"""Checkpoints: atomic, checked when read, and two deep, so that one damaged file loses minutes at most."""

import io
import pickle
import sys
import zipfile
from pathlib import Path
from typing import Any

import torch

from wearlab.io.errors import WearlabError
from wearlab.io.files import FORMATS, atomic, check_format
from wearlab.io.runs import Run
from wearlab.nn.build import build
from wearlab.nn.device import freeze

PREVIOUS = "previous.ckpt"


def save(path: Path, state: dict[str, Any]) -> None:
    # Serialised first, because torch.save reports a full disk as a RuntimeError that doesn't name the cause.
    buffer = io.BytesIO()
    torch.save({"format": FORMATS["checkpoint"], **state}, buffer)
    with atomic(path, durable=True) as draft:
        draft.write_bytes(buffer.getbuffer())
        if path.exists():
            path.replace(path.with_name(PREVIOUS))


def read(path: Path) -> dict[str, Any] | None:
    """The checkpoint, or None if it is damaged. Only tensors and plain values are accepted."""
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():  # torch.load skips the checksums.
                return None
        state = torch.load(path, "cpu", weights_only=True)
    except zipfile.BadZipFile, pickle.UnpicklingError, RuntimeError, EOFError, OSError, ValueError:
        return None
    check_format("checkpoint", state.get("format"), path)
    return state


def latest(path: Path) -> dict[str, Any] | None:
    """The newest whole checkpoint to resume from, or None for a new run."""
    present = [candidate for candidate in (path, path.with_name(PREVIOUS)) if candidate.exists()]
    for candidate in present:
        if (state := read(candidate)) is not None:
            if candidate != present[0]:
                print(f"{path} is damaged; going on from {candidate.name}.", file=sys.stderr)
                path.replace(path.with_suffix(".damaged"))  # Or the next save would push it over the good one.
            return state
    if present:
        raise WearlabError(f"Every checkpoint in {path.parent} is damaged. Delete that folder to train afresh.")
    return None


def trained_network(run: Run, name: str, device: torch.device, group: str = "networks") -> Any:
    """A finished run's network, frozen, with its averaged weights if it kept any."""
    run.require_trained()
    checkpoint = read(run.checkpoint)
    if checkpoint is None:
        raise WearlabError(
            f"{run.checkpoint} is missing or damaged. Delete the run's provenance.json and repeat the train command."
        )
    settings = run.config["model"]
    holder = "critics" if group == "critics" else "ema" if settings["optimizer"]["ema"] else "nets"
    prefix = f"{holder}.{name}."
    network = build(settings[group][name])
    state = checkpoint["state_dict"]
    network.load_state_dict({key.removeprefix(prefix): value for key, value in state.items() if key.startswith(prefix)})
    return freeze(network, device)
