"""The base DataModule: a position in the stream of images decides the sample and every draw made for it."""

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from wearlab.io.errors import WearlabError, listing
from wearlab.io.kinds import code_digest, resolve
from wearlab.io.runs import Run
from wearlab.training.cache import Arrays, Samples
from wearlab.training.randomness import generator, shuffled

Raw = dict[str, Tensor]
DRAWS = 16  # Uniform numbers that travel with each training sample, for augmentation on the device.


class Data(LightningDataModule):
    """A subclass supplies `read` (files to arrays) and `batch` (arrays to a typed record, on the device)."""

    def __init__(self, run: Run, **changes: Any) -> None:
        super().__init__()
        self.run = run
        self.settings = {**run.config["data"], **changes}
        self.seed, self.batch_size = run.config["seed"], run.config["budget"]["batch"]
        self.source = resolve(self.settings["layout"]).open(self.settings["root"])
        self.steps = range(0)
        self.rank, self.world_size = 0, 1
        self._splits: dict[str, Samples] = {}

    def read(self, split: str) -> Samples:
        raise NotImplementedError

    def batch(self, raw: Raw) -> Any:
        """`raw["draws"]`, B×DRAWS in [0, 1), is present when the batch should be augmented."""
        raise NotImplementedError

    def cached(self, names: Sequence[str], decode: Callable[[str], Arrays], *key: Any) -> Samples:
        key = (self.run.config["source"]["fingerprint"], code_digest([self.settings["layout"]]), *key)
        return Samples(names, decode, key, self.settings["cache"])

    def test_key(self) -> Any:
        """Whatever, besides the source data, decides the held-out samples."""
        return self.settings["size"]

    def samples(self, split: str) -> Samples:
        if split not in self._splits:
            self._splits[split] = self.read(split)
        if not len(self._splits[split]):
            raise WearlabError(f"{self.source.root} has no samples for the {split} split. Give a larger data set.")
        return self._splits[split]

    def draw(self, positions: range) -> Arrays:
        """The training samples at these positions of the stream."""
        train = self.samples("train")
        return train.take(shuffled(self.seed, positions, len(train)))

    def take(self, split: str, indices: Sequence[int]) -> Arrays:
        return self.samples(split).take(indices)

    def batches(
        self, split: str, device: torch.device, size: int = 8, names: Sequence[str] | None = None
    ) -> Iterator[tuple[list[str], Any]]:
        """Each sample of a split, or the named ones, once and without augmentation."""
        known = self.samples(split).names
        index = {name: i for i, name in enumerate(known)}
        if absent := [name for name in names or () if name not in index]:
            raise WearlabError(f"Not in the {split} split: {', '.join(absent)}. It holds:{listing(known, 5)}")
        names = known if names is None else names
        for start in range(0, len(names), size):
            chunk = list(names[start : start + size])
            yield chunk, self.batch(on_device(self.take(split, [index[name] for name in chunk]), device))

    def step(self, step: int) -> Arrays:
        """This process's share of a step's global batch."""
        share = self.batch_size // self.world_size
        first = step * self.batch_size + self.rank * share
        positions = range(first, first + share)
        draws = np.stack([generator(self.seed, at, "augment").random(DRAWS, np.float32) for at in positions])
        return {**self.draw(positions), "draws": draws}

    def train_dataloader(self) -> DataLoader:
        assert self.trainer is not None
        self.rank, self.world_size = self.trainer.global_rank, self.trainer.world_size
        if self.batch_size % self.world_size:
            raise WearlabError(f"budget.batch={self.batch_size} must be a multiple of the {self.world_size} processes.")
        on_gpu = self.trainer.strategy.root_device.type == "cuda"
        workers = self.run.config["trainer"]["workers"]
        workers = (4 if on_gpu else 0) if workers == "auto" else workers  # On a CPU, workers compete with the model.
        return DataLoader(
            _Steps(self),
            None,
            sampler=self.steps,
            num_workers=workers,
            pin_memory=on_gpu,
            worker_init_fn=_ignore_signals,
            # Named, since under joblib the default is loky's, which torch cannot use.
            multiprocessing_context=("fork" if sys.platform == "linux" else "spawn") if workers else None,
        )

    def on_after_batch_transfer(self, batch: Raw, dataloader_idx: int) -> Any:
        return self.batch(batch)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "trainer": None}  # Spawned loader workers need the data alone.


def _ignore_signals(_: int) -> None:
    """Terminals and Slurm signal every process of a job. Workers must outlive that, while the main one saves."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR2):
        signal.signal(number, signal.SIG_IGN)


class _Steps(Dataset):
    def __init__(self, data: Data) -> None:
        self.data = data

    def __getitem__(self, step: int) -> Arrays:
        return self.data.step(step)


def on_device(arrays: Arrays, device: torch.device) -> Raw:
    return {field: torch.from_numpy(array).to(device) for field, array in arrays.items()}
