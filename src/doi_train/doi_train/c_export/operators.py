"""The ONNX operators that policies use, each as C for a batch of one."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from doi_core.errors import InputError
from doi_train.c_export.function import CFunction, Value, Vector

_LIBM = "Sqrt Exp Log Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Floor"
_ELEMENTWISE = {name: f"{name.lower()}f({{}})" for name in _LIBM.split()} | {
    "Add": "{} + {}",
    "Sub": "{} - {}",
    "Mul": "{} * {}",
    "Div": "{} / {}",
    "Neg": "-{}",
    "Reciprocal": "1.0f / {}",
    "Abs": "fabsf({})",
    "Pow": "powf({}, {})",
    "Round": "rintf({})",  # halves go to the even neighbour, as in ONNX
    "Sign": "sign({})",
    "Min": "smaller({}, {})",
    "Max": "larger({}, {})",
    "Clip": "clip({}, {}, {})",
}


def translate(graph: onnx.GraphProto, outputs: list[str]) -> CFunction:
    """Statements that read the graph's inputs and write its `outputs`, as arrays of those names."""
    function = CFunction()
    values: dict[str, Value] = {t.name: numpy_helper.to_array(t) for t in graph.initializer}
    for port in graph.input:
        values[port.name] = Vector(port.name, port.type.tensor_type.shape.dim[1].dim_value, 0)
    for node in _needed(graph, outputs):
        attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        inputs = [values.get(name) for name in node.input]
        values[node.output[0]] = _apply(function, node.op_type, attributes, inputs)
    for name in outputs:
        result = function.vector(values[name])
        function.assign(Vector(name, result.size, 0), result.__getitem__)
    return function


def _needed(graph: onnx.GraphProto, outputs: list[str]) -> list[onnx.NodeProto]:
    """The nodes on which `outputs` depend, in order. Others would leave unused variables."""
    wanted, nodes = set(outputs), []
    for node in reversed(graph.node):
        if wanted.intersection(node.output):
            wanted.update(node.input)
            nodes.append(node)
    return nodes[::-1]


def _apply(
    function: CFunction, operator: str, attributes: dict[str, Any], inputs: list[Any]
) -> Value:
    """An unknown operator, attribute or kind of input is refused, and never guessed at."""
    formula = _ELEMENTWISE.get(operator, "")
    match operator, sorted(attributes.items()), inputs:
        case _ if any(value is None for value in inputs):
            pass
        case _, [], _ if formula and len(inputs) == formula.count("{}"):
            return _elementwise(function, formula, inputs)
        case "Cast", [("to", onnx.TensorProto.INT64)], [Vector()]:
            return _elementwise(function, "truncf({})", inputs)
        case "Concat", [("axis", 1)], _:
            return function.joined([function.vector(part) for part in inputs])
        case "Gather", [("axis", 1)], [Vector() as source, np.ndarray(ndim=0 | 1) as columns]:
            return _columns(function, source, columns.ravel() % source.size)
        case "Gather", [], [np.ndarray(ndim=2) as table, Vector(size=1) as row]:
            return _row(function, table, row)
        case "Gemm", [("transB", 1)], [Vector() as x, np.ndarray(ndim=2) as weights, bias]:
            return _dense(function, x, weights, function.vector(bias))
        case "MatMul", [], [Vector() as x, np.ndarray(ndim=2) as weights]:
            return _dense(function, x, weights.T, Vector("0.0f"))
        case "ReduceSum", [], [Vector() as x, np.ndarray() as axes] if axes.tolist() == [1]:
            return function.compute(1, lambda _: " + ".join(x[k] for k in range(x.size)))
    raise InputError(f"It uses the operator {operator} in a way that no policy of `doi` does.")


def _elementwise(function: CFunction, formula: str, inputs: list[Value]) -> Vector:
    vectors = [function.vector(value) for value in inputs]
    size = max(vector.size for vector in vectors)
    return function.compute(size, lambda i: formula.format(*(vector[i] for vector in vectors)))


def _columns(function: CFunction, source: Vector, columns: np.ndarray) -> Vector:
    if len(columns) and (np.diff(columns) == 1).all():
        return source.part(int(columns[0]), len(columns))
    return function.joined([source.part(int(column), 1) for column in columns])


def _row(function: CFunction, table: np.ndarray, row: Vector) -> Vector:
    (rows, width), flat = table.shape, function.table(table)
    first = f"{width} * (int)fminf(fmaxf({row[0]}, 0.0f), {rows - 1}.0f)"  # never past the table
    return function.compute(width, lambda i: flat[f"{first} + {i}"])


def _dense(function: CFunction, x: Vector, weights: np.ndarray, bias: Vector) -> Vector:
    """`weights` is (outputs, inputs)."""
    table, inputs = function.table(weights), function.pointer(x)
    function.products += weights.size
    return function.compute(
        len(weights),
        lambda i: f"dot({table.name} + {x.size} * {i}, {inputs}, {x.size}) + {bias[i]}",
    )
