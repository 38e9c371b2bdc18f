"""Commands about single runs."""

import json
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command("list")
def list_() -> None:
    """List the experiments, tables and recipes."""
    from wearlab.suite.catalogue import Catalogue, headline

    catalogue = Catalogue()
    for title in ("experiments", "tables", "recipes"):
        print(f"{title}:")
        for name, path in getattr(catalogue, title).items():
            print(f"  {name:<24}{headline(path)}")


@app.command()
def train(
    overrides: Annotated[list[str] | None, typer.Argument(help="experiment=NAME, then any Hydra overrides.")] = None,
    multirun: Annotated[bool, typer.Option("--multirun", "-m", help="Sweep over values such as seed=0,1,2.")] = False,
    cfg: Annotated[bool, typer.Option("--cfg", help="Print the settings instead of training.")] = False,
) -> None:
    """Train and score an experiment, after its prerequisites. Repeat the command to resume."""
    from wearlab.cli.printing import print_run
    from wearlab.suite.job import rank
    from wearlab.suite.launch import finish
    from wearlab.suite.plan import Planner

    planner = Planner()
    runs = planner.sweep(overrides or []) if multirun else [planner.command(overrides or [])]
    if cfg:
        import yaml

        print(yaml.safe_dump_all([run.config for run in runs], sort_keys=False), end="")
        return
    finish(runs)
    for run in [] if rank() else runs:
        print_run(run)


@app.command()
def evaluate(
    run_dir: Annotated[Path, typer.Argument(help="A run's folder, or a model file.")],
    overrides: Annotated[list[str] | None, typer.Argument(help="For a model file's judge, such as runs=DIR.")] = None,
    data: Annotated[Path | None, typer.Option(help="Score on this data instead of the run's own.")] = None,
    save_images: Annotated[Path | None, typer.Option(help="Write the scored pictures here.")] = None,
    split: Annotated[str, typer.Option(help="test, or val for choosing settings.")] = "test",
    protocol: Annotated[str | None, typer.Option(help="wearlab, hr-viton or catvton.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores and their protocol as JSON.")] = False,
) -> None:
    """Score a finished run again, or a model file on plain photos.

    Scores on other data, splits or protocols leave a run's metrics.json as it was.
    """
    from wearlab.cli.printing import print_scores
    from wearlab.io.errors import WearlabError, unknown
    from wearlab.suite.scoring import evaluate_run

    if split not in ("val", "test"):
        raise unknown("split", split, ("val", "test"))
    if run_dir.is_file():
        from wearlab.suite.model_scores import evaluate_model

        metrics = evaluate_model(run_dir, data, split, protocol, save_images, overrides or [])
    elif overrides:
        raise WearlabError(f"A run is scored with its own settings. Leave out {' '.join(overrides)}.")
    else:
        metrics = evaluate_run(run_dir, data, split, protocol, save_images)
    print(json.dumps(metrics, indent=1)) if as_json else print_scores(metrics)


@app.command(hidden=True)
def job(folder: Path) -> None:
    """One process of a run that spans several devices."""
    from wearlab.suite.job import run_share

    run_share(folder)
