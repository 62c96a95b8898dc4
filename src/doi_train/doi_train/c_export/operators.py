"""The ONNX operators that policies use, each as C for a batch of one."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from doi_core.errors import InputError
from doi_train.c_export.program import Program, Value, Vector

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


def translate(graph: onnx.GraphProto, outputs: list[str]) -> Program:
    """Statements that read the graph's inputs and write its `outputs`, as arrays of those names."""
    program = Program()
    values: dict[str, Value] = {t.name: numpy_helper.to_array(t) for t in graph.initializer}
    for port in graph.input:
        values[port.name] = Vector(port.name, port.type.tensor_type.shape.dim[1].dim_value, 0)
    for node in _needed(graph, outputs):
        attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        inputs = [values.get(name) for name in node.input]
        values[node.output[0]] = _apply(program, node.op_type, attributes, inputs)
    for name in outputs:
        result = program.vector(values[name])
        program.assign(Vector(name, result.size, 0), result.__getitem__)
    return program


def _needed(graph: onnx.GraphProto, outputs: list[str]) -> list[onnx.NodeProto]:
    """The nodes on which `outputs` depend, in order. Others would leave unused variables."""
    wanted, nodes = set(outputs), []
    for node in reversed(graph.node):
        if wanted.intersection(node.output):
            wanted.update(node.input)
            nodes.append(node)
    return nodes[::-1]


def _apply(program: Program, operator: str, attributes: dict[str, Any], inputs: list[Any]) -> Value:
    """An unknown operator, attribute or kind of input is refused, and never guessed at."""
    formula = _ELEMENTWISE.get(operator, "")
    match operator, sorted(attributes.items()), inputs:
        case _ if any(value is None for value in inputs):
            pass
        case _, [], _ if formula and len(inputs) == formula.count("{}"):
            return _elementwise(program, formula, inputs)
        case "Cast", [("to", onnx.TensorProto.INT64)], [Vector()]:
            return _elementwise(program, "truncf({})", inputs)
        case "Concat", [("axis", 1)], _:
            return program.joined([program.vector(part) for part in inputs])
        case "Gather", [("axis", 1)], [Vector() as source, np.ndarray(ndim=0 | 1) as columns]:
            return _columns(program, source, columns.ravel() % source.size)
        case "Gather", [], [np.ndarray(ndim=2) as table, Vector(size=1) as row]:
            return _row(program, table, row)
        case "Gemm", [("transB", 1)], [Vector() as x, np.ndarray(ndim=2) as weights, bias]:
            return _dense(program, x, weights, program.vector(bias))
        case "MatMul", [], [Vector() as x, np.ndarray(ndim=2) as weights]:
            return _dense(program, x, weights.T, Vector("0.0f"))
        case "ReduceSum", [], [Vector() as x, np.ndarray() as axes] if axes.tolist() == [1]:
            return program.compute(1, lambda _: " + ".join(x[k] for k in range(x.size)))
    raise InputError(f"It uses the operator {operator} in a way that no policy of `doi` does.")


def _elementwise(program: Program, formula: str, inputs: list[Value]) -> Vector:
    vectors = [program.vector(value) for value in inputs]
    size = max(vector.size for vector in vectors)
    return program.compute(size, lambda i: formula.format(*(vector[i] for vector in vectors)))


def _columns(program: Program, source: Vector, columns: np.ndarray) -> Vector:
    if len(columns) and (np.diff(columns) == 1).all():
        return source.part(int(columns[0]), len(columns))
    return program.joined([source.part(int(column), 1) for column in columns])


def _row(program: Program, table: np.ndarray, row: Vector) -> Vector:
    (rows, width), flat = table.shape, program.table(table)
    first = f"{width} * (int)fminf(fmaxf({row[0]}, 0.0f), {rows - 1}.0f)"  # never past the table
    return program.compute(width, lambda i: flat[f"{first} + {i}"])


def _dense(program: Program, x: Vector, weights: np.ndarray, bias: Vector) -> Vector:
    """`weights` is (outputs, inputs)."""
    table, inputs = program.table(weights), program.pointer(x)
    program.products += weights.size
    return program.compute(
        len(weights),
        lambda i: f"dot({table.name} + {x.size} * {i}, {inputs}, {x.size}) + {bias[i]}",
    )
