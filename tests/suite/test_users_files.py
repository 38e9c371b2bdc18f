"""Every command that writes, aimed at a folder in which the user has a file under each name that it would use."""

import shutil
from pathlib import Path

import pytest

MINE = b"a year of work"


def commands(toys, people, run, desk):
    tryon, glasses = (["--model", toys / f"{task}.safetensors"] for task in ("tryon", "glasses"))
    for field in ("person", "garment"):
        (desk / field).mkdir()
        shutil.copy(people.path(field, people.names("test")[0]), desk / field)
    (desk / "looks.csv").write_text(f"{toys}/person.png,{toys}/garment.png\n")
    (desk / "one.yaml").write_text("like: tryon\nthen: null\nrows: [{label: Loc, experiment: tryon/loc}]\n")
    few_pairs = ["model.mix={attgan:0,stargan:0}", "budget.images=2", "model.held_out=1"]
    return {
        "train": ["train", "experiment=tryon/loc", "scale=tiny", "budget.images=8", "run_dir=OUT"],
        "table": ["table", desk / "one.yaml", "--scale", "tiny", "--out", "OUT"],
        "score": ["score", f"A={desk / 'garment'}", "--truth", desk / "person", "--scale", "tiny", "--out", "OUT"],
        "evaluate": ["evaluate", run.folder, "--save-images", "OUT"],
        "evaluate a model file": ["evaluate", toys / "glasses.safetensors", "--save-images", "OUT"],
        "export": ["export", run.folder, "--out", "OUT/model.safetensors"],
        "recipe": ["recipe", "demo-tryon", "--data", people.root, "--scale", "tiny", "--out", "OUT/model.safetensors"],
        "demo": ["demo", "--out", "OUT"],
        "try-on": ["try-on", toys / "person.png", toys / "garment.png", *tryon, "--out", "OUT/dressed.png"],
        "try-on a list": ["try-on", "--pairs", desk / "looks.csv", *tryon, "--out", "OUT"],
        "remove-glasses": ["remove-glasses", toys / "face.png", *glasses, "--out", "OUT"],
        "data demo": ["data", "demo", "OUT", "--count", "20"],
        "data pairs": ["data", "pairs", "--scale", "tiny", "--out", "OUT", *few_pairs],
        "data annotate": ["data", "annotate", desk / "person", desk / "garment", *tryon, "--out", "OUT"],
    }


NAMES = ["train", "table", "score", "evaluate", "evaluate a model file", "export", "recipe", "demo", "try-on"]
NAMES += ["try-on a list", "remove-glasses", "data demo", "data pairs", "data annotate"]


@pytest.mark.parametrize("name", NAMES)
def test_no_command_changes_a_users_file(name, cli, toys, people, trained, tmp_path):
    command = commands(toys, people, trained("tryon/loc"), tmp_path)[name]

    def into(folder, ok):
        return cli(*(str(word).replace("OUT", str(folder)) for word in command), ok=ok)

    if name in ("demo", "recipe"):  # These take minutes.
        written = [Path("model.safetensors"), *(path.relative_to(toys) for path in toys.glob("[!.]*"))]
    else:
        into(tmp_path / "empty", ok=True)
        written = [path.relative_to(tmp_path / "empty") for path in (tmp_path / "empty").rglob("[!.]*.*")]
    mine = [tmp_path / "full" / path for path in (*written, Path("figures/figure-1-architecture.png"))]
    for path in mine:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(MINE)
    assert written and "full" in into(tmp_path / "full", ok=False).err
    assert all(path.read_bytes() == MINE for path in mine)


def test_the_demo_replaces_its_own_files_and_never_a_trained_model(cli, toys, tmp_path):
    out = shutil.copytree(toys, tmp_path / "mine")
    cli("demo", "--out", out)
    (out / "glasses.safetensors").write_bytes(MINE)
    assert "glasses.safetensors" in cli("demo", "--out", out, ok=False).err
    assert (out / "glasses.safetensors").read_bytes() == MINE
