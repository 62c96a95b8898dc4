"""Kernels, and the compiled loop that runs them over blocks of cases and over time."""

import ctypes
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from llvmlite import ir
from numpy.typing import DTypeLike

from doi_core.compiled.jit import ENTRY, machine_code
from doi_core.compiled.lanes import from_lanes, lane_count, lane_zeros, to_lanes
from doi_core.compiled.vectors import INDEX, Vectors, loop

# void kernel(table, block, step). The table has an address and two strides for each array.
_SIGNATURE = ir.FunctionType(ir.VoidType(), [INDEX.as_pointer(), INDEX, INDEX])

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Kernel:
    """Machine code for one block at one step. `shapes` are those of its arrays, inputs first."""

    address: int
    shapes: tuple[Shape, ...]
    dtype: np.dtype

    @classmethod
    def build(
        cls,
        identity: str,
        shapes: Sequence[Shape],
        dtype: DTypeLike,
        body: Callable[[Vectors, list[ir.Value]], None],
    ) -> "Kernel":
        """Compile `body`, which gets a pointer to each array."""

        def module() -> ir.Module:
            builder = _entry(_SIGNATURE)
            vectors, (table, block, step) = Vectors(builder, dtype), builder.function.args
            pointers = []
            for k in range(len(shapes)):
                base, per_block, per_step = (_read(builder, table, 3 * k + i) for i in range(3))
                offset = builder.add(builder.mul(block, per_block), builder.mul(step, per_step))
                address = builder.add(base, offset)
                pointers.append(builder.inttoptr(address, vectors.scalar.as_pointer()))
            body(vectors, pointers)
            builder.ret_void()
            return builder.module

        address = machine_code(f"{np.dtype(dtype)} {shapes} {identity}", module)
        return cls(address, tuple(shapes), np.dtype(dtype))


class Program:
    """Kernels bound to arrays. A call runs, for each block, for each step, each kernel in turn.

    An array is (blocks, steps, *shape), or (blocks, *shape) to be the same at each step, or
    `shape` alone to be shared by all. Giving one array as an input and as an output carries a
    value from step to step. Reversed views run backwards in time. A call releases the GIL.
    """

    def __init__(
        self, calls: Sequence[tuple[Kernel, Sequence[np.ndarray]]], blocks: int, steps: int = 1
    ) -> None:
        if min(blocks, steps) < 1:
            raise ValueError(f"a program needs a block and a step, not {blocks} and {steps}")
        self._calls = calls  # keeps the arrays alive
        self._tables = [_table(kernel, arrays, blocks, steps) for kernel, arrays in calls]
        rows = zip(calls, self._tables, strict=True)
        self._list = np.array([(call[0].address, table.ctypes.data) for call, table in rows])
        self._run = functools.partial(_driver(), self._list.ctypes.data, len(calls), steps)
        self.blocks = blocks

    def __call__(self, blocks: int | None = None) -> None:
        """Run all blocks, or the first `blocks`."""
        self._run(self.blocks if blocks is None else max(1, min(blocks, self.blocks)))


def evaluate(kernel: Kernel, *inputs: np.ndarray) -> list[np.ndarray]:
    """A kernel's outputs, each (cases, size), for inputs of shape (cases, size)."""
    cases = len(inputs[0])
    arrays = [to_lanes(array, kernel.dtype) for array in inputs]
    outputs = [lane_zeros(cases, s[0], dtype=kernel.dtype) for s in kernel.shapes[len(inputs) :]]
    if cases:
        Program([(kernel, arrays + outputs)], -(-cases // lane_count(kernel.dtype)))()
    return [from_lanes(output, cases) for output in outputs]


def _table(kernel: Kernel, arrays: Sequence[np.ndarray], blocks: int, steps: int) -> np.ndarray:
    """Addresses and strides. Kernels check no bounds, so every array is checked here."""
    rows = []
    for array, shape in zip(arrays, kernel.shapes, strict=True):
        outer = array.ndim - len(shape)
        expected = (blocks, steps)[:outer] + shape
        if array.shape != expected or array.dtype != kernel.dtype:
            raise ValueError(f"got {array.dtype}{array.shape}, not {kernel.dtype}{expected}")
        if not array[(0,) * outer].flags.c_contiguous:
            raise ValueError(f"the last {len(shape)} axes of {array.shape} are not contiguous")
        rows.append((array.ctypes.data, *(*array.strides[:outer], 0, 0)[:2]))
    return np.array(rows, np.int64)


def _entry(signature: ir.FunctionType) -> ir.IRBuilder:
    return ir.IRBuilder(ir.Function(ir.Module(), signature, ENTRY).append_basic_block())


def _read(builder: ir.IRBuilder, table: ir.Value, index: int) -> ir.Value:
    return builder.load(builder.gep(table, [INDEX(index)]))


@functools.cache
def _driver() -> Callable[[int, int, int, int], None]:
    def module() -> ir.Module:
        builder = _entry(ir.FunctionType(ir.VoidType(), [INDEX.as_pointer(), *[INDEX] * 3]))
        calls, count, steps, blocks = builder.function.args
        with loop(builder, blocks) as block, loop(builder, steps) as step:  # noqa: SIM117
            with loop(builder, count) as k:
                call = builder.gep(calls, [builder.mul(k, INDEX(2))])
                kernel = builder.inttoptr(_read(builder, call, 0), _SIGNATURE.as_pointer())
                table = builder.inttoptr(_read(builder, call, 1), INDEX.as_pointer())
                builder.call(kernel, [table, block, step])
        builder.ret_void()
        return builder.module

    return ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 4)(machine_code("driver", module))
