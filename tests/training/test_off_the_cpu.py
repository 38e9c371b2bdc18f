"""Every experiment and both photo pipelines on a pretended GPU, where mixing devices fails as on a real one.

FakeTensorMode has the same rule but no values, and scoring and the pipelines branch on theirs. So tensors here stay
real, and their storage is marked as being on the card.
"""

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

import wearlab
from wearlab.glasses.pairs.builder import Editors
from wearlab.io.images import read_rgb
from wearlab.suite.assembly import data_of, module_of
from wearlab.suite.catalogue import Catalogue
from wearlab.training.data import on_device

pytestmark = [
    pytest.mark.skipif(torch.cuda.is_available(), reason="the other tests run on the real one"),
    pytest.mark.filterwarnings("ignore:.*CUDA is not available"),
]

CUDA, CPU = torch.device("cuda", 0), torch.device("cpu")
MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "expand_as", "view_as"}
READS = {"item", "tolist", "cpu", "nonzero", "unique", "masked_select", "__bool__", "__int__", "__float__", "__index__"}


def on_card(tensor):
    return getattr(tensor.untyped_storage(), "on_card", False)


class PretendedGPU(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.waits = []  # The calls at which Python would have waited for the card.

    def __torch_function__(self, function, types, arguments=(), options=None):
        options, name = dict(options or {}), getattr(function, "__name__", "")
        tensors = [x for x in tree_leaves((arguments, options)) if isinstance(x, torch.Tensor)]
        there = any(map(on_card, tensors))
        masked = name in ("__getitem__", "__setitem__") and any(x.dtype == torch.bool for x in tensors[1:])
        if there and (name in READS or masked):
            self.waits.append(name)
        if name == "__get__" and function.__self__.__name__ == "device":
            return CUDA if there else function(*arguments)
        if name in ("numpy", "__array__") and there:
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        if name in ("to", "cpu"):
            return self.moved(name, *arguments, **options)
        if name == "_parse_to" or name.startswith("_storage") or name == "untyped_storage":
            return function(*arguments, **options)
        if name == "__getitem__":  # Its indices may be on the CPU.
            tensors = tensors[: 1 if on_card(tensors[0]) else None]
        if there and name not in MAY_MIX and any(x.dim() and not on_card(x) for x in tensors):
            raise RuntimeError(f"Expected all tensors to be on the same device, in {name}")
        if options.get("device") is not None:
            there = torch.device(options["device"]).type == "cuda"
            options["device"] = CPU if there else options["device"]
        result = function(*arguments, **options)
        for output in tree_leaves(result) if there and name not in MAY_MIX else ():
            if isinstance(output, torch.Tensor):
                output.untyped_storage().on_card = True
        return result

    @staticmethod
    def moved(name, tensor, *arguments, **options):
        device, dtype, _, form = (
            (CPU, None, 0, None) if name == "cpu" else torch._C._nn._parse_to(*arguments, **options)
        )
        if arguments and isinstance(arguments[0], torch.Tensor):
            device = CUDA if on_card(arguments[0]) else CPU
        there = on_card(tensor) if device is None else device.type == "cuda"
        result = tensor.to(CPU, dtype, copy=there != on_card(tensor), memory_format=form or torch.preserve_format)
        result.untyped_storage().on_card = there
        return result


@pytest.fixture
def gpu(monkeypatch):
    from wearlab.tryon import inputs
    from wearlab.tryon.annotator import losses
    from wearlab.tryon.baselines import segments
    from wearlab.tryon.data import module

    for place in ("nn.device", "nn.packing"):
        monkeypatch.setattr(f"wearlab.{place}.has_bfloat16", lambda kind: False)
    monkeypatch.setattr("wearlab.inference.loading.pick_device", lambda name: CUDA)
    yield PretendedGPU()
    inputs._tables.cache_clear()
    losses._permitted.cache_clear()
    segments._tables.cache_clear()
    module._mirror_tables.cache_clear()


@pytest.mark.parametrize(
    ("works", "code"),
    [
        (False, lambda x: torch.full((3,), 0) == x),
        (False, lambda x: torch.cat([x, x.cpu()])),
        (False, lambda x: torch.nn.functional.linear(x, torch.ones(2, 3))),
        (True, lambda x: x * torch.tensor(2.0) + x.new_ones(3) + torch.ones(3).to(x)),
    ],
)
def test_the_pretence_has_torchs_own_rule(gpu, works, code):
    def runs(mode):
        try:
            with mode:
                return code(torch.ones(3, device="cuda")).device.type == "cuda"
        except RuntimeError:
            return False

    assert runs(gpu) == runs(FakeTensorMode()) == works


@pytest.mark.parametrize("code", [lambda x: x.sum().item(), lambda x: 1 if x.any() else 0, lambda x: x[x > 0]])
def test_the_pretence_notices_a_wait(gpu, code):
    with gpu:
        code(torch.ones(3, device="cuda"))
    assert gpu.waits


@pytest.mark.parametrize("experiment", [e for e in Catalogue().experiments if not e.endswith(("pairs", "published"))])
def test_a_step_validation_and_scoring(trained, gpu, experiment):
    run = trained(experiment)
    module, data = module_of(run), data_of(run, batch_size=2)
    data.setup("fit")
    with gpu:
        module.to(CUDA)
        gpu.waits.clear()
        batch = data.on_after_batch_transfer(on_device(data.share(0), CUDA))
        for _ in range(module.period):
            losses = module.step_losses(batch)
        assert {loss.device for loss in losses.values()} == {CUDA}
        sum(losses.values()).backward()
        assert not gpu.waits
        with torch.no_grad():
            batch = next(data.batches("val", CUDA, 2))
            output = module.eval()(batch)
            module.losses(batch, output), module.pictures(batch, output), module.predict(batch)
            scoring = data.scoring(CUDA)
            for system in (scoring.baseline(), scoring.system({**module.frozen, **module.nets})):
                scoring.begin(system)
                scoring.step(next(data.batches("test", CUDA, 3)))
                assert any(scoring.end().scores().values())
            scoring.panels(system, None, 1)


def test_the_editors_make_pairs(trained, gpu, faces, monkeypatch):
    run = trained("glasses/pairs")
    monkeypatch.setattr("wearlab.nn.device.pick_device", lambda name: CUDA)
    with gpu:
        edited, _ = (editors := Editors(run)).edit("attgan", faces.crop(faces.names("train")[1], 64)[None])
    assert editors.device == CUDA and edited.shape == (1, 64, 64, 3)


@pytest.mark.parametrize(("task", "photos"), [("tryon", ["person", "garment"]), ("glasses", ["face"])])
def test_a_photo(toys, gpu, task, photos):
    photos = [toys / f"{name}.png" for name in photos]
    with gpu:
        model = wearlab.load(toys / f"{task}.safetensors")
        assert model.device == CUDA and np.any(np.asarray(model(*photos)) != read_rgb(photos[0]))
