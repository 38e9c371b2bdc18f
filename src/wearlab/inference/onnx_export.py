"""A model file's networks as ONNX graphs, each checked against torch in ONNX Runtime."""

import logging
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from wearlab.inference.model_file import read_model
from wearlab.io import tasks
from wearlab.io.errors import Unavailable, WearlabError
from wearlab.io.files import atomic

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


def export_onnx(model: Path) -> dict[Path, float]:
    """Write MODEL.PART.onnx for each part, and return each graph's largest relative difference from torch."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read on import; its own call comes after the first event.
    try:
        import onnxruntime
        import onnxscript  # noqa: F401  torch's exporter needs it.
    except ImportError as error:
        raise Unavailable("--onnx needs ONNX Runtime. Run `make install`, or pip install '.[onnx]'.") from error
    onnxruntime.disable_telemetry_events()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    card, parts = read_model(model, torch.device("cpu"))
    differences = {}
    for name, network in parts.items():
        shapes, pick = interface(card.task, name, network, card.size)
        network = network.to(memory_format=torch.contiguous_format)
        noise = torch.Generator().manual_seed(0)
        traced, fresh = (
            {key: torch.rand(1, *shape, generator=noise) * 2 - 1 for key, shape in shapes.items()} for _ in range(2)
        )
        expected, path = pick(network(*fresh.values())), model.with_suffix(f".{name}.onnx")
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
        with atomic(path) as draft:
            draft.write_bytes(graph)
    return differences
