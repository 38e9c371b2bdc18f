"""What happens between steps: the log, validation, sample grids, checkpoints and signals."""

import math
import signal
import time
from collections import defaultdict
from statistics import fmean
from typing import Any

import pandas as pd
import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor

from wearlab.io.errors import Stopped, WearlabError
from wearlab.io.files import write_text
from wearlab.io.images import write_image
from wearlab.io.progress import progress
from wearlab.training import checkpoints
from wearlab.training.data import Data
from wearlab.training.grids import grid
from wearlab.training.method import Method
from wearlab.training.mirrors import Mirror

LOG_ROWS = 200
SIGNALS = (signal.SIGTERM, signal.SIGINT)


class Recorder(Callback):
    def __init__(self, method: Method, data: Data, mirror: Mirror, resumed: dict[str, Any]) -> None:
        self.method, self.data, self.mirror = method, data, mirror
        self.run, self.settings = method.run, method.run.config["trainer"]
        # The log travels in the checkpoint, so a resumed run repeats no row.
        self.rows: list[dict[str, float]] = resumed.get("log", [])
        self.window: dict[str, list[float]] = defaultdict(list, resumed.get("window", {}))
        self.earlier_seconds: float = resumed.get("seconds", 0.0)
        self.pending: list[tuple[int, dict[str, Tensor]]] = []
        self.signalled = False
        self.started = self.saved = time.monotonic()

    @property
    def seconds(self) -> float:
        return self.earlier_seconds + time.monotonic() - self.started

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # These replace Lightning's handlers, which save nothing and exit with status 0.
        for number in SIGNALS:
            signal.signal(number, lambda *_: setattr(self, "signalled", True))
        size = self.method.batch_size
        total, done = self.method.total_steps * size, self.method.steps_done * size
        hidden = not trainer.is_global_zero
        self.bar = progress(None, self.run.name, total=total, initial=done, unit="img", disable=hidden)

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, outputs: Any, *_: Any) -> None:
        step, total = self.method.steps_done, self.method.total_steps
        self.pending.append((step, outputs))
        self.bar.update(self.method.batch_size)
        last = step == total
        validating = last or step % math.ceil(total / self.settings["validations"]) == 0
        logging = validating or step % max(math.ceil(total / LOG_ROWS), 10) == 0
        # Reading a loss waits for the GPU, and agreeing on a stop waits for the other processes.
        waits = self.method.device.type != "cpu" or trainer.world_size > 1
        if waits and not logging and step % 10:
            return
        self._collect()
        if logging:
            self._log(trainer, validating)
        due = time.monotonic() - self.saved > self.settings["checkpoint_seconds"]
        stop, due = (trainer.strategy.reduce_boolean_decision(flag, all=False) for flag in (self.signalled, due))
        if stop or due or last:
            self._save(trainer)
        if stop or last:
            self.bar.close()
        if stop:
            raise Stopped(f"Stopped at step {step} of {total} and saved. Repeat the command to go on.")

    def _collect(self) -> None:
        for step, losses in self.pending:
            for name, value in losses.items():
                if not math.isfinite(number := value.item()):
                    raise self._diverged(f"The loss term '{name}' is {number} at step {step}")
                self.window[name].append(number)
        self.pending.clear()

    def _diverged(self, cause: str) -> WearlabError:
        return WearlabError(f"{cause} of {self.run.folder}; it was not saved. Lower model.optimizer.lr or the weight.")

    def _log(self, trainer: Trainer, validating: bool) -> None:
        row = {name: fmean(values) for name, values in self.window.items()}
        self.window.clear()
        if not trainer.is_global_zero:
            return
        self.bar.set_postfix({name: f"{value:.3g}" for name, value in list(row.items())[:4]}, refresh=False)
        images = self.method.steps_done * self.method.batch_size
        self.rows.append({"step": self.method.steps_done, "images": images, **row})
        if validating:
            self.rows[-1] |= self._validate(images)
            self._write_log()
        self.mirror.row(self.rows[-1])

    def _write_log(self) -> None:
        write_text(self.run.folder / "log.csv", pd.DataFrame(self.rows).to_csv(index=False, float_format="%.6g"))

    @torch.no_grad()
    def _validate(self, images: int) -> dict[str, float]:
        method, values = self.method, defaultdict(list)
        names = self.data.samples("val").names
        names = names[:: math.ceil(len(names) / self.settings["validation_images"])]
        method.eval()
        for index, (_, batch) in enumerate(self.data.batches("val", method.device, names=names)):
            with method.autocast():
                output = method(batch)
                for name, value in method.losses(batch, output, skip=["adversarial"]).items():
                    values[f"val_{name}"].append(value.item())
            if index == 0:
                path = self.run.folder / "samples" / f"{images:09d}.png"
                write_image(path, grid(method.pictures(batch, output)))
                self.mirror.picture(path)
        method.train()
        return {name: fmean(numbers) for name, numbers in values.items()}

    def _save(self, trainer: Trainer) -> None:
        weights = self.method.state_dict()
        if broken := [name for name, value in weights.items() if not value.isfinite().all()]:
            raise self._diverged(f"The weight {broken[0]} is not finite at step {self.method.steps_done}")
        if trainer.is_global_zero:
            state = {
                "id": self.run.id,
                "global_step": self.method.steps_done,
                "images_seen": self.method.steps_done * self.method.batch_size,
                "state_dict": weights,
                "optimizer_states": [optimizer.state_dict() for optimizer in trainer.optimizers],
                "log": self.rows,
                "window": dict(self.window),
                "seconds": self.seconds,
            }
            if self.rows:
                self._write_log()
            checkpoints.save(self.run.checkpoint, state)
        trainer.strategy.barrier()
        self.saved = time.monotonic()
