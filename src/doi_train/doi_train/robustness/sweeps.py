"""Moving one parameter at a time out of its range, until a controller fails."""

from dataclasses import dataclass, field, replace

import numpy as np

from doi_core.cases import Cases
from doi_core.linear import RK4_REACH, fastest_pole
from doi_core.plant import Plant
from doi_core.variables import Parameter
from doi_train.progress import Progress, silent
from doi_train.robustness.testbed import Testbed

LEVELS = 12
MOST_LOST = 0.1  # the share of lost runs above which a value counts as failed
MOST_COST = 4.0  # and so does this many times the cost at the nominal value, as when it shakes
_TIMES_THE_EDGE = np.array([1, 1.15, 1.3, 1.5, 1.8, 2.2, 2.8, 3.6, 5, 7, 10])
_TIMES_THE_RANGE = np.array([1, 1.4, 2, 2.8, 4, 6, 9, 15, 30, 60, 150])


@dataclass
class Ray:
    """Values of one parameter, from its nominal one outwards, and what happened at each."""

    parameter: Parameter
    direction: int
    values: list[float]
    lost: list[float] = field(default_factory=list)  # shares of the runs
    costs: list[float] = field(default_factory=list)  # medians of the runs that were not lost

    @property
    def failed(self) -> bool:
        if not self.lost:
            return False
        return self.lost[-1] > MOST_LOST or self.costs[-1] > MOST_COST * abs(self.costs[0])

    @property
    def finished(self) -> bool:
        return self.failed or len(self.lost) == len(self.values)

    @property
    def limit(self) -> float | None:
        """The furthest value that held, if any did."""
        held = len(self.lost) - self.failed
        return self.values[held - 1] if held else None

    @property
    def fails_in_range(self) -> bool:
        reached = self.values[len(self.lost) - 1]
        return self.failed and self.parameter.low <= reached <= self.parameter.high


def ladder(parameter: Parameter, direction: int, is_push: bool) -> list[float]:
    """The nominal value, the end of the range, and on in growing steps up to the model's limit."""
    edge = parameter.high if direction > 0 else parameter.low
    if is_push:  # a disturbance, although it has no range
        values = edge * _TIMES_THE_RANGE
    elif parameter.low > 0:
        values = edge * _TIMES_THE_EDGE**direction
    else:
        values = parameter.nominal + (edge - parameter.nominal) * _TIMES_THE_RANGE
    return list(dict.fromkeys([parameter.nominal, *np.clip(values, *parameter.limits).tolist()]))


def sweep(testbed: Testbed, cases: Cases, progress: Progress = silent) -> list[Ray]:
    """Each value meets the same `cases`, which give the starts and the other parameters."""
    plant, count = testbed.plant, len(cases)
    push, push_rate = (plant.push.size, plant.push.rate) if plant.push else (None, None)
    swept = [(p, side) for p in plant.parameters for side in (-1, 1) if p.name != push_rate]
    rays = [Ray(p, side, ladder(p, side, p.name == push)) for p, side in swept]
    rays = [r for r in rays if len(r.values) > 1 and (r.parameter.name, r.direction) != (push, -1)]

    for level in range(LEVELS):
        live, tables = [], []
        for ray in (ray for ray in rays if not ray.finished):
            table = plant.with_values(cases.parameters, {ray.parameter.name: ray.values[level]})
            if level < 2 or _can_integrate(plant, table):  # the first two lie within the range
                live.append(ray)
                tables.append(table)
            else:
                del ray.values[level:]
        if live:
            pushed = np.repeat([ray.parameter.name == push for ray in live], count)
            repeated = cases[np.tile(np.arange(count), len(live))]
            runs = testbed.run(replace(repeated, parameters=np.vstack(tables)), pushed)
            rows = runs.failed.reshape(-1, count), runs.costs.reshape(-1, count)
            for ray, lost, costs in zip(live, *rows, strict=True):
                ray.lost.append(float(lost.mean()))
                ray.costs.append(np.nan if lost.all() else float(np.median(costs[~lost])))
        progress(1)
    return rays


def _can_integrate(plant: Plant, parameters: np.ndarray) -> bool:
    """Past this, the integrator fails, and the controller would get the blame."""
    return fastest_pole(plant, parameters) * plant.dt / plant.substeps < RK4_REACH
