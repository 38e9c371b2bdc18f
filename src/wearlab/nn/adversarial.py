"""Adversarial losses. Each takes a list of logit maps, one for each scale or head of a discriminator."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from wearlab.nn.checks import WrongTensor, check


def _check_logits(loss: str, **lists: Sequence[Tensor]) -> None:
    for name, logits in lists.items():
        if not isinstance(logits, Sequence) or not logits:  # A bare tensor's samples would pass for scales.
            raise WrongTensor(f"{loss} needs `{name}` as a list of logit maps, one for each scale. Wrap one as [x].")
        for x in logits:
            check(loss, **{name: (x, "float ...")})
    if len({len(logits) for logits in lists.values()}) > 1:
        raise WrongTensor(f"{loss} needs as many logit maps in `real` as in `fake`, one for each scale.")


def halves(logits: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
    """Split the logits of one pass over `cat([real, fake])`."""
    _check_logits("halves", logits=logits)
    if any(len(x) % 2 for x in logits):
        raise WrongTensor(f"halves needs as many real samples as fake ones, but got {len(logits[0])} in all.")
    return [x[: len(x) // 2] for x in logits], [x[len(x) // 2 :] for x in logits]


def lsgan(logits: Sequence[Tensor], label: float) -> Tensor:
    _check_logits("lsgan", logits=logits)
    return torch.stack([(x - label).square().mean() for x in logits]).sum()


def lsgan_critic(real: Sequence[Tensor], fake: Sequence[Tensor]) -> Tensor:
    _check_logits("lsgan_critic", real=real, fake=fake)
    return lsgan(real, 1) + lsgan(fake, 0)


def hinge_generator(fake: Sequence[Tensor]) -> Tensor:
    _check_logits("hinge_generator", fake=fake)
    return -torch.stack([x.mean() for x in fake]).mean()


def hinge_critic(real: Sequence[Tensor], fake: Sequence[Tensor]) -> Tensor:
    _check_logits("hinge_critic", real=real, fake=fake)
    return torch.stack([F.relu(1 - r).mean() + F.relu(1 + f).mean() for r, f in zip(real, fake)]).mean()


def gradient_penalty(critic: Callable[[Tensor], Tensor], real: Tensor, fake: Tensor, mix: Tensor) -> Tensor:
    """WGAN-GP: the squared distance from 1 of the critic's slope, at `mix` (B, in [0, 1]) between real and fake."""
    check("gradient_penalty", real=(real, "float BKHW"), fake=(fake, "float BKHW"), mix=(mix, "float B"))
    between = torch.lerp(real, fake, mix.view(-1, 1, 1, 1)).detach().requires_grad_()
    (slope,) = torch.autograd.grad(critic(between).sum(), between, create_graph=True)
    return (torch.linalg.vector_norm(slope.float(), dim=(1, 2, 3)) - 1).square().mean()
