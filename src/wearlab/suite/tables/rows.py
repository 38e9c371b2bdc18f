"""From a table's rows to the runs and outside folders behind them. Planning here never imports torch."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wearlab.io.errors import Unavailable, WearlabError
from wearlab.io.files import bundled_dir, digest, fingerprint, read_json, write_json, write_text
from wearlab.io.images import list_images
from wearlab.io.runs import Run
from wearlab.io.spreadsheet import to_csv
from wearlab.suite.catalogue import read_yaml
from wearlab.suite.config import key_of
from wearlab.suite.launch import execute, finish
from wearlab.suite.plan import SCOPED, SHARED, Planner, graph, is_done
from wearlab.suite.scoring import needed_to_score, open_scoring, scored_like
from wearlab.suite.tables.spec import RowSpec, TableSpec, load_table


@dataclass
class Row:
    spec: RowSpec
    runs: list[Run] = field(default_factory=list)  # The scored run of each seed.
    outside: Path | None = None  # Or a folder of outputs, with one run that only lends its test set.
    results: list[Path] = field(default_factory=list)  # Folders holding metrics.json and per_image.csv.
    status: str = "measured"  # Or "not measured", or "failed".
    reason: str = ""

    def evaluation(self) -> tuple[Any, Any]:
        """The first seed's Evaluation and system, for pictures."""
        return open_scoring(self.runs[0], self.outside)


class Table:
    def __init__(self, name: str, overrides: Sequence[str], seeds: int = 1, external: Sequence[str] = ()) -> None:
        self.planner = Planner()
        self.spec: TableSpec = copy.deepcopy(load_table(name, self.planner.composer.catalogue))
        self.seeds, self.overrides, self.applied = seeds, list(overrides), set[str]()
        if reserved := [o for o in overrides if key_of(o) in ("seed", "run_dir", "experiment")]:
            raise WearlabError(f"A table sets {key_of(reserved[0])} for each run itself. Use --seeds, or runs=DIR.")
        folders = self._outside_folders(external)
        self.rows = [self._row(spec, folders.get(spec.label)) for spec in self.spec.rows]
        self.planner.check_used(overrides)
        if idle := [o for o in overrides if not self._global(o) and o not in self.applied]:
            raise WearlabError(f"No row of {self.spec.name} has the setting '{key_of(idle[0])}'. Check its spelling.")
        planned = [run for row in self.rows for run in row.runs]
        if not planned:
            raise Unavailable(f"No row of {self.spec.name} can run. {self.rows[0].reason}")
        self.config = planned[0].config
        self.home = Path(self.config["runs"]).expanduser().absolute()

    def _outside_folders(self, external: Sequence[str]) -> dict[str, Path]:
        folders = {}
        for entry in external:
            # The label may hold "=" too, so the folder is the longest tail that exists.
            cuts = [
                i for i, mark in enumerate(entry) if mark == "=" and i and Path(entry[i + 1 :]).expanduser().is_dir()
            ]
            if not cuts or cuts[0] == len(entry) - 1 or not self.spec.task:
                raise WearlabError(
                    f"--external {entry}: give LABEL=FOLDER with a folder that exists, on a table with a `task`."
                )
            label = entry[: cuts[0]]
            spec = next((row for row in self.spec.rows if row.label.lower() == label.lower()), None)
            if spec is None:
                self.spec.rows.append(spec := RowSpec(label, ablates=self.spec.rows[-1].label))
            if spec.experiment or spec.label in folders:
                raise WearlabError(
                    f"--external {entry}: the table already has a row '{spec.label}'. Choose another label."
                )
            folders[spec.label] = Path(entry[cuts[0] + 1 :]).expanduser().absolute()
        return folders

    @staticmethod
    def _global(override: str) -> bool:
        return bool(SCOPED.fullmatch(override) or SHARED.fullmatch(key_of(override)))

    def _reaching(self, experiment: str) -> list[str]:
        """The user's overrides that this experiment has settings for."""
        own = [o for o in self.overrides if not self._global(o) and self.planner.has(experiment, o)]
        self.applied.update(own)
        return own

    def _row(self, spec: RowSpec, outside: Path | None) -> Row:
        shared = [override for override in self.overrides if self._global(override)]
        if outside:
            lender = scored_like(self.spec.task or "")
            return Row(spec, [self.planner.plan(lender, [*shared, *self._reaching(lender)])], outside)
        if spec.experiment is None:
            how = f"Run its authors' code on the test split, and add --external '{spec.label}=FOLDER'."
            return Row(spec, status="not measured", reason=how)
        experiment, overrides = spec.experiment, [*spec.overrides, *self._reaching(spec.experiment)]
        if then := self.spec.then:
            scoped = [o if self._global(o) else f"{experiment}:{o}" for o in overrides]
            overrides = [f"needs.{then['role']}={experiment}", *scoped, *self._reaching(then["experiment"])]
            experiment = then["experiment"]
        try:
            runs = [self.planner.plan(experiment, [*overrides, *shared, f"seed={seed}"]) for seed in range(self.seeds)]
        except Unavailable as error:
            return Row(spec, status="not measured", reason=str(error))
        for run in (run for wave in graph(runs) for run in wave):
            own = run in runs or run.name == spec.experiment
            run.config["place"] = {"table": self.spec.name, "row": spec.label if own else run.name}
        return Row(spec, runs)

    def runs(self) -> list[Run]:
        """Every run that must finish."""
        return [run for row in self.rows for run in (needed_to_score(row.runs[0]) if row.outside else row.runs)]

    def complete(self) -> None:
        """Train and score what is missing, and note how each row fared."""
        for row in self.rows:
            if row.outside:  # First, so that a wrong folder is named before hours of training.
                row.results = [self._score_outside(row, row.outside)]
        failures = execute(self.runs())
        for row in self.rows:
            causes = [failures[run.folder] for wave in graph(row.runs) for run in wave if run.folder in failures]
            if causes and not row.outside:
                row.status, row.reason = "failed", causes[0]
            elif not row.outside:
                row.results = [run.folder for run in row.runs]

    def _score_outside(self, row: Row, outside: Path) -> Path:
        run = row.runs[0]
        pictures = list_images(outside, recursive=True)
        key = [
            fingerprint(pictures),
            [str(p.relative_to(outside.parent)) for p in pictures],
            run.id,
            run.config["scoring_id"],
        ]
        folder = self.home / "outside" / digest(key)[:12]
        if not (folder / "metrics.json").exists():
            finish(needed_to_score(run))
            evaluation, system = row.evaluation()
            metrics, per_image = evaluation.result(system)
            write_text(folder / "per_image.csv", to_csv(per_image.reset_index()))
            write_json(folder / "metrics.json", metrics)
        return folder

    def schedule(self) -> list[tuple[Run, float | None]]:
        """Each run with the seconds that it should take, or None if it is done."""
        return [(run, None if is_done(run) else estimate(run)) for wave in graph(self.runs()) for run in wave]


def estimate(run: Run) -> float:
    """From a finished run of this experiment and scale on this machine, else from conf/estimates.yaml."""
    scale = run.config["scale"]
    measured = [read_json(path) for path in run.folder.parent.glob(f"{scale['name']}-s*/provenance.json")]
    rates = [record["seconds"] / record["images"] for record in measured if record.get("seconds")]
    known = read_yaml(bundled_dir() / "conf" / "estimates.yaml")
    rate = rates[-1] if rates else known.get(run.config["model"]["kind"], known["other"])[scale["index"]] / 1000
    return (0 if run.trained else rate * run.config["budget"]["images"]) + known["scoring"][scale["index"]]
