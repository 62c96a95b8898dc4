"""Kernels against CasADi's own interpreter and numpy."""

import casadi as ca
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doi_core.compiled import (
    Program,
    compile_function,
    evaluate,
    from_lanes,
    function,
    lane_zeros,
    to_lanes,
    translate,
)
from doi_core.errors import InputError


def every_operation():
    """Each within its domain, for any a and b."""
    a, b = ca.SX.sym("a"), ca.SX.sym("b")
    unit, positive, whole = b / (1 + ca.fabs(b)), a**2 + 1, ca.floor(b)
    anywhere = [ca.sin, ca.cos, ca.exp, ca.tanh, ca.atan, ca.fabs, ca.floor, ca.ceil, ca.sign]
    anywhere += [ca.erf, ca.sinh, ca.cosh, ca.asinh, ca.expm1]
    outputs = [f(a) for f in anywhere] + [f(unit) for f in (ca.tan, ca.asin, ca.acos, ca.atanh)]
    outputs += [f(positive + 1) for f in (ca.sqrt, ca.log, ca.log1p, ca.acosh)]
    outputs += [f(a, b) for f in (ca.fmin, ca.fmax, ca.atan2, ca.hypot, ca.copysign, ca.fmod)]
    outputs += [a + b, a - b, a * b, a / b, -a, a + a, 2 * b, 1 / a, positive**b, positive**0.3]
    outputs += [a < b, whole <= 0, ca.eq(whole, 0), ca.ne(whole, 0), ca.logic_not(whole)]
    outputs += [ca.logic_and(a > 0, whole), ca.logic_or(a > 0, whole), ca.if_else(a > 0, a, b)]
    return function([a, b], [ca.vertcat(*outputs)])


def test_the_list_of_operations_is_complete():
    """The compiler names its operations when it refuses one. The next test must use them all."""
    x, used = ca.SX.sym("x"), set()
    with pytest.raises(InputError, match="'erfinv' cannot be compiled") as refusal:
        compile_function(function([x], [ca.erfinv(x)]))
    known = str(refusal.value).split("Use: ")[1].rstrip(".").split(", ")
    noting = {name: lambda *_, name=name: used.add(name) for name in known}
    translate(every_operation(), lambda i, k: None, lambda value: None, noting)
    assert used == set(known)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-13), (np.float32, 2e-5)])
def test_every_operation_matches_casadi(dtype, tolerance):
    graph, rng = every_operation(), np.random.default_rng(0)
    a, b = (rng.normal(0, scale, (1001, 1)).astype(dtype) for scale in (8, 1))
    [compiled] = evaluate(compile_function(graph, dtype), a, b)
    expected = graph(a.T.astype(float), b.T.astype(float)).full().T
    np.testing.assert_allclose(compiled, expected, rtol=tolerance, atol=tolerance)


def test_extreme_arguments_saturate_and_nan_stays_nan():
    x = ca.SX.sym("x")
    kernel = compile_function(function([x], [ca.exp(x), ca.tanh(x), ca.sin(x), ca.atan(x)]))
    exp, tanh, sin, atan = evaluate(kernel, np.array([[-1e4], [1e4], [np.nan]]))
    np.testing.assert_allclose(exp[:, 0], [0, np.inf, np.nan], atol=1e-200)
    np.testing.assert_array_equal(tanh[:, 0], [-1, 1, np.nan])
    np.testing.assert_allclose(sin[:, 0], np.sin([-1e4, 1e4, np.nan]), atol=1e-11)
    np.testing.assert_allclose(atan[:, 0], np.arctan([-1e4, 1e4, np.nan]), rtol=1e-15)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(1, 40), st.lists(st.integers(0, 4), max_size=2))
def test_lanes_round_trip(cases, shape):
    array = np.random.default_rng(cases).random((cases, *shape))
    np.testing.assert_array_equal(from_lanes(to_lanes(array), cases), array)


def running_sum():
    total, term = ca.SX.sym("total"), ca.SX.sym("term")
    return compile_function(function([total, term], [total + term, total + term]))


def test_a_program_carries_values_backwards_in_time():
    terms = np.random.default_rng(0).random((11, 6, 1))
    total, sums = lane_zeros(11, 1), lane_zeros(11, 6, 1)
    Program([(running_sum(), [total, to_lanes(terms)[:, ::-1], total, sums[:, ::-1]])], 2, 6)()
    np.testing.assert_allclose(from_lanes(sums, 11), terms[:, ::-1].cumsum(axis=1)[:, ::-1])


def test_a_program_refuses_arrays_that_it_would_overrun():
    total, short = lane_zeros(8, 1), lane_zeros(8, 5, 1)
    with pytest.raises(ValueError, match="not float64"):
        Program([(running_sum(), [total, short, total, total])], 1, 6)
