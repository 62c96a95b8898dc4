"""What the page remembers, and where a click lands."""

import math

import numpy as np
import pytest

from doi_control.viewer import history
from doi_control.viewer.scene import floor_point


def test_memory_is_bounded_and_the_wheels_roll():
    past = history.History(wheel_radius=0.1, track=0.4)
    for step in range(5001):
        past.add_state(step * 0.02, 1, [step * 0.02, 0, 0, 0, 0, 1.0, 0.5])
        past.add_command(step * 0.02, 0.1, 0.2)
    assert len(past.trail) == history.TRAIL_POINTS
    assert len(past.states) == len(past.commands) == history.MAX_SAMPLES
    times, x, *_ = history.recent(past.states)
    assert (times[0], times[-1], x[-1]) == pytest.approx((-10, 0, 100), abs=0.021)
    np.testing.assert_allclose(past.wheel_angles, [900, 1100])  # (1 ∓ 0.1) m/s for 100 s


def test_a_restart_clears_the_past_and_a_bad_state_is_ignored():
    past = history.History(0.1, 0.4)
    past.add_state(5.0, 1, [1, 1, 0, 0, 0, 0, 0])
    past.add_state(0.0, 2, [0] * 7)
    past.add_state(0.1, 2, [math.nan] * 7)
    assert list(past.trail) == [(0, 0)] and list(past.states) == [(0,) * 8]


def test_floor_point():
    assert floor_point((1, 2, 3), (1, 0, -1.5)) == (3, 2)
    assert floor_point((1, 2, 3), (1, 0, 0)) is None
    assert floor_point((1, 2, 3), (1, 0, 0.1)) is None
