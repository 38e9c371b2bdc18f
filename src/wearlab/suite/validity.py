"""What can be told of settings without torch. What constructors read is checked in `preflight`."""

from collections.abc import Sequence
from typing import Any

from wearlab.io.errors import WearlabError, unknown, unread
from wearlab.io.settings import Config
from wearlab.suite.config import flatten, has_key, key_of

# Groups whose entries go to a constructor, which says whether it takes them.
OPEN = ("model.", "data.", "trainer.", "callbacks.", "needs.", "files.", "scoring.data.", "launcher.options.")
PRECISIONS = {"bfloat16": "bf16-mixed", "float32": "32-true"}  # With Lightning's words for them.
WHOLE = ("budget.images", "budget.batch", "trainer.devices", "trainer.num_nodes", "trainer.validations")


def check_settings(config: Config, overrides: Sequence[str], defaults: dict[str, Any]) -> None:
    """`defaults` are the experiment's flat settings without these overrides."""
    settings = flatten(config)
    for key in map(key_of, overrides):
        if key.startswith("hydra"):  # Hydra only composes here: the planner places and launches runs.
            raise WearlabError(f"Nothing reads the setting '{key}'. Use runs=DIR, run_dir=DIR or launcher=NAME.")
    for key, value in settings.items():
        if not any(key == typed or key.startswith(f"{typed}.") for typed in map(key_of, overrides)):
            continue
        idle_term = key.startswith("model.weights.") and not value and key[14:] not in config["model"]["losses"]
        if not has_key(defaults, key) and (idle_term or not key.startswith(OPEN)):
            raise unread(key, defaults)
        _check_type(key, value, defaults.get(key))
    for name, entry in config["callbacks"].items():
        if entry and not (isinstance(entry, dict) and "_target_" in entry):
            raise WearlabError(f"callbacks.{name} has no _target_. Choose its group, as in callbacks=early_stopping.")
    for key in WHOLE:
        if not isinstance(settings[key], int | float) or not settings[key] >= 1 or settings[key] % 1:
            raise WearlabError(f"{key} must be a whole number from 1 up, not {settings[key]}.")
    if (precision := settings["trainer.precision"]) not in (known := ("auto", *PRECISIONS)):
        raise unknown("trainer.precision", str(precision), known)
    if settings["trainer.compile"] not in ("auto", True, False):
        raise unknown("trainer.compile", str(settings["trainer.compile"]), ("auto", "true", "false"))


def _check_type(key: str, value: Any, default: Any) -> None:
    if isinstance(default, bool) and not isinstance(value, bool):
        raise WearlabError(f"{key} must be true or false, not '{value}'.")
    if type(default) in (int, float) and (type(value) not in (int, float) or not value >= 0):
        raise WearlabError(f"{key} must be a number from 0 up, not '{value}'.")
    if isinstance(default, list) and not isinstance(value, list | None):
        raise WearlabError(f"{key} must be a list such as {default}, not '{value}'.")
