"""CasADi expressions as machine code that treats one robot in each vector lane.

Import from here only. `compile_function` makes a `Kernel` of an expression graph, and
`Kernel.build` one of hand-written `Vectors` code. `evaluate` runs a kernel on plain arrays, and a
`Program` runs several over time, on arrays in the layout of `to_lanes`.
"""

from doi_core.compiled.graph import compile_function, function, translate
from doi_core.compiled.jit import host_features
from doi_core.compiled.lanes import aligned_zeros, from_lanes, lane_count, lane_zeros, to_lanes
from doi_core.compiled.program import Kernel, Program, evaluate
from doi_core.compiled.vectors import INDEX, Vectors, loop

__all__ = [
    "INDEX",
    "Kernel",
    "Program",
    "Vectors",
    "aligned_zeros",
    "compile_function",
    "evaluate",
    "from_lanes",
    "function",
    "host_features",
    "lane_count",
    "lane_zeros",
    "loop",
    "to_lanes",
    "translate",
]
