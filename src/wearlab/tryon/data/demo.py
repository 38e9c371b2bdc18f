"""Procedural people in VITON-HD's layout. The worn garment is sampled from the flat one, so the true flow is known."""

from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from wearlab.io.files import write_json, write_text
from wearlab.io.images import write_image
from wearlab.tryon import labels
from wearlab.tryon.data.viton import CASES, TRUTH

HEIGHT, WIDTH = 256, 192
GRID = np.dstack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))).astype(np.float32)
WORDS = ("WEAR", "FLOW", "NIPR", "WARP", "LAB", "2024")
Rng = np.random.Generator


def _blank() -> np.ndarray:
    return np.zeros((HEIGHT, WIDTH), np.uint8)


def _limb(a: np.ndarray, b: np.ndarray, width: float) -> np.ndarray:
    return cv2.line(_blank(), tuple(a.astype(int)), tuple(b.astype(int)), 1, round(width)) > 0


def _polygon(*points: np.ndarray) -> np.ndarray:
    return cv2.fillPoly(_blank(), [np.array(points).round().astype(np.int32)], 1) > 0


def _oval(centre: np.ndarray, across: float, down: float) -> np.ndarray:
    return np.square((GRID - centre) / (across, down)).sum(2) < 1


def _toward(degrees: float, length: float) -> np.ndarray:
    """A step that leans this far from straight down."""
    return length * np.array([np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])


@dataclass
class Panel:
    """A piece of the flat garment, and the line down its middle."""

    mask: np.ndarray
    start: np.ndarray
    end: np.ndarray
    width: float

    def sampling(self, start: np.ndarray, end: np.ndarray, width: float) -> np.ndarray:
        """HW2: where each pixel samples the flat garment, when the panel's line runs from `start` to `end`."""

        def axes(a: np.ndarray, b: np.ndarray, across: float) -> np.ndarray:
            return np.array([b - a, np.array([b[1] - a[1], a[0] - b[0]]) / np.linalg.norm(b - a) * across])

        matrix = np.linalg.solve(axes(start, end, width), axes(self.start, self.end, self.width))
        return ((GRID - start) @ matrix + self.start).astype(np.float32)


def draw_garment(rng: Rng) -> tuple[np.ndarray, list[Panel]]:
    """The flat photo, and its body and two sleeves."""
    top, half, length = np.array([96, rng.uniform(36, 50)]), rng.uniform(44, 52), rng.uniform(150, 175)
    across, hem = np.array([half, 0]), top + _toward(0, length)
    body = _polygon(top - across, top + across, hem + across, hem - across) & ~_oval(top, 20, rng.uniform(10, 30))
    panels, reach = [Panel(body, top, hem, half)], rng.choice([0.45, 0.7, 1.0])
    for side in (-1, 1):
        shoulder, arm = top + side * (across - (6, 0)) + (0, 14), _toward(side * 22, 82)
        panels.append(Panel(_limb(shoulder, shoulder + reach * arm, 30), shoulder, shoulder + arm, 30))
    base, ink = rng.uniform(20, 235, (2, 3))
    photo = np.tile(base, (HEIGHT, WIDTH, 1)).astype(np.uint8)
    pattern = rng.integers(4)
    if pattern < 2:
        photo[GRID[..., pattern] // rng.integers(9, 20) % 2 == 0] = ink
    elif pattern == 2:
        contrast = np.where(base > 128, 15, 245).tolist()
        cv2.putText(photo, str(rng.choice(WORDS)), (58, 120), cv2.FONT_HERSHEY_DUPLEX, 0.9, contrast, 2, cv2.LINE_AA)
    photo[~np.any([panel.mask for panel in panels], 0)] = 246
    return photo, panels


@dataclass
class Canvas:
    photo: np.ndarray
    parse: np.ndarray = field(default_factory=_blank)
    parts: np.ndarray = field(default_factory=_blank)
    sampling: np.ndarray = field(default_factory=GRID.copy)

    def paint(self, where: np.ndarray, colour: np.ndarray, label: int, part: int | None = None) -> None:
        self.photo[where], self.parse[where] = colour, label
        if part:
            self.parts[where] = part

    def wear(self, flat: np.ndarray, panel: Panel, start: np.ndarray, end: np.ndarray, width: float) -> None:
        sampling = panel.sampling(start, end, width)
        where = cv2.remap(panel.mask.astype(np.uint8), sampling, None, cv2.INTER_NEAREST) > 0  # type: ignore[call-overload]
        self.paint(where, cv2.remap(flat, sampling, None, cv2.INTER_LINEAR)[where], labels.TOP)  # type: ignore[call-overload]
        # The body's mapping goes on under the sleeves, so that the flow has no jump at the garment's outline.
        np.copyto(self.sampling, sampling, where=where[..., None] | (panel.width > 30))


def draw_person(flat: np.ndarray, panels: list[Panel], case: str, rng: Rng) -> tuple[Canvas, np.ndarray]:
    canvas = Canvas(np.tile(rng.uniform(205, 245) + rng.uniform(-6, 6, 3), (HEIGHT, WIDTH, 1)).astype(np.uint8))
    skin = np.array([250, 215, 190]) * rng.uniform(0.4, 1) ** np.array([0.8, 1, 1.15])
    hair, trousers = rng.uniform(15, 130) * np.array([1, 0.75, 0.5]), rng.uniform(20, 130, 3)
    lean, half = rng.uniform(-9, 9), rng.uniform(29, 37)
    neck = np.array([96, 78]) + rng.uniform(-12, 12, 2)
    down, across = _toward(lean, half * 3), _toward(lean + 90, half)
    hip, head = neck + down, neck - 0.34 * down
    pose = np.zeros((labels.JOINTS, 3))
    pose[[labels.NOSE, labels.NECK_JOINT, labels.MID_HIP]] = np.c_[[head, neck, hip], np.ones(3)]

    legs = _polygon(hip - across, hip + across, hip + 1.1 * across + down, hip - 1.1 * across + down)
    canvas.paint(_polygon(neck - 0.9 * across, neck + 0.9 * across, hip + across, hip - across), skin, labels.NECK, 2)
    canvas.paint(_limb(head, neck, 0.55 * half), skin, labels.NECK, 2)
    canvas.paint(legs, trousers, labels.TROUSERS, 9)
    arms = []
    crossing = rng.choice([-1, 1]) if case == "occluded" else 0
    for index, side in enumerate((-1, 1)):
        shoulder = neck + side * 0.9 * across + 0.08 * down
        elbow = shoulder + _toward(lean + side * rng.uniform(12, 32), 1.7 * half)
        wrist = elbow + _toward(
            -side * rng.uniform(65, 100) if side == crossing else side * rng.uniform(-8, 12), 1.4 * half
        )
        joints = [group[index] for group in (labels.SHOULDERS, labels.ELBOWS, labels.WRISTS, labels.HIPS)]
        pose[joints] = np.c_[[shoulder, elbow, wrist, hip + side * 0.6 * across], np.ones(4)]
        arms.append((shoulder, elbow, wrist, labels.ARMS[1 - index]))
        canvas.paint(_limb(shoulder, elbow, 0.5 * half), skin, labels.ARMS[1 - index], 16 - index)
    canvas.wear(
        flat,
        panels[0],
        neck - 0.02 * down,
        neck + down * np.linalg.norm(panels[0].end - panels[0].start) / 138,
        half * 1.04,
    )
    if case == "tucked":
        canvas.paint(
            _polygon(*(hip + s * 1.1 * across + d * down for s, d in ((-1, -0.1), (1, -0.1), (1, 1), (-1, 1)))),
            trousers,
            labels.TROUSERS,
        )
    for index, (shoulder, elbow, wrist, label) in enumerate(arms):
        canvas.wear(flat, panels[1 + index], shoulder, elbow, 0.66 * half)
        canvas.paint(_limb(elbow + 0.1 * (wrist - elbow), wrist, 0.42 * half), skin * 0.96, label, 20 - index)
        canvas.paint(_oval(wrist + 0.15 * (wrist - elbow), 0.27 * half, 0.27 * half), skin * 0.96, label, 3 + index)
    canvas.paint(_oval(head - (0, 4), 0.66 * half, 0.8 * half), hair, labels.HAIR)
    if rng.random() < 0.4:
        lock = rng.choice([-1, 1]) * 0.52 * across
        canvas.paint(_limb(head + lock, neck + lock + rng.uniform(0.1, 0.3) * down, 0.3 * half), hair, labels.HAIR)
    canvas.paint(_oval(head + np.array([0, 3]), 0.52 * half, 0.64 * half), skin, labels.FACE, 23)
    for offset, size in ((-0.2 * across, (2, 2)), (0.2 * across, (2, 2)), (0.12 * down, (5, 1.5))):
        canvas.photo[_oval(head + offset, *size)] = (70, 35, 35)
    return canvas, pose


def write(folder: Path, count: int) -> None:
    for side, numbers in (("train", range(count * 9 // 10)), ("test", range(count * 9 // 10, count))):
        names = [f"{number:05d}_00" for number in numbers]
        for number, name in zip(numbers, names):
            rng, case, root = np.random.default_rng([1, number]), number % len(CASES), folder / side
            flat, panels = draw_garment(rng)
            canvas, pose = draw_person(flat, panels, CASES[case], rng)
            parse = Image.fromarray(canvas.parse)
            parse.putpalette(labels.LIP_PALETTE.tobytes())
            write_image(root / "image" / f"{name}.jpg", canvas.photo)
            write_image(root / "cloth" / f"{name}.jpg", flat)
            write_image(root / "cloth-mask" / f"{name}.jpg", np.any([p.mask for p in panels], 0).astype(np.uint8) * 255)
            write_image(root / "image-parse-v3" / f"{name}.png", parse)
            write_image(root / "image-densepose" / f"{name}.jpg", labels.PART_COLOURS[canvas.parts])
            people = [{"pose_keypoints_2d": pose.round(2).ravel().tolist()}]
            write_json(root / "openpose_json" / f"{name}_keypoints.json", {"version": 1.3, "people": people})
            flow = ((canvas.sampling - GRID) * 2 / (WIDTH, HEIGHT)).transpose(2, 0, 1).astype(np.float16)
            (root / TRUTH).mkdir(exist_ok=True)
            np.savez(root / TRUTH / f"{name}.npz", flow=flow, case=case)
        write_text(
            folder / f"{side}_pairs.txt", "".join(f"{a}.jpg {b}.jpg\n" for a, b in zip(names, names[1:] + names[:1]))
        )
