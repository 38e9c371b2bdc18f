"""The garment-agnostic person (I^ag), after HR-VITON's recipe: which pixels to paint grey."""

import cv2
import numpy as np

from wearlab.tryon import labels


def torso(pose: np.ndarray, size: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Shoulders and hips in pixels (2×2 each), the hips spread to shoulder width; typical places if missing."""
    points = pose[:, :2] * (size[1], size[0])
    shoulders, hips = points[list(labels.SHOULDERS)], points[list(labels.HIPS)]
    if not pose[list(labels.SHOULDERS), 2].all():
        shoulders = np.array([[0.33, 0.33], [0.67, 0.33]]) * (size[1], size[0])
    across = shoulders[1] - shoulders[0]
    width = np.linalg.norm(across)
    if not pose[list(labels.HIPS), 2].all():
        return shoulders, shoulders + np.array([0, 1.55 * width])
    direction = (hips[1] - hips[0]) / max(float(np.linalg.norm(hips[1] - hips[0])), 1e-3)
    return shoulders, hips.mean(0) + np.outer([-0.5, 0.5], direction * width)


def agnostic_mask(parse: np.ndarray, parts: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """uint8 HW: 255 over the torso, arms, neck and worn garment, but not over the head, hands or lower body."""
    size = parse.shape
    shoulders, hips = torso(pose, size)
    r = max(float(np.linalg.norm(shoulders[1] - shoulders[0])), 0.2 * size[1]) / 16
    hole = np.zeros(size, np.uint8)

    def stroke(points: np.ndarray, width: float, closed: bool = False) -> None:
        cv2.polylines(hole, [points.round().astype(np.int32)], closed, 1, max(round(width * r), 1))

    outline = np.vstack([shoulders, hips[::-1]])
    cv2.fillPoly(hole, [outline.round().astype(np.int32)], 1)
    stroke(outline, 6, closed=True)
    stroke(shoulders, 10)
    for shoulder, elbow, wrist in zip(shoulders, labels.ELBOWS, labels.WRISTS):
        joints = [pose[joint, :2] * (size[1], size[0]) for joint in (elbow, wrist) if pose[joint, 2]]
        stroke(np.array([shoulder, *joints]), 10)
    x, y = shoulders.mean(0)
    cv2.rectangle(hole, (round(x - 5 * r), round(y - 9 * r)), (round(x + 5 * r), round(y)), 1, cv2.FILLED)

    # The recipe alone leaves the edges of loose garments showing.
    worn = np.isin(parse, labels.GARMENT).astype(np.uint8)
    reach = 2 * round(r) + 1
    hole[cv2.dilate(worn | np.isin(parse, labels.SKIN), np.ones((reach, reach), np.uint8)) > 0] = 1
    kept = (*labels.HEADWEAR_AND_HAIR, *labels.FACE_AND_GLASSES, *labels.BOTTOMS, *labels.LEGS_AND_FEET, *labels.GLOVES)
    hands = np.isin(parse, labels.ARMS) & np.isin(parts, labels.HAND_PARTS)
    hole[np.isin(parse, kept) | hands] = 0
    return hole * 255


def legs_mask(parse: np.ndarray, parts: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """The same for trousers and skirts: a box from the waist to the feet, which shows neither their cut nor length."""
    height, width = parse.shape
    shoulders, hips = torso(pose, parse.shape)
    span = max(float(np.linalg.norm(shoulders[1] - shoulders[0])), 0.2 * width)
    waist = max(round(hips[:, 1].mean() - 0.5 * span), 0)
    legs = np.isin(parts, labels.LEG_PARTS)
    worn = np.isin(parse, labels.GARMENT)
    # Its sides come from the body, and only a garment that reaches past them moves them.
    columns = np.r_[np.flatnonzero(legs.any(0)), hips[:, 0]]
    left, right = (max(round(x), 0) for x in (columns.min() - span / 2, columns.max() + span / 2))
    hole = cv2.dilate(worn.astype(np.uint8), np.ones((height // 40 | 1,) * 2, np.uint8))
    wide = np.r_[np.flatnonzero(hole[waist:].any(0)), left, right]
    hole[waist:, wide.min() : wide.max() + 1] = 1
    kept = (*labels.HEADWEAR_AND_HAIR, *labels.FACE_AND_GLASSES, *labels.BOTTOMS, *labels.LEGS_AND_FEET, *labels.ARMS)
    hole[np.isin(parse, kept)] = 0
    return hole * 255
