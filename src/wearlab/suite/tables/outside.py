"""Folders of other systems' outputs, as a command line names them."""

from pathlib import Path

from wearlab.io.errors import WearlabError
from wearlab.io.files import digest, file_digest
from wearlab.io.images import list_images


def labelled_folder(entry: str) -> tuple[str, Path]:
    """LABEL=FOLDER. Either may hold "=" too, so the folder is the longest tail that exists."""
    for cut in range(1, len(entry) - 1):
        if entry[cut] == "=" and (folder := Path(entry[cut + 1 :]).expanduser()).is_dir():
            return entry[:cut], folder
    raise WearlabError(f"{entry} names no folder that exists. Give LABEL=FOLDER, and check the path.")


def labelled(entry: str) -> str:
    """LABEL=FOLDER as it is, and a plain folder with its own name for a label."""
    folder = Path(entry).expanduser()
    return f"{folder.resolve().name}={entry}" if folder.is_dir() else entry


def as_argument(folder: Path) -> str:
    return f"./{folder}" if str(folder).startswith(("-", "~")) else str(folder)


def contents(folder: Path) -> str:
    """A hash of the pictures and their places within the folder. Votes hang on it, so its formula must not change."""
    pictures = list_images(folder, recursive=True)
    return digest({path.relative_to(folder).as_posix(): file_digest(path) for path in pictures})
