"""What every batch record has."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(kw_only=True)
class Batch:
    names: Sequence[str] = ()  # Of held-out samples.
    weight: float = 1  # Of this process's loss, where processes share a batch unevenly.
