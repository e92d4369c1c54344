"""Square roots and their reciprocals."""

from wavec.backend.legalise import bfloats
from wavec.backend.legalise.conversions import extend, truncate
from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.parts import from_words
from wavec.backend.legalise.reals import (
    KEEPS_BOTH,
    PLUS_INFINITY,
    ZEROS,
    fma,
    hardware,
    is_in_class,
    ldexp,
    least_exponent,
    may_be_denormal,
    minus,
    real,
    scaled_if,
    times,
    top_word,
)
from wavec.ir import ops
from wavec.ir.types import BF16, F32, F64
from wavec.ir.values import Value
from wavec.native import Final
from wavec.optimise.builder import boolean, word

ONE_ULP: Final = 10  # as `Value.imm` gives it


def square_root(b: Lowering, value: Value) -> Value:
    x, type = value.args[0], value.type
    if type is F64:
        root = _of_double(b, x, value.flags)
    elif type is F32 and value.imm < ONE_ULP and not value.flags & ops.AFN:
        root = _correctly_rounded(b, x)
    else:  # for a 16-bit type, a float's ULP is as good as the half instruction
        root = _estimate(b, "sqrt", x if b.computes_in(type) else extend(b, F32, x), value.flags)
        root = bfloats.rounded(b, root, True) if type is BF16 else truncate(b, type, root)
    b.roots[root] = value
    return root


def reciprocal_root(b: Lowering, x: Value, flags: int) -> Value:
    """Within about one ULP."""
    if x.type is not F64:
        return _estimate(b, "rsq", x, flags)
    estimate = hardware(b, "rsq", [x])
    error = fma(b, minus(b, b.binary(ops.FMUL, x, estimate)), estimate, real(F64, 1))
    series = fma(b, error, real(F64, 0.375), real(F64, 0.5))
    refined = fma(b, b.binary(ops.FMUL, estimate, error), series, estimate)
    return refined if flags & ops.NINF else b.select(is_in_class(b, x, ZEROS | PLUS_INFINITY), estimate, refined)


def _estimate(b: Lowering, stem: str, x: Value, flags: int) -> Value:
    if flags & ops.AFN or not may_be_denormal(b, x):
        return hardware(b, stem, [x])
    tiny = b.compare(ops.FOLT, x, real(F32, 2.0**-126))
    return scaled_if(b, tiny, hardware(b, stem, [scaled_if(b, tiny, x, 32)]), -16 if stem == "sqrt" else 16)


def _correctly_rounded(b: Lowering, x: Value) -> Value:
    """The estimate or a neighbour is right. The sign of x - estimate * neighbour says which (Tuckerman's test)."""
    tiny = b.compare(ops.FOLT, x, real(F32, 2.0**-64)) if least_exponent(x) < -78 else boolean(False)
    x = scaled_if(b, tiny, x, 64)  # so that no residual underflows
    estimate = hardware(b, "sqrt", [x])
    below = from_words(b, F32, [b.with_constant(ops.ADD, top_word(b, estimate), -1)])
    above = from_words(b, F32, [b.with_constant(ops.ADD, top_word(b, estimate), 1)])
    # Zeros, infinities and NaNs pass neither test.
    too_high = b.compare(ops.FOLE, fma(b, minus(b, below), estimate, x), real(F32, 0))
    too_low = b.compare(ops.FOLT, real(F32, 0), fma(b, minus(b, above), estimate, x))
    return scaled_if(b, tiny, b.select(too_low, above, b.select(too_high, below, estimate)), -32)


def _of_double(b: Lowering, x: Value, flags: int) -> Value:
    """A step of Goldschmidt's iteration, then Newton's: once for one ULP, and twice to round correctly."""
    is_exact = not flags & ops.AFN
    shift = word(0)
    if (is_exact or b.target.denormals(F64) != KEEPS_BOTH) and least_exponent(x) < -767:
        tiny = b.compare(ops.SLT, top_word(b, x), top_word(b, real(F64, 2.0**-767)))
        shift = b.select(tiny, word(-128), word(0))
        x = scaled_if(b, tiny, x, 256)
    inverse = hardware(b, "rsq", [x])
    root, half = b.binary(ops.FMUL, x, inverse), times(b, inverse, 0.5)
    error = fma(b, minus(b, half), root, real(F64, 0.5))
    root = fma(b, root, error, root)
    if is_exact:
        half = fma(b, half, error, half)
    for _ in range(2 if is_exact else 1):
        root = fma(b, fma(b, minus(b, root), root, x), half, root)
    return b.select(is_in_class(b, x, ZEROS | PLUS_INFINITY), x, ldexp(b, root, shift))
