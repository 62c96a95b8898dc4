"""Gradients through rounding, which has none of its own."""

from functools import partial

import casadi as ca

from doi_core.compiled import function, translate

_CODES = {name[3:].lower(): getattr(ca, name) for name in dir(ca) if name.startswith("OP_")}
_FINE = 2.0**20  # rounding to this many parts of a step changes nothing that matters


def through_rounding(graph: ca.Function, signals: int) -> ca.Function:
    """`graph`, whose first `signals` inputs get a gradient through `floor` and `ceil`.

    An encoder's count has a slope of zero, so the gradient would take a policy to be blind, and
    refinement would ruin it. An output that loses an input in this way is given the slope that it
    would have without rounding. Other outputs stay as they are: a `floor` may also wrap an angle.
    """
    inputs = graph.sx_in()
    operations = {name: partial(_operation, code) for name, code in _CODES.items()}
    smooth = ca.vertcat(*translate(graph, lambda i, k: inputs[i][k], ca.SX, operations)[0])
    signal, exact = ca.vertcat(*inputs[:signals]), graph(*inputs)
    slopes, smooth_slopes = (ca.jacobian(outputs, signal) for outputs in (exact, smooth))
    rows = [
        smooth[k] if _count(smooth_slopes[k, :]) > _count(slopes[k, :]) else exact[k]
        for k in range(exact.numel())
    ]
    return function(inputs, [ca.vertcat(*rows)])


def _count(slopes: ca.SX) -> int:
    return sum(not slope.is_zero() for slope in slopes.nonzeros())


def _operation(code: int, *values: ca.SX) -> ca.SX:
    """CasADi's own, but a rounded r(a) is a + (r(a) - a), with no slope in the bracket."""
    result = (ca.SX.unary if len(values) == 1 else ca.SX.binary)(code, *values)
    if code in (ca.OP_FLOOR, ca.OP_CEIL):
        return values[0] + ca.floor((result - values[0]) * _FINE + 0.5) / _FINE
    return result
