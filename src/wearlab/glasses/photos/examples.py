"""Built-in pictures to try a model on."""

from pathlib import Path

from wearlab.glasses.data.folders import FaceFolder

BOLD_FRAMES = 6  # Among the built-in test wearers; some wear wire frames that are hard to see.


def examples() -> dict[str, Path]:
    faces = FaceFolder.open(None)
    return {"face": faces.faces[faces.names("test", wears=True)[BOLD_FRAMES]].path}
