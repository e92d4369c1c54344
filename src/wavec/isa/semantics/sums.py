"""Dot products and sums of absolute differences."""

from functools import partial

from wavec.isa.semantics import floats, integers, modifiers
from wavec.isa.semantics.algebra import Algebra, Term
from wavec.isa.semantics.conversions import from_bfloat, to_bfloat
from wavec.isa.semantics.definition import Context, Kind, define, define_in_context, uniform
from wavec.isa.semantics.integers import field, fields
from wavec.isa.semantics.vector_integer import clamped

_TERNARY = uniform("u32", 3)


def _integer_elements(c: Context, index: int, x: Term, length: int, letters: str) -> list[Term]:
    """With the letters "iu", a source's neg bit says whether it is signed."""
    signed = bool(c.instruction.neg >> index & 1) if letters == "iu" else letters == "i"
    if length == 16:
        halves = (modifiers.packed_source(c, Kind("u", 16), index, x, high) for high in (0, 1))
        return [c.a.extend(half, 32, signed) for half in halves]
    return fields(c.a, x, length, signed)


def _integer_dot(c: Context, x: Term, y: Term, total: Term, length: int, letters: str) -> Term:
    def dot(total: Term, *factors: Term) -> Term:
        count = len(factors) // 2
        return sum((factors[n] * factors[count + n] for n in range(count)), total)

    factors = _integer_elements(c, 0, x, length, letters) + _integer_elements(c, 1, y, length, letters)
    return clamped(c, letters != "u", dot, total, *factors)


def float_dot(a: Algebra, xs: list[Term], ys: list[Term], total: Term) -> Term:
    """Of 32-bit floats whose products are exact. The manuals leave the rounding between the steps open."""
    for x, y in zip(xs, ys, strict=True):
        total = a.fma(x, y, total)
    return total


def _half_dot(a: Algebra, xs: list[Term], ys: list[Term], total: Term) -> Term:
    return float_dot(a, [a.convert(x, 32) for x in xs], [a.convert(y, 32) for y in ys], total)


def _bfloat_dot(a: Algebra, xs: list[Term], ys: list[Term], total: Term) -> Term:
    xs, ys = ([floats.flush(a, from_bfloat(a, element)) for element in pair] for pair in (xs, ys))
    return floats.flush(a, float_dot(a, xs, ys, floats.flush(a, total)))


def _differences(a: Algebra, x: Term, reference: Term, length: int, masked: bool = False) -> Term:
    """If masked, the elements that are 0 in the reference do not count."""
    total = a.constant(0, 32)
    for p, q in zip(fields(a, x, length), fields(a, reference, length), strict=True):
        distance = a.select(a.less(p, q), q - p, p - q)
        total = total + (a.select(q == 0, 0, distance) if masked else distance)
    return total


def _sad(c: Context, x: Term, y: Term, total: Term, length: int, masked: bool = False, shift: int = 0) -> Term:
    return clamped(c, False, lambda x, y: x + y, _differences(c.a, x, y, length, masked) << shift, total)


def _sliding_sads(c: Context, window: Term, reference: Term, totals: list[Term], masked: bool) -> list[Term]:
    a = c.a
    sums = [_differences(a, a.resize(field(a, window, 8 * n, 32), 32), reference, 8, masked) for n in range(4)]
    return [
        clamped(c, False, lambda x, y: x + y, a.resize(each, a.width(total)), total)
        for each, total in zip(sums, totals, strict=True)
    ]


def _packed_sliding_sads(c: Context, window: Term, reference: Term, totals: Term, masked: bool) -> Term:
    sums = _sliding_sads(c, window, reference, [c.a.resize(total, 16) for total in fields(c.a, totals, 16)], masked)
    return integers.pack([c.a.resize(each, 64) for each in sums], 16)


for _length in (4, 8, 16):
    for _result, _letters in (("i32", "i"), ("u32", "u"), ("i32", "iu")):
        _suffix = f"_{_result}_{_letters}{_length}"
        _names = f"v_dot{32 // _length}{_suffix} v_dot{32 // _length}c{_suffix}"
        define_in_context(_names, _TERNARY, partial(_integer_dot, length=_length, letters=_letters))
define("v_dot2_f32_f16 v_dot2acc_f32_f16", "f32 <- p32 p32 f32", _half_dot)
define("v_dot2_f32_bf16 v_dot2acc_f32_bf16 v_dot2c_f32_bf16", "x32 <- p32 p32 x32", _bfloat_dot)
define("v_dot2_f16_f16", "x16 <- p32 p32 x16", lambda a, x, y, z: a.convert(_half_dot(a, x, y, a.convert(z, 32)), 16))
define(
    "v_dot2_bf16_bf16", "u16 <- p32 p32 x16", lambda a, x, y, z: to_bfloat(a, _bfloat_dot(a, x, y, from_bfloat(a, z)))
)

for _length in (8, 16, 32):
    define_in_context(f"v_sad_u{_length}", _TERNARY, partial(_sad, length=_length))
define_in_context("v_sad_hi_u8", _TERNARY, partial(_sad, length=8, shift=16))
define_in_context("v_msad_u8", _TERNARY, partial(_sad, length=8, masked=True))
define_in_context("v_qsad_pk_u16_u8", "u64 <- u64 u32 u64", partial(_packed_sliding_sads, masked=False))
define_in_context("v_mqsad_pk_u16_u8", "u64 <- u64 u32 u64", partial(_packed_sliding_sads, masked=True))
define_in_context("v_mqsad_u32_u8", "w <- u64 u32 w", partial(_sliding_sads, masked=True))
