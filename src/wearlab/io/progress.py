"""Progress bars that stay short in a cluster's log file."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(items: Iterable[Any] | None, label: str, **options: Any) -> tqdm:
    interval = 0.2 if sys.stderr.isatty() else 30
    return tqdm(items, desc=label, mininterval=interval, maxinterval=interval, delay=0.5, leave=False, **options)
