"""C statements on vectors of floats. A vector is one row of a tensor of the graph."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from doi_core.errors import InputError


@dataclass(frozen=True)
class Vector:
    """`size` floats from `start` on in the C array `name`, or else the C float `name`."""

    name: str
    size: int = 1
    start: int | None = None

    def __getitem__(self, index: int | str) -> str:
        """A C expression for one element. A vector of size one repeats, as in broadcasting."""
        if self.start is None:
            return self.name
        index = 0 if self.size == 1 else index
        if isinstance(index, int):
            return f"{self.name}[{self.start + index}]"
        return f"{self.name}[{self.start} + {index}]" if self.start else f"{self.name}[{index}]"

    def part(self, start: int, size: int) -> "Vector":
        return self if self.start is None else Vector(self.name, size, self.start + start)


Value = Vector | np.ndarray  # an array is a constant


def literal(number: float) -> str:
    """The shortest text that a C compiler reads as exactly this single-precision number."""
    if not np.isfinite(single := np.float32(number)):
        raise InputError(f"It holds the constant {number}, so its training went wrong.")
    return f"{single!s}f"


class CFunction:
    """Collects the constant tables and the statements of one C function."""

    def __init__(self) -> None:
        self.tables: dict[str, np.ndarray] = {}
        self.lines: list[str] = []
        self.products = 0  # multiplications by a weight
        self._variables = 0

    def table(self, values: np.ndarray) -> Vector:
        """A constant of any shape, row after row."""
        name = f"table{len(self.tables)}"
        self.tables[name] = values.ravel()
        return Vector(name, values.size, 0)

    def vector(self, value: Value) -> Vector:
        if isinstance(value, Vector):
            return value
        if value.shape[:-1] not in ((), (1,)):
            raise InputError(f"It has a constant of shape {value.shape} in place of one row.")
        return Vector(f"({literal(value.item())})") if value.size == 1 else self.table(value)

    def declare(self, size: int) -> Vector:
        self.lines.append(f"float {(name := self._new_name())}[{size}];")
        return Vector(name, size, 0)

    def assign(self, target: Vector, element: Callable[[int | str], str]) -> None:
        """Set each element of `target` to the C expression for its index."""
        loop = f"for (int i = 0; i < {target.size}; i++) " if target.size > 1 else ""
        self.lines.append(f"{loop}{target['i']} = {element('i')};")

    def compute(self, size: int, element: Callable[[int | str], str]) -> Vector:
        """A new vector of these elements."""
        if size == 1:
            self.lines.append(f"const float {(name := self._new_name())} = {element(0)};")
            return Vector(name)
        self.assign(target := self.declare(size), element)
        return target

    def pointer(self, vector: Vector) -> str:
        """A C expression for the address of the elements."""
        if vector.start is None:
            vector = self.joined([vector])
        return f"{vector.name} + {vector.start}" if vector.start else vector.name

    def joined(self, parts: list[Vector]) -> Vector:
        whole, start = self.declare(sum(part.size for part in parts)), 0
        for part in parts:
            self.assign(whole.part(start, part.size), part.__getitem__)
            start += part.size
        return whole

    def _new_name(self) -> str:
        self._variables += 1
        return f"v{self._variables}"
