"""Glasses over an aligned bare face: the paper's flat frames, rendered ones, and users' own PNG frames."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from wearlab.glasses.geometry import EYES
from wearlab.glasses.pairs.frames import BUILDS, SHAPES, FrameType, lens_outline
from wearlab.io.errors import WearlabError
from wearlab.io.images import open_image, split_alpha

DARK_SHARE = 0.35
RIM_COLOURS = {
    "plastic": np.array([(12, 12, 14), (20, 18, 20), (35, 28, 28), (60, 35, 22), (95, 55, 30), (30, 35, 60)]),
    "metal": np.array([(30, 28, 28), (70, 60, 55), (120, 110, 105), (185, 180, 180), (175, 140, 85), (110, 75, 50)]),
}


@dataclass
class Coverage:
    """How much of each pixel each piece covers: in [0, 1], HW1."""

    rims: np.ndarray
    lenses: np.ndarray
    temples: np.ndarray
    pads: np.ndarray
    centres: np.ndarray  # Of the lenses, in pixels.
    unit: float  # The distance between the eyes, in pixels.


@dataclass
class Overlay:
    image: np.ndarray  # uint8 HWC
    mask: np.ndarray  # uint8 HW: 255 on frame and lenses.


def draw_layers(size: int, frame: FrameType, rng: np.random.Generator, yaw: float = 0) -> Coverage:
    """`yaw`, in radians, moves the front of the glasses sideways and shows more of the far temple."""
    fine = -(-384 // size) * size
    unit = (EYES[1][0] - EYES[0][0]) * size
    scale = rng.uniform(0.92, 1.14) * np.array([1, rng.uniform(0.88, 1.1)])
    offset = np.array([rng.normal(0, 0.015) + 0.28 * np.sin(yaw), rng.uniform(-0.01, 0.13)])
    roll = rng.normal(0, 0.015)
    thickness = rng.uniform(*BUILDS[frame.build])
    canvases = {name: np.zeros((fine, fine), np.uint8) for name in ("rims", "lenses", "temples", "pads")}

    def pixels(points: np.ndarray) -> np.ndarray:
        points = points * (1 - 0.22 * np.sin(yaw) * points[:, :1])  # The far side is foreshortened.
        return (points @ [[1, roll], [-roll, 1]] + offset) * unit + np.mean(EYES, 0) * size

    def stroke(layer: str, points: np.ndarray, width: float, closed: bool = False) -> None:
        line = (pixels(points) * fine / size).round().astype(np.int32)
        cv2.polylines(canvases[layer], [line], closed, 255, max(round(width * unit * fine / size), 1))

    outline = lens_outline(frame.shape) * scale
    centre = SHAPES[frame.shape][0] * scale[0] + rng.uniform(0.08, 0.13)
    half, brow = len(outline) // 2, outline[:, 1].min()
    hinge, arch, reach = outline[-3] + (centre, 0), rng.uniform(0.02, 0.07), rng.uniform(1.08, 1.28)
    inner = outline[half + 3] + (centre, 0)
    for side in (-1, 1):
        lens = (outline + np.array([centre, 0])) * (side, 1)
        cv2.fillPoly(canvases["lenses"], [(pixels(lens) * fine / size).round().astype(np.int32)], 255)
        stroke("rims", lens, 0.008 if frame.build == "half_rim" else thickness * 0.85, closed=True)
        stroke("rims", np.vstack([lens[half - 1 :], lens[:2]]), thickness)
        stroke(
            "rims",
            np.array([inner, (inner[0] / 2, inner[1] - 0.8 * arch), (0, inner[1] - arch)]) * (side, 1),
            thickness,
        )
        if frame.shape == "aviator":
            stroke("rims", np.array([(0, brow + 0.03), (side * centre * 0.7, brow + 0.02)]), thickness * 0.7)
        stroke("rims", np.array([hinge, hinge + np.array([0.06, 0])]) * (side, 1), thickness * 1.2)
        ear = np.array([max(reach - side * 1.3 * np.sin(yaw), hinge[0]), hinge[1] + rng.uniform(-0.08, 0.14)])
        stroke("temples", np.array([hinge, ear]) * (side, 1), thickness * 1.1)
        stroke("pads", np.array([(0.11, 0.02), (0.15, 0.15)]) * (side, 1), 0.04)
    layers = [
        cv2.resize(canvas, (size, size), interpolation=cv2.INTER_AREA)[..., None] / np.float32(255)
        for canvas in canvases.values()
    ]
    rims, lenses, temples, pads = layers
    return Coverage(rims, lenses, temples, pads, pixels(np.array([(-centre, 0), (centre, 0)])), unit)


def embolden(layers: Coverage, rng: np.random.Generator) -> Coverage:
    """Real wearers' glasses are often larger, higher and heavier than the drawn types, and some are one shield."""
    size, unit = len(layers.rims), layers.unit
    zoom = rng.uniform(0.96, 1.16) * np.array([1, rng.uniform(0.95, 1.2)])
    middle = layers.centres.mean(0)
    matrix = np.c_[np.diag(zoom), middle * (1 - zoom) + (0, rng.uniform(-0.17, 0.03) * unit)]
    rims, lenses, temples, pads = (
        cv2.warpAffine(layer, matrix, (size, size))
        for layer in (layers.rims, layers.lenses, layers.temples, layers.pads)
    )

    def grown(layer: np.ndarray, most: float, upward: bool = False) -> np.ndarray:
        reach = int(rng.uniform(0, most) * unit) + 1
        if upward:
            return cv2.dilate(layer, np.ones((reach, 1), np.uint8), anchor=(0, 0))
        return cv2.dilate(layer, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (reach, reach)))

    if rng.random() < 0.12:
        lenses = cv2.morphologyEx(lenses, cv2.MORPH_CLOSE, np.ones((1, round(unit * rng.uniform(0.25, 0.5))), np.uint8))
        rims = rims * (1 - cv2.erode(lenses, np.ones((3, 3), np.uint8)))
    if rng.random() < 0.5:
        rims, temples = grown(grown(rims, 0.09), 0.09, upward=True), grown(temples, 0.16)
    moved = np.c_[layers.centres, np.ones(2)] @ matrix.T
    return Coverage(rims[..., None], lenses[..., None], temples[..., None], pads[..., None], moved, unit)


def rim_colour(frame: FrameType, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.1:
        return rng.uniform(10, 230, 3)
    return rng.choice(RIM_COLOURS["metal" if frame.build == "wire" else "plastic"]) * rng.uniform(0.8, 1.2)


def over(image: np.ndarray, colour: np.ndarray | float, alpha: np.ndarray | float) -> np.ndarray:
    return (image + (colour - image) * alpha).astype(np.float32)


def blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma).reshape(image.shape)


def _finish(image: np.ndarray, coverage: np.ndarray) -> Overlay:
    return Overlay(image.round().clip(0, 255).astype(np.uint8), (coverage[..., 0] > 0.15).astype(np.uint8) * 255)


def flat(face: np.ndarray, frame: FrameType, rng: np.random.Generator) -> Overlay:
    """The paper's overlay: one colour for the frame, and clear or evenly dark lenses."""
    layers = draw_layers(len(face), frame, rng)
    darkness = rng.uniform(0.6, 0.95) if rng.random() < DARK_SHARE else 0
    solid = np.maximum(layers.rims, layers.temples)
    image = over(over(face.astype(np.float32), 15, darkness * layers.lenses), rim_colour(frame, rng), solid)
    return _finish(image, np.maximum(solid, layers.lenses))


def rendered(face: np.ndarray, frame: FrameType, rng: np.random.Generator, bold: bool = False) -> Overlay:
    """Glasses as a camera sees them: turned, refracting, reflecting, casting a shadow, and as soft as the photo."""
    size = len(face)
    layers = draw_layers(size, frame, rng, yaw=estimate_yaw(face) * (1.3 if bold else 1) + rng.normal(0, 0.08))
    layers = embolden(layers, rng) if bold else layers
    photo, unit = face.astype(np.float32), layers.unit
    y, x = np.mgrid[:size, :size].astype(np.float32)
    softness, grain = photo_quality(face)
    rims, lenses, temples, pads = (
        blurred(v, softness) for v in (layers.rims, layers.lenses, layers.temples, layers.pads)
    )

    def clouds(cells: int | np.integer, channels: int = 1) -> np.ndarray:
        coarse = rng.standard_normal((cells, cells, channels), np.float32)
        return cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC).reshape(size, size, channels)

    dark = rng.random() < DARK_SHARE
    opacity = rng.uniform(0.55, 1.1) if dark else rng.uniform(0, 0.14) + 0.25 * (rng.random() < 0.1)
    caster = np.maximum(layers.rims, min(opacity, 0.8) * layers.lenses)
    cast = np.roll(caster, (round(rng.uniform(0.04, 0.24) * unit), round(rng.normal(0, 0.05) * unit)), (0, 1))
    image = photo * (1 - rng.uniform(0.05, 0.55) * blurred(cast, rng.uniform(0.02, 0.08) * unit))

    # A prescription lens shrinks or enlarges what lies behind it, which breaks the line of the cheek.
    power = 0 if dark or bold else rng.uniform(-0.04, 0.12)
    centre = np.where((x < layers.centres[:, 0].mean())[..., None], *layers.centres).astype(np.float32)
    behind = cv2.remap(
        image,
        x + power * (x - centre[..., 0]),
        y + power * (y - centre[..., 1]),
        cv2.INTER_CUBIC,
        None,
        cv2.BORDER_REPLICATE,
    )
    height = ((y - centre[..., 1]) / (0.35 * unit))[..., None]
    tint = rng.uniform(5, 40) * rng.uniform(0.6, 1.5, 3) * (3 if rng.random() < 0.12 else 1)
    behind = over(behind, tint, (opacity * (1 - rng.uniform(0, 0.25) * height)).clip(0, 1))
    if bold and dark and rng.random() < 0.35:  # Mirrored lenses show a scene.
        scene = rng.uniform(20, 170) * rng.uniform(0.4, 1.4, 3) * (1 + 0.4 * clouds(rng.integers(6, 20)) - 0.3 * height)
        behind = over(behind, scene.clip(0, 255), rng.uniform(0.4, 1))
    sky = rng.uniform(150, 255) * rng.uniform(0.85, 1, 3)
    glare = (clouds(rng.integers(8, 26)) - rng.uniform(0.3, 2.2)).clip(0, 1) * rng.uniform(0.1, 0.8) + rng.uniform(
        0, 0.1
    )
    image = over(image, over(behind, sky, glare), lenses)

    light = np.clip(photo[size // 2 : size * 5 // 8, size // 3 : size * 2 // 3].mean() / 140, 0.4, 1.3)
    metal = frame.build == "wire"
    pale = bold and rng.random() < 0.15
    material = (
        (rng.uniform(140, 240) * rng.uniform(0.85, 1.05, 3) if pale else rim_colour(frame, rng))
        * light
        * (1 + rng.uniform(0.05, 0.5) * clouds(rng.integers(10, 40)))
    )
    sheen = (clouds(size // 3) - (0.7 if metal else 1.4)).clip(0, 1) * rng.uniform(0.1, 0.9)
    material = over(material.clip(0, 255), sky, sheen)
    image = over(image, sky * 0.8, pads * rng.uniform(0, 0.5) * (frame.build != "acetate"))
    image = over(image, material * 0.85, temples * rng.uniform(0.6, 1))  # Hair often hides them.
    image = over(image, material, (rims * rng.uniform(0.7, 1.25)).clip(0, 1))

    coverage = np.maximum.reduce([layers.rims, layers.lenses, layers.temples])
    noisy = (image + coverage * grain * rng.standard_normal((size, size, 1), np.float32)).clip(0, 255)
    encoded = cv2.imencode(
        ".jpg", noisy.astype(np.uint8)[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(80, 98))]
    )[1]
    compressed = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))[..., ::-1].astype(np.float32)
    return _finish(over(image, compressed, blurred(coverage, 0.7)), coverage)


def estimate_yaw(face: np.ndarray) -> float:
    """A turned head carries the nose and mouth sideways from between the eyes: find their axis of symmetry."""
    grey = cv2.resize(cv2.cvtColor(face, cv2.COLOR_RGB2GRAY), (64, 64), interpolation=cv2.INTER_AREA).astype(np.float32)
    detail = (grey - blurred(grey, 3))[32:50]
    windows = [detail[:, 22 + shift : 42 + shift] for shift in range(-6, 7)]
    return 0.075 * (int(np.argmax([(window * window[:, ::-1]).sum() for window in windows])) - 6)


def photo_quality(face: np.ndarray) -> tuple[float, float]:
    """The blur (σ in pixels) and the noise (σ in levels) that the photo's own edges and skin show."""
    grey = cv2.cvtColor(face, cv2.COLOR_RGB2GRAY).astype(np.float32)
    fine, coarse = np.abs(grey - blurred(grey, 1)), np.abs(grey - blurred(grey, 3))
    return float(np.clip(0.2 * coarse.mean() / (fine.mean() + 1e-3), 0.35, 1.5)), float(np.median(fine))


def read_frame_picture(path: Path) -> np.ndarray:
    """A user's frame as float RGBA, trimmed to its outline and premultiplied."""
    colours, alpha = split_alpha(open_image(path))
    if alpha is None or alpha.getbbox() is None or np.asarray(alpha).min() > 0:
        raise WearlabError(
            f"{path} has no transparent background, or nothing else. Save the frame as a PNG with alpha."
        )
    opacity = np.asarray(alpha.crop(alpha.getbbox()), np.float32)[..., None] / 255
    return np.dstack([np.asarray(colours.crop(alpha.getbbox())) * opacity, opacity])


def pasted(face: np.ndarray, picture: np.ndarray, rng: np.random.Generator) -> Overlay:
    """A front view from `read_frame_picture`, as wide as glasses are."""
    size = len(face)
    width = round((EYES[1][0] - EYES[0][0]) * size * rng.uniform(2.0, 2.3))
    height = int(np.clip(round(width * picture.shape[0] / picture.shape[1]), 1, size // 2))
    top, left = round((EYES[0][1] + rng.uniform(0, 0.03)) * size - height / 2), (size - width) // 2
    layer = np.zeros((size, size, 4), np.float32)
    layer[top : top + height, left : left + width] = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
    outlines = cv2.findContours((layer[..., 3] > 0.15).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    coverage = cv2.fillPoly(np.zeros((size, size), np.uint8), list(outlines), 1)
    return _finish(face * (1 - layer[..., 3:]) + layer[..., :3], coverage[..., None])


def changed_mask(image: np.ndarray, bare: np.ndarray) -> np.ndarray:
    """Where a pair differs: the stand-in for a mask of the glasses when nobody drew them."""
    difference = blurred(cv2.absdiff(image, bare).max(2).astype(np.float32), len(image) / 100)
    return (difference > 20).astype(np.uint8) * 255
