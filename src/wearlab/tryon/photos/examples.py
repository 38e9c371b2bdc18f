"""Built-in pictures to try a model on."""

from pathlib import Path

from wearlab.tryon.data.viton import VitonFolder


def examples() -> dict[str, Path]:
    people = VitonFolder.open(None)
    first, second = people.names("test")[:2]
    return {"person": people.path("person", first), "garment": people.path("garment", second)}
