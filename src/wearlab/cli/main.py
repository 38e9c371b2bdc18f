"""The `wearlab` command. Commands import what they need when called, so that `--help` is instant."""

import gc
import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from wearlab.cli import data, machine, models, page, photos, runs, tables, tracking
from wearlab.io.errors import Stopped, WearlabError

app = typer.Typer(
    help="Virtual try-on and eyeglass removal: train, reproduce tables, and edit your own photos.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for commands in (photos, page, models, runs, tables, machine):
    app.add_typer(commands.app)
app.add_typer(data.app, name="data")
app.add_typer(tracking.app, name="runs")

USE_CACHES = ("train", "evaluate", "table", "score", "study", "recipe", "demo", "export", "data", "job")


def print_version(asked: bool) -> None:
    if asked:
        print(f"wearlab {version('wearlab')}")
        raise typer.Exit


@app.callback()
def before_any(
    context: typer.Context,
    _: Annotated[bool, typer.Option("--version", callback=print_version, is_eager=True, help="Say which.")] = False,
) -> None:
    if context.invoked_subcommand in USE_CACHES:
        from wearlab.suite.tracking.caches import using_caches

        context.with_resource(using_caches())


def main() -> None:
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # torch reads it once: large tensors go in huge pages.
    gc.set_threshold(50_000)  # Hydra and torch make objects by the million as they start, and keep them.
    try:
        app(prog_name="wearlab")
    except Stopped as stop:
        print(stop, file=sys.stderr)
        sys.exit(143)
    except WearlabError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error}. Check the path, its permissions and the free space.")
