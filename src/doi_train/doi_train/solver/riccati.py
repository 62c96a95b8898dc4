"""Time-varying LQR."""

import numpy as np

_LARGEST = 1e12  # the value of a model that cannot be stabilised would overflow


def tracking_gains(a: np.ndarray, b: np.ndarray, q: np.ndarray, r: np.ndarray) -> np.ndarray:
    """Gains K (steps, commands, states) for which u = -K x minimises the sum of x'qx + u'ru.

    `a` and `b` are those of each step of x' = a x + b u.
    """
    value, gains = q, np.empty(b.swapaxes(1, 2).shape)
    for t in reversed(range(len(a))):
        gains[t] = np.linalg.solve(r + b[t].T @ value @ b[t], b[t].T @ value @ a[t])
        value = q + a[t].T @ value @ (a[t] - b[t] @ gains[t])
        value = (value + value.T) / 2 * min(1, _LARGEST / np.abs(value).max())
    return gains
