"""The three helpers of IEEE division: scale the operands, undo the scaling, and mend the special cases."""

import numpy as np

from wavec.isa.semantics import floats
from wavec.isa.semantics.algebra import Algebra, Term
from wavec.isa.semantics.arrays import as_bits, as_float
from wavec.isa.semantics.definition import define, uniform
from wavec.isa.semantics.floats import biased_exponent, is_infinite, is_nan, is_zero
from wavec.isa.semantics.fused import scaled_multiply_add

# By width: the exponent of the scale factor, and the gap between the operands' exponents that risks an overflow.
_SCALE = {32: 64, 64: 128}
_WIDE_GAP = {32: 96, 64: 768}


def _scale(a: Algebra, x: Term, denominator: Term, numerator: Term) -> tuple[Term, Term]:
    """`x` is one of the two operands. The flag says that only one of them is scaled, so the quotient is too."""
    width = a.width(x)
    bias, up = floats.bias(width), a.constant(_SCALE[width], 32)
    gap = biased_exponent(a, numerator) - biased_exponent(a, denominator)
    huge_quotient = ~a.less(gap, _WIDE_GAP[width], signed=True)
    tiny_quotient = a.less(gap, 2 - bias, signed=True)
    tiny_reciprocal = ~a.less(biased_exponent(a, denominator), 2 * bias - 1)
    tiny_numerator = a.less(biased_exponent(a, numerator), floats.FRACTION_BITS[width] + 2)
    cases = [
        (huge_quotient, a.select(x == denominator, up, 0)),
        (floats.is_tiny(a, denominator), up),
        (tiny_reciprocal & tiny_quotient, a.select(x == denominator, -up, 0)),
        (tiny_reciprocal, -up),
        (tiny_quotient, a.select(x == numerator, up, 0)),
        (tiny_numerator, up),
    ]
    exponent = a.constant(0, 32)
    for applies, chosen in reversed(cases):
        exponent = a.select(applies, chosen, exponent)
    undefined = is_zero(a, numerator) | is_zero(a, denominator)
    scaled = a.select(undefined, floats.default_nan(width), a.ldexp(x, exponent))
    return scaled, ~undefined & (huge_quotient | tiny_quotient)


def _unscale(a: Algebra, x: Term, y: Term, quotient: Term, was_scaled: Term) -> Term:
    """The size of the quotient tells which way it was scaled."""

    def compute(x: Term, y: Term, z: Term, exponent: Term) -> Term:
        return as_bits(scaled_multiply_add(as_float(x), as_float(y), as_float(z), exponent.view(np.int32)))

    width = a.width(x)
    up = a.constant(_SCALE[width], 32)
    exponent = a.select(a.less(biased_exponent(a, quotient), floats.bias(width) + 1), -up, up)
    return a.opaque("div_fmas", width, compute, x, y, quotient, a.select(was_scaled, exponent, 0))


def _fix_up(a: Algebra, quotient: Term, denominator: Term, numerator: Term) -> Term:
    width = a.width(quotient)
    gap = biased_exponent(a, numerator) - biased_exponent(a, denominator)
    underflows = a.less(gap, -floats.bias(width) - floats.FRACTION_BITS[width] - 1, signed=True)
    size = a.select(is_nan(a, quotient), floats.infinity(width), floats.magnitude(a, quotient))
    gives_zero = is_infinite(a, denominator) | is_zero(a, numerator)
    gives_infinity = is_zero(a, denominator) | is_infinite(a, numerator)
    size = a.select(gives_infinity, floats.infinity(width), a.select(gives_zero | underflows, 0, size))
    result = size | floats.sign(a, denominator ^ numerator)
    result = a.select(gives_zero & gives_infinity, floats.default_nan(width), result)
    for operand in (denominator, numerator):
        result = a.select(is_nan(a, operand), floats.quiet(a, operand), result)
    return result


for _width in (32, 64):
    _f, _x = f"f{_width}", f"x{_width}"
    define(f"v_div_scale_{_f}", f"{_f} c <- {_f} {_f} {_f}", _scale)
    define(f"v_div_fmas_{_f}", f"{_f} <- {_x} {_x} {_x} c", _unscale)
    define(f"v_div_fixup_{_f}", uniform(_f, 3), _fix_up)
define("v_div_fixup_f16 v_div_fixup_legacy_f16", uniform("f16", 3), _fix_up)
