"""Checkpoints for any Trainer: atomic, two deep, and saved before a signal stops training."""

import io
import signal
import time
from pathlib import Path
from typing import Any

import pytorch_lightning
import torch
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.plugins import TorchCheckpointIO

from wearlab.io.errors import Stopped, WearlabError
from wearlab.io.files import atomic
from wearlab.io.signals import STOPS
from wearlab.training import checkpoints


class AtomicCheckpoints(TorchCheckpointIO):
    """A plugin. Lightning's own moves a file from the temp folder, which is not atomic across mounts."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        # Serialised first, because torch.save reports a full disk as a RuntimeError that doesn't name the cause.
        buffer, path = io.BytesIO(), Path(path)
        torch.save(checkpoint, buffer)
        buffer.seek(0)
        if objects := torch.serialization.get_unsafe_globals_in_checkpoint(buffer):
            raise WearlabError(f"A checkpoint holds tensors and plain values, not {objects[0]}. {checkpoints.PLAIN}")
        with atomic(path, durable=True) as draft:
            draft.write_bytes(buffer.getbuffer())
            if path.name == "last.ckpt" and path.exists():  # One damaged file then loses minutes at most.
                path.replace(path.with_name(checkpoints.PREVIOUS))

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        if (checkpoint := checkpoints.read(Path(path))) is None:
            raise WearlabError(f"{path} is missing or damaged. Name another checkpoint.")
        return _from_format_1(checkpoint) if checkpoint["format"] == 1 else checkpoint


def _from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    """It had an optimiser for each of today's groups, and a count of steps in place of Lightning's loop state."""
    state, groups, steps = dict[int, Any](), list[dict[str, Any]](), old["global_step"]
    for name, optimizer in zip(("networks", "critics"), old["optimizer_states"]):
        first, (group,) = sum(len(group["params"]) for group in groups), optimizer["param_groups"]
        state |= {first + index: moments for index, moments in optimizer["state"].items()}
        groups.append({**group, "name": name, "params": [first + index for index in group["params"]]})

    def counted(*stages: str) -> dict[str, Any]:
        return {scope: dict.fromkeys(stages, steps) for scope in ("total", "current")}

    loop = {
        "epoch_loop.state_dict": {"_batches_that_stepped": steps},
        "epoch_loop.batch_progress": {**counted("ready", "started", "processed", "completed"), "is_last_batch": False},
        "epoch_loop.automatic_optimization.optim_progress": {
            "optimizer": {"step": counted("ready", "completed"), "zero_grad": counted("ready", "started", "completed")}
        },
    }
    return {
        "pytorch-lightning_version": pytorch_lightning.__version__,
        "state_dict": old["state_dict"],
        "optimizer_states": [{"state": state, "param_groups": groups}],
        "lr_schedulers": [],  # The rate follows from the step.
        "loops": {"fit_loop": loop},
        "callbacks": {
            "RunLog": {"rows": old["log"], "window": old["window"]},
            "Provenance": {"seconds": old["seconds"]},
        },
    }


class SaveAndStop(Checkpoint):
    """Saves `path` every so many seconds and at the end. On SIGTERM or Ctrl-C it saves, then raises `Stopped`."""

    def __init__(self, path: str | Path, seconds: float = 120) -> None:
        self.path, self.seconds = Path(path), seconds
        self.handlers: dict[int, Any] = {}
        self.signalled = self.wanted = False

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.saved = time.monotonic()
        # These replace Lightning's handlers, which save nothing and exit with status 0.
        self.handlers = {number: signal.signal(number, self._notice) for number in STOPS}

    def _notice(self, *_: Any) -> None:
        self.signalled = True

    def on_train_batch_end(self, trainer: Any, pl_module: LightningModule, outputs: Any, *_: Any) -> None:
        batches = trainer.fit_loop.total_batch_idx + 1
        # Agreeing waits for the other processes, and a checkpoint holds no half-accumulated gradients.
        if (trainer.world_size > 1 and trainer.global_step % 10) or batches % trainer.accumulate_grad_batches:
            return
        due = self.signalled or time.monotonic() - self.saved > self.seconds
        self.wanted = trainer.strategy.reduce_boolean_decision(due, all=False)
        # Lightning skips a validation that was due when it resumes, so that one comes first.
        if not (trainer.enable_validation and (trainer.should_stop or batches % trainer.val_check_batch == 0)):
            self.on_validation_end(trainer, pl_module)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.wanted:
            self._save(trainer, pl_module)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._save(trainer, pl_module)

    def _save(self, trainer: Trainer, module: LightningModule) -> None:
        step, self.wanted = trainer.global_step, False
        if broken := [name for name, value in module.state_dict().items() if not value.isfinite().all()]:
            raise diverged(f"The weight {broken[0]} is not finite at step {step}")
        trainer.save_checkpoint(self.path, weights_only=False)
        self.saved = time.monotonic()
        if trainer.strategy.reduce_boolean_decision(self.signalled, all=False):
            total = trainer.estimated_stepping_batches
            raise Stopped(f"Stopped at step {step} of {total} and saved. Repeat the command to go on.")

    def on_exception(self, trainer: Trainer, pl_module: LightningModule, exception: BaseException) -> None:
        self._restore()

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._restore()
        if self.signalled:  # After the last save.
            raise Stopped("Stopped at the end of training, and saved. Repeat the command to go on.")

    def _restore(self) -> None:
        while self.handlers:
            number, handler = self.handlers.popitem()
            # Lightning has already put back the one that it replaced, unless an exception is on its way.
            if signal.getsignal(number) == self._notice:
                signal.signal(number, handler)


def diverged(cause: str) -> WearlabError:
    return WearlabError(f"{cause}; it was not saved. Lower model.optimizer.lr or the term's weight.")
