"""What a run adds to a Trainer, each for users to take or leave. Checkpoints are in `saving`."""

import math
import platform
import shutil
import subprocess
import time
from collections import defaultdict
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from statistics import fmean
from typing import Any

import pandas as pd
import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.loggers import Logger, TensorBoardLogger, WandbLogger
from torch import Tensor

from wearlab.io.files import bundled_dir, write_json, write_text
from wearlab.io.images import read_rgb, write_image
from wearlab.io.progress import progress
from wearlab.training.grids import grid
from wearlab.training.randomness import generator
from wearlab.training.saving import diverged


def images_seen(trainer: Any) -> int:
    return (trainer.fit_loop.total_batch_idx + 1) * getattr(trainer.datamodule, "batch_size", 1)


class SeedEachStep(Callback):
    """Makes torch's draws follow from the seed and the images seen, so that resuming needs no saved random state."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def on_train_batch_start(self, trainer: Any, *_: Any) -> None:
        position = images_seen(trainer) - getattr(trainer.datamodule, "batch_size", 1)
        torch.manual_seed(generator(self.seed, position, f"step on {trainer.global_rank}").integers(2**63))


class RunLog(Callback):
    """Writes the mean of each loss term, and each validation, to a CSV file. It stops at a loss that is not finite.

    The rows travel in the checkpoint, so a resumed run repeats none and loses none, as a logger's file would.
    """

    def __init__(self, path: str | Path, label: str = "training") -> None:
        self.path, self.label = Path(path), label
        self.rows: list[dict[str, float]] = []
        self.window: dict[str, list[float]] = defaultdict(list)
        self.pending: list[tuple[int, dict[str, Tensor]]] = []

    def state_dict(self) -> dict[str, Any]:
        self._collect()
        return {"rows": self.rows, "window": dict(self.window)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.rows, self.window = state_dict["rows"], defaultdict(list, state_dict["window"])

    def on_train_start(self, trainer: Any, *_: Any) -> None:
        each = trainer.accumulate_grad_batches * getattr(trainer.datamodule, "batch_size", 1)
        total, hidden = trainer.estimated_stepping_batches * each, not trainer.is_global_zero
        self.bar = progress(None, self.label, total=total, initial=images_seen(trainer), unit="img", disable=hidden)

    def on_train_batch_end(self, trainer: Any, method: Any, outputs: Any, *_: Any) -> None:
        step, images = trainer.global_step, images_seen(trainer)
        self.pending.append((step, {name: value for name, value in outputs.items() if name != "loss"}))
        self.bar.update(images - self.bar.n)
        method.log("images", float(images))
        if step >= trainer.estimated_stepping_batches:
            trainer.should_stop = True  # Which makes Lightning validate once more, whatever the interval.
        if method.device.type == "cpu":  # Elsewhere, reading a loss waits for the device.
            self._collect()
        if step % trainer.log_every_n_steps == 0:
            self._row(trainer)

    def _collect(self) -> None:
        for step, losses in self.pending:
            for name, value in losses.items():
                if not math.isfinite(number := value.item()):
                    raise diverged(f"The loss term '{name}' is {number} at step {step} of {self.path.parent}")
                self.window[name].append(number)
        self.pending.clear()

    def _row(self, trainer: Trainer) -> dict[str, float]:
        """This step's."""
        self._collect()
        if not self.rows or self.rows[-1]["step"] != trainer.global_step:
            self.rows.append({"step": trainer.global_step, "images": images_seen(trainer)})
        if means := {name: fmean(values) for name, values in self.window.items()}:
            self.bar.set_postfix({name: f"{value:.3g}" for name, value in list(means.items())[:4]}, refresh=False)
        self.window.clear()
        self.rows[-1] |= means
        return self.rows[-1]

    def on_validation_epoch_end(self, trainer: Trainer, method: Any) -> None:
        method.log("images", float(images_seen(trainer)))

    def on_validation_end(self, trainer: Trainer, *_: Any) -> None:
        scores = {k.replace("/", "_", 1): float(v) for k, v in trainer.callback_metrics.items() if k.startswith("val/")}
        self._row(trainer).update(scores)
        self.on_save_checkpoint(trainer)

    def on_save_checkpoint(self, trainer: Trainer, *_: Any) -> None:
        if trainer.is_global_zero and self.rows:
            write_text(self.path, pd.DataFrame(self.rows).to_csv(index=False, float_format="%.6g"))

    def on_train_end(self, *_: Any) -> None:
        self.bar.close()


class SampleGrids(Callback):
    """At each validation, writes the method's labelled pictures of the first batch, and sends them to the loggers."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)

    def on_validation_batch_end(self, trainer: Trainer, method: Any, _: Any, batch: Any, index: int, *__: Any) -> None:
        if index == 0 and trainer.is_global_zero and (rows := method.pictures(batch, method(batch))):
            write_image(path := self.folder / f"{images_seen(trainer):09d}.png", grid(rows))
            for logger in trainer.loggers:
                log_picture(logger, path, trainer.global_step)


def log_picture(logger: Logger, path: Path, step: int) -> None:
    if isinstance(logger, WandbLogger):
        logger.log_image("samples", [str(path)], step)
    elif isinstance(logger, TensorBoardLogger):
        logger.experiment.add_image("samples", read_rgb(path), step, dataformats="HWC")


class Provenance(Callback):
    """Once training has ended, writes what it ran on and what it took, with any further `facts`, as JSON."""

    def __init__(self, path: str | Path, facts: Mapping[str, Any] | None = None) -> None:
        self.path, self.facts, self.started = Path(path), facts or {}, time.monotonic()
        self.earlier = 0.0

    def state_dict(self) -> dict[str, Any]:
        return {"seconds": self.earlier + time.monotonic() - self.started}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.earlier = state_dict["seconds"]

    def on_fit_start(self, trainer: Trainer, *_: Any) -> None:
        self.started = time.monotonic()

    def on_fit_end(self, trainer: Trainer, method: Any) -> None:
        device, networks = trainer.strategy.root_device, (*method.live.items(), *method.critics.items())
        facts = {
            "seconds": round(self.state_dict()["seconds"], 1),
            "images": images_seen(trainer),
            "parameters": {name: sum(p.numel() for p in network.parameters()) for name, network in networks},
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
            "processes": trainer.world_size,
            "threads": torch.get_num_threads(),
            "precision": {"bf16-mixed": "bfloat16", "32-true": "float32"}.get(trainer.precision, trainer.precision),
        }
        if trainer.is_global_zero:
            write_json(self.path, {**facts, **versions(), **self.facts})


def versions() -> dict[str, str | None]:
    commit = None
    if (bundled_dir() / ".git").exists() and shutil.which("git"):
        described = ["git", "-C", str(bundled_dir()), "describe", "--always", "--dirty"]
        commit = subprocess.run(described, capture_output=True, text=True).stdout.strip() or None
    packages = {name: version(name) for name in ("wearlab", "torch", "pytorch-lightning")}
    return {"commit": commit, "python": platform.python_version(), **packages}
