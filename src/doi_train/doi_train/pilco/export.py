"""A radial-basis policy as an ordinary policy file."""

from doi_core.compiled import function
from doi_core.plant import Plant
from doi_core.policy import Policy
from doi_train.network.export import Graph, finish
from doi_train.pilco.outline import Outline
from doi_train.pilco.radial import RadialPolicy


def export(plant: Plant, policy: RadialPolicy, command_line: str = "", seed: int = 0) -> Policy:
    outline, graph, x = Outline(plant), Graph(), plant.symbols()[0]
    features = graph.expressions(function([x], [outline.symbolic_features(x)]), "state")
    squares = [graph.node("Mul", feature, feature) for feature in features]
    hidden, bias, output = (layer.detach().numpy() for layer in policy.layers())
    read = [k for k, observed in enumerate([*outline.observed] * 2) if observed]
    inputs = graph.node("Concat", *((features + squares)[k] for k in read), axis=1)
    level = graph.node("Gemm", inputs, *map(graph.constant, (hidden[:, read], bias)), transB=1)
    raw = graph.node("MatMul", graph.node("Exp", level), graph.constant(output.T))
    middle, half = map(graph.constant, outline.command_scale)
    graph.node("Add", graph.node("Mul", graph.node("Tanh", raw), half), middle, name="command")
    weights = sum(tensor.numel() for tensor in policy.tensors)
    return finish(graph, plant, {"state": len(plant.states)}, weights, command_line, seed)
