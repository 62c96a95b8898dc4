"""Curves on which following is tested and measured."""

from collections.abc import Callable

import numpy as np

from mip_robot.state import Pose

_TURN = np.linspace(0, 2 * np.pi, 4001)
FIGURES = {
    "circle of radius 1 m": 1j - 1j * np.exp(1j * _TURN),
    "circle of diameter 1 m": 0.5j - 0.5j * np.exp(1j * _TURN),
    "eight of 2 m by 1 m": np.sin(_TURN) + 0.5j * np.sin(2 * _TURN),
}


def follow(figure: str, speed: float) -> Callable[[float], Pose]:
    """The pose at a time [s] of a point that leaves the origin at a constant speed [m/s]."""
    points = FIGURES[figure]
    lengths = np.r_[0, np.cumsum(np.abs(np.diff(points)))]

    def where(time: float) -> Pose:
        here, ahead = np.interp(
            (speed * time + np.array([0, 0.002])) % lengths[-1], lengths, points
        )
        return Pose(float(here.real), float(here.imag), float(np.angle(ahead - here)))

    return where
