"""Find pushes in the measurements alone, since a real robot reports none.

The motors work against the body, so whatever they do they cannot change the angular momentum about
the floor. With speed v, tilt α and yaw rate ω, that is

    Δv = a Δα̇ + b Δ(α̇ cos α) + c Δα̈ + ∫ (d + e α̇² + f ω²) sin α + g dt,

where c allows for a speed that is measured a little late, and g for a tilt that is off. The factors
are fitted to the run, so no robot file is needed. A push is a Δv that they leave unexplained.
"""

import numpy as np

from doi_core.bags import Event, Run
from mip_robot.state import DT, FALL_TILT, columns

SMALLEST_PUSH = 0.15  # [m/s]
SAME_PUSH = 30  # states within which two jumps are one push

_WINDOW = 5  # A Δ is between the means of this many states after and before, against noise.
_SIGNIFICANCE = 12  # median surprises by which a push stands out on a rough floor
_LARGEST_FITTED = 0.45  # [m/s] of Δv. The motors make none as large.


def find_jumps(run: Run) -> list[Event]:
    """An event of the kind "pushed" at the last row before each jump in speed."""
    first = np.arange(len(run.times) - 2 * _WINDOW + 1)
    rows, last = first + _WINDOW - 1, first + 2 * _WINDOW - 1
    if not len(rows):
        return []
    speed_change, terms = _momentum_law(run.states)
    usable = (
        run.armed[first]
        & run.armed[rows]
        & (run.episodes[first] == run.episodes[last])
        & (run.times[last] - run.times[first] < 4 * _WINDOW * DT)
        & (np.abs(columns(run.states).tilt[last]) < FALL_TILT)  # Hitting the floor is no push.
        & np.isfinite(speed_change + terms.sum(axis=1))
    )
    rows, speed_change, terms = rows[usable], speed_change[usable], terms[usable]
    fitted = np.abs(speed_change) < _LARGEST_FITTED
    if not fitted.any():
        return []
    for _ in range(2):  # the second time without the pushes
        factors = np.linalg.lstsq(terms[fitted], speed_change[fitted], rcond=None)[0]
        surprise = speed_change - terms @ factors
        fitted = np.abs(surprise) < SMALLEST_PUSH / 2

    size = np.abs(surprise)
    large = np.flatnonzero(size > max(SMALLEST_PUSH, _SIGNIFICANCE * float(np.median(size))))
    groups = np.split(large, 1 + np.flatnonzero(np.diff(rows[large]) > SAME_PUSH))
    peaks = [group[size[group].argmax()] for group in groups if len(group)]
    return [
        Event(int(rows[peak]), "pushed", f"its speed jumped by {surprise[peak]:+.1f} m/s")
        for peak in peaks
    ]


@np.errstate(all="ignore")  # for states that are not finite
def _momentum_law(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Δv (m,) and the terms on the right (m, 7), for each window of states."""
    state = columns(states)
    step = np.repeat([1, -1], _WINDOW) / _WINDOW
    ramp = np.r_[1 : _WINDOW + 1, _WINDOW:0:-1] / _WINDOW**2  # a step's share in that Δ
    sine, cosine = np.sin(state.tilt), np.cos(state.tilt)
    changing = (state.tilt_rate, state.tilt_rate * cosine, np.gradient(state.tilt_rate))
    integrated = (sine, state.tilt_rate**2 * sine, state.yaw_rate**2 * sine, np.ones_like(sine))
    terms = [np.convolve(values, step, "valid") for values in changing]
    terms += [np.convolve(values, ramp, "valid") for values in integrated]
    return np.convolve(state.speed, step, "valid"), np.column_stack(terms)
