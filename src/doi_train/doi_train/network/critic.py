"""The critic: a small network that learns what the rest of an episode will cost.

The exact gradient of an episode only sees small changes. A pendulum that is pumped a little more
gently saves effort, until it needs a whole swing more, and that jump has no gradient. So exact
gradients lead from each manoeuvre to the next worse one. The critic is fitted to the costs of many
episodes, jumps included, and its slope V_x points away from them. At `APPRAISALS` steps of an
episode it replaces a share of the exact gradient g with respect to the state,

    g <- (1 - share) g + share V_x,

which also damps the wild gradients of an episode that tumbles. Close to the goal, where little is
left to pay and precision counts, the share fades to zero.
"""

from dataclasses import dataclass

import casadi as ca
import numpy as np

from doi_core.compiled import Kernel, Program, compile_function, function
from doi_core.goal import cost_away, holding_command
from doi_core.plant import Plant
from doi_train.network import dense
from doi_train.network.dense import LANES, zeros
from doi_train.network.model import Architecture, random_layers

APPRAISALS = 25  # in an episode
_HIDDEN = 64, 64
_SHARE = 0.2
_UNIT = 1 / 8  # the critic's unit of cost is this share of an episode spent at a typical start
_OFFSET, _HIGHEST = 0.1, 100.0  # [units] added to each cost, and the most that is learnt
_LEAST_ERROR = 1e-6  # [units]


def appraisal_interval(steps: int) -> int:
    return max(1, round(steps / APPRAISALS))


def random_critic(plant: Plant, rng: np.random.Generator) -> list[np.ndarray]:
    """Its inputs are the oracle's and the time. Its output is the logarithm of the cost."""
    return random_layers((Architecture.oracle(plant).sizes[0] + 1, *_HIDDEN, 1), rng)


@dataclass(frozen=True)
class Critic:
    """`weights` are read in place. The kernels work around them, at one step of one block."""

    weights: list[np.ndarray]
    encode: Kernel
    learn: Kernel
    advise: Kernel

    @classmethod
    def of(cls, plant: Plant, weights: list[np.ndarray], sizes: tuple[int, int]) -> "Critic":
        """For a loop whose carry begins with x, and its constant with p, k and a weight.

        `sizes` are those of carry and constant. The critic learns the mean of the cost to go G by
        the Poisson loss V - G log V, whose slope in the network's output is V - G. One pass back
        from that slope gives the weights' gradient and, divided by it, V_x as well.
        """
        x, _, p, k = plant.symbols()
        weight, time, to_go, output = (ca.SX.sym(name) for name in "wtgo")
        carry, constant = (
            ca.vertcat(head, ca.SX.sym("unused", size - head.numel()))
            for head, size in zip((x, ca.vertcat(p, k, weight)), sizes, strict=True)
        )
        inputs = ca.vertcat(Architecture.oracle(plant).features(x, k, p), 2 * time - 1)
        inputs = ca.fmin(ca.fmax(inputs, -_HIGHEST), _HIGHEST)  # also where x is NaN

        unit = _UNIT * plant.steps * cost_away(plant)
        hold = holding_command(plant, plant.nominal_parameters()[0])[0]
        resting = (1 - time) * plant.steps * plant.stage_cost(0, hold, k, p, hold)
        target = ca.fmax(ca.fmin((to_go / weight - resting) / unit, _HIGHEST), 0) + _OFFSET
        value = ca.fmin(ca.exp(output), 2 * _HIGHEST)
        error = ca.if_else(ca.fabs(value - target) > _LEAST_ERROR, value - target, _LEAST_ERROR)

        d_inputs = ca.SX.sym("d", inputs.numel())
        slope = ca.jtimes(inputs, x, d_inputs, True) * (weight * unit * value / error)
        share = _SHARE * value**2 / (value**2 + 1)
        now = [carry, constant, time]
        graphs = [
            function(now, [inputs]),
            function([*now, to_go, output], [error]),
            function([*now, to_go, output, d_inputs], [ca.vertcat(slope, share)]),
        ]
        return cls(weights, *(compile_function(graph, np.float32) for graph in graphs))


class Appraisal:
    """The critic at work on one thread's buffers, between the way forward and the way back.

    `carry` is (steps + 1, size, lanes) and `loss` (steps, 1, lanes). A call fills some steps of
    `advice` (steps, states + 1, lanes) with V_x and its share.
    """

    def __init__(
        self,
        critic: Critic,
        carry: np.ndarray,
        constant: np.ndarray,
        loss: np.ndarray,
        advice: np.ndarray,
    ) -> None:
        steps, every = len(loss), appraisal_interval(len(loss))
        self._loss, self._firsts = loss, np.arange(0, steps, every)
        self._to_go, times = (zeros(len(self._firsts), 1, LANES) for _ in range(2))
        times[...] = self._firsts[:, None, None] / steps
        weights = critic.weights
        layers = [zeros(size, LANES) for size in (weights[0].shape[1], *map(len, weights[1::2]))]
        self.network = back = dense.Backward(weights, layers)
        now = [carry[None, :steps:every], constant, times[None]]
        judged = [*now, self._to_go[None], layers[-1]]
        calls = [(critic.encode, [*now, layers[0]]), *dense.forward_calls(weights, layers)]
        calls += [(critic.learn, [*judged, back.d_outputs]), *back.calls]
        calls.append((critic.advise, [*judged, back.d_inputs, advice[None, ::every]]))
        self._program = Program(calls, 1, len(self._firsts))

    def __call__(self) -> None:
        between = np.add.reduceat(self._loss, self._firsts)
        np.cumsum(between[::-1], axis=0, out=self._to_go[::-1])
        self._program()
