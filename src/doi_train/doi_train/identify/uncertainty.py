"""How far a robust least-squares fit can be trusted."""

import numpy as np

_BLOCKS = 24
_DEVIATIONS = 3.0


def half_widths(
    residuals: np.ndarray,
    jacobian: np.ndarray,
    outlier: float,
    free: np.ndarray,
    ranges: np.ndarray,
) -> np.ndarray:
    """Half the range of each `free` parameter, at the optimum of a Cauchy loss of scale `outlier`.

    It has two parts. One is how much stretches of the log disagree, which assumes neither white
    errors nor a true model. The other is how far the optimum moves as the fixed parameters go
    through ± `ranges`. Parameters must be scaled to a size of about 1.
    """
    weights = 1 / (1 + (residuals / outlier) ** 2)
    weighted = jacobian[:, free].T * weights
    covariance = np.linalg.inv(weighted @ jacobian[:, free] + 1e-2 * np.eye(free.sum()))
    pulls = [block.sum(axis=1) for block in np.array_split(weighted * residuals, _BLOCKS, axis=1)]
    variances = np.maximum(np.square(pulls @ covariance).sum(axis=0), np.diag(covariance))
    shifts = covariance @ weighted @ jacobian[:, ~free] * ranges[~free]
    widths = np.zeros(len(free))
    widths[free] = _DEVIATIONS * np.sqrt(variances) + np.linalg.norm(shifts, axis=1)
    return widths
