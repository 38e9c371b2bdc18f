"""Each case runs in a process of its own, one at a time, so that its peak memory is its own."""

import argparse
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.cases import machine, run_case
from benchmarks.setting import Setting
from benchmarks.timing import Result
from wearlab.io.files import write_json

MODULES = ("tryon/full", "tryon/generator", "glasses/cgan")
BASELINES = ("tryon/viton_hd_warper", "tryon/viton_hd", "tryon/hr_viton_warper", "tryon/hr_viton")
GROUPS: dict[str, list[tuple[str, ...]]] = {
    "networks": [("networks:removers",), ("networks:try_ons",)],
    "photos": [("photos:python", "glasses"), ("photos:python", "tryon")],
    "interfaces": [("photos:shell",), ("photos:page",)],
    "steps": [("training:step", name, scale) for scale in ("small", "paper") for name in MODULES],
    "schedules": [("training:schedule", name) for name in (*MODULES, *BASELINES)],
    "overhead": [("training:overhead", name) for name in MODULES],
    "scoring": [("scoring:scores",)],
    "start-up": [("commands:start_up",)],
    "commands": [("commands:others",)],
    "growth": [("commands:growth",)],
}


def line(result: Result) -> str:
    def spread(values: list[float]) -> str:
        return (
            f"{median(values):.3g}" + f" [{min(values):.3g}, {max(values):.3g}]" * (len(values) > 1) if values else ""
        )

    verdict = "" if result.target is None else "met" if median(result.ours) <= result.target else "MISSED"
    target = "" if result.target is None else f"{result.target:.2g}"
    numbers = f"{spread(result.ours):<24}{spread(result.plain):<24}{result.megabytes:>6.0f}"
    return f"{result.work:<42}{result.unit:<7}{target:<7}{verdict:<8}{numbers}  {result.note}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; by default all")
    parser.add_argument("--data", type=Path, help="a parent of VITON-HD and CelebA; by default the built-in data")
    parser.add_argument("--tryon", type=Path, help="a model file; by default the recipe is trained briefly")
    parser.add_argument("--glasses", type=Path, help="the same")
    parser.add_argument("--out", type=Path, default=Path("bench.json"))
    given = parser.parse_args()
    if stray := set(given.groups) - GROUPS.keys():
        parser.error(f"there is no group {stray.pop()}")
    models = {task: (path := getattr(given, task)) and path.absolute() for task in ("tryon", "glasses")}
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # As the command line does, and for the baselines too.
    with (
        tempfile.TemporaryDirectory(prefix="wearlab-bench-") as home,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        setting = Setting(Path(home), given.data and given.data.absolute(), models)
        record: dict[str, Any] = {"machine": pool.submit(machine, setting).result(), "results": []}
        print(record["machine"])
        print(f"{'work':<42}{'unit':<7}{'target':<15}{'ours [min, max]':<24}{'plain [min, max]':<24}{'MB':>6}")
        for group in given.groups or GROUPS:
            for case in GROUPS[group]:
                for result in pool.submit(run_case, setting, *case).result():
                    print(line(result), flush=True)
                    record["results"].append({"group": group, **asdict(result)})
                write_json(given.out, record)


if __name__ == "__main__":
    main()
