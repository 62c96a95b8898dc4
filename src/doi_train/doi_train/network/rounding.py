"""Gradients through rounding, which has none of its own."""

from typing import Any

import casadi as ca

from doi_core.compiled import function

_FINE = 2.0**20  # rounding to this many parts of a step changes nothing that matters


def through_rounding(graph: ca.Function, signals: int) -> ca.Function:
    """`graph`, whose first `signals` inputs get a gradient through `floor` and `ceil`.

    An encoder's count has a slope of zero, so the gradient would take a policy to be blind, and
    refinement would ruin it. An output that loses an input in this way is given the slope that it
    would have without rounding. Other outputs stay as they are: a `floor` may also wrap an angle.
    """
    inputs = graph.sx_in()
    signal, exact, smooth = ca.vertcat(*inputs[:signals]), graph(*inputs), _replay(graph, inputs)
    slopes, smooth_slopes = (ca.jacobian(outputs, signal) for outputs in (exact, smooth))
    rows = [
        smooth[k] if _count(smooth_slopes[k, :]) > _count(slopes[k, :]) else exact[k]
        for k in range(exact.numel())
    ]
    return function(inputs, [ca.vertcat(*rows)])


def _count(slopes: ca.SX) -> int:
    return sum(not slope.is_zero() for slope in slopes.nonzeros())


def _replay(graph: ca.Function, inputs: list[ca.SX]) -> ca.SX:
    """Its one output, with each rounded r(a) as a + (r(a) - a), and no slope in the bracket."""
    work: dict[int, Any] = {}
    output = ca.SX.zeros(graph.nnz_out(0))
    for k in range(graph.n_instructions()):
        operation, target = graph.instruction_id(k), graph.instruction_output(k)
        sources = graph.instruction_input(k)
        if operation == ca.OP_OUTPUT:
            output[target[1]] = work[sources[0]]
        elif operation == ca.OP_INPUT:
            work[target[0]] = inputs[sources[0]][sources[1]]
        elif operation == ca.OP_CONST:
            work[target[0]] = ca.SX(graph.instruction_constant(k))
        else:
            values = [work[source] for source in sources]
            result = (ca.SX.unary if len(values) == 1 else ca.SX.binary)(operation, *values)
            if operation in (ca.OP_FLOOR, ca.OP_CEIL):
                result = values[0] + ca.floor((result - values[0]) * _FINE + 0.5) / _FINE
            work[target[0]] = result
    return output
