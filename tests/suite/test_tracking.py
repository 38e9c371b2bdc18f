"""`wearlab runs`, on copies of a run in the first stored format."""

import json
import os
import shutil
from pathlib import Path

import pytest
import yaml

from wearlab.io.files import locked, write_json, write_text
from wearlab.suite.tracking.caches import using_caches

STORED = Path(__file__).parents[1] / "formats/v1/run"


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WEARLAB_CACHE", str(tmp_path / "cache"))

    def make(letter, home="runs", needs=None, judge=None, finished=True, **settings):
        folder = shutil.copytree(STORED, tmp_path / home / "tryon/full" / f"tiny-s0-{letter * 10}")
        record = {"format": 1, "id": letter * 10}
        for group, other in (("needs", needs), ("judges", judge)):
            record[group] = (
                {"other": {"id": other.name[-10:], "folder": os.path.relpath(other, folder)}} if other else {}
            )
        write_json(folder / "run.json", record)
        config = yaml.safe_load((folder / "config.yaml").read_text()) | settings
        write_text(folder / "config.yaml", yaml.safe_dump(config))
        for name in () if finished else ("provenance.json", "metrics.json"):
            (folder / name).unlink()
        return folder

    return make


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def test_each_state_is_told_and_no_damage_stops_the_list(make, cli):
    make("a", command="wearlab train experiment=tryon/full scale=tiny 'data.root=my\ndata' budget.images=8")
    write_text(make("b", finished=False, budget={"images": 200}) / "log.csv", "step,images\n1,50\n")
    running = make("c", finished=False)
    write_text(make("d") / "metrics.json", "")
    write_text(make("e") / "config.yaml", "name: [")
    write_text(make("f") / "run.json", "[]")
    write_text(make("2") / "provenance.json", "")
    write_json(make("1") / "run.json", {"format": 99, "id": "1" * 10})
    write_json(Path("runs/another-tool/run.json"), {"status": "COMPLETED"})
    with locked(running / ".writer.lock"):
        listed = {record["id"][0]: record for record in json.loads(cli("runs", "--json").out)}
    states = {"a": "finished", "b": "unfinished", "c": "running", **dict.fromkeys("def2", "damaged"), "1": "newer"}
    assert {letter: record["state"] for letter, record in listed.items()} == states
    assert listed["a"]["scores"]["test"].items() <= json.loads((STORED / "metrics.json").read_text())["scores"].items()
    assert listed["a"]["size"] == sum(path.stat().st_size for path in Path(listed["a"]["folder"]).rglob("*.*"))
    said = cli("runs").out
    assert "unfinished 25%" in said and "damaged: metrics.json" in said and r"  data.root=my\ndata budget" in said


def test_diff_shows_only_what_differs(make, cli):
    make("a", seed=0), make("c", seed=0)
    said = cli("runs", "diff", "aaaa", make("b", seed=7, needs=make("d"))).out
    rows = [line.split() for line in said.splitlines()[1:]]
    assert rows == [["settings:"], ["seed", "0", "7"], ["prerequisites:"], ["needs.other", "-", "d" * 10]]
    assert "differ through the code" in cli("runs", "diff", "aaaa", "cccc").out


def test_pruning_waits_to_be_told_and_takes_only_our_files(make, cli, tmp_path):
    base = make("a")
    child, stopped, other = make("b", needs=base), make("c", finished=False), make("d")
    for name in ("notes.txt", "samples/best.png", "checkpoints/keep.ckpt", "samples/000000008.png"):
        write_text(child / name, "x")
    write_text(votes := tmp_path / "runs/studies/x/votes.sqlite", "x")
    before = files(tmp_path)
    assert "Nothing was deleted" in cli("runs", "prune", base, child, "--unfinished").out and files(tmp_path) == before
    cli("runs", "prune", base, child, "--unfinished", "--yes")
    assert not base.exists() and not stopped.exists() and votes.exists() and files(other) == files(STORED)
    assert files(child) == ["checkpoints/keep.ckpt", "notes.txt", "samples/best.png"]
    assert "not a run" in cli("runs", "prune", votes.parent, "--yes", ok=False).err


def test_pruning_breaks_no_remaining_run(make, cli, tmp_path):
    needed, judge, parent, moved, pairs, busy = map(make, "abcdef")
    outside = make("1", home="elsewhere", needs=needed)
    make("2", needs=outside, judge=judge, init_from=str(parent / "checkpoints/last.ckpt"))
    make("3", init_from=f"/old/place/{moved.name}", data={"root": str(pairs)})
    wanted = [needed, judge, parent, moved, pairs, busy, outside]
    with locked(busy / ".lock"):
        said = cli("runs", "prune", *wanted, "--yes").out
    assert said.count("Kept") == 7 and all(set(files(STORED)) <= set(files(folder)) for folder in wanted)
    make("5", home="far", needs=(shared := make("4")))
    assert "depends on it" in cli("runs", "--runs", "runs", "prune", shared, "--runs", "far", "--yes").out


def test_caches_go_unless_in_use_and_weights_stay(make, cli, tmp_path):
    key, cache = "0" * 24, tmp_path / "cache"
    kept = [f"other-tool/{key}", "samples/mine.txt", f"weights/{key}"]
    for name in (*kept, f"samples/{key}/person.npy", f"settings/{key}.yaml"):
        write_text(cache / name, "x")
    with using_caches():
        assert "Kept the caches" in cli("runs", "prune", "--caches", "--yes").out
    assert "Would empty" in cli("runs", "prune", "--caches").out and (cache / "samples" / key).exists()
    cli("runs", "prune", "--caches", "--yes")
    assert files(cache) == [".in-use.lock", *kept]


@pytest.mark.slow
@pytest.mark.parametrize("words", ["experiment=glasses/gan logger=tensorboard", "experiment=tryon/loc logger=wandb"])
def test_pruning_knows_every_file_that_training_writes(cli, tmp_path, words):
    cli("train", *words.split(), "scale=tiny", "validate=true", "all:budget.images=16", f"runs={tmp_path}")
    ids = [record["id"] for record in json.loads(cli("runs", "--runs", tmp_path, "--json").out)]
    cli("runs", "prune", *ids, "--runs", tmp_path, "--yes")
    assert ids and not list(tmp_path.glob("*/*/*")), files(tmp_path)
