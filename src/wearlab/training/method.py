"""The one training step. A method supplies networks and named loss terms; everything else is here."""

import copy
import math
import os
import shutil
from collections.abc import Callable, Iterable
from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn

from wearlab.io.errors import WearlabError, unknown
from wearlab.io.runs import Run
from wearlab.nn.build import build
from wearlab.nn.device import autocast, place
from wearlab.nn.packing import frozen
from wearlab.training.randomness import generator

Terms = dict[str, Callable[[], Tensor]]  # Lazy, so that a term of weight zero costs nothing.

SCHEDULES: dict[str, Callable[[float], float]] = {  # From the share of the budget spent to a factor on the rate.
    "linear": lambda spent: min(1, 2 * (1 - spent)),
    "step": lambda spent: 0.8 ** math.floor(spent * 400 / 5),  # The eyeglass paper's ×0.8 every 5 of 400 epochs.
    "constant": lambda spent: 1,
}


class Method(LightningModule):
    """Reads `model.networks`, `critics`, `losses`, `weights` and `optimizer` from the run's config."""

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.run, self.settings = run, run.config["model"]
        self.weights: dict[str, float] = self.settings["weights"]
        self.optimizer = self.settings["optimizer"]
        if self.optimizer["schedule"] not in SCHEDULES:
            raise unknown("schedule", self.optimizer["schedule"], SCHEDULES)
        self.batch_size = run.config["budget"]["batch"]
        self.total_steps = math.ceil(run.config["budget"]["images"] / self.batch_size)
        self.steps_done = 0
        self.optimizer_states: list[dict[str, Any]] = []

        self.nets: Any = self._build(self.settings["networks"])
        self.critics: Any = self._build(self.settings["critics"] if self.weights.get("adversarial") else {})
        self.ema = copy.deepcopy(self.nets).requires_grad_(False) if self.optimizer["ema"] else None
        # A plain dictionary keeps frozen networks out of checkpoints, optimisers and DDP.
        self.frozen: dict[str, Any] = {
            name: build(spec, pretrained=True) for name, spec in self.settings["losses"].items() if self.weights[name]
        }

    def _build(self, specs: dict[str, Any]) -> nn.ModuleDict:
        modules = nn.ModuleDict()
        for name, spec in specs.items():
            if spec is not None:
                # Seeded by name, so that switching one network off leaves the others' first weights as they were.
                self._seed(0, name)
                modules[name] = build(spec, pretrained=True)
        return modules

    def _seed(self, position: int, purpose: str) -> None:
        torch.manual_seed(generator(self.run.config["seed"], position, purpose).integers(2**63))

    # What a method supplies.

    def forward(self, batch: Any) -> Any:
        """One pass of the networks, which serves both optimisers."""
        raise NotImplementedError

    def terms(self, batch: Any, output: Any) -> Terms:
        raise NotImplementedError

    def critic_terms(self, batch: Any, output: Any) -> Terms:
        """Terms for the critics, weighted by `model.critic_weights`. They must detach `output`."""
        return {}

    def compare(self, loss: Callable[[Tensor, Tensor], Tensor], batch: Any, output: Any) -> Tensor:
        """Apply a loss between images to this method's output and target. It serves `model.losses`."""
        raise WearlabError(f"{self.run.name} has no pair of images for model.losses to compare. Remove the entry.")

    def pictures(self, batch: Any, output: Any) -> list[Tensor]:
        """The rows of a sample grid: B3HW in [-1, 1]."""
        raise NotImplementedError

    def constrain(self) -> None:
        """Called after each optimiser step, without gradients."""

    # The step.

    def losses(self, batch: Any, output: Any, skip: Iterable[str] = ()) -> dict[str, Tensor]:
        """The weighted terms that are switched on."""
        terms = self.terms(batch, output)
        for name in self.settings["losses"]:
            terms.setdefault(name, lambda name=name: self.compare(self.frozen[name], batch, output))  # type: ignore[misc]
        active = {name: weight for name, weight in self.weights.items() if weight and name not in skip}
        if stray := sorted(active.keys() - terms.keys()):
            raise unknown("loss term", stray[0], terms)
        return {name: weight * terms[name]() for name, weight in active.items()}

    def training_step(self, batch: Any) -> dict[str, Tensor]:
        self._seed(self.steps_done * self.batch_size, f"step on {self.global_rank}")
        optimizers = self.trainer.optimizers
        generator_turn = (self.steps_done + 1) % self.optimizer["critic_steps"] == 0
        self.critics.requires_grad_(False)
        with self.autocast(), torch.set_grad_enabled(generator_turn):
            output = self(batch)
            losses = self.losses(batch, output) if generator_turn else {}
        if losses:
            self._descend(optimizers[0], losses)
            self._after_update()
        if self.critics:
            self.critics.requires_grad_(True)
            weights = self.settings["critic_weights"]
            with self.autocast():
                terms = self.critic_terms(batch, output)
                critic_losses = {f"critic_{k}": weight * terms[k]() for k, weight in weights.items() if weight}
            self._descend(optimizers[1], critic_losses)
            losses |= critic_losses
        self.steps_done += 1
        return {name: value.detach().float() for name, value in losses.items()}

    def autocast(self) -> torch.autocast:
        return autocast(self.device, self.run.config["trainer"]["precision"])

    def _descend(self, optimizer: torch.optim.Optimizer, losses: dict[str, Tensor]) -> None:
        factor = SCHEDULES[self.optimizer["schedule"]](self.steps_done / self.total_steps)
        for group in optimizer.param_groups:
            group["lr"] = group["initial_lr"] * factor
        self.manual_backward(torch.stack([value.float() for value in losses.values()]).sum())
        optimizer.step()
        optimizer.zero_grad()

    @torch.no_grad()
    def _after_update(self) -> None:
        self.constrain()
        if self.ema is not None:
            updates = self.steps_done // self.optimizer["critic_steps"]
            decay = min(self.optimizer["ema"], updates / (updates + 10))  # Forget the random start quickly.
            torch._foreach_lerp_(_floats(self.ema), _floats(self.nets), 1 - decay)

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        place(self, self.device)
        for module in self.frozen.values():
            frozen(module, self.device)
        compiled = self.run.config["trainer"]["compile"]
        has_compiler = os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")  # Triton needs one.
        if compiled is True or (compiled == "auto" and self.device.type == "cuda" and has_compiler):
            for net in self.nets.values():  # Not critics: a compiled module has no double backward.
                net.compile()
        optimizers: list[torch.optim.Optimizer] = []
        for modules, rate in ((self.nets, self.optimizer["lr"]), (self.critics, self.optimizer["critic_lr"])):
            if modules:
                group = {"params": [p for p in modules.parameters() if p.requires_grad], "initial_lr": rate}
                optimizers.append(torch.optim.Adam([group], rate, tuple(self.optimizer["betas"]), fused=True))
        for optimizer, state in zip(optimizers, self.optimizer_states):
            optimizer.load_state_dict(state)
        return optimizers


def _floats(module: nn.Module) -> list[Tensor]:
    return [tensor for tensor in (*module.parameters(), *module.buffers()) if tensor.is_floating_point()]
