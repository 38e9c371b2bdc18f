"""The command that serves the photo page."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from wearlab.cli.options import Device
from wearlab.io.errors import Unavailable, WearlabError

app = typer.Typer()


@app.command("app")
def photo_app(
    model: Annotated[
        list[Path] | None, typer.Option(help="A model file; repeat it for both tasks. By default, those here.")
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 7860,
    device: Device = None,
) -> None:
    """Serve a fitting room for both tasks on localhost."""
    files = model or sorted(Path().glob("*.safetensors")) or sorted(Path("demo").glob("*.safetensors"))
    if not files:
        raise WearlabError(
            "No model file is here. Give --model FILE; `make tryon-model` and `make glasses-model` make them."
        )
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise Unavailable("The page needs Starlette and uvicorn. Run `make install`, or pip install '.[app]'.")
    from wearlab.apps.photos.server import serve

    serve(files, port, device)
