"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

Model = Annotated[Path, typer.Option(help="A model file, or hf://OWNER/REPO[@REVISION]/FILE.safetensors.")]

Device = Annotated[str | None, typer.Option(help="cuda, mps or cpu. By default, the first that is here.")]

Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace outputs that already exist.")]

Data = Annotated[Path | None, typer.Option(help="One data set, or a parent of several. Without it, built-in data.")]

Scale = Annotated[str, typer.Option(help="tiny, small or paper.")]
