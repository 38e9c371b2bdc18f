"""A model file's networks as ONNX graphs, each checked against torch in ONNX Runtime."""

import logging
import os
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from wearlab.inference.model_file import read_model
from wearlab.io import tasks
from wearlab.io.errors import Unavailable, WearlabError
from wearlab.io.outputs import Outputs

TOLERANCE = 2e-3  # Of the output's largest value.


class _Plain(nn.Module):
    """A network whose result is reduced to named tensors."""

    def __init__(self, network: nn.Module, pick: Callable[[Any], dict[str, Tensor]]) -> None:
        super().__init__()
        self.network, self.pick = network, pick

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.pick(self.network(*inputs)).values())


def interface(
    task: str, name: str, network: Any, size: Any
) -> tuple[dict[str, tuple[int, ...]], Callable[[Any], dict[str, Tensor]]]:
    """The shape of each input for one sample, and how to name the outputs."""
    return tasks.task(task).code("interface")(name, network, size)


def onnx_runtime() -> Any:
    """The library, or why it cannot be had: worth asking before anything is written."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read on import; its own call comes after the first event.
    try:
        import onnxruntime
        import onnxscript  # noqa: F401  torch's exporter needs it.
    except ImportError as error:
        if sys.version_info >= (3, 15):
            raise Unavailable(
                f"--onnx needs ONNX Runtime, which has no build for Python 3.{sys.version_info[1]} yet. "
                "Export under Python 3.14, which `make install` sets up."
            ) from error
        raise Unavailable("--onnx needs ONNX Runtime. Run `make install`, or pip install '.[onnx]'.") from error
    onnxruntime.disable_telemetry_events()
    return onnxruntime


def export_onnx(model: Path, overwrite: bool = False) -> dict[Path, float]:
    """Write MODEL.PART.onnx for each part, and return each graph's largest relative difference from torch."""
    card, parts = read_model(model, torch.device("cpu"))
    paths = {name: model.with_suffix(f".{name}.onnx") for name in parts}
    folder = Outputs(model.parent, f"onnx-{model.stem}", overwrite)
    folder.check([path.name for path in paths.values()], "Move them, choose another --out, or add --overwrite.")
    onnxruntime = onnx_runtime()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    differences = {}
    for name, network in parts.items():
        shapes, pick = interface(card.task, name, network, card.size)
        network = network.to(memory_format=torch.contiguous_format)
        noise = torch.Generator().manual_seed(0)
        traced, fresh = (
            {key: torch.rand(1, *shape, generator=noise) * 2 - 1 for key, shape in shapes.items()} for _ in range(2)
        )
        expected, path = pick(network(*fresh.values())), paths[name]
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                _Plain(network, pick).eval(),
                tuple(traced.values()),
                input_names=[*shapes],
                output_names=[*expected],
                verbose=False,
            )
        assert program is not None
        graph = program.model_proto.SerializeToString()
        session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
        outputs = session.run(None, {entry.name: fresh[entry.name].numpy() for entry in session.get_inputs()})
        differences[path] = max(
            float((torch.from_numpy(got) - want).abs().max() / want.abs().max().clamp(min=1))
            for got, want in zip(outputs, expected.values())
        )
        if not differences[path] <= TOLERANCE:
            raise WearlabError(
                f"The ONNX graph of the {name} differs from torch by {differences[path]:.1e}, so it was not written."
            )
        with folder.write(path.name) as draft:
            draft.write_bytes(graph)
    folder.remove_stale()  # Of parts that the model no longer has.
    return differences
