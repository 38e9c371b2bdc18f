import shutil
import subprocess
import sys

import pytest

from wearlab.io import kinds
from wearlab.io.errors import WearlabError
from wearlab.io.runs import Run
from wearlab.suite.catalogue import Catalogue
from wearlab.suite.plan import graph, is_done

EXPERIMENTS = [name for name in Catalogue().experiments if name != "glasses/fairface_published"]


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_every_yaml_runs_through_the_entry_point(cli, plan, experiment):
    said, run = cli("train", f"experiment={experiment}", "scale=tiny").out, plan(experiment)
    assert is_done(run) and str(run.folder) in said
    assert "built-in" in said or not run.config["scoring"]["kind"]


@pytest.mark.parametrize(
    ("override", "generator", "warper"),
    [
        ("logger=tensorboard", False, False),
        ("trainer.devices=2", False, False),
        ("scoring.protocol=catvton", False, False),
        ("data.cache=false", False, False),
        ("model.weights.l1=5.0", False, False),
        ("model.weights.l1=4", True, False),
        ("budget.images=52", True, False),
        ("tryon/full:model.weights.preserve=1", True, True),
        ("seed=1", True, True),
    ],
)
def test_the_id_hashes_what_decides_the_weights(plan, override, generator, warper):
    before, after = plan("tryon/generator"), plan("tryon/generator", override)
    assert (before.id != after.id, before.needs["warper"].id != after.needs["warper"].id) == (generator, warper)


def test_the_id_follows_the_data_and_not_its_path(plan, few_people, tmp_path):
    copy = shutil.copytree(few_people, tmp_path / "copy")
    assert plan("tryon/loc", f"data.root={few_people}").id == plan("tryon/loc", f"data.root={copy}").id
    shutil.copy(copy / "train/cloth/00001_00.jpg", copy / "train/cloth/00002_00.jpg")
    assert plan("tryon/loc", f"data.root={few_people}").id != plan("tryon/loc", f"data.root={copy}").id


@pytest.mark.parametrize(
    ("module", "retrains", "rescores"),
    [
        ("tryon.regularisers", True, None),
        ("nn.blocks", True, None),
        ("metrics.warp", False, True),
        ("glasses.ugatit", False, False),
    ],
)
def test_edited_code_retrains_or_rescores_what_it_touches(plan, monkeypatch, module, retrains, rescores):
    before, read = plan("tryon/full"), kinds._read_module
    monkeypatch.setattr(
        kinds, "_read_module", lambda name: ("edited", read(name)[1]) if name == f"wearlab.{module}" else read(name)
    )
    after = plan("tryon/full")
    assert (before.id != after.id) == retrains
    assert rescores in (None, before.config["scoring_id"] != after.config["scoring_id"])


def test_helpers_are_shared_between_seeds_and_go_first(plan):
    waves = [sorted(run.name for run in wave) for wave in graph(plan("glasses/cgan", f"seed={s}") for s in range(2))]
    editors = ["glasses/attgan", "glasses/stargan"]
    assert waves == [["glasses/fairface", "glasses/judge"], editors, ["glasses/pairs"], ["glasses/cgan"] * 2]


def test_a_run_dir_with_another_run_or_other_files_is_refused(trained, cli, tmp_path):
    command = ["train", "experiment=tryon/loc", "scale=tiny", "seed=5"]
    assert "holds run" in cli(*command, f"run_dir={trained('tryon/loc').folder}", ok=False).err
    (tmp_path / "thesis.txt").touch()
    assert "holds other files" in cli(*command, f"run_dir={tmp_path}", ok=False).err


def test_a_newer_format_is_refused_by_name(tmp_path):
    (tmp_path / "run.json").write_text('{"format": 99}')
    with pytest.raises(WearlabError, match="run format 99"):
        Run.open(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["experiment=tryon/ful"], "Did you mean 'tryon/full'"),
        ([], "wearlab list"),
        (["experiment=tryon/full", "budget.imags=3"], "budget.images"),
        (["experiment=tryon/full", "budget.images=many"], "must be a number"),
        (["experiment=tryon/full", "budget.batch=0"], "from 1 up"),
        (["experiment=tryon/full", "scale=tini"], "Did you mean 'tiny'"),
        (["experiment=tryon/full", "seed=0,1"], "-m"),
        (["experiment=tryon/full", "seed"], "key=value"),
        (["experiment=tryon/full", "tryon/loc:seed=1"], "reaches no run"),
        (["experiment=tryon/full", "data.root=/no/such/folder"], "does not exist"),
        (["experiment=tryon/full", "data.root={empty}"], "cloth-mask/"),
        (["experiment=tryon/loc", "scale=tiny", "+model.weights.typo=1"], "Unknown loss term"),
        (["-m", "experiment=glob(*)"], "List the values"),
    ],
)
def test_mistakes_get_one_message_with_the_remedy(cli, tmp_path, arguments, remedy):
    assert remedy in cli("train", *(argument.format(empty=tmp_path) for argument in arguments), ok=False).err


def test_a_failed_job_fails_the_sweep_and_spares_the_rest(cli, plan):
    sweep = ["experiment=tryon/loc,tryon/loc_glob", "scale=tiny", "model.weights.consistency=3"]
    assert "needs GlobalNet" in cli("train", "-m", *sweep, ok=False).err
    assert is_done(plan("tryon/loc_glob", "model.weights.consistency=3"))


def test_missing_weights_are_named_before_anything_trains(cli, tmp_path):
    needs = "model.networks.classifier.pretrained=fairface"
    said = cli("train", "experiment=glasses/judge", "scale=tiny", needs, f"runs={tmp_path}", ok=False).err
    assert "Nothing was trained" in said and not any(tmp_path.iterdir())


@pytest.mark.parametrize("arguments", [["--help"], ["list"], ["table", "glasses-comparison", "--dry-run"]])
def test_planning_never_imports_torch(arguments):
    said = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "wearlab", *arguments], capture_output=True, text=True
    )
    assert said.returncode == 0 and "typer" in said.stderr and " torch\n" not in said.stderr
