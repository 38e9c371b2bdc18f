"""The body under loose clothes. No data shows it, so the annotator's parts stop short there, and the pose fills in."""

from itertools import pairwise

import cv2
import numpy as np

from wearlab.tryon import labels
from wearlab.tryon.data.agnostic import torso
from wearlab.tryon.photos.coverage import below_the_waist
from wearlab.tryon.photos.framing import Labels

RADII = (0.092, 0.072, 0.048)  # Of an arm at its shoulder, elbow and wrist, in torso lengths.
SEGMENTS = ((16, 22), (15, 21))  # DensePose's upper and lower arm: the person's right, then left.
WRIST_REACH = 0.25  # How far, in torso lengths, a wrist may move to meet its hand.


def torso_length(body: Labels) -> float:
    shoulders, hips = torso(body["pose"], body["parts"].shape)
    return float(np.linalg.norm(hips.mean(0) - shoulders.mean(0)))


def with_arms(body: Labels) -> np.ndarray:
    """Its parts, with arms drawn wherever a sleeve holds none."""
    parts, length = body["parts"], torso_length(body)
    drawn, hands = np.zeros_like(parts), np.argwhere(np.isin(body["parse"], labels.ARMS))[:, ::-1]
    for joints, segments in zip(zip(labels.SHOULDERS, labels.ELBOWS, labels.WRISTS), SEGMENTS):
        points, found = body["pose"][list(joints), :2] * parts.shape[::-1], body["pose"][list(joints), 2]
        if len(hands) and (gaps := np.linalg.norm(hands - points[2], axis=1)).min() < WRIST_REACH * length:
            points[2] = hands[gaps < gaps.min() + 2 * RADII[2] * length].mean(0)
        for part, (a, b) in zip(segments, pairwise(range(3))):
            for share in np.linspace(0, 1, 24) if found[a] and found[b] else ():
                centre, radius = (x[a] + share * (x[b] - x[a]) for x in (points, np.array(RADII) * length))
                cv2.circle(drawn, centre.round().astype(int).tolist(), round(radius), part, cv2.FILLED)
    return np.where((parts == 0) & np.isin(body["parse"], labels.GARMENT), drawn, parts)


def with_skirt(body: Labels) -> np.ndarray:
    """Its parse map, in which a dress below the waist, and scraps of "top" on the trousers, are bottoms and so stay."""
    parse, low = body["parse"], below_the_waist(body)
    worn = np.isin(parse, labels.GARMENT) & ~(low & (parse == labels.DRESS))
    pieces = cv2.connectedComponents(worn.astype(np.uint8))[1]
    top = worn & np.isin(pieces, pieces[worn & ~low])
    return np.where(np.isin(parse, labels.GARMENT) & ~top, labels.TROUSERS, parse).astype(np.uint8)
