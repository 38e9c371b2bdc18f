"""Built-in drawings, for a visitor who has no photos at hand."""

import io
from collections.abc import Iterator

import numpy as np
from PIL import Image

from wearlab.io import tasks
from wearlab.io.images import read_mask, read_rgb
from wearlab.tryon.data.viton import VitonFolder

Example = tuple[str, str, bytes]  # role, name, file
GARMENTS = slice(1, 5)  # Of the test split. The example person wears its first.


def examples(task: str, toy: bool) -> list[Example]:
    """People are for toy models only: a model of photos misses a drawn body, and smears a drawn face."""
    photos = tasks.task(task).code("demo_photos")() if toy else {}
    people = [(role, "example", path.read_bytes()) for role, path in photos.items() if role != "garment"]
    return [*people, *_garments()] if task == "tryon" else people


def _garments() -> Iterator[Example]:
    """Cut out, since a model of photos cannot tell drawn stripes from the background."""
    data = VitonFolder.open(None)
    for number, name in enumerate(data.names("test")[GARMENTS], 1):
        pixels = np.dstack([read_rgb(data.path("garment", name)), read_mask(data.path("garment_mask", name))])
        Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
        yield "garment", f"top-{number}", file.getvalue()
