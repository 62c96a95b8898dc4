"""A CasADi SX function, instruction by instruction, as a kernel."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import casadi as ca
import numpy as np
from llvmlite import ir
from numpy.typing import DTypeLike

from doi_core.compiled.lanes import lane_count
from doi_core.compiled.program import Kernel
from doi_core.compiled.vectors import Vectors
from doi_core.errors import InputError

T = TypeVar("T")

_NAMES = {getattr(ca, name): name[3:].lower() for name in dir(ca) if name.startswith("OP_")}
_OUR_OWN = "add sub mul exp tanh sin cos atan"
_LIBM = "tan asin acos atan2 sinh cosh asinh acosh atanh log log1p expm1 pow hypot erf fmod"


def function(inputs: Sequence[ca.SX], outputs: Sequence[Any]) -> ca.Function:
    """An SX function with dense column outputs, in which nothing is computed twice."""
    columns = [ca.densify(ca.vec(ca.SX(output))) for output in outputs]
    return ca.Function("f", list(inputs), columns, {"cse": True})


def translate(
    graph: ca.Function,
    read: Callable[[int, int], T],
    constant: Callable[[float], T],
    operations: Mapping[str, Callable[..., T]],
) -> list[list[T]]:
    """Replay `graph` with other values. `read(i, k)` gives element k of input i."""
    work: dict[int, T] = {}
    outputs: list[dict[int, T]] = [{} for _ in range(graph.n_out())]
    for k in range(graph.n_instructions()):
        name = _NAMES[graph.instruction_id(k)]
        sources, target = graph.instruction_input(k), graph.instruction_output(k)
        if name == "output":
            outputs[target[0]][target[1]] = work[sources[0]]
        elif name == "input":
            work[target[0]] = read(*sources)
        elif name == "const":
            work[target[0]] = constant(graph.instruction_constant(k))
        elif name in operations:
            work[target[0]] = operations[name](*(work[source] for source in sources))
        else:
            known = ", ".join(sorted(operations))
            raise InputError(f"The CasADi operation '{name}' cannot be compiled. Use: {known}.")
    return [[output[k] for k in range(len(output))] for output in outputs]


def compile_function(graph: ca.Function, dtype: DTypeLike = np.float64) -> Kernel:
    """A kernel whose arrays are the inputs, then the outputs, of `graph`, each (size, lanes).

    It writes only after its last read, so outputs may overwrite inputs.
    """
    sizes = [graph.nnz_in(k) for k in range(graph.n_in())]
    sizes += [graph.nnz_out(k) for k in range(graph.n_out())]

    def body(v: Vectors, pointers: list[ir.Value]) -> None:
        outputs = translate(
            graph, lambda i, k: v.load(pointers[i], k * v.lanes), v.constant, _operations(v)
        )
        for pointer, output in zip(pointers[graph.n_in() :], outputs, strict=True):
            for k, value in enumerate(output):
                v.store(value, pointer, k * v.lanes)

    shapes = [(size, lane_count(dtype)) for size in sizes]
    return Kernel.build(graph.serialize(), shapes, dtype, body)


def _operations(v: Vectors) -> dict[str, Callable[..., ir.Value]]:
    zero, one = v.constant(0), v.constant(1)

    def bind(method: Callable[..., ir.Value], name: str) -> Callable[..., ir.Value]:
        return lambda *arguments: method(name, *arguments)

    return {
        **{name: getattr(v, name) for name in _OUR_OWN.split()},
        **{name: bind(v.libm, name) for name in _LIBM.split()},
        **{name: bind(v.intrinsic, name) for name in ("sqrt", "fabs", "floor", "ceil", "copysign")},
        "fmin": bind(v.intrinsic, "minnum"),
        "fmax": bind(v.intrinsic, "maxnum"),
        "constpow": bind(v.libm, "pow"),
        "lt": bind(v.where, "<"),
        "le": bind(v.where, "<="),
        "eq": bind(v.where, "=="),
        "ne": bind(v.where, "!="),
        "div": v.builder.fdiv,
        "neg": v.builder.fneg,
        "sq": lambda a: v.mul(a, a),
        "twice": lambda a: v.add(a, a),
        "inv": lambda a: v.builder.fdiv(one, a),
        "sign": lambda a: v.sub(v.where(">", a, zero), v.where("<", a, zero)),
        "not": lambda a: v.where("==", a, zero),
        "and": lambda a, b: v.where("!=", a, zero, v.where("!=", b, zero), zero),
        "or": lambda a, b: v.where("!=", a, zero, one, v.where("!=", b, zero)),
        "if_else_zero": lambda a, b: v.where("!=", a, zero, b, zero),
    }
