"""What `trainer.compile` needs of the papers' modules. Tracing alone shows it, so no compiler runs."""

import pytest
import torch

from wearlab.suite.assembly import data_of, module_of
from wearlab.training.data import on_device

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("experiment", ["tryon/full", "tryon/generator", "glasses/cgan"])
def test_networks_and_losses_are_one_graph_each_and_the_same_at_every_step(trained, experiment):
    run, graphs, counts = trained(experiment), [], []
    module, data = module_of(run), data_of(run, batch_size=2)

    def backend(graph, _):
        graphs.append(graph)
        return graph

    torch.compiler.reset()
    for network in module.live.values():
        network.compile(backend=backend, fullgraph=True)
    losses = torch.compile(module.losses, backend=backend, fullgraph=True)
    for step in range(3):
        batch = data.on_after_batch_transfer(on_device(data.share(step), torch.device("cpu")))
        sum(losses(batch, module(batch)).values()).backward()
        counts.append(len(graphs))
    assert counts[0] > len(module.live) and len(set(counts)) == 1
