"""How two runs differ."""

from contextlib import suppress
from typing import Any

from wearlab.io.errors import WearlabError
from wearlab.io.files import read_json
from wearlab.suite.config import flatten
from wearlab.suite.tracking.inventory import BROKEN, Entry

DERIVED = ("command", "place", "scoring_id", "runs", "run_dir", "validate")
MADE_WITH = ("wearlab", "commit", "torch", "device", "precision", "processes")

Differences = dict[str, tuple[Any, Any]]  # None where a run has no such entry.


def differences(a: Entry, b: Entry) -> dict[str, Differences]:
    """By section: settings, prerequisites, provenance, val and test."""
    first, second = _facts(a), _facts(b)
    found = {}
    for section, mine in first.items():
        pairs = {key: (mine.get(key), second[section].get(key)) for key in mine | second[section]}
        found[section] = {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}
    return found


def _facts(entry: Entry) -> dict[str, dict[str, Any]]:
    if not entry.config:
        raise WearlabError(f"{entry.folder / 'config.yaml'} is missing or damaged. Restore it from a good copy.")
    provenance = {}
    with suppress(*BROKEN):
        provenance = {k: v for k, v in read_json(entry.folder / "provenance.json").items() if k in MADE_WITH}
    return {
        "settings": flatten({key: value for key, value in entry.config.items() if key not in DERIVED and value != {}}),
        "prerequisites": {role: Entry(place).id or "gone" for role, place in (entry.links or {}).items()},
        "provenance": provenance,
        **entry.scores,
    }
