"""Commands about single runs."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand

app = typer.Typer()

BARE = {"--cfg": "job", "-c": "job", "--info": "all", "-i": "all"}


@app.command("list")
def list_() -> None:
    """List the experiments, tables and recipes."""
    from wearlab.suite.catalogue import Catalogue, headline

    catalogue = Catalogue()
    for title in ("experiments", "tables", "recipes"):
        print(f"{title}:")
        for name, path in getattr(catalogue, title).items():
            print(f"  {name:<24}{headline(path)}")


class HydraFlags(TyperCommand):
    """`--cfg` and `--info` may go without their value, which Typer's options cannot."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = []
        for word, following in zip(args, [*args[1:], "-"]):
            words.append(word)
            if word in BARE and (following.startswith(("-", "~")) or "=" in following):
                words.append(BARE[word])
        return super().parse_args(ctx, words)


@app.command(cls=HydraFlags)
def train(
    overrides: Annotated[list[str] | None, typer.Argument(help="experiment=NAME, then any Hydra overrides.")] = None,
    multirun: Annotated[
        bool,
        typer.Option(
            "--multirun", "-m", help="Sweep over values such as seed=0,1,2. With hydra.sweeper.n_trials=N, search."
        ),
    ] = False,
    objective: Annotated[
        str | None, typer.Option(metavar="SCORE", help="The validation score by which -m chooses the best setting.")
    ] = None,
    cfg: Annotated[
        Literal["job", "hydra", "all"] | None,
        typer.Option("--cfg", "-c", help="Print the settings instead of training. Alone, it means job."),
    ] = None,
    resolve: Annotated[bool, typer.Option("--resolve", help="As --cfg, which always resolves interpolations.")] = False,
    info: Annotated[
        Literal["all", "config", "defaults", "defaults-tree", "plugins", "searchpath"] | None,
        typer.Option("--info", "-i", help="Print how Hydra composes the settings instead. Alone, it means all."),
    ] = None,
) -> None:
    """Train and score an experiment, after its prerequisites. Repeat the command to resume."""
    from wearlab.cli.printing import print_run, print_sweep
    from wearlab.io.errors import WearlabError

    overrides = overrides or []
    if not multirun and (objective or any(override.startswith("hydra.sweeper.") for override in overrides)):
        raise WearlabError("--objective and hydra.sweeper belong to a sweep. Add -m.")
    if cfg or resolve or info:
        _describe(overrides, multirun, cfg or "job", info)
    elif multirun:
        from wearlab.suite.sweeps.sweep import sweep

        if result := sweep(overrides, objective):
            print_sweep(*result)
    else:
        from wearlab.suite.job import rank
        from wearlab.suite.launch import finish
        from wearlab.suite.plan import Planner

        finish([run := Planner().command(overrides)])
        if not rank():
            print_run(run)


def _describe(overrides: list[str], multirun: bool, cfg: str, info: str | None) -> None:
    import yaml

    from wearlab.suite.hydra_info import print_hydra_config, print_info
    from wearlab.suite.plan import Planner
    from wearlab.suite.sweeps.space import Space

    if multirun:
        space = Space(overrides)
        runs = space.corner if space.n_trials else [run for setting in space.grid() for run in setting.runs]
    else:
        runs = [Planner().command(overrides)]
    if info:
        print_info(runs[0], info)
        return
    if cfg != "job":
        print_hydra_config(runs[0])
    if cfg != "hydra":
        print(yaml.safe_dump_all([run.config for run in runs], sort_keys=False), end="")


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
