"""One run from exactly the planned start, without noise, under integrators other than the solver's.

The rods are chaotic, so an open loop holds only for the arithmetic that it was planned with.
"""

from collections.abc import Callable

import numpy as np
from scipy.integrate import solve_ivp

from doi_core.cases import Cases
from doi_core.controller import Controller
from doi_core.plant import Plant
from doi_core.simulation.closed_loop import Runs, run_closed_loop
from doi_core.simulation.simulator import Simulator
from doi_core.variables import nominal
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


def run(plant: Plant, policy: Controller, start: np.ndarray, integrator: Step) -> Runs:
    class Integrated(Simulator):
        def step(self, commands: np.ndarray) -> None:
            self.state = integrator(plant, self.state[0], commands[0], self.parameters[0])[None]

    case = Cases(start[None], plant.nominal_parameters(), nominal(plant.knobs, 1))
    steps = round(END / plant.dt)
    return run_closed_loop(plant.ideal, policy, case, steps=steps, keep=1, physics=Integrated)
