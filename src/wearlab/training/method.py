"""The base LightningModule. A method supplies networks and named loss terms; the steps are here."""

import copy
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypedDict

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR

from wearlab.io.errors import WearlabError, unknown
from wearlab.io.files import FORMATS, plain
from wearlab.io.kinds import check_settings, kind_of
from wearlab.nn.build import build
from wearlab.nn.device import place
from wearlab.nn.packing import frozen
from wearlab.training.batch import Batch
from wearlab.training.data import Data
from wearlab.training.randomness import generator

if TYPE_CHECKING:
    from wearlab.training.scoring import Scoring

Specs = Mapping[str, Mapping[str, Any] | None]  # By name: a `kind` and its settings, or None to leave it out.
Terms = dict[str, Callable[[], Tensor]]  # Lazy, so that a term of weight zero costs nothing.
Pictures = Mapping[str, Tensor] | Sequence[Tensor]

SCHEDULES: dict[str, Callable[[float], float]] = {  # From the share of the steps taken to a factor on the rate.
    "linear": lambda spent: min(1, 2 * (1 - spent)),
    "step": lambda spent: 0.8 ** math.floor(spent * 400 / 5),  # The eyeglass paper's ×0.8 every 5 of 400 epochs.
    "constant": lambda spent: 1,
}


@dataclass
class Optimisation:
    lr: float = 2e-4
    critic_lr: float | None = None  # By default, `lr`.
    betas: Sequence[float] = (0.5, 0.999)
    schedule: str = "linear"
    critic_steps: int = 1  # For each step of the networks.
    ema: float = 0  # The decay of an average of the weights, which then serves outside training.

    def __post_init__(self) -> None:
        if self.schedule not in SCHEDULES:
            raise unknown("schedule", self.schedule, SCHEDULES)


class Settings(TypedDict, total=False):
    """`Method`'s arguments, for a subclass to pass on."""

    networks: Specs
    weights: Mapping[str, float]
    critics: Specs
    critic_weights: Mapping[str, float]
    losses: Specs
    optimizer: Mapping[str, Any]
    seed: int


class Method(LightningModule):
    """One Adam, with a group for the networks and one for the critics.

    The two losses share no gradients, so one backward pass serves both. That leaves the optimisation to Lightning, and
    with it clipping, accumulation, step counts and tuners.
    """

    critic_users: ClassVar[tuple[str, ...]] = ("adversarial",)  # The terms for which critics are built.
    unsteady: ClassVar[tuple[str, ...]] = ("adversarial",)  # Those that validation leaves out.

    def __init__(
        self,
        networks: Specs,
        weights: Mapping[str, float],
        critics: Specs | None = None,
        critic_weights: Mapping[str, float] | None = None,
        losses: Specs | None = None,
        optimizer: Mapping[str, Any] | None = None,
        seed: int = 0,
    ) -> None:
        """`losses` are frozen modules called with (output, target). `optimizer` holds `Optimisation`'s fields."""
        super().__init__()
        self.save_hyperparameters()
        self.hparams.update(plain(self.hparams))
        check_settings(Optimisation, optimizer or {}, "model.optimizer")
        self.weights, self.optimisation, self.seed = dict(weights), Optimisation(**optimizer or {}), seed
        self.critic_weights = {"adversarial": 1.0} if critic_weights is None else dict(critic_weights)
        self.total_steps = math.inf  # The Trainer decides.
        self.needs: dict[str, str] = {}  # Where its frozen networks come from, by role.
        self.origin: dict[str, Any] = {}  # If it was built from an experiment: which, and from what weights.

        self._modules["nets"] = self._build(networks)  # Past the property of that name.
        self.critics: Any = self._build(critics or {} if any(map(weights.get, self.critic_users)) else {})
        self.ema = copy.deepcopy(self.live).requires_grad_(False) if self.optimisation.ema else None
        self.loss_names = list(losses or {})
        # A plain dictionary keeps frozen networks out of checkpoints, optimisers and DDP.
        self.frozen: dict[str, Any] = {
            name: build(dict(spec), pretrained=True)
            for name, spec in (losses or {}).items()
            if spec and weights.get(name)
        }

    def _build(self, specs: Specs) -> nn.ModuleDict:
        modules = nn.ModuleDict()
        for name, spec in specs.items():
            if spec is not None:
                # Seeded by name, so that switching one network off leaves the others' first weights as they were.
                with torch.random.fork_rng(devices=[]):
                    torch.default_generator.manual_seed(int(generator(self.seed, 0, name).integers(2**63)))
                    modules[name] = build(dict(spec), pretrained=True)
        return modules

    @property
    def live(self) -> Any:
        """The networks that the optimiser moves."""
        return self._modules["nets"]

    @property
    def nets(self) -> Any:
        """The networks to call: outside training their average, if one is kept, as in tests and model files."""
        return self.live if self.training or self.ema is None else self.ema

    @property
    def lr(self) -> float:
        """Under the name that Lightning's Tuner looks for."""
        return self.optimisation.lr

    @lr.setter
    def lr(self, value: float) -> None:
        self.optimisation.lr = float(value)
        self.hparams["optimizer"] = plain(vars(self.optimisation))

    # What a method supplies.

    def forward(self, batch: Any) -> Any:
        """One pass of the networks, which serves their losses and the critics'."""
        raise NotImplementedError

    def terms(self, batch: Any, output: Any) -> Terms:
        raise NotImplementedError

    def critic_terms(self, batch: Any, output: Any) -> Terms:
        """Terms for the critics, weighted by `critic_weights`. They must detach `output`."""
        return {}

    def compare(self, loss: Callable[[Tensor, Tensor], Tensor], batch: Any, output: Any) -> Tensor:
        """Apply a loss between images to this method's output and target. It serves `losses`."""
        raise WearlabError(
            f"{type(self).__name__} has no pair of images for model.losses to compare. Remove the entry."
        )

    def pictures(self, batch: Any, output: Any) -> Pictures:
        """The rows of a sample grid, by their labels: B3HW in [-1, 1]."""
        return {}

    def predict(self, batch: Any) -> Any:
        """What `Trainer.predict` collects."""
        return self(batch)

    def constrain(self) -> None:
        """Called after each optimiser step, without gradients."""

    # Training.

    def losses(self, batch: Any, output: Any, skip: Iterable[str] = ()) -> dict[str, Tensor]:
        """The weighted terms that are switched on."""
        terms = self.terms(batch, output)
        for name in self.loss_names:
            terms.setdefault(name, lambda name=name: self.compare(self.frozen[name], batch, output))  # type: ignore[misc]
        return _weighted(terms, {name: weight for name, weight in self.weights.items() if name not in skip})

    @property
    def trains_critics(self) -> bool:
        return bool(self.critics) and any(self.critic_weights.values())

    @property
    def period(self) -> int:
        """The networks move at every `period`th step."""
        return self.optimisation.critic_steps if self.trains_critics else 1

    @property
    def batches_done(self) -> int:
        return self.trainer.fit_loop.total_batch_idx if self._trainer else 0

    def step_losses(self, batch: Any) -> dict[str, Tensor]:
        """Every term of this step. The critics' are named `critic_TERM`."""
        moving = (self.global_step + 1) % self.period == 0
        self.critics.requires_grad_(False)
        with torch.set_grad_enabled(moving):
            output = self(batch)
            losses = self.losses(batch, output) if moving else {}
        if self.trains_critics:
            self.critics.requires_grad_(True)
            critical = _weighted(self.critic_terms(batch, output), self.critic_weights)
            losses |= {f"critic_{name}": value for name, value in critical.items()}
        return losses

    def training_step(self, batch: Batch, batch_idx: int = 0) -> dict[str, Tensor]:
        if not (losses := self.step_losses(batch)):
            raise WearlabError("Every entry of model.weights is 0, so there is nothing to learn. Raise one.")
        total = torch.stack([*losses.values()]).sum()
        logged = {name: value.detach() for name, value in losses.items()}
        self.log_dict({f"train/{name}": value for name, value in {"loss": total.detach(), **logged}.items()})
        return {"loss": total * batch.weight, **logged}

    def configure_optimizers(self) -> Any:
        settings = self.optimisation
        groups: list[dict[str, Any]] = [{"params": _trainable(self.live), "name": "networks"}]
        if self.trains_critics:
            rate = settings.lr if settings.critic_lr is None else settings.critic_lr
            groups.append({"params": _trainable(self.critics.requires_grad_()), "name": "critics", "lr": rate})
        # The fused kernel unscales float16's gradients itself, too late for clipping.
        fused = self._trainer is None or self.trainer.precision != "16-mixed"
        optimizer = torch.optim.Adam(groups, settings.lr, (settings.betas[0], settings.betas[1]), fused=fused)
        schedule = LambdaLR(optimizer, lambda step: SCHEDULES[settings.schedule](min(step / self.total_steps, 1)))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def on_train_start(self) -> None:
        self.total_steps = self.trainer.estimated_stepping_batches
        if isinstance(schedule := self.lr_schedulers(), LambdaLR):  # A resumed run may have been given more steps.
            schedule.last_epoch = self.global_step
            for group, factor in zip(schedule.optimizer.param_groups, schedule.lr_lambdas):
                group["lr"] = group["initial_lr"] * factor(self.global_step)

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: float | None = None, gradient_clip_algorithm: str | None = None
    ) -> None:
        """Each group alone, so that a critic's large gradient does not slow the networks."""
        clip = nn.utils.clip_grad_value_ if gradient_clip_algorithm == "value" else nn.utils.clip_grad_norm_
        for group in optimizer.param_groups if gradient_clip_val else ():
            if moved := [parameter for parameter in group["params"] if parameter.grad is not None]:
                clip(moved, gradient_clip_val)  # type: ignore[arg-type]

    def optimizer_step(self, *arguments: Any, **options: Any) -> None:
        super().optimizer_step(*arguments, **options)
        with torch.no_grad():
            self.constrain()

    def configure_callbacks(self) -> list[Callback]:
        return [] if self.ema is None else [WeightAverage()]

    def setup(self, stage: str) -> None:
        device, benchmark = self.trainer.strategy.root_device, torch.backends.cudnn.benchmark
        place(self, device)
        torch.backends.cudnn.benchmark = benchmark  # That one is the Trainer's to set.
        for module in self.frozen.values():
            frozen(module, device)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        for module in self.frozen.values():  # So that `to` moves them too.
            module._apply(fn)
        return super()._apply(fn, recurse)

    def on_after_batch_transfer(self, batch: Any, dataloader_idx: int) -> Any:
        if isinstance(batch, dict):  # A DataModule's own hook would have replaced this one.
            raise WearlabError(
                "Give the Trainer the DataModule, not its loaders: it finishes each batch on the device."
            )
        return batch

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["format"] = FORMATS["checkpoint"]
        if data := self.data:  # What `wearlab export` needs.
            about = {"size": data.size, "layout": data.layout, "root": data.root, "source": data.description}
            needs = self.needs | data.needs
            checkpoint["wearlab"] = plain({"kind": kind_of(type(self)), **self.origin, **about, "needs": needs})

    # Validation, tests and predictions.

    @property
    def data(self) -> Data | None:
        attached = getattr(self._trainer, "datamodule", None)
        return attached if isinstance(attached, Data) else None

    def _begin(self, split: str) -> None:
        self.scoring: Scoring | None = self.data.scoring(self.device, split, split == "val") if self.data else None
        if self.scoring:
            self.scoring.begin(self.scoring.system({**self.frozen, **self.nets}))

    def _end(self, split: str) -> None:
        for name, value in self.scoring.end().scores().items() if self.scoring else ():
            if value is not None:
                self.log(f"{split}/{name}", value, sync_dist=True)
        self.scoring = None

    def _log_losses(self, split: str, batch: Batch) -> None:
        # A critic's opinion moves with the critic, so it cannot compare one validation with the next.
        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            torch.manual_seed(self.seed)  # Nor could fresh random draws.
            losses = self.losses(batch, self(batch), skip=self.unsteady)
        losses["loss"] = sum(losses.values(), torch.zeros((), device=self.device))
        logged = {f"{split}/{name}": value for name, value in losses.items()}
        self.log_dict(logged, batch_size=len(batch.names) or 1, sync_dist=True)

    def on_validation_epoch_start(self) -> None:
        self._begin("val")

    def validation_step(self, batch: Batch, batch_idx: int = 0) -> None:
        self._log_losses("val", batch)
        if self.scoring:
            self.scoring.step(batch)

    def on_validation_epoch_end(self) -> None:
        self._end("val")

    def on_test_epoch_start(self) -> None:
        self._begin("test")

    def test_step(self, batch: Batch, batch_idx: int = 0) -> None:
        if self.scoring:
            self.scoring.step(batch)
        else:
            self._log_losses("test", batch)

    def on_test_epoch_end(self) -> None:
        self._end("test")

    def predict_step(self, batch: Batch, batch_idx: int = 0) -> dict[str, Any]:
        return {"names": list(batch.names), "output": self.predict(batch)}


class WeightAverage(Callback):
    """Keeps a method's `ema` up with its networks. A method adds this itself when `optimizer.ema` is above 0."""

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        self.before = trainer.global_step

    @torch.no_grad()
    def on_train_batch_end(self, trainer: Trainer, method: Any, *_: Any) -> None:
        if trainer.global_step > self.before and trainer.global_step % method.period == 0:
            updates = self.before // method.period
            decay = min(method.optimisation.ema, updates / (updates + 10))  # Forget the random start quickly.
            torch._foreach_lerp_(_floats(method.ema), _floats(method.live), 1 - decay)


def _weighted(terms: Terms, weights: Mapping[str, float]) -> dict[str, Tensor]:
    active = {name: weight for name, weight in weights.items() if weight}
    if stray := sorted(active.keys() - terms.keys()):
        raise unknown("loss term", stray[0], terms)
    return {name: (weight * terms[name]()).float() for name, weight in active.items()}


def _trainable(module: nn.Module) -> list[nn.Parameter]:
    return [parameter for parameter in module.parameters() if parameter.requires_grad]


def _floats(module: nn.Module) -> list[Tensor]:
    return [tensor for tensor in (*module.parameters(), *module.buffers()) if tensor.is_floating_point()]
