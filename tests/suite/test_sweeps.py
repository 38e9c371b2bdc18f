"""Sweeps and searches. All but one test put known scores in the place of training."""

import csv
import subprocess
import sys

import numpy as np
import pytest
import yaml

from wearlab.io.errors import Stopped
from wearlab.io.files import write_json, write_text
from wearlab.suite.sweeps import training
from wearlab.suite.sweeps.space import Space

BASE = ["experiment=tryon/loc", "scale=tiny"]
NOISE = np.random.default_rng(0).normal(0, 0.05, (3, 20))
NOISE -= NOISE.mean(1, keepdims=True)


@pytest.fixture
def sweep(cli, tmp_path, monkeypatch):
    """On validation, Mask IoU peaks at model.weights.mask=2 and stretch is least at 1. On test, 3 would win."""

    def execute(runs):
        failures = {}
        for run in runs:
            weight, seed = run.config["model"]["weights"]["mask"], run.config["seed"]
            if weight == 9:
                failures[run.folder] = "It diverged."
            elif not run.metrics("val"):
                if len(sweep.trained) == sweep.stop_at:
                    raise Stopped
                sweep.trained.append(run)
                iou = 0.8 - 0.1 * abs(weight - 2) + 0.02 * seed + NOISE[0] + (NOISE[1] if weight == 2.01 else 0)
                scores = {"mask_iou": iou.mean(), "stretch": weight / 10, "fid": None}
                write_json(run.scores_folder("val") / "metrics.json", {"scores": scores, "protocol": {}})
                rows = "".join(f"{i},{value},{weight / 10}\n" for i, value in enumerate(iou))
                write_text(run.scores_folder("val") / "per_image.csv", f"name,mask_iou,stretch\n{rows}")
                write_json(run.folder / "metrics.json", {"scores": {"mask_iou": 0.7777 if weight == 3 else 0.1111}})
        return failures

    def sweep(*words, runs="what? 100%", ok=True):
        return cli("train", "-m", *BASE, f"runs='{tmp_path / runs}'", *words, ok=ok)

    sweep.trained, sweep.stop_at = [], None
    monkeypatch.setattr(training, "execute", execute)
    return sweep


def rows_in(folder):
    return list(csv.DictReader(next(folder.glob("**/sweeps/*/sweep.csv")).read_text().splitlines()))


def test_seeds_are_pooled_and_validation_alone_chooses(sweep, tmp_path):
    said = sweep("model.weights.mask=1,2,3", "seed=0,1").out
    assert "Best by validation mask_iou: model.weights.mask=2." in said and "chance" not in said
    rows = rows_in(tmp_path)
    assert [(row["model.weights.mask"], row["seeds"], row["status"]) for row in rows][1] == ("2", "2", "best")
    low, mean, high = (float(rows[1][f"val_mask_iou{end}"]) for end in ("_low", "", "_high"))
    assert mean == pytest.approx(0.81) and (high - low) / 2 == pytest.approx(1.96 * NOISE[0].std() / 20**0.5, rel=0.15)
    assert "0.777" not in said + str(rows) and next(tmp_path.glob("*/sweeps/*/sweep.png")).stat().st_size
    places = [run.config["place"] for run in sweep.trained]
    assert len({place["table"] for place in places}) == 1 and places[3]["name"] == "model.weights.mask=2 seed=1"
    assert "stretch: model.weights.mask=1." in sweep("model.weights.mask=1,2,3", "--objective", "stretch").out
    assert "another --objective: mask_iou" in sweep("model.weights.mask=1,2", "--objective", "fid", ok=False).err


def test_a_slight_lead_is_called_one_and_a_failure_spares_the_table(sweep, tmp_path):
    outcome = sweep("model.weights.mask=2.01,2,9", ok=False)
    assert "mask=2. " in outcome.out and "may be chance" in outcome.out and "mask=9: It diverged." in outcome.err
    assert [row["status"] for row in rows_in(tmp_path)] == ["", "best", "failed"]


def test_a_stopped_search_resumes_its_trial_and_equals_an_unbroken_one(sweep, tmp_path):
    words = ["model.weights.mask=tag(log,interval(0.5,8))", "--objective", "stretch"]
    sweep.stop_at = 1
    sweep(*words, "hydra.sweeper.n_trials=2", ok=False)
    sweep.stop_at = None
    sweep(*words, "hydra.sweeper.n_trials=3")
    resumed = rows_in(tmp_path)
    assert len(sweep.trained) == 3 == len({row["model.weights.mask"] for row in resumed})
    sweep(*words, "hydra.sweeper.n_trials=3", "hydra.sweeper.n_jobs=2", runs="whole")
    assert rows_in(tmp_path / "whole") == resumed

    import optuna

    study = optuna.load_study(study_name="stretch", storage=f"sqlite:///{next(tmp_path.glob('whole/sweeps/*/*.db'))}")
    assert resumed[study.best_trial.number]["status"] == "best" and len(study.trials) == 3


def test_a_scoped_override_sweeps_the_prerequisite():
    settings = Space(["experiment=tryon/generator", "scale=tiny", "tryon/full:budget.images=16,32"]).grid()
    assert [setting.runs[0].needs["warper"].config["budget"]["images"] for setting in settings] == [16, 32]


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        (["model.weights.mask=interval(1,2)"], "hydra.sweeper.n_trials=20"),
        (["model.weights.mask=tag(log,interval(0,2))"], "above 0"),
        (["hydra.sweeper.n_trials=2"], "needs a range"),
        (["hydra.sweeper.direction=minimize"], "--objective"),
        (["seed=range(2,1)"], "no values"),
        (["seed=rang(1,2)"], "Unknown function 'rang'"),
        (["seed=0,1", "--objective", "mask_io"], "Did you mean 'mask_iou'"),
    ],
)
def test_mistakes_are_named_before_anything_trains(sweep, words, remedy):
    assert remedy in sweep(*words, ok=False).err and not sweep.trained


def test_hydras_flags_describe_a_command(cli):
    bare = cli("train", "--cfg", *BASE).out
    assert yaml.safe_load(bare)["name"] == "tryon/loc" and "${" not in bare
    for words in (["--cfg"], ["--cfg", "job", "--resolve"], ["--cfg=job"], ["--resolve"]):
        assert cli("train", *BASE, *words).out == bare
    assert len(list(yaml.safe_load_all(cli("train", "-m", *BASE, "seed=0,1", "-c", "job").out))) == 2
    assert "experiment: tryon/loc" in cli("train", *BASE, "--info", "defaults-tree").out
    assert "Usage" in cli("data", "check", "-h").out and cli("--version").out.startswith("wearlab 0.")


def test_describing_and_listing_never_import_torch():
    commands = [["--version"], ["runs"], ["train", *BASE, "--info"], ["train", "-m", *BASE, "--cfg", "all"]]
    code = f"from wearlab.cli.main import app, sys\nfor c in {commands}: app(c, standalone_mode=False)\n"
    subprocess.run([sys.executable, "-c", f"{code}assert 'torch' not in sys.modules"], check=True, capture_output=True)


@pytest.mark.slow
def test_a_real_sweep_reports_its_runs_validation_scores(cli, plan, tmp_path):
    cli("train", "-m", *BASE, f"runs={tmp_path}", "budget.images=16,32")
    run = plan("tryon/loc", f"runs={tmp_path}", "budget.images=32")
    shown = float(rows_in(tmp_path)[1]["val_mask_iou"])
    assert shown == pytest.approx(run.metrics("val")["scores"]["mask_iou"], rel=1e-4)
    assert shown != pytest.approx(run.metrics()["scores"]["mask_iou"], rel=1e-4)
