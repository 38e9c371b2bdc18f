"""What a file in experiments/tables/ says."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from wearlab.io.errors import WearlabError, unknown
from wearlab.io.files import read_yaml
from wearlab.io.tasks import Score, task, tasks
from wearlab.suite.catalogue import Catalogue, headline

HEADLINES = 4  # The columns of a table that names no `headline`.
FIGURE_KINDS = ("grid", "extremes", "curves")


@dataclass
class RowSpec:
    label: str
    experiment: str | None = None  # Without one, the row waits for `--external LABEL=FOLDER`.
    overrides: list[str] = field(default_factory=list)
    ablates: str | None = None  # The label of the row that this one is compared with.
    published: dict[str, float] = field(default_factory=dict)
    source: str = ""  # Of the published values.
    external: bool = False  # Whether `--external LABEL=FOLDER` may fill it, in place of its experiment.


@dataclass
class Claim:
    text: str
    metrics: list[str]
    order: list[str] = field(default_factory=list)  # Labels, from worst to best,
    best: str | None = None  # or the one that beats all others.


@dataclass
class Figure:
    title: str
    kind: str = "grid"  # Or curves, or extremes.
    context: list[str] = field(default_factory=list)  # Panels that all rows share.
    panels: list[str] = field(default_factory=list)  # Panels of each row.
    rows: list[str] = field(default_factory=list)  # By default, all.
    metric: str | None = None  # Ranks the extremes.


@dataclass
class TableSpec:
    name: str
    title: str
    rows: list[RowSpec]
    metrics: list[str]
    headline: list[str] = field(default_factory=list)  # The metrics of the main table. By default, the first few.
    task: str | None = None  # Whose test set outside folders are scored on: tryon or glasses.
    then: dict[str, str] | None = None  # An `experiment` trained on each row's run, which fills its `role`,
    # unless the row's own experiment needs that role, and so is a whole system.
    baseline: str = "Trivial baseline"
    claims: list[Claim] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    captions: dict[str, str] = field(default_factory=dict)  # What figures and the study call each panel.
    study: dict[str, Any] | None = None  # The `context` panels and the `panel` that raters choose between.
    notes: list[str] = field(default_factory=list)
    by_group: list[str] = field(default_factory=list)  # Metrics to break down by per_image.csv's text columns.

    def caption(self, panel: str) -> str:
        return self.captions.get(panel) or panel.replace("_", " ").capitalize()


def _record[T](kind: type[T], entries: Any, path: Path, **more: Any) -> T:
    try:
        return kind(**{**more, **entries})
    except TypeError as error:
        raise WearlabError(
            f"{path}: {str(error).partition('__init__() ')[2] or error}. See docs/extending.md."
        ) from error


def _shared(catalogue: Catalogue) -> dict[str, Path]:
    return {file.stem: file for folder in catalogue.folders[::-1] for file in folder.glob("tables/shared/*.yaml")}


def task_table(name: str, catalogue: Catalogue) -> TableSpec:
    """A table with no rows yet, and with the columns and figures that the task's tables share."""
    path = _shared(catalogue).get(name)
    content: dict[str, Any] = read_yaml(path) if path else {"metrics": list(task(name).scores)}
    content |= {"name": "scores", "title": "Scores", "rows": [], "task": name}
    table = TableSpec(**content)
    table.figures = [Figure(**figure) for figure in content.get("figures", [])]
    return table


def load_table(name: str, catalogue: Catalogue) -> TableSpec:
    path = Path(name) if name.endswith(".yaml") and Path(name).is_file() else catalogue.tables.get(name)
    if path is None:
        raise unknown("table", name, catalogue.tables)
    content = read_yaml(path)
    if parent := content.pop("like", None):  # Takes whatever it does not say itself from a shared file.
        shared = _shared(catalogue) | {file.stem: file for file in (path.parent / "shared").glob("*.yaml")}
        if parent not in shared:
            raise unknown(f"`like` in {path}:", parent, shared)
        content = read_yaml(shared[parent]) | ({"headline": []} if "metrics" in content else {}) | content
    table = _record(TableSpec, content, path, name=path.stem, title=headline(path) or path.stem)
    table.rows = [_record(RowSpec, row, path) for row in content["rows"]]
    table.claims = [_record(Claim, claim, path) for claim in content.get("claims", [])]
    table.figures = [_record(Figure, figure, path) for figure in content.get("figures", [])]
    for experiment, file in catalogue.experiments.items():
        if joined := (read_yaml(file).get("tables") or {}).get(table.name):
            table.rows.append(_record(RowSpec, joined, file, experiment=experiment, label=experiment))
    for row in table.rows:
        row.label = str(row.label)
    labels = [row.label for row in table.rows]
    if len(set(labels)) < len(labels):
        raise WearlabError(f"{path} has two rows labelled '{max(labels, key=labels.count)}'. Rename one.")
    mentioned = [row.ablates for row in table.rows] + [label for figure in table.figures for label in figure.rows]
    for label in mentioned + [label for claim in table.claims for label in (*claim.order, claim.best)]:
        if label is not None and label not in labels:
            raise unknown(f"row in {path}:", label, labels)
    for metric in table.headline:
        if metric not in table.metrics:
            raise unknown(f"headline score in {path}:", metric, table.metrics)
    for figure in table.figures:
        if figure.kind not in FIGURE_KINDS:
            raise unknown(f"figure kind in {path}:", figure.kind, FIGURE_KINDS)
    return table


def metric_style(name: str) -> dict[str, Any]:
    """A column's `title`, `digits`, and whether `lower` is better."""
    return asdict(next((each.scores[name] for each in tasks().values() if name in each.scores), Score(name)))
