"""Whether a result looks like its wearer: dlib's face code, against the mean code of that person's bare photos."""

from collections import defaultdict
from typing import Any

import numpy as np

from wearlab.glasses.data.folders import FaceFolder
from wearlab.glasses.faces import identity_code

SIZE = 128  # CelebA's own.
MOST_PHOTOS = 5


class Identities:
    def __init__(self, recogniser: Any, folder: FaceFolder, split: str) -> None:
        self.recogniser, self.folder = recogniser, folder
        self.bare_photos = defaultdict(list)
        for name in folder.names(split, False):
            self.bare_photos[folder.faces[name].identity].append(name)

    def compare(self, name: str, *faces: np.ndarray) -> list[tuple[float, float]]:
        """Each aligned face's cosine with, and distance from, the person in the photo `name`; NaN if never bare."""
        if not (others := self.bare_photos[self.folder.faces[name].identity][:MOST_PHOTOS]):
            return [(np.nan, np.nan)] * len(faces)
        bare = np.mean([identity_code(self.recogniser, self.folder.crop(other, SIZE)) for other in others], 0)
        codes, length = [identity_code(self.recogniser, face) for face in faces], np.linalg.norm
        return [(float(code @ bare / length(code) / length(bare)), float(length(code - bare))) for code in codes]
