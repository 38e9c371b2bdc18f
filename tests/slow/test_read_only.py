"""Folders that the user may read but not write, as a colleague's on a cluster."""

import os
import shutil
import subprocess
import sys

import pytest

ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
AS_USER = ["setpriv", "--bounding-set=-dac_override"] if ROOT else []  # Root would ignore the permissions.
pytestmark = [pytest.mark.slow, pytest.mark.skipif(ROOT and not shutil.which("setpriv"), reason="needs setpriv")]


def wearlab(*words):
    done = subprocess.run([*AS_USER, sys.executable, "-m", "wearlab", *map(str, words)], capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def test_a_read_only_run_is_used_if_finished_and_named_if_not(cli, tmp_path):
    train = ["train", "experiment=tryon/loc", "scale=tiny", f"runs={tmp_path}"]
    cli(*train)
    run = next(tmp_path.glob("tryon/loc/tiny-*"))
    before = (run / "checkpoints/last.ckpt").read_bytes()
    subprocess.run(["chmod", "-R", "a-w", tmp_path], check=True)
    assert wearlab(*train).returncode == 0
    scored = wearlab("evaluate", run)
    assert scored.returncode == 0 and "mask_iou" in scored.stdout, scored.stderr
    refused = wearlab(*train, "seed=1")
    assert refused.returncode == 1 and str(tmp_path) in refused.stderr and "writable folder" in refused.stderr
    assert (run / "checkpoints/last.ckpt").read_bytes() == before
