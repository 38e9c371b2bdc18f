"""The one builder of networks, for training and for model files alike."""

import inspect
from typing import Any

from torch import Tensor

from wearlab.io import weights
from wearlab.io.errors import WearlabError
from wearlab.io.kinds import resolve
from wearlab.nn.state_files import read_state


def build(spec: dict[str, Any], pretrained: bool = False) -> Any:
    """Make the module that `spec["kind"]` names, from the other entries.

    With `pretrained`, a module whose spec names a registry file receives it through its `load_pretrained`.
    """
    factory = resolve(spec["kind"])
    settings = {key: value for key, value in spec.items() if key not in ("kind", "pretrained")}
    try:
        inspect.signature(factory).bind(**settings)
    except TypeError as error:
        raise WearlabError(f"The settings of '{spec['kind']}' are wrong: {error}. Check their names.") from error
    module = factory(**settings)
    if pretrained and spec.get("pretrained"):
        module.load_pretrained(pretrained_state(spec["pretrained"]))
    return module


def pretrained_state(name: str, download: bool = True) -> dict[str, Tensor]:
    return read_state(weights.fetch(name, download))
