"""A model file: safetensors, with named parts whose settings are in its metadata. Opening one runs no code from it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from wearlab.io import tasks
from wearlab.io.errors import WearlabError
from wearlab.io.files import FORMATS, atomic, check_format
from wearlab.io.kinds import resolve
from wearlab.nn.build import build
from wearlab.nn.device import freeze

MAX_BYTES = 4 * 10**9  # The paper-size try-on model has 0.4 GB.
MAX_SETTING = 4096  # No size, width or count of ours comes near it.


@dataclass
class Card:
    task: str
    parts: dict[str, dict[str, Any]]  # Each part's `kind` and settings.
    size: Any  # Of the pictures that the generator was trained on.
    toy: bool  # Trained on the built-in data alone.
    runs: dict[str, dict[str, Any]]  # Where each part came from.


def write_model(path: Path, card: Card, parts: dict[str, nn.Module]) -> None:
    tensors = {key: value.cpu().contiguous() for key, value in nn.ModuleDict(parts).state_dict().items()}
    with atomic(path, durable=True) as draft:
        draft.write_bytes(save(tensors, {"wearlab": json.dumps({"format": FORMATS["model"], **asdict(card)})}))


def read_model(path: Path, device: torch.device, task: str | None = None) -> tuple[Card, dict[str, Any]]:
    remedy = "Make one with `wearlab export`, `make tryon-model` or `make glasses-model`."
    if not path.is_file():
        raise WearlabError(f"The model file {path} does not exist. {remedy}")
    if path.stat().st_size > MAX_BYTES:
        raise WearlabError(f"{path} is past the limit of {MAX_BYTES // 10**9} GB for a model file. Check the path.")
    try:
        with safe_open(path, "pt") as file:
            record = json.loads(file.metadata()["wearlab"])
            check_format("model", record.pop("format", None), path)
            card = Card(**record)
            if task not in (None, card.task):
                raise WearlabError(f"{path} is a {card.task} model, but this needs a {task} model. {remedy}")
            if not set(tasks.task(card.task).parts) <= card.parts.keys() or not _modest([card.size, card.parts]):
                raise ValueError("its parts are missing or out of range")
            parts = nn.ModuleDict({name: _skeleton(spec) for name, spec in card.parts.items()})
            parts.load_state_dict({key: file.get_tensor(key) for key in file.keys()}, assign=True)  # noqa: SIM118
    except (SafetensorError, AttributeError, KeyError, TypeError, ValueError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise WearlabError(f"{path} is damaged, or not a wearlab model file ({cause}). {remedy}") from error
    return card, dict(freeze(parts, device).items())


def _modest(value: Any) -> bool:
    if isinstance(value, dict | list):
        return all(map(_modest, value.values() if isinstance(value, dict) else value)) and len(value) < 64
    return not isinstance(value, int | float) or 0 <= value <= MAX_SETTING


def _skeleton(spec: dict[str, Any]) -> nn.Module:
    """The network without memory behind it, so that settings cannot ask for more than the file holds."""
    factory = resolve(spec["kind"])
    if not (isinstance(factory, type) and issubclass(factory, nn.Module)):
        raise ValueError(f"'{spec['kind']}' is not a network")
    with torch.device("meta"):
        return build(spec)
