import json
import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from wearlab.io import weights
from wearlab.io.files import bundled_dir
from wearlab.suite.catalogue import Catalogue

pytestmark = pytest.mark.slow

HELPERS = {"warper": "tryon/full", "pairs": "glasses/pairs", "classifier": "glasses/fairface"}
TRAINED = [name for name in Catalogue().experiments if not name.endswith(("pairs", "published"))]


@pytest.mark.parametrize("name", Catalogue().tables)
def test_every_table_runs_and_a_repeat_trains_nothing(cli, tmp_path, name):
    command = ["table", name, "--scale", "tiny", "--out", tmp_path]
    cli(*command)
    rows = json.loads((tmp_path / "table.json").read_text())["rows"]
    assert sum(row["status"] == "measured" for row in rows) >= 2 and len(list(tmp_path.glob("figures/*.png"))) >= 5
    assert "running" not in cli(*command).err


@pytest.fixture(scope="module")
def pretrained(tmp_path_factory):
    """Pretrained files are kept in the user's own cache, not downloaded again for each test run."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("WEARLAB_CACHE")
        return weights.weights_dir()


@pytest.mark.parametrize("experiment", TRAINED)
def test_every_experiment_takes_steps_at_paper_size(experiment, cli, plan, pretrained, monkeypatch, tmp_path):
    import torch

    monkeypatch.setenv("WEARLAB_WEIGHTS", str(pretrained))
    overrides = [
        "scale=paper",
        "all:budget.images=2",
        "all:budget.batch=1",
        "trainer.validations=1",
        "trainer.validation_images=1",
    ]
    overrides += ["all:scoring.kind=null"]
    overrides += ["all:model.optimizer.critic_steps=1"]
    if "pairs" in (needs := plan(experiment).needs):
        pairs = needs["pairs"].name
        overrides += [f"{pairs}:model.mix={{attgan:0,stargan:0}}", f"{pairs}:model.held_out=2"]
    run = plan(experiment, *overrides)
    cli("train", f"experiment={experiment}", *overrides)
    checkpoint = torch.load(run.checkpoint, weights_only=True, mmap=True)
    (optimizer,) = checkpoint["optimizer_states"]
    for group in optimizer["param_groups"]:
        states = [optimizer["state"][index] for index in group["params"] if index in optimizer["state"]]
        assert any(state["step"] == 2 and state["exp_avg"].any() for state in states)
    if experiment not in HELPERS.values():
        shutil.rmtree(run.folder)  # Each is hundreds of megabytes.


@pytest.fixture(scope="module")
def uv():
    if not (path := shutil.which("uv", path=bundled_dir() / ".uv/bin") or shutil.which("uv")):
        pytest.skip("uv is not installed")
    return lambda *arguments: subprocess.run([path, "--quiet", *arguments], check=True)


@pytest.fixture(scope="module")
def wheel(uv, tmp_path_factory):
    uv("build", "--wheel", "--out-dir", folder := tmp_path_factory.mktemp("wheel"), bundled_dir())
    return next(folder.glob("*.whl"))


def trains_and_edits_photos(command, folder, toys, environment):
    for arguments in (
        ["train", "-m", "experiment=glasses/cgan,tryon/generator", "scale=tiny"],
        ["try-on", toys / "person.png", toys / "garment.png", "--model", toys / "tryon.safetensors", "--out", "a.png"],
        ["remove-glasses", toys / "face.png", "--model", toys / "glasses.safetensors", "--out", "."],
    ):
        subprocess.run([*command, *arguments], cwd=folder, env=environment, check=True)
    assert len(list(folder.glob("runs/*/*/*/metrics.json"))) == 7 and len(list(folder.glob("*.png"))) == 2


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_outside_the_checkout_trains_and_edits_photos(source, uv, wheel, tmp_path, toys):
    package = wheel if source == "wheel" else f"git+{bundled_dir().as_uri()}"
    uv("pip", "install", "--python", sys.executable, "--no-deps", "--target", tmp_path / "site", package)
    # Without site's start-up files the editable install is out of reach; the dependencies are not.
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])}
    trains_and_edits_photos([sys.executable, "-S", "-m", "wearlab"], tmp_path, toys, environment)


@pytest.mark.skipif(not shutil.which("python3.15"), reason="Python 3.15 is not installed")
def test_on_python_3_15_the_wheel_does_everything_but_onnx(uv, wheel, tmp_path, toys):
    uv("venv", "--no-project", "--python", "3.15", tmp_path / "venv")
    install = ["pip", "install", "--python", tmp_path / "venv"]
    uv(*install, "--dry-run", f"{wheel}[dev]")
    uv(*install, f"{wheel}[app,onnx,dashboards]")  # dlib would compile for minutes.
    command = [tmp_path / "venv/bin/wearlab"]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    trains_and_edits_photos(command, tmp_path, toys, environment)
    export = [*command, "export", next(tmp_path.glob("runs/glasses/cgan/*")), "--out", "model.safetensors", "--onnx"]
    done = subprocess.run(export, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode and "no build for Python 3.15" in done.stderr


@pytest.mark.parametrize(
    ("experiment", "graphs"),
    [
        ("glasses/cgan", 3),
        ("glasses/best", 2),
        *((f"tryon/{n}", 3) for n in ("generator", "best", "viton_hd", "hr_viton")),
    ],
)
def test_onnx_graphs_agree_with_torch(cli, trained, tmp_path, experiment, graphs):
    pytest.importorskip("onnxruntime")
    said = cli("export", trained(experiment).folder, "--out", tmp_path / "model.safetensors", "--onnx").out
    assert len(list(tmp_path.glob("model.*.onnx"))) == said.count("of torch") == graphs
