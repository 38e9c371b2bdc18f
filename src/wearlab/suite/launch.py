"""Running a planned graph, wave by wave: here, or through Hydra's joblib and submitit launchers."""

import os
import subprocess
import sys
import time
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from wearlab.io.errors import Stopped, WearlabError, listing
from wearlab.io.files import digest
from wearlab.io.runs import Run
from wearlab.io.signals import end_with
from wearlab.suite.config import hydra_session, quoted
from wearlab.suite.job import run_job
from wearlab.suite.plan import graph, is_done

Failures = dict[Path, str]  # Why each run folder is unfinished.


def execute(runs: Iterable[Run]) -> Failures:
    """Finish these runs and all that they need. A failure costs only the runs that depend on it."""
    waves = [[run for run in wave if not is_done(run)] for wave in graph(runs)]
    if pending := [run for wave in waves for run in wave]:
        from wearlab.suite import preflight

        preflight.check_machine([run for run in pending if run.config["launcher"]["name"] != "slurm"])
        preflight.check(pending)
    failures: Failures = {}
    for wave in waves:
        ready = []
        for run in wave:
            if broken := [need for need in (*run.needs.values(), *run.judges.values()) if need.folder in failures]:
                failures[run.folder] = f"It needs {broken[0].name}, which failed."
            else:
                ready.append(run)
        if ready:
            local = ready[0].config["launcher"]["name"] == "local"
            outcomes = [attempt(run) for run in ready] if local else _through_hydra(ready)
            failures |= {run.folder: outcome for run, outcome in zip(ready, outcomes) if outcome}
    return failures


def finish(runs: Iterable[Run]) -> None:
    if failures := execute(runs):
        reasons = [f"{folder}: {reason}" for folder, reason in failures.items()]
        raise WearlabError(next(iter(failures.values())) if len(failures) == 1 else f"Runs failed:{listing(reasons)}")


def attempt(run: Run) -> str | None:
    """Run one job, and say why if it failed."""
    try:
        run_job(run)
    except Stopped:
        raise
    except (WearlabError, OSError) as error:
        return str(error)
    except Exception as error:
        traceback.print_exc()
        return f"{type(error).__name__}: {error}"
    return None


def _through_hydra(runs: list[Run]) -> list[str | None]:
    from hydra import compose
    from hydra.core.global_hydra import GlobalHydra
    from hydra.core.plugins import Plugins
    from hydra.core.utils import JobStatus
    from hydra.types import HydraContext

    config = runs[0].config
    launcher, home = config["launcher"], Path(config["runs"]).absolute() / ".launches"
    job_name = f"wearlab-{digest([str(run.folder) for run in runs])[:12]}"
    if launcher["name"] == "slurm":
        _wait_for_queued(runs, home)
    pending = [run for run in runs if not is_done(run)]
    if not pending:
        return [None] * len(runs)
    options = {key: value for key, value in launcher["options"].items() if value is not None}
    if launcher["plugin"].startswith("submitit"):
        options["name"] = job_name
        for run in pending:
            (home / "submitted").mkdir(parents=True, exist_ok=True)
            (home / "submitted" / run.id).write_text(job_name)

    command = os.getpid()

    def task(job: Any) -> str | None:
        if launcher["name"] != "slurm":  # Whose jobs are meant to outlive the command.
            end_with(command)
        return attempt(pending[job.index])

    with hydra_session():
        overrides = [f"hydra/launcher={launcher['plugin']}", f"hydra.sweep.dir={quoted(home / job_name)}"]
        settings = compose("launch", [*overrides, "hydra.mode=MULTIRUN"], return_hydra_config=True)
        settings.hydra.launcher.merge_with(options)
        from hydra._internal.callbacks import Callbacks

        context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks(settings))
        plugin = Plugins.instance().instantiate_launcher(context, task, settings)
        try:
            results = plugin.launch([[f"index={index}"] for index in range(len(pending))], initial_job_idx=0)
            said = [r.return_value if r.status == JobStatus.COMPLETED else str(r._return_value) for r in results]
        except Exception as error:
            said = [f"{type(error).__name__}: {str(error).strip()[:500]} (logs: {home / job_name})"] * len(pending)
    # submitit returns at the first dead job while others still run, and takes a preempted, requeued one for finished.
    if launcher["name"] == "slurm":
        _wait_for_queued(pending, home)
    reasons = {run.folder: reason for run, reason in zip(pending, said)}
    return [None if is_done(run) else reasons[run.folder] or "The job ended without finishing." for run in runs]


def _wait_for_queued(runs: list[Run], home: Path) -> None:
    """An earlier command may have been stopped while its jobs live on in Slurm's queue."""
    names = {mark.read_text() for run in runs if (mark := home / "submitted" / run.id).exists()}
    query = ["squeue", "--noheader", "--format=%i", f"--name={','.join(sorted(names))}"]
    told = False
    while names and (jobs := subprocess.run(query, capture_output=True, text=True, check=True).stdout.split()):
        if not told:
            print(f"Waiting for jobs that are already in the queue: {', '.join(jobs)}", file=sys.stderr)
            told = True
        time.sleep(10)
