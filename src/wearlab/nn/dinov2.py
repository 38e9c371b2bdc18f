"""DINOv2's ViT-S/14 (Oquab et al. 2023), for pictures of any number of patches."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

PATCH, WIDTH = 14, 384


def dinov2_small(tokens: Sequence[int]) -> Any:
    from timm.models.vision_transformer import VisionTransformer

    pixels = (tokens[0] * PATCH, tokens[1] * PATCH)
    return VisionTransformer(pixels, PATCH, num_classes=0, embed_dim=WIDTH, num_heads=6, init_values=1.0)


def load_dinov2(network: Any, state: dict[str, Tensor], antialias: bool = True) -> None:
    from timm.layers import resample_abs_pos_embed

    places = resample_abs_pos_embed(state["pos_embed"], list(network.patch_embed.grid_size), antialias=antialias)
    network.load_state_dict({**state, "pos_embed": places})
