"""The expected cost of a policy, estimated on particles, with its gradient.

Each particle draws a whole model from the posterior and keeps it for the trial. The matrices of
one step are so small that torch's overhead would take most of the time, so the rollout and its
backward pass are compiled, and torch sees them as one differentiable operation.
"""

from collections.abc import Sequence
from typing import Any

import casadi as ca
import numpy as np
import torch
from torch import Tensor

from doi_core.compiled import Kernel, Program, compile_function, function, to_lanes
from doi_train.network import dense
from doi_train.network.dense import LANES, Calls, zeros
from doi_train.pilco.outline import Outline
from doi_train.pilco.radial import RadialPolicy
from doi_train.pilco.sparse_model import SparseModel
from doi_train.pilco.stepping import rk4_stage

_POOL = 32  # blocks of models and of noise, drawn once
# The saturating cost alone lets commands chatter on the edge of stability. Effort takes up to this
# share of the reward. As a cost of its own, it would make a doubtful model prefer never to try.
_EFFORT = 0.3
_SATURATION = 1e-4  # the price of outputs far out on the tanh, where they have no gradient
_LIMIT_SLOPE = 3.0  # of the cost of passing a constraint, which saturates at 1
_STEEPEST = 10.0  # times the steps: the longest gradient that passes to the step before


class Particles:
    """Trials on `model`, 16 at a time, for policies of the size that its settings give."""

    def __init__(self, model: SparseModel, rng: np.random.Generator) -> None:
        outline, self._rng = model.outline, rng
        nx, nu, steps = len(outline.states), len(outline.commands), outline.steps
        bases, width = outline.settings.bases, 2 * len(outline.goal)
        self._models = to_lanes(model.sample(rng, _POOL * LANES), np.float32)
        deviations = np.concatenate([model.sensor_noise, model.process_noise])[:, None]
        noises = rng.standard_normal((_POOL * steps, 2 * nx, LANES)) * deviations
        self._noises = noises.astype(np.float32)

        self._states, self._noise = zeros(1, steps + 1, nx, LANES), zeros(1, steps, 2 * nx, LANES)
        self._loss, self._d_state = zeros(1, steps, 1, LANES), zeros(nx, LANES)
        self._weights = zeros(*self._models.shape[1:])
        self._layers = [zeros(bases, width), zeros(bases), zeros(nu, bases)]
        forward, backward = self._calls(model)
        backward = [(k, [a[:, ::-1] if a.ndim == 4 else a for a in args]) for k, args in backward]
        self._forward, self._backward = Program(forward, 1, steps), Program(backward, 1, steps)

    def cost(self, policy: RadialPolicy, starts: np.ndarray) -> Tensor:
        """The mean cost of a step, with effort and broken limits, from a multiple of 16 starts."""
        return _Rollout.apply(self, starts, *policy.layers())

    def run(
        self, layers: Sequence[Tensor], starts: np.ndarray, backward: bool
    ) -> tuple[float, list[Tensor]]:
        """The cost and, if asked, its gradient with respect to the layers."""
        for array, layer in zip(self._layers, layers, strict=True):
            array[...] = layer.detach().numpy()
        total, steps = 0.0, self._noise.shape[1]
        for block in to_lanes(starts, np.float32):
            first = self._rng.integers(len(self._noises) - steps)
            self._states[0, 0], self._noise[0] = block, self._noises[first : first + steps]
            self._weights[...] = self._models[self._rng.integers(_POOL)]
            self._forward()
            total += np.nan_to_num(self._loss, nan=1.0, posinf=1.0).sum(dtype=float)
            if backward:
                self._d_state[...] = 0
                self._backward()
        count = len(starts) * steps
        sums = [*self._d_hidden.take_gradient(), self._d_output.take_gradient()[0]]
        return float(total) / count, [torch.from_numpy(part / count) for part in sums]

    def _calls(self, model: SparseModel) -> tuple[Calls, Calls]:
        """One step, and its gradient. Arrays with four axes keep a value for each step."""
        outline, (hidden, bias, output) = model.outline, self._layers
        stage, rows = rk4_stage(model)
        (bases, width), nu, size = hidden.shape, len(output), stage.size1_in(0)
        k, rows = _kernels(outline, stage), to_lanes(rows[None], np.float32)[0]
        inputs, active, raw = (zeros(1, outline.steps, n, LANES) for n in (width, bases, nu))
        carries = [zeros(1, outline.steps, size, LANES) for _ in range(len(rows) + 1)]
        level, d_carry = zeros(bases, LANES), zeros(size, LANES)
        x, d_x, noise = self._states[:, :-1], self._d_state, self._noise
        stages = [[carry, self._weights, row] for carry, row in zip(carries, rows, strict=False)]
        first, second = ([hidden, bias], [inputs, level]), ([output, zeros(nu)], [active, raw])
        self._d_hidden, self._d_output = dense.Backward(*first), dense.Backward(*second)
        forward: Calls = [
            (k["sense"], [x, noise, inputs]),
            *dense.forward_calls(*first),
            (k["exp"], [level, active]),
            *dense.forward_calls(*second),
            (k["begin"], [x, raw, carries[0], self._loss]),
            *((k["stage"], [*arrays, carries[i + 1]]) for i, arrays in enumerate(stages)),
            (k["end"], [carries[-1], noise, self._states[:, 1:]]),
        ]
        backward: Calls = [
            (k["d_end"], [d_x, d_carry]),
            *((k["d_stage"], [*arrays, d_carry, d_carry]) for arrays in reversed(stages)),
            (k["d_begin"], [x, raw, d_carry, d_x, self._d_output.d_outputs]),
            *self._d_output.calls,
            (k["d_exp"], [active, self._d_output.d_inputs, self._d_hidden.d_outputs]),
            *self._d_hidden.calls,
            (k["d_sense"], [x, noise, self._d_hidden.d_inputs, d_x, d_x]),
        ]
        return forward, backward


def _kernels(outline: Outline, stage: ca.Function) -> dict[str, Kernel]:
    """What lies around the policy's two matrix products."""
    nx, bases, (carry, weights, row) = len(outline.states), outline.settings.bases, stage.sx_in()
    x, noise = ca.SX.sym("x", nx), ca.SX.sym("n", 2 * nx)  # of the sensors, then of the process
    raw = ca.SX.sym("o", len(outline.commands))
    features, action = outline.symbolic_features(x + noise[:nx]), ca.tanh(raw)
    inputs, begun = ca.vertcat(features, features**2), ca.vertcat(x, x, x, action)
    level, staged = ca.SX.sym("a", bases), stage(carry, weights, row)
    d_x, d_inputs, d_level, d_carry = (ca.SX.sym("d", v.numel()) for v in (x, inputs, level, carry))

    away = outline.distance.numpy() @ (outline.symbolic_features(x) - outline.goal.numpy())
    reward = ca.exp(-ca.sumsqr(away) / 2) * (1 - _EFFORT * ca.sumsqr(action) / action.numel())
    loss = 1 - reward + _SATURATION * ca.sumsqr(raw)
    loss += ca.tanh(_LIMIT_SLOPE * ca.sum1(outline.excess(x, action)))
    d_begun = [ca.gradient(loss + ca.dot(d_carry, begun), v) for v in (x, raw)]

    # Chaos makes some particles' gradients explode, and they would drown the rest.
    whole = d_x + ca.gradient(ca.dot(d_inputs, inputs), x)
    shortened = whole * ca.fmin(1, _STEEPEST * outline.steps / ca.norm_2(whole * outline.scales))
    graphs = {
        "sense": ([x, noise], [inputs]),
        "exp": ([level], [ca.exp(level)]),
        "begin": ([x, raw], [begun, loss]),
        "stage": ([carry, weights, row], [staged]),
        "end": ([carry, noise], [carry[:nx] + noise[nx:]]),
        "d_end": ([d_x], [ca.vertcat(d_x, ca.SX(carry.numel() - nx, 1))]),
        "d_stage": ([carry, weights, row, d_carry], [ca.gradient(ca.dot(d_carry, staged), carry)]),
        "d_begin": ([x, raw, d_carry], [_finite(gradient) for gradient in d_begun]),
        "d_exp": ([level, d_level], [level * d_level]),
        "d_sense": ([x, noise, d_inputs, d_x], [_finite(shortened)]),
    }
    return {name: compile_function(function(*graph), np.float32) for name, graph in graphs.items()}


def _finite(values: ca.SX) -> ca.SX:
    return ca.if_else(ca.fabs(values) < 1e30, values, 0)


class _Rollout(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, particles: Particles, starts: np.ndarray, *layers: Tensor) -> Tensor:
        cost, ctx.gradient = particles.run(layers, starts, any(ctx.needs_input_grad))
        return torch.tensor(cost, dtype=torch.float64)

    @staticmethod
    def backward(ctx: Any, *scale: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *(scale[0] * part for part in ctx.gradient)
