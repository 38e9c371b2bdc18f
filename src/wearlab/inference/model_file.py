"""A model file: safetensors, with named parts whose settings are in its metadata. Opening one runs no code from it."""

import hashlib
import json
import os
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from wearlab.inference.hub import local_file
from wearlab.io import tasks
from wearlab.io.errors import WearlabError
from wearlab.io.files import FORMATS, atomic, check_format
from wearlab.io.kinds import resolve
from wearlab.nn.build import build
from wearlab.nn.device import freeze

MAX_BYTES = 4 * 10**9  # The paper-size try-on model has 0.4 GB.
MAX_SETTING = 4096  # No size, width or count of ours comes near it.
ABOUT, CHECKSUM = "wearlab.about", "wearlab.sha256"
REMEDY = "Make one with `wearlab export`, `make tryon-model` or `make glasses-model`."


@dataclass
class Card:
    task: str
    parts: dict[str, dict[str, Any]]  # Each part's `kind` and settings.
    size: Any  # Of the pictures that the generator was trained on.
    toy: bool  # Trained on the built-in data alone.
    runs: dict[str, dict[str, Any]]  # Where each part came from.
    scores: dict[str, dict[str, float | None]] = field(default_factory=dict)  # Each part's test scores.
    licences: dict[str, str] = field(default_factory=dict)  # Of each data set that it was trained on.
    commands: list[str] = field(default_factory=list)  # Those that made it. A path keeps only its last name.

    def __post_init__(self) -> None:
        self.commands = [*map(_without_paths, self.commands)]

    def missing(self) -> list[str]:
        """The parts that it lacks for editing photos."""
        return [part for part in tasks.task(self.task).parts if part not in self.parts]


def write_model(path: Path, card: Card, parts: dict[str, nn.Module]) -> None:
    tensors = {key: value.cpu().contiguous() for key, value in nn.ModuleDict(parts).state_dict().items()}
    record = asdict(card)
    # Entries of their own, which the first readers of format 1 pass over: in the record they would refuse them.
    about = json.dumps({key: record.pop(key) for key in ("scores", "licences", "commands")})
    metadata = {"wearlab": json.dumps({"format": FORMATS["model"], **record}), ABOUT: about}
    content = memoryview(save(tensors, {**metadata, CHECKSUM: _checksum(metadata, tensors)}))
    # safetensors writes metadata in a random order, and equal models should be equal files.
    end = 8 + int.from_bytes(content[:8], "little")
    header = json.dumps(json.loads(bytes(content[8:end])), sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    with atomic(path, durable=True) as draft, draft.open("wb") as file:
        file.writelines([content[:8], header.encode().ljust(end - 8), content[end:]])


def read_model(
    path: str | os.PathLike[str], device: torch.device, task: str | None = None
) -> tuple[Card, dict[str, Any]]:
    """From a path or a Hub reference. With a `task`, the file must hold all that its photos need."""
    path = local_file(path)
    if not path.is_file():
        raise WearlabError(f"The model file {path} does not exist. {REMEDY}")
    if path.stat().st_size > MAX_BYTES:
        raise WearlabError(f"{path} is past the limit of {MAX_BYTES // 10**9} GB for a model file. Check the path.")
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if "wearlab" not in metadata:
                raise ValueError("it has no wearlab metadata")
            record = json.loads(metadata["wearlab"])
            check_format("model", record.pop("format", None), path)
            tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        if {ABOUT, CHECKSUM} & metadata.keys() and metadata.get(CHECKSUM) != _checksum(metadata, tensors):
            raise WearlabError(f"{path} is damaged: it does not match its checksum. Copy or export it again.")
        card = Card(**record, **json.loads(metadata.get(ABOUT, "{}")))
        if task not in (None, card.task):
            raise WearlabError(f"{path} is a {card.task} model, but this needs a {task} model. {REMEDY}")
        if not card.parts or not _modest([card.size, card.parts]):
            raise ValueError("its parts are missing or out of range")
        if task:
            require_whole(card, path)
        parts = nn.ModuleDict({name: _skeleton(spec) for name, spec in card.parts.items()})
        parts.load_state_dict(tensors, assign=True)
    except (SafetensorError, AttributeError, KeyError, TypeError, ValueError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise WearlabError(f"{path} is damaged, or not a wearlab model file ({cause}). {REMEDY}") from error
    return card, dict(freeze(parts, device).items())


def require_whole(card: Card, path: str | os.PathLike[str]) -> None:
    if missing := card.missing():
        raise WearlabError(
            f"{path} holds only the {' and '.join(card.parts)}, and photos need the {' and '.join(missing)} too. "
            f"Export a run that has a generator, or use `make {card.task}-model`."
        )


def _checksum(metadata: dict[str, str], tensors: dict[str, Tensor]) -> str:
    layout = {key: [str(value.dtype), [*value.shape]] for key, value in tensors.items()}
    state = hashlib.sha256(json.dumps([metadata["wearlab"], metadata.get(ABOUT), layout], sort_keys=True).encode())
    for key in sorted(tensors):
        state.update(tensors[key].flatten().view(torch.uint8).numpy().data)
    return state.hexdigest()


def _without_paths(command: str) -> str:
    """A shared file should not show its maker's folders."""
    start = r"(?:~|[A-Za-z]:)?[/\\]"
    paths = rf"""(?<=['"]){start}[^'"]*|(?<=[\s=,\[]){start}[^\s,\]]*"""
    return re.sub(paths, lambda path: PureWindowsPath(path[0]).name or "DIR", command)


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
