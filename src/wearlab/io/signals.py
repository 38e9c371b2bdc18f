"""Stopping: which signals ask for it, and how a command's processes end with it."""

import os
import signal
import threading
import time
from contextlib import suppress

STOPS = (signal.SIGTERM, signal.SIGINT)


def ignore_signals(_: int = 0) -> None:
    """Terminals and Slurm signal every process of a job. Loader workers must outlive that, while the main one saves."""
    for name in ("SIGINT", "SIGTERM", "SIGUSR2"):
        if hasattr(signal, name):  # Windows has no SIGUSR2.
            signal.signal(getattr(signal, name), signal.SIG_IGN)


def end_with(command: int) -> None:
    """Stop this process, as SIGTERM would, once the process `command` has ended in any way."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(command)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        while True:  # Training takes the first to save; a later one ends whatever would follow.
            signal.raise_signal(signal.SIGTERM)
            time.sleep(0.2)

    if command != os.getpid() and not any(thread.name == "end_with" for thread in threading.enumerate()):
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # submitit ignores it.
        threading.Thread(target=watch, name="end_with", daemon=True).start()
