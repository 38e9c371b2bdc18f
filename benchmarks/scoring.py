"""SSIM and LPIPS at 512×384, against calling torchmetrics and `lpips` plainly."""

import copy
from statistics import median

import numpy as np
import torch
from torchmetrics.functional.image import structural_similarity_index_measure

from benchmarks.setting import Setting
from benchmarks.timing import Result, peak_megabytes, timed
from wearlab.metrics.image import lpips_network
from wearlab.metrics.scorer import Scorer
from wearlab.nn.device import pick_device
from wearlab.tryon.data.viton import VitonFolder

PAIRS = 4  # Both paths stream batches of this size, so 200 pairs take 50 times as long.


@torch.no_grad()
def scores(setting: Setting) -> list[Result]:
    people, device = VitonFolder.open(setting.data), pick_device()
    names = people.names("test")[:PAIRS]
    photos = np.stack([people.read_field("person", name, (512, 384)) for name in names])
    target = torch.from_numpy(photos).permute(0, 3, 1, 2).contiguous().to(device)
    output = target.roll((2, 3), (2, 3))
    scorer, values = Scorer("wearlab", device, download=True), {}
    ours, megabytes = timed(lambda: scorer.paired(names, output, target), 3, 1), peak_megabytes()
    network = copy.deepcopy(lpips_network("vgg", device, True)).to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]

    def plainly() -> None:
        _, maps = structural_similarity_index_measure(
            output / 255, target / 255, data_range=1.0, return_full_image=True
        )
        values["ssim"] = maps[..., 5:-5, 5:-5].mean()  # Whole windows only, as our protocols have it.
        values["lpips"] = network(output / 127.5 - 1, target / 127.5 - 1).mean()

    plain = timed(plainly, 2, 1)
    base, found = median(plain), scorer.scores()
    gaps = ", ".join(f"{name} within {abs(found[name] - value):.4f}" for name, value in values.items())  # type: ignore[operator]
    note = f"{median(ours) * 200 / PAIRS:.0f} s for 200 pairs; {gaps}"
    return [
        Result("SSIM and LPIPS", [x / base for x in ours], "plain", 0.5, [x / base for x in plain], megabytes, note)
    ]
