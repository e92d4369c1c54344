"""What the float operations of the IR compute, on floats of 16, 32 and 64 bits whose denormals are kept."""

from collections.abc import Callable
from functools import partial

import numpy as np

from wavec.ir import ops
from wavec.isa.semantics import floats, integers
from wavec.isa.semantics.algebra import Algebra, Direction
from wavec.isa.semantics.algebra import Term as Bits
from wavec.isa.semantics.arrays import as_bits, as_float
from wavec.isa.semantics.floats import is_nan, magnitude, sign

# These work on the bits alone: they neither flush nor touch a NaN's payload.
SIGN_MEANINGS: dict[int, Callable[..., Bits]] = {
    ops.FNEG: floats.negate,
    ops.FABS: magnitude,
    ops.COPYSIGN: lambda a, x, y: magnitude(a, x) | sign(a, y),
}

COMPARISONS: dict[int, Callable[[Algebra, Bits, Bits], Bits]] = {
    ops.FOEQ: lambda a, x, y: a.fequal(x, y),
    ops.FONE: lambda a, x, y: ~(a.fequal(x, y) | is_nan(a, x) | is_nan(a, y)),
    ops.FOLT: lambda a, x, y: a.fless(x, y),
    ops.FOLE: lambda a, x, y: ~(a.fless(y, x) | is_nan(a, x) | is_nan(a, y)),
    ops.FORD: lambda a, x, y: ~(is_nan(a, x) | is_nan(a, y)),
    ops.FUNO: lambda a, x, y: is_nan(a, x) | is_nan(a, y),
    ops.FUEQ: lambda a, x, y: a.fequal(x, y) | is_nan(a, x) | is_nan(a, y),
    ops.FUNE: lambda a, x, y: ~a.fequal(x, y),
    ops.FULT: lambda a, x, y: a.fless(x, y) | is_nan(a, x) | is_nan(a, y),
    ops.FULE: lambda a, x, y: ~a.fless(y, x),
}


def _library_function(name: str, function: Callable[..., Bits]) -> Callable[..., Bits]:
    """One that proofs know nothing about, and that tests compute in double precision."""

    def compute(*operands: Bits) -> Bits:
        values = [as_float(operand) for operand in operands]
        return as_bits(function(*(value.astype(np.float64) for value in values)).astype(values[0].dtype))

    return lambda a, *operands: a.opaque(f"ir.{name}", a.width(operands[0]), compute, *operands)


def _rounding(direction: Direction) -> Callable[..., Bits]:
    return lambda a, x: a.round_to_integral(x, direction)


def _round_half_away(a: Algebra, x: Bits) -> Bits:
    size = magnitude(a, x)
    below, above = a.round_to_integral(size, "floor"), a.round_to_integral(size, "ceil")
    return a.select(a.fless(floats.subtract(a, size, below), floats.number(a, 0.5, x)), below, above) | sign(a, x)


def _ldexp(a: Algebra, x: Bits, exponent: Bits) -> Bits:
    if a.width(exponent) > 32:
        return a.ldexp(x, a.resize(integers.saturate(a, exponent, 32, signed=True), 32))
    return a.ldexp(x, a.sign_extend(exponent, 32))


def _choose_unless_signalling(a: Algebra, x: Bits, y: Bits, greater: bool) -> Bits:
    signals = floats.is_signalling(a, x) | floats.is_signalling(a, y)
    return a.select(signals, floats.default_nan(a.width(x)), floats.choose_number(a, x, y, greater))


ARITHMETIC: dict[int, Callable[..., Bits]] = {
    ops.FADD: lambda a, x, y: a.fadd(x, y),
    ops.FSUB: floats.subtract,
    ops.FMUL: lambda a, x, y: a.fmul(x, y),
    ops.FDIV: lambda a, x, y: a.fdiv(x, y),
    ops.FMA: lambda a, x, y, z: a.fma(x, y, z),
    ops.FMULADD: lambda a, x, y, z: a.fma(x, y, z),
    ops.FMAD: floats.multiply_add,
    ops.MINNUM: partial(floats.choose_number, greater=False),
    ops.MAXNUM: partial(floats.choose_number, greater=True),
    ops.MINIMUMNUM: partial(floats.choose_number, greater=False),
    ops.MAXIMUMNUM: partial(floats.choose_number, greater=True),
    ops.MINIMUM: partial(floats.choose_or_nan, greater=False),
    ops.MAXIMUM: partial(floats.choose_or_nan, greater=True),
    ops.FLOOR: _rounding("floor"),
    ops.CEIL: _rounding("ceil"),
    ops.FTRUNC: _rounding("trunc"),
    ops.RINT: _rounding("rint"),
    ops.ROUND: _round_half_away,
    ops.CANONICALIZE: lambda a, x: x,
    ops.LDEXP: _ldexp,
    ops.FREM: _library_function("frem", np.fmod),
    ops.SQRT: _library_function("sqrt", np.sqrt),
    ops.EXP: _library_function("exp", np.exp),
    ops.EXP2: _library_function("exp2", np.exp2),
    ops.EXP10: _library_function("exp10", partial(np.power, 10.0)),
    ops.LOG: _library_function("log", np.log),
    ops.LOG2: _library_function("log2", np.log2),
    ops.LOG10: _library_function("log10", np.log10),
    ops.SIN: _library_function("sin", np.sin),
    ops.COS: _library_function("cos", np.cos),
    ops.POW: _library_function("pow", np.power),
}

# The second meaning of the operations that LLVM gives a choice. FMULADD's is a product and then a sum.
SIGNALLING_GIVES_NAN: dict[int, Callable[..., Bits]] = {
    ops.MINNUM: partial(_choose_unless_signalling, greater=False),
    ops.MAXNUM: partial(_choose_unless_signalling, greater=True),
}


def overflows_integer(a: Algebra, x: Bits, width: int, signed: bool) -> Bits:
    whole = a.convert(a.round_to_integral(x, "trunc"), 64)
    least = -(1 << width - 1) if signed else 0
    return a.fless(whole, floats.number(a, least, whole)) | ~a.fless(
        whole, floats.number(a, least + (1 << width), whole)
    )
