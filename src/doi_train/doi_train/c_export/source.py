"""The header and the C file of a policy."""

import hashlib
import re
import textwrap
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import jinja2
import numpy as np
import onnx

from doi_core.errors import InputError
from doi_core.files import replacing
from doi_core.policy import Policy
from doi_core.variables import Command, Parameter, State
from doi_train.c_export.function import literal
from doi_train.c_export.operators import translate

_MARK = "/* Written by `doi export`"  # the start of each file


@dataclass(frozen=True)
class CSource:
    """`files` holds each file's text by its name."""

    files: dict[str, str]
    constant_bytes: int
    memory_bytes: int
    products: int

    def write(self, folder: Path) -> list[Path]:
        """Write both files or neither. Only an earlier export is overwritten."""
        paths = {folder / name: text for name, text in self.files.items()}
        for path in paths:
            if path.exists() and not path.read_bytes().startswith(_MARK.encode()):
                raise InputError(f"{path} is not from `doi export`. Give another --name or --out.")
        with ExitStack() as stack:
            for path, text in paths.items():
                file = stack.enter_context(replacing(path))
                file.write(text.encode())
                file.flush()
        return list(paths)


def c_source(policy: Policy, name: str | None = None) -> CSource:
    """`name` names the files and starts every public name in them. The default is PLANT_policy."""
    info, memory = policy.info, policy.initial_memory().size
    if name is None:
        name = re.sub(r"^(?![a-z])", "plant_", _word(info.plant).lower()) + "_policy"
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,99}", name):
        raise InputError(f"'{name}' is no name for C. Use a letter, then letters, digits or _.")
    if policy.is_oracle:
        raise InputError("This is an oracle, which needs the true parameters. Use policy.onnx.")
    try:
        graph = onnx.load_from_string(policy.model).graph
        function = translate(graph, ["command", "next_memory"] if memory else ["command"])
        tables = {key: _rows(values) for key, values in function.tables.items()}
    except InputError as error:
        raise InputError(f"This policy cannot be written as C. {error}") from None

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"literal": literal, "comment": _comment, "labelled": _labelled}
    facts = {
        "mark": _MARK,
        "name": name,
        "NAME": name.upper(),
        "info": info,
        "checksum": hashlib.sha256(policy.model).hexdigest(),
        "memory": memory,
        "idle": [min(max(0.0, command.low), command.high) for command in info.commands],
        "tables": tables,
        "body": "\n".join(function.lines),
    }
    files = {
        f"{name}.{kind}": templates.get_template(f"policy.{kind}.jinja").render(facts)
        for kind in "hc"
    }
    constants = sum(values.size for values in function.tables.values())
    return CSource(files, 4 * constants, 4 * memory, function.products)


def _rows(values: np.ndarray) -> list[str]:
    return textwrap.wrap(" ".join(f"{literal(value)}," for value in values), 96)


def _word(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "_", text)


def _comment(text: object) -> str:
    """Text that cannot end a C comment, start one, or join two lines."""
    return re.sub(r"[^\w ^/.,:=+()'%°-]", " ", str(text))


def _labelled(variables: Sequence[State | Command | Parameter]) -> list[tuple[str, object]]:
    """Each variable after an upper-case word for it. Words that would clash get their index."""
    words = [_word(variable.name).upper() for variable in variables]
    if len(set(words)) < len(words):
        words = [f"{word}_{index}" for index, word in enumerate(words)]
    return list(zip(words, variables, strict=True))
