"""A finished table as plain data: table.json, from which every document is drawn."""

import re
import shlex
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd

from wearlab.io.files import FORMATS, read_json
from wearlab.io.runs import Run
from wearlab.io.spreadsheet import from_text
from wearlab.suite.plan import graph
from wearlab.suite.tables import statistics
from wearlab.suite.tables.rows import Row, Table
from wearlab.suite.tables.spec import Claim, metric_style

Summary = dict[str, Any]
PATH_OVERRIDE = re.compile(r"""(data\.root|runs|files\.\w+)=.*""", re.DOTALL)


def per_image(folder: Path) -> pd.DataFrame:
    return pd.read_csv(folder / "per_image.csv", converters={"name": from_text}).set_index("name")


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


def portable(command: str) -> str:
    """The command without this machine's folders."""
    words = (PATH_OVERRIDE.sub(lambda found: f"{found[1]}=DIR", word) for word in shlex.split(command))
    return shlex.join(words)


def _provenance(run: Run) -> dict[str, Any]:
    data = {key: value for key, value in run.config["data"].items() if key != "root"}
    settings = {"experiment": run.name, **{key: run.config[key] for key in ("seed", "model", "budget")}}
    scores = {part: run.metrics().get(part) for part in ("scores", "baseline")}
    return {**settings, **read_json(run.folder / "provenance.json"), "data_settings": data, **scores}


def summarise(table: Table, tally: dict[str, int], raters: int) -> Summary:
    spec, scores = table.spec, {row.spec.label: Scores(row) for row in table.rows}
    records = [record for row in scores.values() for record in row.metrics]
    # A column such as flow error exists only on data that allows it.
    metrics = [metric for metric in spec.metrics if not records or any(metric in r["scores"] for r in records)]
    own = next((scores[row.spec.label].metrics[0] for row in table.rows if row.results and not row.outside), None)
    first: dict[str, Any] = own or next(iter(records), {})
    votes, rows = sum(tally.values()), []
    for row in table.rows:
        mine, label = scores[row.spec.label], row.spec.label
        other = scores.get(row.spec.ablates or "")
        preference = None
        if label in tally and votes:
            preference = [tally[label] / votes, *statistics.share_interval(tally[label], votes)]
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
                "preference": preference,
                "commands": [] if row.outside else [run.config["command"] for run in row.runs],
                "outside": row.outside.name if row.outside else None,
                "runs": [] if row.outside else [run.id for run in row.runs],
                "not_measured": mine.metrics[0]["protocol"]["not_measured"] if mine.metrics else {},
            }
        )
    return {
        "format": FORMATS["result"],
        "name": spec.name,
        "title": spec.title,
        "scale": table.config["scale"]["name"],
        "seeds": table.seeds,
        "data": table.config["source"],
        "metrics": {metric: metric_style(metric) for metric in metrics},
        "rows": rows,
        "baseline": {"label": spec.baseline, "scores": first.get("baseline", {})},
        "protocol": first.get("protocol", {}),
        "claims": [_claim(claim, scores) for claim in spec.claims],
        "study": {"votes": votes, "raters": raters} if spec.study else None,
        "notes": spec.notes,
        "runs": {run.id: _provenance(run) for wave in graph(table.runs()) for run in wave if run.trained},
    }
