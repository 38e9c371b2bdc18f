"""The manual's learning curves: a run's validation scores against the images that it had seen."""

from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from wearlab.io.files import read_json, write_json
from wearlab.io.runs import Run
from wearlab.io.tasks import headline_scores
from wearlab.suite.tables.spec import metric_style
from wearlab.suite.tables.summary import portable, provenance


def record(folder: Path, store: Path) -> None:
    run = Run.open(folder)
    log = pd.read_csv(folder / "log.csv", index_col="images").filter(like="val_").dropna(how="all")
    log = log.rename(columns=lambda name: name.removeprefix("val_"))
    curves = {"images": log.index.tolist(), "validation": log[headline_scores(run.config, log.columns)].to_dict("list")}
    about = {"command": portable(run.config["command"]), **provenance(run)}
    write_json(store / f"{run.name.replace('/', '-')}.json", about | curves)


def draw(store: Path, task: str) -> Figure:
    records: list[dict[str, Any]] = [read_json(path) for path in sorted(store.glob(f"{task}-*.json"))]
    scores = list(dict.fromkeys(score for record in records for score in record["validation"]))
    figure, lines = Figure((2.6 * len(scores), 2.8), layout="constrained"), {}
    for score, axes in zip(scores, figure.subplots(1, len(scores), squeeze=False)[0]):
        style = metric_style(score)
        axes.set(title=f"{style['title']} {'↓' if style['lower'] else '↑'}", xlabel="images seen")
        axes.title.set_size(10)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        for index, record in enumerate(records):
            if values := record["validation"].get(score):
                (lines[record["experiment"]],) = axes.plot(record["images"], values, ".-", color=f"C{index}")
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=len(lines), frameon=False)
    return figure
