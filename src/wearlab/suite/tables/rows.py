"""From a table's rows to the runs and outside folders behind them. Planning here never imports torch."""

import copy
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wearlab.io.errors import Unavailable, WearlabError
from wearlab.io.files import bundled_dir, digest, read_json, read_yaml
from wearlab.io.runs import Run
from wearlab.suite.config import key_of
from wearlab.suite.launch import execute, finish
from wearlab.suite.plan import SCOPED, SHARED, Planner, graph, is_done
from wearlab.suite.run_scoring import open_scoring
from wearlab.suite.scoring import needed_to_score, scored_like
from wearlab.suite.tables import stored
from wearlab.suite.tables.outside import as_argument, contents, labelled_folder
from wearlab.suite.tables.spec import RowSpec, TableSpec, load_table

if TYPE_CHECKING:
    import numpy as np

# (names, count) → each panel's uint8 HWC pictures of the named samples or, without names, of the first `count`.
type Pictures = Callable[[tuple[str, ...], int], dict[str, list[np.ndarray]]]


@dataclass
class Row:
    spec: RowSpec
    runs: list[Run] = field(default_factory=list)  # The scored run of each seed.
    outside: Path | None = None  # Or a folder of outputs, with at most one run, which only lends its test set.
    commands: list[str] = field(default_factory=list)  # What gives each of its results, without the table.
    results: list[Path] = field(default_factory=list)  # Folders holding metrics.json and per_image.csv.
    status: str = "measured"  # Or "not measured", or "failed".
    reason: str = ""
    system: str = ""  # Changes when, and only when, another system stands behind the row's pictures.
    pictures: Pictures = lambda names, count: {}


@dataclass
class Comparison:
    """Systems that are scored alike: all that a table's documents are drawn from."""

    spec: TableSpec
    rows: list[Row]
    data: dict[str, Any]  # Its `origin` names the test images.
    scale: str | None = None
    seeds: int = 1
    home: Path = Path("runs")
    study_command: str = ""

    def runs(self) -> list[Run]:
        """Every run that must finish."""
        own = [run for row in self.rows if not row.outside for run in row.runs]
        return own + [need for row in self.rows if row.outside for run in row.runs for need in needed_to_score(run)]


class Table(Comparison):
    def __init__(
        self, table: str | TableSpec, overrides: Sequence[str], seeds: int = 1, external: Sequence[str] = ()
    ) -> None:
        self.planner = Planner()
        catalogue = self.planner.composer.catalogue
        self.spec = copy.deepcopy(load_table(table, catalogue) if isinstance(table, str) else table)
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
        self.scale, self.data = self.config["scale"]["name"], self.config["source"]
        if isinstance(table, str):
            outside = [word for entry in external for word in ("--external", entry)]
            self.study_command = shlex.join(["wearlab", "study", table, *outside, *self._as_options(overrides)])

    @staticmethod
    def _as_options(overrides: Sequence[str]) -> list[str]:
        """For the commands that have --scale, whose default would otherwise be given too."""
        scales = [override.partition("=")[2] for override in overrides if key_of(override) == "scale"]
        return [*(["--scale", scales[-1]] if scales else []), *(o for o in overrides if key_of(o) != "scale")]

    def _outside_folders(self, external: Sequence[str]) -> dict[str, Path]:
        if external and not self.spec.task:
            raise WearlabError(f"{self.spec.name} names no `task`, so it cannot score outside folders. Add one.")
        folders = {}
        for entry in external:
            label, folder = labelled_folder(entry)
            spec = next((row for row in self.spec.rows if row.label.lower() == label.lower()), None)
            if spec is None:
                own = [row for row in self.spec.rows if row.experiment]
                against = own[-1:] or self.spec.rows[:1]
                self.spec.rows.append(spec := RowSpec(label, ablates=against[0].label if against else None))
            if (spec.experiment and not spec.external) or spec.label in folders:
                raise WearlabError(f"{entry}: the table already has a row '{spec.label}'. Choose another label.")
            folders[spec.label] = folder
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
            run = self.planner.plan(lender, given := [*shared, *self._reaching(lender)])
            words = [as_argument(outside), "--task", str(self.spec.task), *self._as_options(self._used(run, given))]
            return Row(spec, [run], outside.absolute(), [shlex.join(["wearlab", "score", *words])])
        if spec.experiment is None:
            option = shlex.quote(f"{spec.label}=FOLDER") if "'" in spec.label else f"'{spec.label}=FOLDER'"
            how = f"Run its authors' code on the test split, and add --external {option}."
            return Row(spec, status="not measured", reason=how)
        experiment, overrides = spec.experiment, [*spec.overrides, *self._reaching(spec.experiment)]
        then = self.spec.then
        first = then and self.planner.composer.compose(experiment, ())["needs"].get(then["role"])
        if first:
            overrides = [*(f"{first}:{o}" for o in self._reaching(first)), *overrides]  # As in the other rows.
        elif then:
            scoped = [o if self._global(o) else f"{experiment}:{o}" for o in overrides]
            overrides = [f"needs.{then['role']}={experiment}", *scoped, *self._reaching(then["experiment"])]
            experiment = then["experiment"]
        try:
            runs = [self.planner.plan(experiment, [*overrides, *shared, f"seed={seed}"]) for seed in range(self.seeds)]
        except Unavailable as error:
            return Row(spec, status="not measured", reason=str(error))
        for run in (run for wave in graph(runs) for run in wave):
            own = run in runs or run.name in (spec.experiment, first)
            run.config["place"] = {"table": self.spec.name, "row": spec.label if own else run.name}
        words = ["wearlab", "train", f"experiment={experiment}", *self._used(runs[0], [*overrides, *shared])]
        return Row(spec, runs, commands=[shlex.join([*words, f"seed={seed}"]) for seed in range(self.seeds)])

    def _used(self, run: Run, overrides: Sequence[str]) -> list[str]:
        """Without the overrides that are meant for other rows, which a command for this run alone would refuse."""
        names = {each.name for wave in graph([run]) for each in wave}

        def reaches(override: str) -> bool:
            if not (scoped := SCOPED.fullmatch(override)):
                return True
            return scoped[1] in names or (scoped[1] == "all" and any(self.planner.has(n, scoped[2]) for n in names))

        return list(filter(reaches, overrides))

    def complete(self, train: bool = True) -> None:
        """Train and score what is missing, and note how each row fared. Without `train`, rows that need it are left."""
        for row in self.rows:
            needed = needed_to_score(row.runs[0]) if row.outside else row.runs
            if not (train or all(run.trained for run in needed)):
                row.status, row.reason = "not measured", "It is not trained."
            elif row.outside:  # First, so that a wrong folder is named before hours of training.
                self._score_outside(row, row.outside)
        own = [row for row in self.rows if row.status == "measured" and not row.outside]
        for run in (run for row in own for run in row.runs):
            stored.discard_if_damaged(run.folder)
        failures = execute([run for row in own for run in row.runs])
        for row in own:
            if causes := [failures[run.folder] for wave in graph(row.runs) for run in wave if run.folder in failures]:
                row.status, row.reason = "failed", causes[0]
            else:
                row.results, row.system = [run.folder for run in row.runs], row.runs[0].folder.name
                row.pictures = _pictures(row.runs[0], None)

    def _score_outside(self, row: Row, outside: Path) -> None:
        def score() -> stored.Result:
            finish(needed_to_score(run))
            scoring, system = open_scoring(run, outside)
            return scoring.result(system)

        run = row.runs[0]
        row.system = digest([contents(outside), run.config["source"]["fingerprint"]])[:12]
        key = [row.system, outside.name, run.id, run.config["scoring_id"]]  # The name may say "unpaired".
        row.results = [stored.scored(self.home / "outside" / digest(key)[:12], score)]
        row.pictures = _pictures(run, outside)

    def schedule(self) -> list[tuple[Run, float | None]]:
        """Each run with the seconds that it should take, or None if it is done."""
        return [(run, None if is_done(run) else estimate(run)) for wave in graph(self.runs()) for run in wave]


def _pictures(run: Run, outside: Path | None) -> Pictures:
    opened = cache(lambda: open_scoring(run, outside))

    def pictures(names: tuple[str, ...], count: int) -> dict[str, list[np.ndarray]]:
        import torch

        from wearlab.nn.pixels import to_uint8

        scoring, system = opened()
        with torch.no_grad():
            panels = scoring.panels(system, names or None, count)
        return {name: list(to_uint8(panel).permute(0, 2, 3, 1).cpu().numpy()) for name, panel in panels.items()}

    return pictures


def estimate(run: Run) -> float:
    """From a finished run of this experiment and scale on this machine, else from conf/estimates.yaml."""
    scale = run.config["scale"]
    measured = [read_json(path) for path in run.folder.parent.glob(f"{scale['name']}-s*/provenance.json")]
    rates = [record["seconds"] / record["images"] for record in measured if record.get("seconds")]
    known = read_yaml(bundled_dir() / "conf" / "estimates.yaml")
    rate = rates[-1] if rates else known.get(run.config["model"]["kind"], known["other"])[scale["index"]] / 1000
    return (0 if run.trained else rate * run.config["budget"]["images"]) + known["scoring"][scale["index"]]
