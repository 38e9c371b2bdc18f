"""Every random draw follows from the seed, a position and a purpose, so resuming needs no saved random state."""

import zlib
from functools import lru_cache

import numpy as np


def generator(seed: int, position: int, purpose: str) -> np.random.Generator:
    return np.random.default_rng([seed, position, zlib.crc32(purpose.encode())])


@lru_cache(maxsize=8)
def _epoch_order(seed: int, epoch: int, count: int, purpose: str) -> np.ndarray:
    return generator(seed, epoch, purpose).permutation(count)


def shuffled(seed: int, positions: range, count: int, purpose: str = "order") -> np.ndarray:
    """Which of `count` samples stands at each position of an endless stream that is reshuffled every epoch."""
    return np.array([_epoch_order(seed, at // count, count, purpose)[at % count] for at in positions])
