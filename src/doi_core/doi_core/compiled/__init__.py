"""CasADi expressions as machine code that treats one robot in each vector lane."""

from doi_core.compiled.graph import compile_function, function
from doi_core.compiled.lanes import from_lanes, lane_count, lane_zeros, to_lanes
from doi_core.compiled.program import Kernel, Program, evaluate

__all__ = [
    "Kernel",
    "Program",
    "compile_function",
    "evaluate",
    "from_lanes",
    "function",
    "lane_count",
    "lane_zeros",
    "to_lanes",
]
