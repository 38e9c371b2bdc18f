"""The manual's commands, at `tiny`, on the built-in data and the toy models."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from wearlab.io.files import bundled_dir
from wearlab.tryon.data.dresscode import DressCodeFolder

pytestmark = pytest.mark.slow

PAGES = [bundled_dir() / "README.md", *sorted((bundled_dir() / "docs").glob("*.md"))]
# These install, serve until stopped, or need a network or a cluster. Other tests cover all but the last two.
ELSEWHERE = re.compile(r"make (install|demo|test|lint|bench)|wearlab (app|study|weights --fetch)|.*slurm|torchrun")
# Loaded into each command: any attempt to reach a host, or to look one up, ends it.
NO_NETWORK = """
import os, sys
def watch(event, arguments):
    connects = event == "socket.connect" and arguments[0].family != 1  # Not a Unix socket.
    if connects or event in ("socket.getaddrinfo", "socket.gethostbyname"):
        print("network:", event, arguments, flush=True)
        os._exit(99)
sys.addaudithook(watch)
"""


def commands(page):
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)).replace("\\\n", "")
    lines = (line.removeprefix(".venv/bin/") for line in blocks.splitlines())
    return [line for line in lines if line.startswith(("wearlab ", "make ")) and not ELSEWHERE.match(line)]


@pytest.fixture(scope="module")
def desk(tmp_path_factory, cli, toys, trained, home):
    """The files that the manual's examples name."""
    desk = tmp_path_factory.mktemp("desk")
    cli("data", "demo", desk / "data", "--count", 120)
    people = desk / "data/viton_hd/train"
    for name, source in {"face.jpg": "face.png", "me.jpg": "person.png", "shirt.jpg": "garment.png"}.items():
        shutil.copy(toys / source, desk / name)
    for folder, source in {"looks/persons": people / "image", "looks/garments": people / "cloth"}.items():
        (desk / folder).mkdir(parents=True)
        for path in sorted(source.iterdir())[:12]:
            shutil.copy(path, desk / folder)
    shutil.copytree(desk / "data/celeba/img_align_celeba", desk / "faces")
    (desk / "holiday").mkdir()
    shutil.copy(toys / "face.png", desk / "holiday")
    (desk / "looks.csv").write_text("me.jpg,shirt.jpg\n")
    (desk / "sitecustomize.py").write_text(NO_NETWORK)
    for task in ("tryon", "glasses"):
        shutil.copy(toys / f"{task}.safetensors", desk)
    run = trained("tryon/generator", f"data.root={desk / 'data'}")
    cli("evaluate", run.folder, "--save-images", desk / "OUTPUTS")
    (desk / "RUN_DIR").symlink_to(run.folder)
    (desk / "runs").symlink_to(home / "runs")
    for name, source in {"OURS": "paired", "THEIRS": "unpaired"}.items():
        shutil.copytree(desk / "OUTPUTS" / source, desk / name)
    shutil.copytree(desk / "data/viton_hd/test/image", desk / "TRUTHS")
    DressCodeFolder.write_demo(desk / "DressCode")
    return desk


def at_tiny(line, desk):
    words = shlex.split(line.replace("~/data", str(desk / "data")).replace("SEEDS=3", "SEEDS=1"), comments=True)
    if words[0] == "make":
        # A recipe's own model is too raw to find anyone, so the toys stay in place for the lines after it.
        given = [word.replace("OUT=", "OUT=made-") for word in words[1:]]
        shell = {"PATH": os.environ["PATH"]}  # Under `make test-slow`, it would inherit ARGS and name its folder.
        shown = subprocess.check_output(["make", "-n", *given, "SCALE=tiny"], cwd=bundled_dir(), env=shell, text=True)
        words = shlex.split(shown.replace("\\\n", "").rpartition(".venv/bin/")[2])
    elif words[1] == "train":
        # At full size, as few pictures as there can be.
        small = ["all:budget.images=2", "all:budget.batch=2", "all:scoring.kind=null", "data.cache=false"]
        words += ["scale=tiny", *small * ("1024" in line)]
    elif words[1] in ("table", "score") or words[1:3] == ["data", "pairs"]:
        words += ["--scale", "tiny"]
    elif words[1] == "evaluate" and words[2].endswith(".safetensors"):
        words = words[:3]  # Without data it downloads nothing.
    return words[1:] + ["--overwrite"] * (words[1] in ("try-on", "remove-glasses", "recipe", "export"))


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p) and p.stem != "extending"], ids=lambda p: p.stem)
def test_each_command_works_without_a_network(page, desk, spawn):
    for line in commands(page):
        process = spawn(*at_tiny(line, desk), cwd=desk, env={**os.environ, "PYTHONPATH": str(desk)})
        said = process.communicate()[0]
        assert process.returncode == 0, f"{line}\n{said}"


@pytest.mark.parametrize("name", ["how-to", "lightning"])
def test_each_python_example_works_without_a_network(name, desk):
    code = "\n".join(re.findall(r"```python\n(.*?)```", (bundled_dir() / "docs" / f"{name}.md").read_text(), re.DOTALL))
    code = re.sub(r'train\(("[\w/]+")\)', r'train(\1, "scale=tiny")', code)
    subprocess.run([sys.executable, "-c", code], cwd=desk, env={**os.environ, "PYTHONPATH": str(desk)}, check=True)
