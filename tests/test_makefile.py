import os
import shutil
import subprocess

import pytest

from wearlab.io.files import bundled_dir


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
@pytest.mark.parametrize(("cards", "fitted"), [("GPU 0: Tesla T4", True), ("No devices were found", False)])
def test_make_installs_with_uv_and_fits_torch_only_to_a_real_driver(tmp_path, cards, fitted):
    (tool := tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{cards}'\n")
    tool.chmod(0o755)
    shell = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    shown = subprocess.check_output(["make", "-nB", "install"], cwd=bundled_dir(), env=shell, text=True)
    installs = [line for line in shown.splitlines() if "uv pip install" in line]
    assert installs and all("--compile-bytecode" in line and ("--torch-backend" in line) == fitted for line in installs)
    assert f"--python '{(bundled_dir() / '.python-version').read_text().strip()}'" in shown
