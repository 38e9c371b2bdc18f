"""A table as one HTML file that holds its own pictures."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader
from PIL import Image

from wearlab.suite.tables import layout, wording

if TYPE_CHECKING:
    import numpy as np

    from wearlab.suite.tables.figures import Drawing
    from wearlab.suite.tables.summary import Summary

LONGEST = 1024  # Pixels a side. A report holds over a hundred pictures, and should still fit in a mail.


def png_address(path: Path) -> str:
    return f"data:image/png;base64,{base64.b64encode(path.read_bytes()).decode()}"


def _jpeg_address(pixels: np.ndarray) -> str:
    picture, file = Image.fromarray(pixels), io.BytesIO()
    picture.thumbnail((LONGEST, LONGEST))
    picture.save(file, "JPEG", quality=95, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"


def html(summary: Summary, figures: Sequence[tuple[Drawing, Path]] = ()) -> str:
    """Each figure comes with its PNG file."""
    environment = Environment(loader=PackageLoader(__package__), autoescape=True, trim_blocks=True)
    environment.filters |= {"png": png_address, "jpeg": _jpeg_address}
    template = environment.get_template("report.html")
    return template.render(summary=summary, figures=figures, layout=layout, wording=wording)
