"""tryon/best's data. Person and garment each move a little: otherwise a thousand pairs are soon memorised."""

import cv2

from wearlab.training.cache import Arrays
from wearlab.training.randomness import generator
from wearlab.tryon.training.data import GARMENT_FIELDS, TryOnData, moved_pose


class MovedData(TryOnData):
    def draw(self, positions: range) -> Arrays:
        raw, reach = super().draw(positions), self.settings["moves"]
        height, width = raw["parse"].shape[1:]
        for i, at in enumerate(positions if reach else ()):
            rng = generator(self.seed, at, "moves")
            for fields in (GARMENT_FIELDS, ("person", "parse", "parts", "hole")):
                angle, zoom, x, y = rng.uniform(-reach, reach, 4)
                matrix = cv2.getRotationMatrix2D((width / 2, height / 2), 30 * angle, 1 + zoom)
                matrix[:, 2] = matrix[:, 2] + (x * width / 2, y * height / 3)
                for field in fields:
                    method = cv2.INTER_LINEAR if field in (*GARMENT_FIELDS, "person") else cv2.INTER_NEAREST
                    raw[field][i] = cv2.warpAffine(
                        raw[field][i], matrix, (width, height), flags=method, borderMode=cv2.BORDER_REPLICATE
                    )
            raw["pose"][i] = moved_pose(raw["pose"][i], matrix, (height, width))
        return raw
