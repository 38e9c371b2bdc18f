"""Model files on the Hugging Face Hub, named hf://OWNER/REPO[@REVISION]/FILE. They are only ever downloaded."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from wearlab.io.errors import Unavailable, WearlabError

REFERENCE = re.compile(r"hf:/+(?P<repo>[^/@]+/[^/@]+)(?:@(?P<revision>refs/pr/\d+|[^/]+))?/(?P<file>.+\.safetensors)")


def local_file(name: str | os.PathLike[str]) -> Path:
    """The path itself, or the Hub's file in its cache. A reference may have been through `Path`, which halves `//`."""
    text = Path(name).as_posix()
    if not text.startswith("hf:/"):
        return Path(name).expanduser()
    shown = f"hf://{text.removeprefix('hf:/')}"
    if not (reference := REFERENCE.fullmatch(text)):
        raise WearlabError(f"{shown} does not name a model file. Write hf://OWNER/REPO[@REVISION]/FILE.safetensors.")
    import huggingface_hub

    revision = reference["revision"] and unquote(reference["revision"])
    try:
        return Path(huggingface_hub.hf_hub_download(reference["repo"], reference["file"], revision=revision))
    except Exception as error:  # Its HTTP client's errors share no base with its own.
        cause = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        raise Unavailable(
            f"{shown} could not be downloaded ({cause}). "
            "Check the name and the connection; a private repository needs `hf auth login`."
        ) from error
