"""What a controller's costs are held against."""

import contextlib
import hashlib
from concurrent.futures import Executor
from functools import partial

import numpy as np
import platformdirs

from doi_core.cases import Cases
from doi_core.files import replacing
from doi_core.metrics import resting_cost
from doi_core.plant import Plant
from doi_core.policy import Policy
from doi_train.progress import progress_bar
from doi_train.solver import Problem, solve

_REFERENCE_STARTS = 4
_SOLVER_VERSION = 3  # raise it when the solver finds other optima, so that none is reused


def optimal_costs(
    plant: Plant,
    cases: Cases,
    guide: Policy | None,
    executor: Executor | None = None,
    most: int | None = None,
) -> np.ndarray:
    """The cases' own best costs, or else the solver's on the ideal plant, with NaN where it fails.

    Only the first `most` cases are solved, and the rest get NaN. Solved costs are cached.
    """
    if cases.best_costs is not None:
        return cases.best_costs
    if most is not None and len(cases) > most:
        solved = optimal_costs(plant, cases[:most], guide, executor)
        return np.pad(solved, (0, len(cases) - most), constant_values=np.nan)
    table = np.hstack([cases.starts, cases.parameters, cases.knobs])
    key = hashlib.sha256(f"{_SOLVER_VERSION} {plant.fingerprint}".encode())
    key.update(table.tobytes() + (guide.model if guide else b""))
    path = platformdirs.user_cache_path("doi") / "optima" / f"{key.hexdigest()}.npy"
    with contextlib.suppress(OSError):
        return np.load(path)
    costs = []
    with progress_bar("optimal costs", len(cases)) as progress:
        for chunk in cases.chunks(4096):
            found = solve(
                Problem(plant),
                chunk,
                guide,
                starts=_REFERENCE_STARTS,
                executor=executor,
                progress=progress,
            )
            costs.append(np.where(found.converged, found.costs, np.nan))
    with contextlib.suppress(OSError), replacing(path) as file:  # the cache only saves time
        np.save(file, np.concatenate(costs))
    return np.concatenate(costs)


def cost_floor(plant: Plant) -> float:
    """An episode's cost in the origin, under the cheapest command."""
    cost, idle = partial(resting_cost, plant), plant.idle_command
    if cost(idle) == 0:  # the usual case, which need not wait for SciPy
        return 0.0
    from scipy.optimize import minimize

    least = minimize(cost, idle, bounds=np.column_stack(plant.command_bounds)).fun
    return round(plant.steps * float(least), 6)
