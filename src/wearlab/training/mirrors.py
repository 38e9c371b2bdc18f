"""Copies of a run's record in wandb or TensorBoard. The local files stay the record."""

import csv
import os
from pathlib import Path
from typing import Any

from wearlab.io.errors import WearlabError, unknown
from wearlab.io.images import read_rgb
from wearlab.io.runs import Run


class Mirror:
    """The default, which sends nothing anywhere."""

    def __init__(self, run: Run) -> None:
        self.run = run

    def row(self, row: dict[str, float]) -> None: ...

    def picture(self, path: Path) -> None: ...

    def scores(self, metrics: dict[str, Any]) -> None: ...

    def close(self, failed: bool) -> None: ...

    def replay(self, until: float = float("inf")) -> None:
        """Send what earlier jobs wrote, up to a count of images: an offline wandb run cannot be resumed."""
        log = self.run.folder / "log.csv"
        for line in csv.DictReader(log.read_text().splitlines() if log.exists() else []):
            row = {name: float(value) for name, value in line.items() if value}
            picture = self.run.folder / "samples" / f"{int(row['images']):09d}.png"
            if row["images"] <= until:
                if picture.exists():
                    self.picture(picture)
                self.row(row)


class WandbMirror(Mirror):
    def __init__(self, run: Run) -> None:
        import wandb

        super().__init__(run)
        settings, place = run.config["logger"], run.config["place"]
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")  # Its service starts with reports on, even offline.
        tags = [f"row:{place.get('row', run.name)}"[:64], f"seed:{run.config['seed']}", run.config["scale"]["name"]]
        try:
            self.client = wandb.init(
                project=settings["project"],
                entity=settings["entity"],
                mode="offline" if settings["offline"] else None,
                dir=run.folder,
                name=f"{run.name}/{run.folder.name}",
                group=place.get("table"),
                job_type=run.name.partition("/")[0],
                tags=tags,
                config=run.config,
                reinit="create_new",
                settings=wandb.Settings(console="off", quiet=True),
            )
        except wandb.Error as error:
            raise WearlabError(
                f"wandb did not start: {error} Run `wandb login`, or set logger.offline=true."
            ) from error

    def row(self, row: dict[str, float]) -> None:
        self.client.log(row, step=int(row["images"]))

    def picture(self, path: Path) -> None:
        import wandb

        self.client.log({"samples": wandb.Image(str(path))}, step=int(path.stem))

    def scores(self, metrics: dict[str, Any]) -> None:
        for part, prefix in (("scores", "test"), ("baseline", "baseline")):
            self.client.summary.update({f"{prefix}/{k}": v for k, v in metrics[part].items() if v is not None})

    def close(self, failed: bool) -> None:
        self.client.finish(exit_code=int(failed))


class TensorBoardMirror(Mirror):
    def __init__(self, run: Run) -> None:
        from torch.utils.tensorboard import SummaryWriter

        super().__init__(run)
        self.writer = SummaryWriter(run.folder / "tensorboard", purge_step=0)  # The replay rewrites every step.

    def row(self, row: dict[str, float]) -> None:
        for name, value in row.items():
            self.writer.add_scalar(name, value, int(row["images"]))

    def picture(self, path: Path) -> None:
        self.writer.add_image("samples", read_rgb(path), int(path.stem), dataformats="HWC")

    def scores(self, metrics: dict[str, Any]) -> None:
        for name, value in metrics["scores"].items():
            if value is not None:
                self.writer.add_scalar(f"test/{name}", value, self.run.config["budget"]["images"])

    def close(self, failed: bool) -> None:
        self.writer.close()


def open_mirror(run: Run) -> Mirror:
    mirrors = {"csv": Mirror, "wandb": WandbMirror, "tensorboard": TensorBoardMirror}
    name = run.config["logger"]["name"]
    if name not in mirrors:
        raise unknown("logger", name, mirrors)
    return mirrors[name](run)
