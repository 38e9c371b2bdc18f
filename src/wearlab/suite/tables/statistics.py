"""Whether one row beats another."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

HOLDS, FAILS, TIE, UNTOLD, NOT_MEASURED = "holds", "fails", "a tie", "can't be told", "not measured"
HOLDS_SO_FAR = "holds where measured"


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
        return NOT_MEASURED
    if interval is not None and interval["low"] <= 0 <= interval["high"]:
        return TIE
    paired = interval is not None and len(seeds_a) == len(seeds_b)
    gaps = np.subtract(seeds_a, seeds_b) if paired else np.subtract.outer(seeds_a, seeds_b).ravel()
    if interval is not None:
        gaps = np.append(gaps, [interval["low"], interval["high"]])
    elif min(len(seeds_a), len(seeds_b)) < 3:
        return UNTOLD
    gains = -gaps if lower_is_better else gaps
    return HOLDS if (gains > 0).all() else FAILS if (gains < 0).all() else UNTOLD if interval else TIE


def overall(verdicts: list[str]) -> str:
    """One verdict for several comparisons. One that fails decides; others that disagree cannot."""
    measured = set(verdicts) - {NOT_MEASURED}
    if FAILS in measured:
        return FAILS
    if len(measured) != 1:
        return UNTOLD if measured else NOT_MEASURED
    return HOLDS_SO_FAR if measured == {HOLDS} and NOT_MEASURED in verdicts else measured.pop()


def share_interval(count: int, total: int) -> tuple[float, float]:
    """Wilson's 95% interval."""
    low, high = stats.binomtest(count, total).proportion_ci(method="wilson")
    return float(low), float(high)
