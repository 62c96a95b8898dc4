"""A run as an animated GIF, for any plant with a `sketch`."""

from pathlib import Path

import casadi as ca
import numpy as np
from PIL import Image, ImageDraw

from doi_core.compiled import function
from doi_core.files import replacing
from doi_core.plant import Plant, named

_WIDTH, _HEIGHT, _MARGIN = 640, 360, 30  # [pixels]
_CART, _PIVOT, _MASS = (18, 9), (5, 5), 7  # half their sizes [pixels]
_FINE = 2  # frames are drawn this much larger, then reduced, to smooth their edges
_FRAME_TIME, _MOST_FRAMES = 0.04, 400  # [s]; a longer run is shown faster
_TRAIL = 0.8  # [s]
_INK, _ACCENT, _PALE, _FAINT = 0, 110, 200, 235  # grey levels, which `_PALETTE` turns into blues
_RED, _GREEN, _BLUE = (20, 31, 255), (30, 119, 255), (45, 180, 255)  # of ink, accent and paper
_PALETTE = np.array([np.interp(range(256), [0, _ACCENT, 255], c) for c in (_RED, _GREEN, _BLUE)])


def sketch_points(plant: Plant, states: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    """(len(states), points, 2): distance and height of each point of the chain [m]."""
    assert plant.sketch is not None
    x = plant.symbols()[0]
    points = plant.sketch(named(plant.states, x), named(plant.parameters, ca.SX(parameters)))
    flat = function([x], [ca.vertcat(*(value for point in points for value in point))])
    return flat(states.T).full().T.reshape(len(states), -1, 2)


def animate(plant: Plant, states: np.ndarray, parameters: np.ndarray, path: Path) -> None:
    """The first point is a cart on a rail if it moves, or else a pivot. The others are masses on
    rods. The goal is pale."""
    points = sketch_points(plant, states, parameters)
    points = points[: max(1, np.isfinite(points).all(axis=(1, 2)).cumprod().sum())]
    goal = sketch_points(plant, np.zeros_like(states[:1]), parameters)
    both = np.concatenate([points, goal]).reshape(-1, 2)
    on_rail = bool((points[:, 0] != goal[0, 0]).any())
    low, high, size = both.min(axis=0), both.max(axis=0), _FINE * np.array([_WIDTH, _HEIGHT])
    zoom = ((size - 2 * _FINE * _MARGIN) / np.maximum(high - low, 1e-3)).min()
    pixels, [resting] = (size / 2 + (p - (low + high) / 2) * [zoom, -zoom] for p in (points, goal))

    background = Image.new("L", (_FINE * _WIDTH, _FINE * _HEIGHT), 255)
    pen = ImageDraw.Draw(background)
    if on_rail:
        pen.line([0, resting[0, 1], size[0], resting[0, 1]], _PALE, 2 * _FINE)
    _draw_chain(pen, resting, on_rail, _FAINT, _FAINT)
    stride = max(1, round(_FRAME_TIME / plant.dt))
    shown = max(stride, -(-len(points) // _MOST_FRAMES))
    frames = []
    for step in range(0, len(points), shown):
        frame = background.copy()
        pen = ImageDraw.Draw(frame)
        trail = pixels[max(0, step - round(_TRAIL / plant.dt)) : step + 1, -1]
        pen.line(trail.ravel().tolist(), _PALE, 2 * _FINE)
        _draw_chain(pen, pixels[step], on_rail, _INK, _ACCENT)
        frames.append(frame.reduce(_FINE))
        caption = f"{step * plant.dt:.1f} s"
        if on_rail:
            caption += f"    cart at {points[step, 0, 0]:+.2f} m"
        ImageDraw.Draw(frames[-1]).text((10, 8), caption, _INK, font_size=14)
        frames[-1].putpalette(_PALETTE.T.astype(np.uint8).tobytes())
    pause = max(20, round(1000 * stride * plant.dt))  # [ms]
    with replacing(path) as file:
        options = {"save_all": True, "loop": 0, "optimize": False}
        frames[0].save(file, "GIF", append_images=frames[1:], duration=pause, **options)


def _draw_chain(
    pen: ImageDraw.ImageDraw, points: np.ndarray, on_rail: bool, ink: int, accent: int
) -> None:
    base, mass = _FINE * np.array(_CART if on_rail else _PIVOT), _FINE * _MASS
    pen.rounded_rectangle([*(points[0] - base), *(points[0] + base)], 3 * _FINE, accent)
    pen.line(points.ravel().tolist(), ink, 3 * _FINE)
    for point in points[1:]:
        pen.ellipse([*(point - mass), *(point + mass)], accent)
