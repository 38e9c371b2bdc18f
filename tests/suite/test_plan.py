import shutil
import subprocess
import sys
from dataclasses import replace
from unittest.mock import Mock

import pytest

from wearlab.io import kinds
from wearlab.io.errors import WearlabError
from wearlab.io.runs import Run
from wearlab.suite.assembly import data_of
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
        ("trainer.gradient_clip_val=1", True, True),
        ("callbacks=early_stopping", True, False),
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
        ("training.augment", True, None),
        ("training.method", True, None),
        ("io.images", True, None),
        ("metrics.warp", False, True),
        ("tryon.scoring.runs", False, True),
        ("training.scoring", False, True),
        ("glasses.cgan.networks", False, False),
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
        (["experiment=tryon/full", "+ckpt_path=last.ckpt"], "Did you mean init_from"),
        (["experiment=tryon/full", "+budget.image=3"], "Did you mean budget.images"),
        (["experiment=tryon/full", "+logger.tags=a"], "Nothing reads the setting 'logger.tags'"),
        (["experiment=tryon/full", "+model.weights.presrve=0"], "model.weights.preserve"),
        (["experiment=tryon/generator", "scale=tiny", "+model.windows=3"], "Did you mean model.window"),
        (["experiment=tryon/generator", "scale=tiny", "+data.augmented=false"], "Did you mean data.augment"),
        (["experiment=tryon/generator", "scale=tiny", "+model.optimizer.momentum=1"], "Nothing reads"),
        (["experiment=tryon/generator", "scale=tiny", "+model.networks.generator.width=3"], "generator.widths"),
        (["experiment=tryon/generator", "scale=tiny", "trainer.max_step=3"], "Did you mean trainer.max_steps"),
        (
            ["experiment=tryon/full", "scale=tiny", "+needs.warper=tryon/loc"],
            "Nothing reads the setting 'needs.warper'",
        ),
        (["experiment=tryon/full", "hydra.job.name=x"], "Nothing reads"),
        (["experiment=tryon/full", "+callbacks.earlystopping.patience=5"], "has no _target_"),
        (["experiment=tryon/generator", "scale=tiny", "trainer.gradient_clip_val=abc"], "Lightning refuses"),
        (["experiment=tryon/generator", "scale=tiny", "model.optimizer.schedule=cosine"], "Unknown schedule"),
        (["experiment=tryon/full", "callbacks=early"], "Unknown callbacks"),
        (["experiment=tryon/full", "init_from=nowhere"], "does not exist"),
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


@pytest.mark.parametrize("module", ["glasses.scoring.judge", "glasses.scoring.damage", "metrics.scorer"])
def test_scoring_code_is_no_part_of_a_removers_id(plan, monkeypatch, module):
    overrides = ("glasses/cgan", "glasses/pairs:model.mix={attgan:0,stargan:0}")
    before, read = plan(*overrides), kinds._read_module
    monkeypatch.setattr(
        kinds, "_read_module", lambda m: ("edited", read(m)[1]) if m == f"wearlab.{module}" else read(m)
    )
    assert before.id == plan(*overrides).id and before.config["scoring_id"] != plan(*overrides).config["scoring_id"]


def test_a_photo_moved_to_another_folder_makes_another_run(plan, faces, tmp_path):
    for wears, folder in enumerate(("bare", "glasses")):
        (tmp_path / folder).mkdir()
        for name in faces.names("train", wears=bool(wears))[:12]:
            shutil.copy(faces.faces[name].path, tmp_path / folder)
    before = plan("glasses/detector", f"data.root={tmp_path}")
    shutil.move(next((tmp_path / "bare").iterdir()), tmp_path / "glasses")
    assert plan("glasses/detector", f"data.root={tmp_path}").id != before.id


def test_cached_samples_follow_the_code_that_decodes_them(plan, monkeypatch):
    before, read = data_of(plan("tryon/loc")).samples("val").folder, kinds._read_module
    monkeypatch.setattr(
        kinds, "_read_module", lambda m: ("edited", read(m)[1]) if m.endswith("tryon.data.module") else read(m)
    )
    assert data_of(plan("tryon/loc")).samples("val").folder != before


def test_a_run_of_edited_code_is_pointed_out_and_can_be_kept(plan, trained, monkeypatch, tmp_path, capsys):
    overrides = ("tryon/generator", f"runs={tmp_path}", "all:budget.images=8")
    stored, read = trained(*overrides), kinds._read_module
    monkeypatch.setattr(kinds, "_read_module", lambda m: ("edited", read(m)[1]) if m.endswith("nipr") else read(m))
    assert plan(*overrides).id != stored.id and f"{stored.folder} has these settings" in capsys.readouterr().err
    kept = plan(*overrides, "keep_stored=true")
    assert (
        kept.folder == stored.folder and kept.config["stored_code"] and is_done(kept) and is_done(kept.needs["warper"])
    )
    assert plan(*overrides, "keep_stored=true", "tryon/full:model.weights.l1=2").folder != stored.folder


def test_what_cannot_work_is_refused_before_a_prerequisite_trains(cli, tmp_path, monkeypatch):
    command = ["train", "experiment=tryon/generator", "scale=tiny", f"runs={tmp_path}"]
    assert "Nothing reads" in cli(*command, "+model.critics.critic.depth=2", ok=False).err
    monkeypatch.setattr("wearlab.suite.preflight.can_compile", lambda _: "there is no compiler")
    assert "no compiler" in cli(*command, "trainer.compile=true", ok=False).err
    monkeypatch.setattr("wearlab.metrics.scorer.Scorer.prepare", Mock(side_effect=WearlabError("broken heads")))
    assert "broken heads" in cli(*command, ok=False).err and not any(tmp_path.iterdir())


def test_validation_counts_in_the_id_once_a_callback_can_act_on_it(plan):
    assert len({plan("tryon/loc", f"trainer.validations={n}").id for n in (1, 5)}) == 1
    assert len({plan("tryon/loc", f"trainer.validations={n}", "callbacks=early_stopping").id for n in (1, 5)}) == 2


def test_rows_with_other_trainer_arguments_share_their_judge_and_pairs(plan):
    plain, clipped = plan("glasses/gan"), plan("glasses/gan", "trainer.gradient_clip_val=1")
    assert plain.id != clipped.id and plain.config["scoring_id"] == clipped.config["scoring_id"]
    assert plain.needs["pairs"].id == clipped.needs["pairs"].id


def test_an_earlier_versions_run_of_the_same_command_is_kept_whatever_its_defaults(plan, tmp_path):
    overrides = ("tryon/loc_glob", "model.weights.mask=3", f"runs={tmp_path}")
    then = plan(*overrides)
    then.config["version"], then.config["model"]["weights"]["global_mask"] = 1, 3
    replace(then, id="0123456789", folder=then.folder.with_name("tiny-s0-0123456789")).create()
    kept = plan(*overrides, "keep_stored=true")
    assert kept.id == "0123456789" and kept.config["model"]["weights"]["global_mask"] == 3
