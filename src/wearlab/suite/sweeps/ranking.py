"""Validation scores of a sweep's settings, and which is best. Nothing here reads the test split."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import pandas as pd

from wearlab.io.errors import WearlabError, unknown
from wearlab.io.spreadsheet import from_text
from wearlab.io.tasks import headline_scores, tasks
from wearlab.suite.sweeps.space import Setting
from wearlab.suite.tables.spec import metric_style
from wearlab.suite.tables.statistics import paired_interval

Interval = dict[str, Any] | None


class Scored:
    """A setting's scores over its seeds. If any seed failed, it has none."""

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.records = [] if setting.failure else [run.metrics("val") for run in setting.runs]
        scores = [record.get("scores", {}) for record in self.records] or [{}]
        measured = [name for name in scores[0] if all(seed.get(name) is not None for seed in scores)]
        self.seeds: dict[str, list[float]] = {name: [seed[name] for seed in scores] for name in measured}
        self.means = {name: fmean(values) for name, values in self.seeds.items()}
        self.images = pd.DataFrame()  # Each image's mean over the seeds.
        if measured:
            files = (run.scores_folder("val") / "per_image.csv" for run in setting.runs)
            frames = [pd.read_csv(file, converters={"name": from_text}) for file in files]
            self.images = pd.concat(frames).groupby("name").mean(numeric_only=True)

    def interval(self, score: str) -> Interval:
        return paired_interval(self.images[score], 0 * self.images[score]) if score in self.images else None

    def minus(self, other: Scored, score: str) -> Interval:
        """Image by image, if both were scored on the same images."""
        mine, theirs = ([side.records[0]["protocol"].get(key) for key in ("data", "size")] for side in (self, other))
        if mine != theirs or score not in self.images or score not in other.images:
            return None
        return paired_interval(self.images[score], other.images[score])


def directed_scores() -> set[str]:
    """Those of which a task says whether higher or lower is better."""
    return {name for task in tasks().values() for name in task.scores}


def check_objective(objective: str | None) -> None:
    if objective and objective not in directed_scores():
        raise unknown("objective", objective, directed_scores())


class Ranking:
    def __init__(self, settings: Sequence[Setting], objective: str | None) -> None:
        self.rows = [Scored(setting) for setting in settings]
        scored = [row for row in self.rows if row.means]
        self.measured = list(dict.fromkeys(name for row in scored for name in row.means))
        shown = [name for row in scored for name in headline_scores(row.setting.runs[0].config, row.means)]
        shared = [name for name in self.measured if all(name in row.means for row in scored)]
        if objective and scored and objective not in shared:
            raise WearlabError(
                f"Not every run of the sweep measured {objective}. They are trained, so repeat the command with "
                f"another --objective: {', '.join(shared) or 'they share none'}."
            )
        usable = (name for name in shown if name in shared and name in directed_scores())
        self.objective = (objective if scored else None) or next(usable, None)
        self.shown = list(dict.fromkeys([self.objective, *shown] if self.objective else shown))
        self.order: list[Scored] = []  # Best first.
        if name := self.objective:
            self.order = sorted(scored, key=lambda row: row.means[name], reverse=not metric_style(name)["lower"])

    def verdict(self) -> str:
        if not self.objective:
            return "No setting is named best: the runs share no validation score to rank them by."
        name, style, (best, *others) = self.objective, metric_style(self.objective), self.order
        if not others:
            return f"Only {best.setting.label} has scores, so there is nothing to choose between."
        said = f"Best by validation {name}: {best.setting.label}."
        leads = [other.minus(best, name) if style["lower"] else best.minus(other, name) for other in others]
        second, lead = others[0], leads[0]
        if lead is None:
            return f"{said} Its lead has no interval: that needs a score for each image, on the same images."
        span = "{mean:.{0}f} [{low:.{0}f}, {high:.{0}f}]".format(style["digits"] + 1, **lead)
        said += f" Image by image, its lead over {second.setting.label} is {span}"
        said += "." if lead["low"] > 0 else ": within the interval, so it may be chance."
        if close := sum(other is not None and other["low"] <= 0 for other in leads[1:]):
            said += f" Its lead over {close} of the others is within the interval."
        gaps = [a - b for a, b in zip(best.seeds[name], second.seeds[name])]
        return said + " The seeds disagree on the first two." * (min(gaps) < 0 < max(gaps))
