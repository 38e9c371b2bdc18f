"""Tests run on the built-in data, in folders of their own, and download nothing."""

import contextlib
import io
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("OMP_NUM_THREADS", "1")  # Two test processes share two cores.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """One file trains the toy models first. The others that use them come last, so that no process waits for them."""
    users = list(dict.fromkeys(item.path for item in items if "toys" in item.fixturenames))
    items.sort(key=lambda item: 1 if item.path not in users else 0 if item.path == users[0] else 2)


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """One cache and one tree of runs for all test processes: wearlab's own locks keep them apart."""
    base = tmp_path_factory.getbasetemp()
    home = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "home"
    home.mkdir(exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WEARLAB_CACHE", str(home / "cache"))
        patch.setenv("WANDB_MODE", "offline")
        patch.setenv("WANDB_ERROR_REPORTING", "false")
        patch.delenv("WEARLAB_WEIGHTS", raising=False)
        patch.chdir(home)
        yield home


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture(scope="session")
def cli():
    """The real entry point, in this process. An exception that would be a traceback fails the test."""
    from wearlab.cli.main import main

    def run(*arguments, ok=True):
        out, err, status = io.StringIO(), io.StringIO(), 0
        with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            patch.setattr(sys, "argv", ["wearlab", *map(str, arguments)])
            try:
                main()
            except SystemExit as stop:
                status = 1 if isinstance(stop.code, str) else stop.code or 0
                print(stop.code if isinstance(stop.code, str) else "", file=err)
        assert (status == 0) == ok, err.getvalue()
        assert "Traceback" not in err.getvalue(), err.getvalue()
        return Outcome(status, out.getvalue(), err.getvalue())

    return run


@pytest.fixture(scope="session")
def spawn():
    """The command in a process of its own."""
    # A shell's background job, which the tests may be, ignores Ctrl-C, and so would its children.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def start(*arguments, **options):
        command = [sys.executable, "-m", "wearlab", *map(str, arguments)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)

    return start


@pytest.fixture(scope="session")
def plan(home):
    from wearlab.suite.plan import Planner

    def planned(experiment, *overrides):
        return Planner().command([f"experiment={experiment}", "scale=tiny", f"runs={home / 'runs'}", *overrides])

    return planned


@pytest.fixture(scope="session")
def trained(plan):
    from wearlab.suite.launch import finish

    def train(experiment, *overrides):
        finish([run := plan(experiment, *overrides)])
        return run

    return train


@pytest.fixture(scope="session")
def weights_of():
    import torch

    return lambda folder: torch.load(Path(folder, "checkpoints/last.ckpt"), weights_only=True)["state_dict"]


@pytest.fixture(scope="session")
def people():
    from wearlab.tryon.data.viton import VitonFolder

    return VitonFolder.open(None)


@pytest.fixture(scope="session")
def faces():
    from wearlab.glasses.data.folders import FaceFolder

    return FaceFolder.open(None)


@pytest.fixture
def few_people(tmp_path):
    """A small data set that a test may damage."""
    from wearlab.tryon.data.viton import VitonFolder

    VitonFolder.write_demo(tmp_path / "viton", 20)
    return tmp_path / "viton"


@pytest.fixture(scope="session")
def toys(home, cli):
    """What `make demo` leaves: two toy models that work on the built-in pictures."""
    from wearlab.io.files import locked

    if ready := os.environ.get("WEARLAB_TEST_TOYS"):  # Training them takes minutes.
        return Path(ready)
    with locked(home / "demo.lock"):
        if not (home / "demo.txt").exists():
            with contextlib.chdir(home):
                (home / "demo.txt").write_text(cli("demo").out)
    return home / "demo"


@pytest.fixture
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # Every name but the loopback address fails to resolve, so no request can leave the machine.
        flags = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield (opened := playwright.chromium.launch(executable_path=path, args=flags))
        opened.close()
