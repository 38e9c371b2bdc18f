"""Whether one row beats another."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

HOLDS, FAILS, UNTOLD = "holds", "fails", "can't be told"


def paired_interval(a: pd.Series, b: pd.Series) -> dict[str, Any] | None:
    """The mean of a − b over the test images that both have, with its 95% percentile-bootstrap interval."""
    differences = (a - b).dropna().to_numpy()
    if len(differences) < 2:
        return None
    low = high = mean = float(differences.mean())
    if np.ptp(differences) > 0:
        resampled = stats.bootstrap(
            (differences,), np.mean, n_resamples=2000, batch=200, method="percentile", rng=np.random.default_rng(0)
        )
        low, high = map(float, resampled.confidence_interval)
    return {"mean": mean, "low": low, "high": high, "images": len(differences)}


def verdict(interval: dict[str, Any] | None, seeds_a: list[float], seeds_b: list[float], lower_is_better: bool) -> str:
    """Does a beat b? The interval must exclude zero, and every seed must agree.

    A score with no per-image values (FID) needs three seeds a side that do not overlap.
    """
    if not (seeds_a and seeds_b):
        return UNTOLD
    paired = interval is not None and len(seeds_a) == len(seeds_b)
    gaps = np.subtract(seeds_a, seeds_b) if paired else np.subtract.outer(seeds_a, seeds_b).ravel()
    if interval is not None:
        gaps = np.append(gaps, [interval["low"], interval["high"]])
    elif min(len(seeds_a), len(seeds_b)) < 3:
        return UNTOLD
    gains = -gaps if lower_is_better else gaps
    return HOLDS if (gains > 0).all() else FAILS if (gains < 0).all() else UNTOLD


def overall(verdicts: list[str]) -> str:
    return FAILS if FAILS in verdicts else HOLDS if verdicts and set(verdicts) == {HOLDS} else UNTOLD


def share_interval(count: int, total: int) -> tuple[float, float]:
    """Wilson's 95% interval."""
    low, high = stats.binomtest(count, total).proportion_ci(method="wilson")
    return float(low), float(high)
