"""Lightning's loggers, set up for a run. The local files stay the record, and can be sent to a logger later."""

import csv
import os
from collections.abc import Iterator
from contextlib import contextmanager

from pytorch_lightning.loggers import CSVLogger, Logger, TensorBoardLogger, WandbLogger

from wearlab.io.errors import WearlabError
from wearlab.io.runs import Run
from wearlab.training.callbacks import log_picture


@contextmanager
def logging_to(run: Run) -> Iterator[Logger]:
    """It starts with what earlier jobs logged, as offline wandb runs cannot resume, and ends with the scores."""
    name, failed = run.config["logger"]["name"], True
    if name == "csv":
        yield CSVLogger(run.folder)
        return
    # With purge_step, TensorBoard forgets what the replay repeats.
    logger = (
        _wandb(run)
        if name == "wandb"
        else TensorBoardLogger(run.folder, name, "", default_hp_metric=False, purge_step=0)
    )
    try:
        _replay(run, logger)
        yield logger
        metrics = run.metrics()
        for part, prefix in (("scores", "test"), ("baseline", "baseline")):
            if scores := {f"{prefix}/{k}": v for k, v in metrics.get(part, {}).items() if v is not None}:
                logger.log_metrics(scores, int(_rows(run)[-1]["step"]))
        failed = False
    finally:
        logger.finalize("failed" if failed else "success")
        if isinstance(logger, WandbLogger):  # It never does so itself, and a sweep's jobs would merge.
            logger.experiment.finish(exit_code=int(failed))


def _rows(run: Run) -> list[dict[str, float]]:
    log = run.folder / "log.csv"
    lines = csv.DictReader(log.read_text().splitlines() if log.exists() else [])
    return [{name: float(value) for name, value in line.items() if value} for line in lines]


def _replay(run: Run, logger: Logger) -> None:
    for row in _rows(run):
        step, images = int(row.pop("step")), int(row.pop("images"))
        named = {k.replace("_", "/", 1) if k.startswith("val_") else f"train/{k}": v for k, v in row.items()}
        logger.log_metrics({"images": images, **named}, step)
        if (picture := run.folder / "samples" / f"{images:09d}.png").exists():
            log_picture(logger, picture, step)


def _wandb(run: Run) -> WandbLogger:
    import wandb

    config, settings, place = run.config, run.config["logger"], run.config["place"]
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")  # Its service starts with reports on, even offline.
    logger = WandbLogger(
        name=place.get("name") or f"{run.name}/{run.folder.name}",
        save_dir=run.folder,
        project=settings["project"],
        entity=settings["entity"],
        mode="offline" if settings["offline"] else None,
        group=place.get("table"),
        job_type=run.name.partition("/")[0],
        tags=[f"row:{place.get('row', run.name)}"[:64], f"seed:{config['seed']}", config["scale"]["name"]],
        config=config,
        reinit="create_new",
        settings=wandb.Settings(console="off", quiet=True),
    )
    try:
        _ = logger.experiment  # Which starts it.
    except wandb.Error as error:
        raise WearlabError(f"wandb did not start: {error} Run `wandb login`, or set logger.offline=true.") from error
    return logger
