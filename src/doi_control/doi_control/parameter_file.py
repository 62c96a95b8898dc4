"""Slips in a parameter file's node names. ROS reads the file, and ignores a node that is not there.

Each node checks the names of its own parameters.
"""

import difflib
import re
from pathlib import Path

from doi_core.errors import InputError

MAX_BYTES = 2**20
_NODES = "doi_controller", "doi_sim", "mip_hw_bridge", "virtual_teensy"
_LIKENESS = 0.85


def check_parameter_file(path: Path, namespace: str) -> None:
    try:
        with path.open(errors="replace") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"params_file: there is no file {path} ({error.strerror})") from None
    if len(text) > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES >> 20} MB, the limit for parameters")
    for path_before, name in set(re.findall(r"^([ /*\w'\"]{0,200}?)(\w{1,40})['\"]?:", text, re.M)):
        if name in _NODES and namespace and path_before.strip("/'\"") == "":
            raise InputError(f"{path}: {name} is in the namespace {namespace}; write /**/{name}")
        if name not in _NODES and (near := difflib.get_close_matches(name, _NODES, 1, _LIKENESS)):
            raise InputError(f"{path}: there is no node {name}; did you mean {near[0]}?")
