"""A finished table as plain data: table.json, from which every document is drawn."""

import re
import shlex
from itertools import pairwise
from statistics import fmean
from typing import Any

import pandas as pd

from wearlab.io.files import FORMATS, read_json
from wearlab.io.runs import Run
from wearlab.suite.plan import graph
from wearlab.suite.tables import statistics
from wearlab.suite.tables.rows import Comparison, Row
from wearlab.suite.tables.spec import HEADLINES, Claim, metric_style
from wearlab.suite.tables.stored import per_image
from wearlab.suite.tables.studies import Polls

Summary = dict[str, Any]
PATH_OVERRIDE = re.compile(r"""(data\.root|runs|files\.\w+)=.*""", re.DOTALL)


class Scores:
    """One row's scores over its seeds."""

    def __init__(self, row: Row) -> None:
        self.metrics = [read_json(folder / "metrics.json") for folder in row.results]
        self.frames = [per_image(folder) for folder in row.results]

    def seeds(self, metric: str) -> list[float]:
        return [value for record in self.metrics if (value := record["scores"].get(metric)) is not None]

    def images(self, metric: str) -> pd.Series:
        columns = [frame[metric] for frame in self.frames if metric in frame]
        return pd.concat(columns, axis=1).mean(axis=1) if columns else pd.Series(dtype=float)

    def against(self, other: Scores, metric: str) -> dict[str, Any]:
        interval = statistics.paired_interval(self.images(metric), other.images(metric))
        beats = statistics.verdict(interval, self.seeds(metric), other.seeds(metric), metric_style(metric)["lower"])
        return {"interval": interval, "beats": beats}

    def groups(self, metric: str) -> dict[str, dict[str, float]]:
        """The metric within each value of each text column of per_image.csv."""
        values, found = self.images(metric).dropna(), {}
        for column in self.frames[0].select_dtypes(exclude="number") if len(values) else []:
            for group, part in values.groupby(self.frames[0][column]):
                found[f"{column}: {group}"] = {"mean": float(part.mean()), "count": len(part)}
        return found


def _claim(claim: Claim, scores: dict[str, Scores]) -> dict[str, Any]:
    steps = list(pairwise(claim.order)) + [(label, claim.best) for label in scores if claim.best not in (None, label)]
    checks = [
        {
            "metric": metric,
            "better": better,
            "worse": worse,
            "verdict": scores[str(better)].against(scores[worse], metric)["beats"],
        }
        for metric in claim.metrics
        for worse, better in steps
    ]
    by_metric = {m: statistics.overall([c["verdict"] for c in checks if c["metric"] == m]) for m in claim.metrics}
    return {
        "text": claim.text,
        "verdict": statistics.overall([*by_metric.values()]),
        "by_metric": by_metric,
        "checks": checks,
    }


def _leader(metric: str, scores: dict[str, Scores]) -> dict[str, Any] | None:
    """The row with the best mean, and whether it beats each other row that has a value."""
    means = {label: fmean(values) for label, row in scores.items() if (values := row.seeds(metric))}
    if len(means) < 2:
        return None
    best = (min if metric_style(metric)["lower"] else max)(means, key=means.__getitem__)
    beats = {label: scores[best].against(scores[label], metric)["beats"] for label in means if label != best}
    return {"best": best, "beats": beats}


def _makers(runs: list[Run]) -> list[Run]:
    """These runs and those that they were trained on. Judges only score, and are the same for all rows."""
    return [maker for run in runs for maker in (run, *_makers([*run.needs.values()])) if maker.trained]


def _making(row: Row) -> dict[str, Any]:
    runs = _makers(row.runs) if row.results and not row.outside else []
    precisions = {read_json(run.folder / "provenance.json").get("precision") for run in runs}
    return {"precision": sorted(precisions - {None}), "stored_code": any(run.config.get("stored_code") for run in runs)}


def _shares(tally: dict[str, int]) -> dict[str, list[float]]:
    votes = sum(tally.values())
    return {label: [count / votes, *statistics.share_interval(count, votes)] for label, count in tally.items()}


def portable(command: str) -> str:
    """The command without this machine's folders."""
    words = [PATH_OVERRIDE.sub(lambda found: f"{found[1]}=DIR", word) for word in shlex.split(command)]
    for place, word in enumerate(words[:-1], 1):
        if word in ("score", "--truth"):
            words[place] = "DIR"
        elif word == "--external":
            words[place] = f"{words[place].partition('=')[0]}=DIR"
    return shlex.join(words)


def provenance(run: Run) -> dict[str, Any]:
    data = {key: value for key, value in run.config["data"].items() if key != "root"}
    settings = {"experiment": run.name, **{key: run.config[key] for key in ("seed", "model", "budget")}}
    scores = {part: run.metrics().get(part) for part in ("scores", "baseline")}
    return {**settings, **read_json(run.folder / "provenance.json"), "data_settings": data, **scores}


def summarise(table: Comparison, polls: Polls) -> Summary:
    spec, scores = table.spec, {row.spec.label: Scores(row) for row in table.rows}
    records = [record for row in scores.values() for record in row.metrics]
    # A column such as flow error exists only on data that allows it.
    metrics = [metric for metric in spec.metrics if not records or any(metric in r["scores"] for r in records)]
    own = next((scores[row.spec.label].metrics[0] for row in table.rows if row.results and not row.outside), None)
    first: dict[str, Any] = own or next(iter(records), {})
    measured = [metric for metric in metrics if any(row.seeds(metric) for row in scores.values())]
    headline = [metric for metric in spec.headline if metric in measured] or measured[:HEADLINES]
    studies = [{"votes": sum(t.values()), "raters": raters, "shares": _shares(t)} for t, raters in polls.counted]
    main: dict[str, Any] = studies[0] if studies else {"votes": 0, "raters": 0, "shares": {}}
    study = {**main, "others": studies[1:], "left_out": polls.left_out, "command": table.study_command}
    rows = []
    for row in table.rows:
        mine, label = scores[row.spec.label], row.spec.label
        other = scores.get(row.spec.ablates or "")
        rows.append(
            {
                "label": label,
                "status": row.status,
                "reason": row.reason,
                "seeds": {metric: mine.seeds(metric) for metric in metrics},
                "ablates": row.spec.ablates,
                "against": {metric: mine.against(other, metric) for metric in metrics} if other else {},
                "groups": {m: groups for m in spec.by_group if (groups := mine.groups(m))},
                "published": row.spec.published,
                "source": row.spec.source,
                "preference": main["shares"].get(label),
                "commands": row.commands,
                "outside": row.outside.name if row.outside else None,
                "runs": [] if row.outside else [run.id for run in row.runs],
                "not_measured": mine.metrics[0]["protocol"]["not_measured"] if mine.metrics else {},
                **_making(row),
            }
        )
    return {
        "format": FORMATS["result"],
        "name": spec.name,
        "title": spec.title,
        "scale": table.scale,
        "seeds": table.seeds,
        "data": table.data,
        "metrics": {metric: metric_style(metric) for metric in metrics},
        "headline": headline,
        "leaders": {metric: leader for metric in headline if (leader := _leader(metric, scores))},
        "rows": rows,
        "baseline": {"label": spec.baseline, "scores": first.get("baseline", {})},
        "protocol": first.get("protocol", {}),
        "claims": [_claim(claim, scores) for claim in spec.claims],
        "study": study if spec.study else None,
        "notes": spec.notes,
        "runs": {run.id: provenance(run) for wave in graph(table.runs()) for run in wave if run.trained},
    }
