import json
import os
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from wearlab.io.tasks import task
from wearlab.suite.dashboards import dashboard
from wearlab.suite.loggers import _wandb


def read_offline(path):
    """What the real client wrote: records in a LevelDB log, after a seven-byte header."""
    from wandb.proto.wandb_internal_pb2 import Record

    data, at, piece, records = Path(path).read_bytes(), 7, b"", []
    while at + 7 <= len(data):
        if 32768 - at % 32768 < 7:
            at += 32768 - at % 32768
            continue
        length, kind = int.from_bytes(data[at + 4 : at + 6], "little"), data[at + 6]
        piece, at = piece + data[at + 7 : at + 7 + length], at + 7 + length
        if kind in (1, 4):
            records.append(Record.FromString(piece))
            piece = b""
    return records


def values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def test_each_job_of_a_table_is_its_own_wandb_run(cli, tmp_path):
    (tmp_path / "two.yaml").write_text("rows: [{label: Mine, experiment: tryon/loc}]\nmetrics: [mask_iou]\n")
    command = ["table", tmp_path / "two.yaml", "--scale", "tiny", "--seeds", "2", f"runs={tmp_path}"]
    cli(*command, "logger=wandb", "logger.offline=true")
    files = sorted(tmp_path.glob("tryon/loc/*/wandb/offline-run-*/*.wandb"))
    assert len(files) == 2
    for seed, file in enumerate(files):
        records = read_offline(file)
        run = next(record.run for record in records if record.HasField("run"))
        assert run.run_group == "two" and {"row:Mine", f"seed:{seed}"} <= set(run.tags)
        assert values(run.config.update)["budget"]["images"] == 96
        history = [values(record.history.item) for record in records if record.HasField("history")]
        assert [row["images"] for row in history if "train/mask" in row or "val/mask_iou" in row] == [80, 96, 96]
        assert list(file.parent.glob("files/media/images/samples*.png"))
        summary = values(item for record in records for item in record.summary.update)
        assert (
            summary["test/mask_iou"] == json.loads((file.parents[2] / "metrics.json").read_text())["scores"]["mask_iou"]
        )


def test_a_new_logger_mirrors_a_finished_run_without_retraining(trained, tmp_path):
    run = trained("tryon/loc", f"run_dir={tmp_path}")
    saved = run.checkpoint.stat().st_mtime_ns
    trained("tryon/loc", f"run_dir={tmp_path}", "logger=tensorboard")
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [event.step for event in events.Scalars("train/mask")] == [10, 12] and events.Images("samples")
    assert run.checkpoint.stat().st_mtime_ns == saved and not (tmp_path / "wandb").exists()


@pytest.mark.parametrize(("paper", "experiment"), [("tryon", "tryon/generator"), ("glasses", "glasses/cgan")])
def test_dashboards_plot_what_runs_log(trained, paper, experiment):
    run = trained(experiment)
    logged = {"perceptual", "val_perceptual"} | {f"test/{name}" for name in run.metrics()["scores"]}  # No VGG at tiny.
    for part in (run, run.needs.get("warper", run)):
        logged |= set((part.folder / "log.csv").read_text().splitlines()[0].split(","))
    plotted = {key for keys in task(paper).dashboard.values() for key in keys}
    assert {key.removeprefix("train/").replace("val/", "val_") for key in plotted} <= logged
    assert len(dashboard(paper, "team", "project")._to_model().spec.section.panel_bank_config.sections) > 3


def test_wandb_starts_with_its_error_reports_off(plan, monkeypatch):
    monkeypatch.delenv("WANDB_ERROR_REPORTING")
    seen = []
    monkeypatch.setattr("wandb.init", lambda **_: seen.append(os.environ.get("WANDB_ERROR_REPORTING")))
    _wandb(plan("tryon/loc", "logger=wandb", "logger.offline=true"))
    assert seen == ["false"]
