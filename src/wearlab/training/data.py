"""The base DataModule: a position in the stream of images decides the sample and every draw made for it."""

import math
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypedDict

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, DistributedSampler

from wearlab.io.errors import WearlabError, listing
from wearlab.io.files import plain
from wearlab.io.kinds import code_digest, module_digest, resolve
from wearlab.io.signals import ignore_signals
from wearlab.training.cache import Arrays, Samples
from wearlab.training.randomness import generator, shuffled

if TYPE_CHECKING:
    from wearlab.training.scoring import Scoring

Raw = dict[str, Tensor]
Folder = str | os.PathLike[str]
DRAWS = 16  # Uniform numbers that travel with each training sample, for augmentation on the device.


class DataSettings(TypedDict, total=False):
    """`Data`'s arguments, for a subclass to pass on."""

    root: Folder | None
    layout: str | None
    size: Any
    batch_size: int
    seed: int
    augment: bool
    cache: bool
    workers: int | str
    epoch_images: int | None
    validation_images: int | None
    scored_by: Mapping[str, Any] | None


class Data(LightningDataModule):
    """A subclass supplies `read` (files to arrays) and `batch` (arrays to a typed record, on the device).

    Loaders yield uint8 arrays, and the Trainer has `batch` finish them. Every process sees all held-out samples.
    """

    default_layout: ClassVar[str]
    default_size: ClassVar[Any] = None
    held_out_batch: ClassVar[int] = 16

    def __init__(
        self,
        root: Folder | None = None,
        layout: str | None = None,
        size: Any = None,
        batch_size: int = 4,
        seed: int = 0,
        augment: bool = True,
        cache: bool = True,
        workers: int | str = "auto",
        epoch_images: int | None = None,
        validation_images: int | None = None,
        scored_by: Mapping[str, Any] | None = None,
    ) -> None:
        """Without a `root`, the built-in data. `batch_size` is over all processes, and an epoch by default one pass.

        `scored_by` holds a scoring's `kind` and arguments; its `data` are the settings that differ at test.
        """
        super().__init__()
        self.save_hyperparameters(logger=False)
        self.hparams.update(plain(self.hparams))
        self.root = None if root is None else os.path.abspath(os.path.expanduser(root))  # noqa: PTH100, PTH111
        self.layout, self.size = layout or self.default_layout, size or self.default_size
        self.batch_size, self.seed, self.augment, self.cache, self.workers = batch_size, seed, augment, cache, workers
        self.epoch_images, self.validation_images = epoch_images, validation_images
        self.scored_by = dict(scored_by or {})
        self.needs: dict[str, str] = {}  # Where the trained networks that it uses come from, by role.
        self._splits: dict[str, Samples] = {}

    # What a subclass supplies.

    def read(self, split: str) -> Samples:
        raise NotImplementedError

    def batch(self, raw: Raw) -> Any:
        """`raw["draws"]`, B×DRAWS in [0, 1), is present when the batch should be augmented."""
        raise NotImplementedError

    def draw(self, positions: range) -> Arrays:
        """The training samples at these positions of the stream."""
        return self.take("train", shuffled(self.seed, positions, len(self.samples("train"))).tolist())

    def take(self, split: str, indices: Sequence[int]) -> Arrays:
        return self.samples(split).take(indices)

    def test_key(self) -> Any:
        """Whatever, besides the source data and the code, decides the held-out samples."""
        return self.size

    @property
    def quick_to_read(self) -> bool:
        """Whether a sample decodes in milliseconds, so that a large cache is not worth its space."""
        return False

    # Samples.

    @cached_property
    def source(self) -> Any:
        return resolve(self.layout).open(self.root)

    @cached_property
    def description(self) -> dict[str, Any]:
        """The data's fingerprint and origin."""
        return resolve(self.layout).describe(self.root)

    def cached(self, split: str, names: Sequence[str], decode: Callable[[str], Arrays], *key: Any) -> Samples:
        """`key` holds the settings that `decode` reads. The data and the code are added here."""
        code = module_digest([decode.__module__])
        key = (self.description["fingerprint"], code_digest([self.layout]), code, decode.__qualname__, *key)
        reread = (self.epoch_images or math.inf) >= len(names) if split == "train" else not self.quick_to_read
        most = 0.25e9 if not reread else 2e9 if self.quick_to_read else math.inf
        # Code typed into a notebook has no file to hash.
        return Samples(names, decode, key, most if self.cache and decode.__module__ != "__main__" else 0)

    def samples(self, split: str) -> Samples:
        if split not in self._splits:
            self._splits[split] = self.read(split)
        if not len(self._splits[split]):
            raise WearlabError(f"{self.source.root} has no samples for the {split} split. Give a larger data set.")
        return self._splits[split]

    def setup(self, stage: str) -> None:
        """Bad files are named now, not after training."""
        for split in ("train", "val", "test") if stage == "fit" else ():
            self.samples(split)

    def share(self, step: int, rank: int = 0, processes: int = 1) -> dict[str, Any]:
        """One process's part of a step's batch. A process that gets none repeats a sample, with no weight."""
        start, stop = (-(-self.batch_size * place // processes) for place in (rank, rank + 1))
        first = step * self.batch_size + min(start, self.batch_size - 1)
        positions = range(first, first + max(stop - start, 1))
        draws = np.stack([generator(self.seed, at, "augment").random(DRAWS, np.float32) for at in positions])
        weight = (stop - start) * processes / self.batch_size
        return {**self.draw(positions), **({"draws": draws} if self.augment else {}), "weight": weight}

    def named(self, split: str, indices: Sequence[int]) -> dict[str, Any]:
        return {**self.take(split, indices), "names": [self.samples(split).names[index] for index in indices]}

    def _chunks(self, indices: Sequence[int], size: int | None = None) -> list[Sequence[int]]:
        size = size or self.held_out_batch
        return [indices[start : start + size] for start in range(0, len(indices), size)]

    def batches(
        self, split: str, device: torch.device, size: int | None = None, names: Sequence[str] | None = None
    ) -> Iterator[Any]:
        """Each sample of a split, or the named ones, once and without augmentation. It needs no Trainer."""
        known = self.samples(split).names
        index = {name: i for i, name in enumerate(known)}
        if absent := [name for name in names or () if name not in index]:
            raise WearlabError(f"Not in the {split} split: {', '.join(absent)}. It holds:{listing(known, 5)}")
        for chunk in self._chunks([index[name] for name in (known if names is None else names)], size):
            yield self.on_after_batch_transfer(on_device(self.named(split, chunk), device))

    # Scoring.

    @cached_property
    def at_test(self) -> Self:
        changes = self.scored_by.get("data") or {}
        same = all(self.hparams.get(name) == value for name, value in changes.items())
        return self if same else type(self)(**{**self.hparams, **changes})

    def scoring(self, device: torch.device, split: str = "test", quick: bool = False) -> Scoring | None:
        """`quick` scores at the training size, and without pretrained metrics."""
        settings = {name: value for name, value in self.scored_by.items() if name not in ("kind", "data")}
        kind = self.scored_by.get("kind")
        return resolve(kind)(self, device, split, quick, **settings) if kind else None

    # Loaders.

    def train_dataloader(self) -> DataLoader:
        rank, processes = (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)
        steps = math.ceil((self.epoch_images or len(self.samples("train"))) / self.batch_size)
        return self._loader(partial(self.share, rank=rank, processes=processes), _Stream(self, steps), self.workers)

    def val_dataloader(self) -> DataLoader:
        count = len(self.samples("val"))
        spread = range(0, count, math.ceil(count / (self.validation_images or count)))
        return self._loader(partial(self.named, "val"), _Whole(self._chunks(spread)))

    def test_dataloader(self) -> DataLoader:
        data = self.at_test
        return self._loader(partial(data.named, "test"), _Whole(self._chunks(range(len(data.samples("test"))))))

    def predict_dataloader(self) -> DataLoader:
        return self.test_dataloader()

    def _loader(self, fetch: Callable[[Any], dict[str, Any]], keys: _Whole, workers: int | str = 0) -> DataLoader:
        on_gpu = self.trainer is not None and self.trainer.strategy.root_device.type == "cuda"
        workers = (4 if on_gpu else 0) if workers == "auto" else int(workers)  # On a CPU they compete with the model.
        return DataLoader(
            _Fetched(fetch),
            batch_size=None,
            sampler=keys,
            num_workers=workers,
            pin_memory=on_gpu,
            worker_init_fn=ignore_signals,
            # Named, since under joblib the default is loky's, which torch cannot use.
            multiprocessing_context=("fork" if sys.platform == "linux" else "spawn") if workers else None,
        )

    def on_after_batch_transfer(self, batch: dict[str, Any], dataloader_idx: int = 0) -> Any:
        record = self.batch({field: value for field, value in batch.items() if field not in ("names", "weight")})
        record.names, record.weight = batch.get("names", ()), batch.get("weight", 1)
        return record

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "trainer": None}  # Spawned loader workers need the data alone.


class _Fetched(Dataset):
    def __init__(self, fetch: Callable[[Any], dict[str, Any]]) -> None:
        self.fetch = fetch

    def __getitem__(self, key: Any) -> dict[str, Any]:
        return self.fetch(key)


class _Whole(DistributedSampler):
    """Every key for every process. Being of this class keeps Lightning from dealing them out, padded with repeats."""

    def __init__(self, keys: Sequence[Any]) -> None:
        self.keys, self.shuffle = keys, False

    def __len__(self) -> int:
        return len(self.keys)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.keys)


class _Stream(_Whole):
    """An epoch's steps. They go on from the Trainer's count, so a resumed run sees what an unbroken one would."""

    def __init__(self, data: Data, steps: int) -> None:
        super().__init__(range(steps))
        self.data, self.epoch = data, 0

    def __iter__(self) -> Iterator[int]:
        trainer = self.data.trainer
        first = trainer.fit_loop.total_batch_idx + 1 if trainer else self.epoch * len(self)
        return iter(range(first, first + len(self)))


def on_device(arrays: Mapping[str, Any], device: torch.device) -> dict[str, Any]:
    return {k: torch.from_numpy(v).to(device) if isinstance(v, np.ndarray) else v for k, v in arrays.items()}
