"""Slips in a ROS parameter file. ROS ignores a name that it does not know, so a default applies."""

import difflib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from doi_core.errors import InputError

MAX_BYTES = 2**20


def check_parameter_file(
    path: Path, namespace: str, nodes: Mapping[str, Collection[str]], arguments: Collection[str]
) -> None:
    """Refuse what was meant for one of `nodes`, given with their parameters, and would not arrive.

    The file may also serve other nodes and other robots.
    """
    taken = {name for names in nodes.values() for name in names}
    for section, parameters in _sections(_read(path), ""):
        node = section.rpartition("/")[2]
        if node in nodes and namespace and section == f"/{node}":
            raise InputError(f"{path}: {node} is in the namespace {namespace}; write /**/{node}")
        if node not in (*nodes, "*", "**"):
            if near := difflib.get_close_matches(node, nodes, 1, 0.85):
                raise InputError(f"{path}: there is no node {node}; did you mean {near[0]}?")
            continue
        valid = nodes.get(node, taken)
        for name in parameters:
            if name not in valid and difflib.get_close_matches(name, arguments, 1, 0.8):
                whose = f"{node} has no" if node in nodes else "no node has a"
                raise InputError(
                    f"{path}: {whose} parameter {name}; valid: {', '.join(sorted(valid))}"
                )


def _read(path: Path) -> Any:
    try:
        if not path.is_file():
            raise InputError(f"params_file: there is no file {path}")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES >> 20} MB, the limit for parameters")
        text = path.read_bytes()
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)):
            raise InputError(f"{path} has a YAML alias, which ROS does not read")
        return yaml.load(text, yaml.BaseLoader)
    except (OSError, yaml.YAMLError, RecursionError) as error:
        raise InputError(f"cannot read {path} as YAML: {error}") from None


def _sections(tree: Any, name: str) -> Iterator[tuple[str, Collection[str]]]:
    """Each node's full name, which may be written as nested keys, and its parameters' names."""
    for key, value in tree.items() if isinstance(tree, dict) else ():
        if key != "ros__parameters":
            yield from _sections(value, f"{name}/{key.strip('/')}")
        elif isinstance(value, dict):
            yield name, value
