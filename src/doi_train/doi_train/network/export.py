"""A network as one ONNX file, with its features, clamping and memory inside the graph."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, partialmethod
from typing import Any

import casadi as ca
import numpy as np
import onnx
from onnx import helper, numpy_helper

from doi_core.compiled import translate
from doi_core.plant import Plant
from doi_core.policy import Policy, PolicyInfo
from doi_train.network.model import Network

_OPSET, _IR_VERSION = 17, 8
_SAME = "Add Sub Mul Div Neg Sqrt Exp Log Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Pow Sign Floor"
_RENAMED = {"fabs": "Abs", "fmin": "Min", "fmax": "Max", "inv": "Reciprocal", "constpow": "Pow"}


class Graph:
    """Collects ONNX nodes. Each method returns the name of the value that it makes."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._names = map("v{}".format, itertools.count())

    def node(self, operator: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or next(self._names)
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def name(self, value: str, name: str) -> None:
        """Give a value that nothing reads yet the name of one of the graph's outputs."""
        next(node for node in self.nodes if node.output == [value]).output[0] = name

    def constant(self, value: Any, dtype: type = np.float32) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), next(self._names)))
        return str(self.constants[-1].name)

    def columns(self, source: str, start: int, stop: int) -> str:
        return self.node("Gather", source, self.constant(range(start, stop), np.int64), axis=1)

    def expressions(self, graph: ca.Function, *sources: str) -> list[str]:
        """A column for each element of `graph`'s one output. `sources` stand for its inputs."""

        def read(index: int, element: int) -> str:
            return self.columns(sources[index], element, element + 1)

        return translate(graph, read, self.constant, self.operations())[0]

    def operations(self) -> dict[str, Callable[..., str]]:
        names = {name.lower(): name for name in _SAME.split()} | _RENAMED
        return {name: partial(self.node, operator) for name, operator in names.items()} | {
            "sq": lambda a: self.node("Mul", a, a),
            "twice": lambda a: self.node("Add", a, a),
        }


@dataclass(frozen=True)
class _Rows:
    """A value (n, size) of a graph, with the arithmetic that `Architecture.act` needs."""

    graph: Graph
    name: str

    def _apply(self, operator: str, *others: Any, **attributes: Any) -> "_Rows":
        names = (o.name if isinstance(o, _Rows) else self.graph.constant(o) for o in others)
        return _Rows(self.graph, self.graph.node(operator, self.name, *names, **attributes))

    __add__, __sub__ = partialmethod(_apply, "Add"), partialmethod(_apply, "Sub")
    __mul__ = partialmethod(_apply, "Mul")
    clip, tanh = partialmethod(_apply, "Clip"), partialmethod(_apply, "Tanh")

    def __getitem__(self, part: slice) -> "_Rows":
        return _Rows(self.graph, self.graph.columns(self.name, part.start or 0, part.stop))

    @staticmethod
    def join(parts: list["_Rows"]) -> "_Rows | None":
        return parts[0]._apply("Concat", *parts[1:], axis=1) if parts else None


def export(network: Network, command_line: str = "", seed: int = 0) -> Policy:
    """Inputs `state`, `knobs`, `memory` and an oracle's `parameters`, each float32 (n, size).

    Outputs `command` and `next_memory`. Those of size zero are left out.
    """
    design, plant, graph = network.architecture, network.architecture.plant, Graph()
    features = graph.expressions(design.sensed, "state", "knobs", "parameters", "memory")
    if design.memory_read:
        features.append(graph.columns("memory", 0, design.memory_read))
    value = graph.node("Concat", *features, axis=1)
    for k in range(0, len(network.weights), 2):
        layer = map(graph.constant, network.weights[k : k + 2])
        value = graph.node("Gemm", graph.node("Tanh", value) if k else value, *layer, transB=1)

    command, memory = design.act(
        _Rows(graph, value), _Rows(graph, "memory"), _Rows(graph, "state"), _Rows
    )
    graph.name(command.name, "command")
    if memory:
        graph.name(memory.name, "next_memory")

    inputs = {"state": len(plant.states), "knobs": len(plant.knobs), "memory": design.memory_size}
    inputs["parameters"] = len(plant.parameters) if design.is_oracle else 0
    return finish(graph, plant, inputs, network.weight_count, command_line, seed)


def finish(
    graph: Graph, plant: Plant, inputs: dict[str, int], weights: int, command_line: str, seed: int
) -> Policy:
    """The policy of a graph with `inputs` of these sizes that sets `command` and `next_memory`."""
    outputs = {"command": len(plant.commands), "next_memory": inputs.get("memory", 0)}
    model = helper.make_model(
        helper.make_graph(
            graph.nodes, "policy", _ports(inputs), _ports(outputs), initializer=graph.constants
        ),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="doi",
    )
    variables = plant.states, plant.commands, plant.parameters, plant.knobs
    info = PolicyInfo(plant.name, plant.dt, *variables, plant.reach, weights, command_line, seed)
    helper.set_model_props(model, info.to_metadata())
    return Policy(model.SerializeToString())


def _ports(sizes: dict[str, int]) -> list[onnx.ValueInfoProto]:
    return [
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["n", size])
        for name, size in sizes.items()
        if size
    ]
