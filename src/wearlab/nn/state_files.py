"""Other people's files of weights, read without running anything that they name."""

import os
import pickle
import struct
import zipfile
from collections import OrderedDict
from io import BufferedReader
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from wearlab.io.errors import WearlabError

MAGIC = 0x1950A86A20F9469CFC6C
STORAGES = {
    "FloatStorage": torch.float32,
    "DoubleStorage": torch.float64,
    "HalfStorage": torch.float16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ByteStorage": torch.uint8,
}


def read_state(path: Path) -> dict[str, Tensor]:
    """From safetensors, from torch's zip format, or from its format before 1.6, which `weights_only` refuses."""
    with path.open("rb") as file:
        try:
            if path.suffix == ".safetensors":
                return load_file(path)
            state = torch.load(path, "cpu", weights_only=True) if zipfile.is_zipfile(path) else _read_old(file)
            if not all(isinstance(value, Tensor) for value in state.values()):
                raise ValueError("it holds more than tensors")
            return dict(state)
        except Exception as error:  # A damaged pickle can fail in any way.
            cause = str(error).partition("\n")[0].partition(". ")[0] or type(error).__name__
            raise WearlabError(f"{path} is damaged, or not a file of weights ({cause}). Get a fresh copy.") from error


class _Layout(pickle.Unpickler):
    """Imports nothing that the file names. A tensor comes out as a tuple that says where its numbers lie."""

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return lambda *items: OrderedDict(*items)
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda storage, offset, size, stride, *_: (storage, offset, size, stride)
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch" | "torch.cuda", _ if name in STORAGES:
                return name
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}")

    def persistent_load(self, saved: Any) -> tuple[str, str, int]:
        _, kind, key, _, _, view = saved
        return key, kind, view[1] if view else 0


def _read_old(file: BufferedReader) -> dict[str, Tensor]:
    """Five pickles (magic number, version, machine, layout, storages' order), then each storage's count and bytes."""
    if _Layout(file).load() != MAGIC:
        raise ValueError("torch did not write it")
    _, _, layout, order = (_Layout(file, encoding="utf-8").load() for _ in range(4))
    dtypes = {key: STORAGES[kind] for (key, kind, _), *_ in layout.values()}
    storages = {}
    for key in order:
        count = struct.unpack("<Q", file.read(8))[0]
        if count * dtypes[key].itemsize > os.fstat(file.fileno()).st_size - file.tell():
            raise ValueError("it is cut off")
        storages[key] = torch.empty(count, dtype=dtypes[key])
        file.readinto(storages[key].numpy().data)
    return {  # as_strided refuses a view that leaves its storage.
        name: storages[key].as_strided(size, stride, start + offset)
        for name, ((key, _, start), offset, size, stride) in layout.items()
    }
