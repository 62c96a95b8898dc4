"""Backpropagation through time, compiled: a network in a loop with any CasADi step."""

from collections.abc import Sequence
from dataclasses import dataclass

import casadi as ca
import numpy as np

from doi_core.compiled import Kernel, Program, compile_function, from_lanes, function, to_lanes
from doi_train.jobs import CORES, threads
from doi_train.network import dense
from doi_train.network.dense import LANES, zeros


@dataclass(frozen=True)
class Loop:
    """One step around the network, as expressions of four vectors of symbols.

    `carry` passes from step to step, `given` is new at each step, `constant` is fixed for an
    episode and `outputs` is the network's answer to `inputs`. Where the gradient with respect
    to the carry, times `scales`, is longer than `limit`, it is cut to that length.
    """

    carry: ca.SX
    given: ca.SX
    constant: ca.SX
    outputs: ca.SX
    inputs: ca.SX
    next_carry: ca.SX
    loss: ca.SX
    scales: np.ndarray
    limit: ca.SX

    def kernels(self) -> list[Kernel]:
        """What comes before and after the network, then their gradients in reverse order."""
        before = [self.carry, self.given, self.constant]
        after = [*before, self.outputs]
        d_carry, d_inputs = (
            ca.SX.sym("dc", self.carry.numel()),
            ca.SX.sym("di", self.inputs.numel()),
        )
        objective = self.loss + ca.dot(d_carry, self.next_carry)
        d_after = ca.vertsplit(
            ca.gradient(objective, ca.vertcat(self.carry, self.outputs)),
            [0, self.carry.numel(), self.carry.numel() + self.outputs.numel()],
        )
        whole = d_carry + ca.gradient(ca.dot(d_inputs, self.inputs), self.carry)
        length = ca.sqrt(ca.sumsqr(whole * self.scales))
        clipped = ca.if_else(length < 1e30, whole * ca.fmin(1, self.limit / (length + 1e-20)), 0)
        graphs = [
            function(before, [self.inputs]),
            function(after, [self.next_carry, self.loss]),
            function([*after, d_carry], d_after),
            function([*before, d_carry, d_inputs], [clipped]),
        ]
        return [compile_function(graph, np.float32) for graph in graphs]


class Unroll:
    """Runs a `Loop` for `steps` on all cores. It reads `weights` in place at each call.

    `given` arrays are in lane layout, (blocks, steps, size, lanes). The others are (n, size).
    """

    def __init__(self, loop: Loop, weights: list[np.ndarray], steps: int) -> None:
        kernels = loop.kernels()
        self.steps, self.given_size = steps, loop.given.numel()
        self._workers = [_Worker(kernels, weights, steps) for _ in range(CORES)]

    def gradient(
        self, carry: np.ndarray, given: np.ndarray, constant: np.ndarray, kept: int = -1
    ) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        """Each episode's summed loss and carry number `kept`, and the mean loss's gradient.

        The number of episodes must be a multiple of `LANES`.
        """
        if len(carry) % LANES:
            raise ValueError(f"{len(carry)} episodes are no multiple of {LANES}")
        losses, ends, workers = self._run(carry, given, constant, kept, backward=True)
        sums = zip(*(worker.network.take_gradient() for worker in workers), strict=True)
        return losses, ends, [sum(parts[1:], parts[0]) / len(carry) for parts in sums]

    def run(
        self, carry: np.ndarray, given: np.ndarray, constant: np.ndarray, keep_all: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each episode's summed loss and last carry, or all its carries (n, steps + 1, size)."""
        kept = slice(None) if keep_all else -1
        return self._run(carry, given, constant, kept, backward=False)[:2]

    def _run(
        self,
        carry: np.ndarray,
        given: np.ndarray,
        constant: np.ndarray,
        kept: int | slice,
        backward: bool,
    ) -> tuple[np.ndarray, np.ndarray, Sequence["_Worker"]]:
        starts, constants = to_lanes(carry, np.float32), to_lanes(constant, np.float32)
        losses = np.empty((len(starts), LANES))
        carries = np.empty((len(starts), *self._workers[0].carry[kept].shape), np.float32)
        workers = self._workers[: len(starts)]

        def share(index: int) -> None:
            worker = workers[index]
            for block in range(index, len(starts), len(workers)):
                worker.carry[0], worker.constant[...] = starts[block], constants[block]
                worker.given[...] = given[block]
                worker.forward()
                losses[block], carries[block] = worker.loss.sum(axis=(0, 1)), worker.carry[kept]
                if backward:
                    worker.d_carry[...] = 0
                    worker.backward()

        others = [threads().submit(share, index) for index in range(1, len(workers))]
        share(0)
        for future in others:
            future.result()
        return from_lanes(losses, len(carry)), from_lanes(carries, len(carry)), workers


class _Worker:
    """One thread's buffers, for one block of episodes at a time."""

    def __init__(self, kernels: list[Kernel], weights: list[np.ndarray], steps: int) -> None:
        encode, step, d_step, d_encode = kernels
        sizes = [weights[0].shape[1], *map(len, weights[1::2])]
        carry, given, constant = encode.shapes[:3]
        self.carry, self.given = zeros(steps + 1, *carry), zeros(steps, *given)
        self.constant, self.d_carry = zeros(*constant), zeros(*carry)
        self.loss = zeros(steps, 1, LANES)
        layers = [zeros(1, steps, size, LANES) for size in sizes]

        now = [self.carry[None, :-1], self.given[None], self.constant]
        calls = [(encode, [*now, layers[0]]), *dense.forward_calls(weights, layers)]
        calls.append((step, [*now, layers[-1], self.carry[None, 1:], self.loss[None]]))
        self.forward = Program(calls, 1, steps)

        now = [now[0][:, ::-1], now[1][:, ::-1], self.constant]
        layers = [layer[:, ::-1] for layer in layers]
        self.network = back = dense.Backward(weights, layers)
        first = d_step, [*now, layers[-1], self.d_carry, self.d_carry, back.d_outputs]
        last = d_encode, [*now, self.d_carry, back.d_inputs, self.d_carry]
        self.backward = Program([first, *back.calls, last], 1, steps)
