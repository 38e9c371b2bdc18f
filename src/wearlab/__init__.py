"""Virtual try-on and eyeglass removal."""

import os
from typing import Any

__all__ = ["build", "load"]


def load(path: str | os.PathLike[str], device: str | None = None) -> Any:
    """Open a model file. Call the result with paths or PIL images, and get a PIL image back.

    A glasses model takes `(photo)`, and a try-on model `(person, garment)`. The device is CUDA, then Apple's MPS,
    then the CPU, unless one is named.
    """
    from wearlab.inference.loading import load_model  # Only now, so that `wearlab --help` needs no torch.

    return load_model(path, device)


def build(experiment: str, *overrides: str) -> tuple[Any, Any]:
    """An experiment's LightningModule and LightningDataModule, for your own `Trainer`.

    Overrides are as on the command line. What the experiment needs, such as a generator's warper, is found among the
    runs, or else trained first.
    """
    from wearlab.suite import building

    return building.build(experiment, overrides)
