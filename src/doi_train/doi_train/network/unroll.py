"""Backpropagation through time, compiled: a network in a loop with any CasADi step.

`Unroll` is the one interface. Every stage of training describes its step as a `Loop`.
"""

from dataclasses import dataclass
from typing import NamedTuple

import casadi as ca
import numpy as np

from doi_core.compiled import Kernel, Program, compile_function, from_lanes, function, to_lanes
from doi_train import jobs
from doi_train.network import dense
from doi_train.network.critic import Appraisal, Critic
from doi_train.network.dense import LANES, zeros

_LEAST_BLOCKS = 4  # of `LANES` episodes in a batch
_HUGE, _TINY = 1e30, 1e-20
_MOST_SHRUNK = 30.0  # as a logarithm; more would lead to subnormal numbers, which are slow


def batch_growth() -> float:
    """How many times its least size a batch is here, so that each core gets the same work."""
    return jobs.CORES * -(-_LEAST_BLOCKS // jobs.CORES) / _LEAST_BLOCKS


def batch_size() -> int:
    """Episodes in a batch: 64, or more where there are more than four cores."""
    return round(batch_growth() * _LEAST_BLOCKS) * LANES


@dataclass(frozen=True)
class Loop:
    """One step around the network, as expressions of four vectors of symbols.

    `carry` passes from step to step, `feed` is new at each step, `constant` is fixed for an
    episode and `outputs` is the network's answer to `inputs`.

    On the way back, the gradient with respect to the carry can grow without bound. So at each
    step, the weights get it shortened to at most `limit`, measured with `scales`. Its direction
    stays exact: the losses of earlier steps shrink by the same factor. Otherwise they would
    outweigh all that comes later, and the network would learn to save effort and miss its goal.

    A critic advises on the first `advised` numbers of the carry.
    """

    carry: ca.SX
    feed: ca.SX
    constant: ca.SX
    outputs: ca.SX
    inputs: ca.SX
    next_carry: ca.SX
    loss: ca.SX
    scales: np.ndarray | float = 1.0
    limit: ca.SX | float = 1.0
    advised: int = 0

    def kernels(self) -> list[Kernel]:
        """What comes before and after the network, then their gradients in reverse order."""
        before = [self.carry, self.feed, self.constant]
        after, size = [*before, self.outputs], self.carry.numel()
        d_carry, d_inputs = ca.SX.sym("dc", size), ca.SX.sym("di", self.inputs.numel())
        slope, share, shrunk = ca.SX.sym("v", self.advised), ca.SX.sym("a"), ca.SX.sym("s")
        passed = ca.vertcat(d_carry, shrunk)  # the gradient is exp(shrunk) times d_carry

        objective = ca.exp(-shrunk) * self.loss + ca.dot(d_carry, self.next_carry)
        d_after = ca.gradient(objective, ca.vertcat(self.carry, self.outputs))

        whole = d_carry + ca.gradient(ca.dot(d_inputs, self.inputs), self.carry)
        advice = ca.exp(-shrunk) * ca.vertcat(slope, ca.SX(size - self.advised, 1))
        whole += ca.if_else(share > 0, share * (advice - whole), 0)
        length = ca.sqrt(ca.sumsqr(whole * self.scales))
        change = ca.fmax(-shrunk, ca.log(length / self.limit + _TINY))
        limited = ca.vertcat(whole * ca.exp(-change), ca.fmin(shrunk + change, _MOST_SHRUNK))
        graphs = [
            function(before, [self.inputs]),
            function(after, [self.next_carry, self.loss]),
            function([*after, passed], [ca.vertcat(d_after[:size, 0], shrunk), d_after[size:]]),
            function(
                [*before, passed, d_inputs, ca.vertcat(slope, share)],
                [ca.if_else(length < _HUGE, limited, 0)],
            ),
        ]
        return [compile_function(graph, np.float32) for graph in graphs]


class Gradient(NamedTuple):
    losses: np.ndarray  # (n,), summed over each episode
    carries: np.ndarray  # (n, size), at the step that was asked for
    network: list[np.ndarray]  # of the mean loss, shaped like the weights
    critic: list[np.ndarray]  # of the critic's own loss, if there is a critic


class Unroll:
    """Runs a `Loop` for `steps` on all cores. It reads `weights` in place at each call.

    `feed` arrays are in lane layout, (blocks, steps, size, lanes). The others are (n, size).
    """

    def __init__(
        self, loop: Loop, weights: list[np.ndarray], steps: int, critic: Critic | None = None
    ) -> None:
        kernels, self.steps = loop.kernels(), steps
        self._workers = [_Worker(kernels, weights, steps, critic) for _ in range(jobs.CORES)]

    def gradient(
        self, carry: np.ndarray, feed: np.ndarray, constant: np.ndarray, kept: int = -1
    ) -> Gradient:
        """Of a multiple of `LANES` episodes. `kept` is the step whose carries are returned."""
        if len(carry) % LANES:
            raise ValueError(f"{len(carry)} episodes are no multiple of {LANES}")
        losses, carries = self._run(carry, feed, constant, kept, backward=True)
        busy = self._workers[: len(feed)]

        def mean(sums: list[dense.Backward]) -> list[np.ndarray]:
            parts = zip(*(each.take_gradient() for each in sums), strict=True)
            return [sum(part[1:], part[0]) / len(carry) for part in parts]

        critics = [worker.appraisal.network for worker in busy if worker.appraisal]
        return Gradient(losses, carries, mean([worker.network for worker in busy]), mean(critics))

    def run(
        self, carry: np.ndarray, feed: np.ndarray, constant: np.ndarray, keep_all: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each episode's summed loss and last carry, or all its carries (n, steps + 1, size)."""
        return self._run(carry, feed, constant, slice(None) if keep_all else -1, backward=False)

    def _run(
        self,
        carry: np.ndarray,
        feed: np.ndarray,
        constant: np.ndarray,
        kept: int | slice,
        backward: bool,
    ) -> tuple[np.ndarray, np.ndarray]:
        starts, constants = to_lanes(carry, np.float32), to_lanes(constant, np.float32)
        losses = np.empty((len(starts), LANES))
        carries = np.empty((len(starts), *self._workers[0].carry[kept].shape), np.float32)
        workers = self._workers[: len(starts)]

        @np.errstate(all="ignore")  # a lost episode may overflow
        def share(index: int) -> None:
            worker = workers[index]
            for block in range(index, len(starts), len(workers)):
                worker.carry[0], worker.constant[...] = starts[block], constants[block]
                worker.feed[...] = feed[block]
                worker.forward()
                losses[block], carries[block] = worker.loss.sum(axis=(0, 1)), worker.carry[kept]
                if backward:
                    worker.backward()

        others = [jobs.threads().submit(share, index) for index in range(1, len(workers))]
        share(0)
        for future in others:
            future.result()
        return from_lanes(losses, len(carry)), from_lanes(carries, len(carry))


class _Worker:
    """One thread's buffers, for one block of episodes at a time."""

    def __init__(
        self, kernels: list[Kernel], weights: list[np.ndarray], steps: int, critic: Critic | None
    ) -> None:
        encode, step, d_step, d_encode = kernels
        sizes = [weights[0].shape[1], *map(len, weights[1::2])]
        carry, feed, constant, d_carry, _, advised, _ = d_encode.shapes
        self.carry, self.feed = zeros(steps + 1, *carry), zeros(steps, *feed)
        self.constant, self._d_carry = zeros(*constant), zeros(*d_carry)
        self.loss, advice = zeros(steps, 1, LANES), zeros(steps, *advised)
        layers = [zeros(1, steps, size, LANES) for size in sizes]

        now = [self.carry[None, :-1], self.feed[None], self.constant]
        calls = [(encode, [*now, layers[0]]), *dense.forward_calls(weights, layers)]
        calls.append((step, [*now, layers[-1], self.carry[None, 1:], self.loss[None]]))
        self.forward = Program(calls, 1, steps)

        buffers = self.carry, self.constant, self.loss, advice
        self.appraisal = Appraisal(critic, *buffers) if critic else None

        now = [now[0][:, ::-1], now[1][:, ::-1], self.constant]
        layers = [layer[:, ::-1] for layer in layers]
        self.network = back = dense.Backward(weights, layers)
        first = d_step, [*now, layers[-1], self._d_carry, self._d_carry, back.d_outputs]
        last = d_encode, [*now, self._d_carry, back.d_inputs, advice[None, ::-1], self._d_carry]
        self._backward = Program([first, *back.calls, last], 1, steps)

    def backward(self) -> None:
        if self.appraisal:
            self.appraisal()
        self._d_carry[...] = 0
        self._backward()
