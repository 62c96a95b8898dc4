"""A dense layer and its gradient as kernels, with one trajectory in each vector lane.

A step through a closed loop multiplies matrices so small that a call into BLAS or torch would
take longer than the arithmetic.
"""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from llvmlite import ir

from doi_core.compiled import INDEX, Kernel, Vectors, aligned_zeros, host_features, lane_count, loop

LANES = lane_count(np.float32)
_SOURCE = Path(__file__).read_text()

Calls = list[tuple[Kernel, list[np.ndarray]]]  # what a `Program` runs at each step


def zeros(*shape: int) -> np.ndarray:
    """A buffer for these kernels."""
    return aligned_zeros(shape, np.float32)


def padded(size: int) -> int:
    return -(-size // LANES) * LANES


def forward_calls(weights: Sequence[np.ndarray], layers: Sequence[np.ndarray]) -> Calls:
    """A stack of layers, with tanh between them, from `layers[0]` to `layers[-1]`.

    `weights` holds a matrix and a bias for each, and `layers` a buffer (..., size, LANES).
    """
    calls = []
    for k, (matrix, bias) in enumerate(zip(weights[::2], weights[1::2], strict=True)):
        kernel = _forward(matrix.shape[-1], matrix.shape[-2], k < len(layers) - 2)
        calls.append((kernel, [matrix, bias, layers[k], layers[k + 1]]))
    return calls


class Backward:
    """The way back through `forward_calls`: `calls` turn `d_outputs` into `d_inputs`.

    Meanwhile they add up the gradient with respect to the weights.
    """

    def __init__(self, weights: Sequence[np.ndarray], layers: Sequence[np.ndarray]) -> None:
        slopes = [zeros(*layer.shape[-2:]) for layer in layers]
        self.d_inputs, self.d_outputs = slopes[0], slopes[-1]
        self.calls: Calls = []
        self._sums = []
        for k, matrix in enumerate(weights[::2]):
            outputs, inputs = matrix.shape
            d_matrix, d_bias = zeros(outputs, padded(inputs)), zeros(outputs, LANES)
            arrays = [matrix, layers[k], slopes[k + 1], slopes[k], d_matrix, d_bias]
            self.calls.insert(0, (_backward(inputs, outputs, k > 0), arrays))
            self._sums.append((d_matrix[:, :inputs], d_bias))

    def take_gradient(self) -> list[np.ndarray]:
        """The sums since the last call, shaped like the weights."""
        gradient = []
        for d_matrix, d_bias in self._sums:
            gradient += [d_matrix.copy(), d_bias.sum(axis=1)]
            d_matrix[...] = d_bias[...] = 0
        return gradient


@functools.cache
def _forward(inputs: int, outputs: int, tanh: bool) -> Kernel:
    """(W, b, x, y): y = W x + b, through tanh if asked."""

    def body(v: Vectors, pointers: list[ir.Value]) -> None:
        matrix, bias, x, y = pointers

        def finish(row: ir.Value, total: ir.Value) -> None:
            total = v.add(total, v.broadcast(bias, row))
            v.store(v.tanh(total) if tanh else total, y, _times(v, row, LANES))

        _product(v, matrix, (inputs, 1), outputs, x, inputs, finish)

    shapes = [(outputs, inputs), (outputs,), (inputs, LANES), (outputs, LANES)]
    return Kernel.build(f"forward {tanh} {_SOURCE}", shapes, np.float32, body)


@functools.cache
def _backward(inputs: int, outputs: int, tanh_before: bool) -> Kernel:
    """(W, x, dy, dx, dW, db): sets dx and adds to dW and db.

    dy and dx are gradients before the activation. dW has padded rows, and db keeps its lanes.
    """

    def body(v: Vectors, pointers: list[ir.Value]) -> None:
        matrix, x, dy, dx, d_matrix, d_bias = pointers

        def finish(row: ir.Value, total: ir.Value) -> None:
            at = _times(v, row, LANES)
            if tanh_before:
                active = v.load(x, at)
                total = v.mul(total, v.sub(v.constant(1), v.mul(active, active)))
            v.store(total, dx, at)

        _product(v, matrix, (1, inputs), inputs, dy, outputs, finish)
        with loop(v.builder, outputs) as row:
            at = _times(v, row, LANES)
            v.store(v.add(v.load(d_bias, at), v.load(dy, at)), d_bias, at)
        for first in range(0, inputs, LANES):
            rows = range(first, first + LANES)
            tile = [v.load(x, k * LANES) if k < inputs else v.constant(0) for k in rows]
            _add_outer_products(v, _transpose(v, tile), dy, v.element(d_matrix, first), shapes[4])

    shapes = [(outputs, inputs), (inputs, LANES), (outputs, LANES), (inputs, LANES)]
    shapes += [(outputs, padded(inputs)), (outputs, LANES)]
    return Kernel.build(f"backward {tanh_before} {_SOURCE}", shapes, np.float32, body)


def _times(v: Vectors, index: ir.Value, factor: int) -> ir.Value:
    return v.builder.mul(index, INDEX(factor))


def _product(
    v: Vectors,
    matrix: ir.Value,
    strides: tuple[int, int],
    rows: int,
    x: ir.Value,
    columns: int,
    finish: Callable[[ir.Value, ir.Value], None],
) -> None:
    """Calls finish(i, sum over k of matrix[i, k] x[k]), with as many sums as fit in registers."""
    builder, tile = v.builder, 16 if "+avx512f" in host_features() else 6

    def some_rows(first: ir.Value, count: int) -> None:
        corner, before = v.element(matrix, _times(v, first, strides[0])), builder.block
        with loop(builder, columns) as k:
            sums = [builder.phi(v.type) for _ in range(count)]
            value, top = v.load(x, _times(v, k, LANES)), v.element(corner, _times(v, k, strides[1]))
            totals = [v.fma(v.broadcast(top, i * strides[0]), value, s) for i, s in enumerate(sums)]
            for partial, total in zip(sums, totals, strict=True):
                partial.add_incoming(v.constant(0), before)
                partial.add_incoming(total, builder.block)
        for i, total in enumerate(totals):
            finish(builder.add(first, INDEX(i)), total)

    if rows >= tile:
        with loop(builder, rows // tile) as index:
            some_rows(_times(v, index, tile), tile)
    if rows % tile:
        some_rows(INDEX(rows - rows % tile), rows % tile)


def _transpose(v: Vectors, tile: list[ir.Value]) -> list[ir.Value]:
    """Interleaving the two halves log2(n) times transposes n by n numbers."""
    half = LANES // 2
    picks = [[start + k // 2 + LANES * (k % 2) for k in range(LANES)] for start in (0, half)]
    for _ in range(LANES.bit_length() - 1):
        tile = [v.shuffle(tile[k], tile[k + half], pick) for k in range(half) for pick in picks]
    return tile


def _add_outer_products(
    v: Vectors, by_lane: list[ir.Value], dy: ir.Value, target: ir.Value, shape: tuple[int, ...]
) -> None:
    """target[o, :LANES] += sum over lanes of dy[o, lane] by_lane[lane]."""
    with loop(v.builder, shape[0]) as row:
        factors, at = v.element(dy, _times(v, row, LANES)), _times(v, row, shape[1])
        sums = [v.load(target, at), v.constant(0)]
        for lane, values in enumerate(by_lane):
            sums[lane % 2] = v.fma(v.broadcast(factors, lane), values, sums[lane % 2])
        v.store(v.add(*sums), target, at)
