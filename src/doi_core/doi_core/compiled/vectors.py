"""Arithmetic on LLVM vectors.

LLVM has no vector sine or exponential of its own, and calling libm lane by lane would take most
of a kernel's time. The polynomials here agree with libm to a few roundings.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from llvmlite import ir
from numpy.typing import DTypeLike

from doi_core.compiled.lanes import lane_count

INDEX = ir.IntType(64)
LANE = ir.IntType(32)


@contextmanager
def loop(builder: ir.IRBuilder, count: ir.Value | int) -> Iterator[ir.Value]:
    """Repeat the code built inside for index = 0 .. count - 1. It runs at least once."""
    before, body = builder.block, builder.append_basic_block()
    builder.branch(body)
    builder.position_at_end(body)
    index = builder.phi(INDEX)
    index.add_incoming(INDEX(0), before)
    yield index
    following, after = builder.add(index, INDEX(1)), builder.append_basic_block()
    index.add_incoming(following, builder.block)
    limit = INDEX(count) if isinstance(count, int) else count
    builder.cbranch(builder.icmp_signed("<", following, limit), body, after)
    builder.position_at_end(after)


class Vectors:
    """Builds vector instructions of one precision."""

    def __init__(self, builder: ir.IRBuilder, dtype: DTypeLike) -> None:
        self.builder = builder
        self.dtype = np.dtype(dtype)
        self.double = self.dtype == np.float64
        self.lanes = lane_count(dtype)
        self.scalar = ir.DoubleType() if self.double else ir.FloatType()
        self.type = ir.VectorType(self.scalar, self.lanes)
        self._bits = ir.VectorType(ir.IntType(8 * self.dtype.itemsize), self.lanes)
        self._mantissa = 52 if self.double else 23
        self._constants: dict[str, ir.Value] = {}

    def constant(self, value: float) -> ir.Value:
        """Each is built once, since writing them out is a large part of compiling."""
        if (key := float(value).hex()) not in self._constants:
            number = ir.Constant(self.scalar, float(value))
            self._constants[key] = ir.Constant(self.type, [number] * self.lanes)
        return self._constants[key]

    def element(self, pointer: ir.Value, offset: ir.Value | int) -> ir.Value:
        """The address `offset` numbers after `pointer`."""
        return self.builder.gep(pointer, [INDEX(offset) if isinstance(offset, int) else offset])

    def load(self, pointer: ir.Value, offset: ir.Value | int = 0) -> ir.Value:
        address = self.builder.bitcast(self.element(pointer, offset), self.type.as_pointer())
        return self.builder.load(address, align=self.dtype.itemsize)

    def store(self, value: ir.Value, pointer: ir.Value, offset: ir.Value | int = 0) -> None:
        address = self.builder.bitcast(self.element(pointer, offset), self.type.as_pointer())
        self.builder.store(value, address, align=self.dtype.itemsize)

    def broadcast(self, pointer: ir.Value, offset: ir.Value | int = 0) -> ir.Value:
        """One number from memory in every lane."""
        number = self.builder.load(self.element(pointer, offset))
        first = self.builder.insert_element(ir.Constant(self.type, ir.Undefined), number, LANE(0))
        return self.shuffle(first, first, [0] * self.lanes)

    def shuffle(self, a: ir.Value, b: ir.Value, picks: list[int]) -> ir.Value:
        mask = ir.Constant(ir.VectorType(LANE, self.lanes), [LANE(pick) for pick in picks])
        return self.builder.shuffle_vector(a, b, mask)

    def add(self, a: ir.Value, b: ir.Value) -> ir.Value:
        return self.builder.fadd(a, b, flags=["contract"])

    def sub(self, a: ir.Value, b: ir.Value) -> ir.Value:
        return self.builder.fsub(a, b, flags=["contract"])

    def mul(self, a: ir.Value, b: ir.Value) -> ir.Value:
        return self.builder.fmul(a, b, flags=["contract"])

    def fma(self, a: ir.Value, b: ir.Value, c: ir.Value) -> ir.Value:
        return self.add(self.mul(a, b), c)

    def where(self, comparison: str, a: ir.Value, b: ir.Value, *choices: ir.Value) -> ir.Value:
        """The first choice in lanes where `a comparison b` holds, else the second; or 1 and 0."""
        compare = self.builder.fcmp_unordered if comparison == "!=" else self.builder.fcmp_ordered
        yes, no = choices or (self.constant(1), self.constant(0))
        return self.builder.select(compare(comparison, a, b), yes, no)

    def intrinsic(self, name: str, *arguments: ir.Value) -> ir.Value:
        full_name = f"llvm.{name}.v{self.lanes}f{8 * self.dtype.itemsize}"
        return self.builder.call(self._declare(full_name, self.type, len(arguments)), arguments)

    def libm(self, name: str, *arguments: ir.Value) -> ir.Value:
        """A function of the C library, lane by lane."""
        function = self._declare(name if self.double else name + "f", self.scalar, len(arguments))
        result = ir.Constant(self.type, ir.Undefined)
        for lane in map(LANE, range(self.lanes)):
            numbers = [self.builder.extract_element(argument, lane) for argument in arguments]
            result = self.builder.insert_element(result, self.builder.call(function, numbers), lane)
        return result

    def exp(self, x: ir.Value) -> ir.Value:
        """exp(x) = 2^n exp(r), with |r| <= ln(2) / 2. Overflows a little before libm does."""
        limit = self.constant(708 if self.double else 87)
        floor = self.constant(-600 if self.double else -60)  # keeps products out of the denormals
        n_bits, r = self._reduce(self.where("<", x, floor, floor, x), math.log(2))
        series = [1 / math.factorial(k) for k in range(13 if self.double else 7)]
        shifted = self.builder.shl(n_bits, self._integer(self._mantissa))
        one = self.builder.bitcast(self.constant(1), self._bits)
        power = self.builder.bitcast(self.builder.add(shifted, one), self.type)
        result = self.mul(self._polynomial(r, series), power)
        return self.where(">", x, limit, self.constant(math.inf), result)

    def tanh(self, x: ir.Value) -> ir.Value:
        """1 - 2 / (exp(2x) + 1), whose error is absolute, not relative, near zero."""
        one = self.constant(1)
        fraction = self.builder.fdiv(self.constant(2), self.add(self.exp(self.add(x, x)), one))
        return self.sub(one, fraction)

    def sin(self, x: ir.Value) -> ir.Value:
        return self._wave(x, odd=1)

    def cos(self, x: ir.Value) -> ir.Value:
        return self._wave(x, odd=0)

    def atan(self, x: ir.Value) -> ir.Value:
        """atan |x| = c + atan r, with c = 0, π/4 or π/2, so that |r| <= tan(π/8)."""
        size, one = self.intrinsic("fabs", x), self.constant(1)

        def by_range(small: ir.Value, medium: ir.Value, large: ir.Value) -> ir.Value:
            lower = self.where(">", size, self.constant(math.tan(math.pi / 8)), medium, small)
            return self.where(">", size, self.constant(math.tan(3 * math.pi / 8)), large, lower)

        numerator = by_range(size, self.sub(size, one), self.constant(-1))
        r = self.builder.fdiv(numerator, by_range(one, self.add(size, one), size))
        series = [(-1) ** k / (2 * k + 1) for k in range(20 if self.double else 8)]
        offset = by_range(*map(self.constant, (0, math.pi / 4, math.pi / 2)))
        angle = self.fma(self._polynomial(self.mul(r, r), series), r, offset)
        return self.intrinsic("copysign", angle, x)

    def _wave(self, x: ir.Value, odd: int) -> ir.Value:
        """f(x) = (-1)^n f(r), with |r| <= pi / 2."""
        n_bits, r = self._reduce(x, math.pi)
        terms = range((11 if self.double else 7) - odd)
        series = [(-1) ** k / math.factorial(2 * k + odd) for k in terms]
        value = self._polynomial(self.mul(r, r), series)
        value = self.mul(value, r) if odd else value
        sign = self.builder.shl(n_bits, self._integer(8 * self.dtype.itemsize - 1))
        flipped = self.builder.xor(self.builder.bitcast(value, self._bits), sign)
        return self.builder.bitcast(flipped, self.type)

    def _reduce(self, x: ir.Value, period: float) -> tuple[ir.Value, ir.Value]:
        """x = n period + r. Adding 1.5 * 2^mantissa rounds n and leaves it in the lowest bits."""
        magic = self.constant(1.5 * 2.0**self._mantissa)
        rounded = self.fma(x, self.constant(1 / period), magic)
        n = self.sub(rounded, magic)
        r = self.fma(n, self.constant(-period), x)
        return self.builder.bitcast(rounded, self._bits), r

    def _polynomial(self, x: ir.Value, coefficients: list[float]) -> ir.Value:
        """Estrin's scheme, whose short chains keep the processor's pipelines full."""
        terms = [self.constant(coefficient) for coefficient in coefficients]
        while len(terms) > 1:
            pairs = [self.fma(terms[k + 1], x, terms[k]) for k in range(0, len(terms) - 1, 2)]
            terms, x = pairs + terms[2 * len(pairs) :], self.mul(x, x)
        return terms[0]

    def _integer(self, value: int) -> ir.Value:
        return ir.Constant(self._bits, [self._bits.element(value)] * self.lanes)

    def _declare(self, name: str, type_: ir.Type, arity: int) -> ir.Function:
        module = self.builder.module
        signature = ir.FunctionType(type_, [type_] * arity)
        return module.globals.get(name) or ir.Function(module, signature, name)
