"""GC-VTON's warping module: LocalNet (Eq. 1, 5) and GlobalNet (Eq. 2)."""

from collections.abc import Sequence

from torch import Tensor, nn

from wearlab.nn.pixels import rescale
from wearlab.tryon.flow import start_from
from wearlab.tryon.warper import BLOCKS, FEATURES, HEADS, SIZE, WIDTHS, FlowBlock, Flows, Pyramid, Warper


class GCWarper(Warper):
    """The encoders and LocalNet. With `occlusion`, each scale also predicts M′."""

    def __init__(
        self,
        size: Sequence[int] = SIZE,
        widths: Sequence[int] = WIDTHS,
        features: int = FEATURES,
        blocks: int = BLOCKS,
        heads: Sequence[int] = HEADS,
        occlusion: bool = True,
    ) -> None:
        super().__init__(size, widths, features, blocks)
        self.occlusion = occlusion
        self.local_net = nn.ModuleList(FlowBlock(features, heads, extra=int(occlusion)) for _ in widths)

    def forward(self, garment: Tensor, person: Tensor) -> Flows:
        out, flow = Flows([], [], self.person_encoder(person)), None
        for block, g, p in zip(self.local_net, self.garment_encoder(garment), out.person):
            flow, logits = block(start_from(flow, p), g, p)
            out.flows.append(flow)
            if self.occlusion:  # Like the flow, each scale corrects the one before.
                out.occlusion.append(logits + rescale(out.occlusion[-1], p.shape[-2:]) if out.occlusion else logits)
        return out


class GlobalNet(nn.Module):
    """Aligns the garment's outline alone. It guides LocalNet in training, and is absent from inference."""

    def __init__(
        self,
        widths: Sequence[int] = WIDTHS,
        features: int = FEATURES,
        blocks: int = BLOCKS,
        heads: Sequence[int] = HEADS,
    ) -> None:
        super().__init__()
        self.mask_encoder = Pyramid(1, widths, features, blocks)
        self.blocks = nn.ModuleList(FlowBlock(features, heads) for _ in widths)

    def forward(self, garment_mask: Tensor, person: Sequence[Tensor]) -> list[Tensor]:
        flows: list[Tensor] = []
        for block, m, p in zip(self.blocks, self.mask_encoder(garment_mask), person):
            flows.append(block(start_from(flows[-1] if flows else None, p), m, p)[0])
        return flows
