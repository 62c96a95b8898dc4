"""An exception from the user's code, as one sentence."""

import traceback
from pathlib import Path

import casadi
import numpy

_LIBRARIES = [Path(__file__).parents[1], *(Path(m.__file__ or "").parent for m in (casadi, numpy))]


def explain(error: BaseException) -> str:
    """The user's line that raised it, and what to do where the cause is a common one."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.line and not any(map(Path(frame.filename).is_relative_to, _LIBRARIES))
    ]
    place = f"{frames[-1].filename}, line {frames[-1].lineno}: " if frames else ""
    if "truth value" in str(error):
        return (
            f"{place}Python's if, and, or, min and max cannot decide on a symbol. Use ca.if_else,"
            " ca.logic_and, ca.logic_or, ca.fmin and ca.fmax."
        )
    if isinstance(error, AttributeError) and type(error.obj).__name__ == "SimpleNamespace":
        names = ", ".join(vars(error.obj)) or "nothing"
        return (
            f"{place}there is no '{error.name}'. Use: {names}. Arguments go by their position:"
            " dynamics(x, u, p), but cost(x, u, k, p), where k has the knobs."
        )
    return f"{place}{type(error).__name__}: {str(error).strip().rpartition(chr(10))[2]}"
