"""The modules and DataModules in a stock Trainer."""

import copy
import json

import pandas as pd
import pytest
import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import EarlyStopping, LambdaCallback, LearningRateMonitor, ModelCheckpoint
from pytorch_lightning.loggers import CSVLogger
from pytorch_lightning.tuner import Tuner
from safetensors.torch import load_file

import wearlab
from wearlab.glasses.cgan.networks import G1
from wearlab.io.errors import WearlabError
from wearlab.nn.build import build
from wearlab.nn.device import tune_process
from wearlab.suite.catalogue import Catalogue
from wearlab.suite.plan import Planner
from wearlab.training.saving import AtomicCheckpoints
from wearlab.tryon.data.module import TryOnData
from wearlab.tryon.gc_vton.module import Warping

pytestmark = pytest.mark.filterwarnings("ignore:::pytorch_lightning")

EXPERIMENTS = [name for name in Catalogue().experiments if not name.endswith(("pairs", "published"))]
PAPERS = ["tryon/generator", "glasses/cgan"]


@pytest.fixture
def built(home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda experiment, *overrides: wearlab.build(experiment, "scale=tiny", f"runs={home / 'runs'}", *overrides)


def quiet(**options):
    off = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False)
    return pl.Trainer(**off | {"accelerator": "cpu", "num_sanity_val_steps": 0, "limit_val_batches": 0} | options)


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_every_experiment_in_a_users_trainer(built, experiment):
    module, data = built(experiment, "budget.batch=2", "trainer.validation_images=2")
    callbacks = [ModelCheckpoint(monitor="val/loss"), EarlyStopping("val/loss"), LearningRateMonitor()]
    limits = {f"limit_{stage}_batches": 1 for stage in ("train", "test", "predict")}
    trainer = pl.Trainer(max_epochs=2, logger=CSVLogger("logs"), callbacks=callbacks, log_every_n_steps=1, **limits)
    trainer.fit(module, data)
    (validated,), (tested,) = trainer.validate(module, data), trainer.test(module, data)
    (predicted,) = trainer.predict(module, data)
    again = type(module).load_from_checkpoint(trainer.checkpoint_callback.best_model_path)

    assert trainer.global_step == 2 and validated["val/loss"] > 0 and any(name.startswith("test/") for name in tested)
    assert predicted["names"] == data.samples("test").names[: len(predicted["names"])] != []
    assert {"train/loss", "val/loss", "lr-Adam/networks"} <= set(
        pd.read_csv("logs/lightning_logs/version_0/metrics.csv")
    )
    best = torch.load(trainer.checkpoint_callback.best_model_path, weights_only=True)["state_dict"]
    torch.testing.assert_close(again.state_dict(), best, rtol=0, atol=0, check_device=False)


@pytest.mark.parametrize("experiment", [*PAPERS, "tryon/best"])
def test_test_scores_are_the_tables_scores_in_any_precision(built, trained, experiment):
    run, (module, data) = trained(experiment), built(experiment)
    (scores,) = quiet(precision="bf16-mixed").test(module, data, ckpt_path=run.checkpoint)
    expected = {f"test/{name}": value for name, value in run.metrics()["scores"].items() if value is not None}
    assert scores == pytest.approx(expected, rel=1e-5, abs=1e-7)


@pytest.mark.parametrize("experiment", PAPERS)
def test_the_trainers_options(built, experiment):
    for options, steps in (
        ({"fast_dev_run": True}, 1),
        ({"max_steps": 3}, 3),
        ({"max_epochs": 2, "limit_train_batches": 2, "precision": "bf16-mixed", "gradient_clip_val": 0.1}, 4),
        ({"max_epochs": 1, "limit_train_batches": 4, "accumulate_grad_batches": 2}, 2),
    ):
        module, data = built(experiment, "budget.batch=2")
        before = copy.deepcopy(module.state_dict())
        (trainer := quiet(**options)).fit(module, data)
        moved = {name.partition(".")[0] for name, p in module.named_parameters() if not torch.equal(p, before[name])}
        assert trainer.global_step == steps and moved == {"nets", "critics"}


@pytest.mark.parametrize("experiment", PAPERS)
def test_ckpt_path_goes_on_with_the_next_samples_and_the_rate_never_turns_negative(built, experiment):
    def fit(steps, checkpoint=None):
        seen, (module, data) = [], built(experiment, "budget.batch=2")

        def watch(trainer, module, batch, index):
            seen.append(
                (
                    float((batch.person if "tryon" in experiment else batch.source).sum()),
                    trainer.optimizers[0].param_groups[0]["lr"],
                )
            )

        (trainer := quiet(max_steps=steps, callbacks=LambdaCallback(on_train_batch_start=watch))).fit(
            module, data, ckpt_path=checkpoint
        )
        trainer.save_checkpoint("last.ckpt")
        return seen

    whole, first = fit(6), fit(2)
    assert first[0] == whole[0] and fit(6, "last.ckpt") == whole[2:]
    assert [rate / whole[0][1] for _, rate in whole] == pytest.approx([1, 1, 1, 1, 2 / 3, 1 / 3])


def test_a_module_needs_no_hydra_and_its_checkpoint_exports(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    warper = {"kind": "tryon.gc_vton", "size": (64, 48), "widths": (4, 4), "features": 4, "blocks": 0, "heads": (4,)}
    module, data = Warping(networks={"warper": warper}, weights={"mask": 1}), TryOnData(size=(128, 96), batch_size=2)
    trainer = quiet(max_steps=20, plugins=AtomicCheckpoints())
    assert Tuner(trainer).lr_find(module, data, num_training=15, early_stop_threshold=None).suggestion() == module.lr
    trainer.fit(module, data)
    trainer.save_checkpoint("mine.ckpt")
    assert Warping.load_from_checkpoint("mine.ckpt").lr == module.lr != 2e-4
    cli("export", "mine.ckpt", "--out", "mine.safetensors")
    torch.testing.assert_close(load_file("mine.safetensors"), dict(module.nets.state_dict()), rtol=0, atol=0)
    with pytest.raises(WearlabError, match="Give the Trainer the DataModule"):
        quiet(max_steps=1).fit(module, data.train_dataloader())


@pytest.mark.parametrize(
    ("experiment", "parts"),
    [
        ("tryon/generator", {"warper", "generator", "annotator"}),
        ("glasses/cgan", {"generator", "classifier", "detector"}),
    ],
)
def test_a_users_checkpoint_brings_its_prerequisites_to_a_model_file(built, cli, trained, experiment, parts):
    helper = trained("tryon/annotator" if "warper" in parts else "glasses/detector")
    (trainer := quiet(max_steps=1)).fit(*built(experiment))
    trainer.save_checkpoint("mine.ckpt")
    cli("export", "mine.ckpt", helper.folder, "--out", "mine.safetensors")
    assert wearlab.load("mine.safetensors").parts.keys() == parts


def test_the_average_by_hand_and_that_validation_uses_it(built):
    module, data = built("glasses/gan", "model.optimizer.ema=0.2", "budget.batch=2")
    name, live = "generator.cam.max.weight", []
    watch = LambdaCallback(on_train_batch_end=lambda *_: live.append(module.live.get_parameter(name).detach().clone()))
    quiet(max_steps=5, callbacks=watch).fit(module, data)
    expected = live[0]
    for decay, weights in zip((1 / 11, 2 / 12, 0.2, 0.2), live[1:]):
        expected = decay * expected + (1 - decay) * weights
    torch.testing.assert_close(module.ema.get_parameter(name), expected)

    def validated():
        return quiet(limit_val_batches=1).validate(module, data)

    before = validated()
    with torch.no_grad():
        module.live.generator.head.conv[0].bias += 5
    assert validated() == before and "val/psnr_glasses" in before[0]


@pytest.mark.parametrize("experiment", ["glasses/best", "glasses/cgan", "glasses/attgan", "tryon/full", "tryon/best"])
def test_each_weight_switches_its_own_term_alone(built, experiment):
    def terms(*overrides):
        module, data = built(experiment, "budget.batch=2", *overrides)
        return {
            name
            for name in module.step_losses(data.on_after_batch_transfer(next(iter(data.train_dataloader()))))
            if "critic_" not in name
        }

    every = terms()
    for term in every & {"adversarial", "mask", "identity", "label", "features"}:
        assert terms(f"model.weights.{term}=0") == every - {term}


@pytest.mark.parametrize("experiment", ["tryon/full", "tryon/fs_vton"])
def test_at_paper_size_the_finest_flow_is_supervised_at_256_by_192(experiment):
    module, data = wearlab.build(experiment, "scale=paper", "model.weights.perceptual=0", "data.cache=false")
    with torch.no_grad():
        scales = module.eval()(next(data.batches("val", torch.device("cpu"), 1))).scales
    assert [tuple(s.flow.shape[-2:]) for s in scales] == [(16 * 2**i, 12 * 2**i) for i in range(5)]
    assert scales[-1].worn.shape[-2:] == (256, 192)


@pytest.mark.parametrize(
    "experiment", [name for name in EXPERIMENTS if name not in ("glasses/gan", "tryon/loc", "tryon/loc_glob")]
)
def test_each_network_is_at_the_papers_size_with_no_arguments(experiment):
    for name, spec in Planner().composer.compose(experiment, ("scale=paper",))["model"]["networks"].items():
        if experiment != "tryon/best" or name != "warper":
            spec = {
                key: value for key, value in spec.items() if key not in ("rejector", "classes")
            }  # A discriminator that is kept for a score, and a head that older model files lack.
            with torch.device("meta"):
                own = G1() if spec.get("conditions") else build({"kind": spec["kind"]})
                shapes = [[p.shape for p in network.parameters()] for network in (own, build(spec))]
            assert shapes[0] == shapes[1]


@pytest.mark.parametrize("source", ["run", "checkpoint", "model file"])
def test_a_fine_tuned_run_starts_from_its_parents_score(source, trained, cli, tmp_path):
    parent = trained("tryon/generator")
    start = {"run": parent.folder, "checkpoint": parent.checkpoint, "model file": tmp_path / "parent.safetensors"}[
        source
    ]
    if source == "model file":
        cli("export", parent.folder, trained("tryon/annotator").folder, "--out", start)
    given = [
        f"init_from={start}",
        "all:budget.images=4",
        *[f"needs.warper={parent.needs['warper'].folder}"] * (source == "checkpoint"),
    ]
    child = trained(
        "tryon/generator", *given, f"runs={tmp_path}", *["tryon/full:model.optimizer.lr=0"] * (source == "model file")
    )
    first, last = pd.read_csv(child.folder / "log.csv").iloc[0], pd.read_csv(parent.folder / "log.csv").iloc[-1]
    assert first.images == 0 and first.val_ssim == pytest.approx(
        last.val_ssim, abs=0.01 if source == "model file" else 1e-6
    )
    assert json.loads((child.folder / "provenance.json").read_text())["init_from"]["name"] == start.name
    assert (
        "does not fit"
        in cli(
            "train", "experiment=tryon/generator", "scale=tiny", *given, "model.networks.generator.blocks=1", ok=False
        ).err
    )


def test_validation_draws_alike_each_time_and_leaves_the_trainers_switches(built):
    module, data = built("tryon/best")
    tune_process.cache_clear()
    trainer = quiet(limit_val_batches=1, benchmark=False)
    assert trainer.validate(module, data) == trainer.validate(module, data) and not torch.backends.cudnn.benchmark
