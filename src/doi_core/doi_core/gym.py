"""Any plant as a Gymnasium environment, single or vectorised.

Importing this module registers `doi/Plant-v0`, which takes a `plant`, and `doi/NAME-v0` for each
shipped plant.
"""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from doi_core.cases import Cases
from doi_core.checks import checked
from doi_core.compiled import Program, from_lanes, lane_zeros, to_lanes
from doi_core.errors import InputError
from doi_core.metrics import judge
from doi_core.plant import Plant
from doi_core.plants import SHIPPED, load_plant
from doi_core.simulation.simulator import Simulator
from doi_core.variables import nominal

Info = dict[str, Any]
_LARGEST = float(np.finfo(np.float32).max) / 2


class PlantVectorEnv(VectorEnv):
    """`num_envs` copies in one compiled simulator. A copy restarts on the step after its end.

    Observation: the measured states that are `observed`. Action: each command, scaled to [-1, 1].
    Reward: minus the cost. An episode is truncated after `plant.steps`. It terminates when it
    fails, and then pays its last cost for each step left, so that failing early saves nothing.
    Each episode draws a start and parameters. `values` fixes parameters and knobs by name.
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}

    def __init__(
        self,
        plant: Plant | str | Path = "mip",
        num_envs: int = 1,
        values: dict[str, float] | None = None,
    ) -> None:
        if num_envs < 1:
            raise InputError(f"num_envs is {num_envs}. Use 1 or more.")
        self.plant = plant = checked(plant) if isinstance(plant, Plant) else load_plant(plant)
        self.num_envs, self._values = num_envs, values or {}
        self._observed = np.flatnonzero([state.observed for state in plant.states])
        self.single_observation_space = Box(-_LARGEST, _LARGEST, self._observed.shape)
        self.single_action_space = Box(-1, 1, (len(plant.commands),))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._simulator: Simulator | None = None
        self._ages, self._ended = np.zeros(num_envs, int), np.zeros(num_envs, bool)
        self._last = np.tile(plant.idle_command, (num_envs, 1))
        kernel = judge(plant)
        arrays = [lane_zeros(num_envs, size) for size, _ in kernel.shapes]
        self._x, self._u, knobs, self._p, self._u_last, self._cost, self._failed, _ = arrays
        knobs[...] = to_lanes(self._draw(np.random.default_rng(0), num_envs).knobs)
        self._judge = Program([(kernel, arrays)], len(knobs))

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[np.ndarray, Info]:
        """`options["reset_mask"]` restarts only some copies."""
        super().reset(seed=seed)
        mask = (options or {}).get("reset_mask")
        if mask is None or self._simulator is None:
            cases, noise = self._draw(self.np_random, self.num_envs), self.np_random.integers(2**32)
            self._simulator = Simulator(self.plant, cases.starts, cases.parameters, int(noise))
            self._p[...] = to_lanes(cases.parameters)
            self._ages[:], self._ended[:], self._last[:] = 0, False, self.plant.idle_command
        else:
            self._restart(self._simulator, np.flatnonzero(mask))
        return self._observe(self._simulator)

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        simulator, actions = self._simulator, np.asarray(actions, float)
        if simulator is None:
            raise gymnasium.error.ResetNeeded("Call reset() before step().")
        if actions.shape != self.action_space.shape or not np.isfinite(actions).all():
            names = ", ".join(command.name for command in self.plant.commands)
            raise InputError(f"Give a finite action for {names}, in each environment.")
        low, high = self.plant.command_bounds
        commands = low + (np.clip(actions, -1, 1) + 1) / 2 * (high - low)
        self._u[...], self._u_last[...] = to_lanes(commands), to_lanes(self._last)
        costs, _ = self._judged(simulator.state)
        simulator.step(commands)
        self._last, self._u_last[...] = commands, self._u
        self._ages += 1
        running = ~self._ended
        if self._ended.any():
            self._restart(simulator, np.flatnonzero(self._ended))
        observations, info = self._observe(simulator)
        last, failed = self._judged(info["state"])
        terminated = running & (failed | ~np.isfinite(info["state"]).all(axis=1))
        truncated = self._ages >= self.plant.steps
        owed = np.maximum(np.where(np.isfinite(last), last, costs), 0)
        costs += np.where(terminated, owed * (self.plant.steps - self._ages), 0)
        self._ended = terminated | truncated
        return observations, np.where(running, -costs, 0), terminated, truncated, info

    def _judged(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cost of this step's commands in `states`, and whether those have failed."""
        self._x[...] = to_lanes(states)
        self._judge()
        costs, failed = (from_lanes(a, self.num_envs)[:, 0] for a in (self._cost, self._failed))
        return costs, failed != 0

    def _draw(self, rng: np.random.Generator, n: int) -> Cases:
        plant = self.plant
        starts, parameters = plant.sample_starts(rng, n), plant.sample_parameters(rng, n)
        return Cases(starts, parameters, nominal(plant.knobs, n)).with_values(plant, self._values)

    def _restart(self, simulator: Simulator, rows: np.ndarray) -> None:
        cases = self._draw(self.np_random, len(rows))
        simulator.restart(rows, cases.starts, cases.parameters)
        self._p[...] = to_lanes(simulator.parameters)
        self._ages[rows], self._ended[rows], self._last[rows] = 0, False, self.plant.idle_command

    def _observe(self, simulator: Simulator) -> tuple[np.ndarray, Info]:
        measured = np.clip(
            np.nan_to_num(simulator.measured[:, self._observed]), -_LARGEST, _LARGEST
        )
        info = {"state": simulator.state, "parameters": simulator.parameters}
        masks = {f"_{key}": np.ones(self.num_envs, bool) for key in info}
        return measured.astype(np.float32), info | masks


class PlantEnv(gymnasium.Env):
    """One copy of `PlantVectorEnv`. `info` holds the true `state` and `parameters`."""

    def __init__(
        self, plant: Plant | str | Path = "mip", values: dict[str, float] | None = None
    ) -> None:
        self._copies = PlantVectorEnv(plant, 1, values)
        self.plant = self._copies.plant
        self.observation_space = self._copies.single_observation_space
        self.action_space = self._copies.single_action_space

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[np.ndarray, Info]:
        super().reset(seed=seed)
        self._copies.np_random = self.np_random
        observations, info = self._copies.reset()
        return observations[0], _first(info)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, Info]:
        observations, rewards, terminated, truncated, info = self._copies.step([action])
        ends = bool(terminated[0]), bool(truncated[0])
        return observations[0], float(rewards[0]), *ends, _first(info)


def _first(info: Info) -> Info:
    return {key: value[0] for key, value in info.items() if not key.startswith("_")}


for _name in ("Plant", *SHIPPED):
    gymnasium.register(
        f"doi/{_name}-v0",
        entry_point=f"{__name__}:PlantEnv",
        vector_entry_point=f"{__name__}:PlantVectorEnv",
        kwargs={"plant": _name} if _name in SHIPPED else {},
    )
