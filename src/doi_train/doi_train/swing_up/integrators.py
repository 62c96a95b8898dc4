"""One run from exactly the planned start, without noise, under integrators other than the solver's.

The rods are chaotic, so an open loop holds only for the arithmetic that it was planned with.
"""

from collections.abc import Callable

import numpy as np
from scipy.integrate import solve_ivp

from doi_core.plant import Plant
from doi_core.policy import Policy
from doi_train.swing_up.scoring import END

Step = Callable[[Plant, np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def _own(plant: Plant, x: np.ndarray, u: np.ndarray, p: np.ndarray) -> np.ndarray:
    return plant.step(x, u, p).full().ravel()


def _dormand_prince(plant: Plant, x: np.ndarray, u: np.ndarray, p: np.ndarray) -> np.ndarray:
    def slope(_: float, y: np.ndarray) -> np.ndarray:
        return plant.derivative(y, u, p).full().ravel()

    return solve_ivp(slope, (0, plant.dt), x, first_step=plant.dt).y[:, -1]


def _euler(plant: Plant, x: np.ndarray, u: np.ndarray, p: np.ndarray) -> np.ndarray:
    """Speeds first, then positions with the new speeds, as in most physics engines."""
    count = round(plant.dt / 0.002)
    (positions, speeds), h = np.split(x.copy(), 2), plant.dt / count
    for _ in range(count):
        speeds += h * plant.derivative(np.append(positions, speeds), u, p).full()[len(speeds) :, 0]
        positions += h * speeds
    return np.append(positions, speeds)


INTEGRATORS: dict[str, Step] = {
    "RK4, the solver's own": _own,
    "Dormand-Prince (SciPy)": _dormand_prince,
    "semi-implicit Euler, 2 ms": _euler,
}


def run(
    plant: Plant, policy: Policy, start: np.ndarray, step: Step
) -> tuple[np.ndarray, np.ndarray]:
    """States (1, steps + 1, states) and commands (1, steps, 1)."""
    states, commands, memory = [start], [], policy.initial_memory()
    values = plant.nominal_parameters()[0]
    for _ in range(round(END / plant.dt)):
        command, memory = policy.step(states[-1][None], memory)
        commands.append(command[0])
        states.append(step(plant, states[-1], command[0], values))
    return np.array([states]), np.array([commands])
