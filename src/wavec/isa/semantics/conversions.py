"""Conversions between integers and floats of 16 bits and more, and the packing of their results."""

from collections.abc import Callable
from functools import partial

from wavec.isa.semantics import floats, integers, modifiers
from wavec.isa.semantics.algebra import Algebra, Term
from wavec.isa.semantics.definition import Context, define, define_in_context
from wavec.isa.semantics.integers import field, join, saturate


def to_bfloat(a: Algebra, x: Term) -> Term:
    rounded = x + 0x7FFF + field(a, x, 16, 1)
    return integers.half(a, a.select(floats.is_nan(a, x), floats.quiet(a, x), rounded), high=True)


def from_bfloat(a: Algebra, x: Term) -> Term:
    return a.resize(x, 32) << 16


def _to_half(c: Context, x: Term) -> Term:
    result = c.a.convert(x, 16)
    if c.mode.fp16_overflow:
        return c.a.select(floats.is_finite(c.a, x), floats.finite_limit(c.a, result), result)
    return result


def _half_of_pair(c: Context, x: Term) -> Term:
    return modifiers.clamped_float(c, modifiers.flush_output(c, x))


def _to_half_towards_zero(c: Context, x: Term) -> Term:
    a = c.a
    nearest = a.convert(x, 16)
    rounded_away = a.fless(floats.magnitude(a, x), floats.magnitude(a, a.convert(nearest, 32)))
    return _half_of_pair(c, nearest - a.resize(rounded_away, 16))


def _normalised(a: Algebra, x: Term, signed: bool) -> Term:
    """Maps [-1, 1] or [0, 1] onto the 16-bit integers."""
    wide = a.convert(x, 64)
    scaled = a.round_to_integral(a.fmul(wide, floats.number(a, integers.ones(16 - signed), wide)), "rint")
    result = a.float_to_integer(scaled, 16, signed)
    return a.select(result == 0x8000, 0x8001, result) if signed else result


def _define_pair(names: str, source: str, convert: Callable[[Context, Term], Term]) -> None:
    define_in_context(names, f"u32 <- {source} {source}", lambda c, x, y: join(c.a, convert(c, x), convert(c, y)))


def _define_integer_conversions(letter: str) -> None:
    signed, short = letter == "i", f"{letter}16"

    def define_both_ways(integer: int, real: int) -> None:
        there, back = f"cvt_{letter}{integer}_f{real}", f"cvt_f{real}_{letter}{integer}"
        define(f"v_{there} s_{there}", f"u{integer} <- f{real}", lambda a, x: a.float_to_integer(x, integer, signed))
        define(f"v_{back} s_{back}", f"f{real} <- u{integer}", lambda a, x: a.integer_to_float(x, real, signed))

    def narrowed(c: Context, x: Term) -> Term:
        return c.a.resize(saturate(c.a, c.a.extend(x, 64, signed), 16, signed), 16)

    def shifted_bytes(a: Algebra, x: Term, y: Term, amount: Term) -> Term:
        parts = [saturate(a, integers.shift_right(a, v, amount, signed=True), 8, signed) & 255 for v in (x, y)]
        return a.resize(integers.pack(parts, 8), 16)

    define_both_ways(16, 16)
    define_both_ways(32, 32)
    define_both_ways(32, 64)
    define(f"v_cvt_{letter}32_{short}", "u32 <- u16", lambda a, x: a.extend(x, 32, signed))
    define(f"v_cvt_norm_{short}_f16", "u16 <- f16", partial(_normalised, signed=signed))
    define(f"v_ashr_pk_{letter}8_i32", "u16 <- u32 u32 u32", shifted_bytes)
    _define_pair(f"v_cvt_pk_{short}_{letter}32", "u32", narrowed)
    _define_pair(f"v_cvt_pk_{short}_f32", "f32", lambda c, x: c.a.float_to_integer(x, 16, signed))
    for source in ("f16", "f32"):
        _define_pair(f"v_cvt_pk_norm_{short}_{source}", source, lambda c, x: _normalised(c.a, x, signed))


def _from_byte(a: Algebra, x: Term, index: int) -> Term:
    return a.integer_to_float(field(a, x, 8 * index, 8), 32, signed=False)


def _into_byte(a: Algebra, x: Term, index: Term, word: Term) -> Term:
    byte = a.resize(a.float_to_integer(a.round_to_integral(x, "rint"), 8, signed=False), 32)
    start = (index & 3) << 3
    return word & ~(a.constant(255, 32) << start) | byte << start


def _floor_to_integer(a: Algebra, x: Term) -> Term:
    return a.float_to_integer(a.round_to_integral(x, "floor"), 32, signed=True)


def _sixteenths(a: Algebra, x: Term) -> Term:
    whole = a.integer_to_float(field(a, x, 0, 4, signed=True), 32, signed=True)
    return a.fmul(whole, floats.number(a, 1 / 16, whole))


def _saturated_bytes(a: Algebra, x: Term) -> Term:
    halves = integers.fields(a, x, 16, signed=True)
    return a.resize(integers.pack([saturate(a, half, 8, signed=False) for half in halves], 8), 16)


_define_integer_conversions("u")
_define_integer_conversions("i")
for _index in range(4):
    define(f"v_cvt_f32_ubyte{_index}", "f32 <- u32", partial(_from_byte, index=_index))

define_in_context("v_cvt_f16_f32 s_cvt_f16_f32", "f16 <- f32", _to_half)
define("v_cvt_f32_f16 s_cvt_f32_f16", "f32 <- f16", lambda a, x: a.convert(x, 32))
define_in_context(
    "s_cvt_hi_f32_f16",
    "f32 <- u32",
    lambda c, x: c.a.convert(modifiers.flush_input(c, integers.half(c.a, x, high=True)), 32),
)
define("v_cvt_f32_f64", "f32 <- f64", lambda a, x: a.convert(x, 32))
define("v_cvt_f64_f32", "f64 <- f32", lambda a, x: a.convert(x, 64))
define("v_cvt_f32_bf16", "x32 <- x16", from_bfloat)
define("v_cvt_floor_i32_f32", "u32 <- f32", _floor_to_integer)
define("v_cvt_nearest_i32_f32", "u32 <- f32", lambda a, x: _floor_to_integer(a, a.fadd(x, floats.number(a, 0.5, x))))
define("v_cvt_off_f32_i4", "f32 <- u32", _sixteenths)
define("v_cvt_pk_u8_f32", "u32 <- f32 u32 u32", _into_byte)
define("v_cvt_pkaccum_u8_f32", "u32 <- f32 u32 d", _into_byte)
define("v_sat_pk_u8_i16", "u16 <- u32", _saturated_bytes)
_define_pair("v_cvt_pk_rtz_f16_f32 s_cvt_pk_rtz_f16_f32", "f32", _to_half_towards_zero)
_define_pair("v_cvt_pk_f16_f32", "f32", lambda c, x: _half_of_pair(c, _to_half(c, x)))
_define_pair("v_cvt_pk_bf16_f32", "x32", lambda c, x: to_bfloat(c.a, x))
_define_pair("v_pack_b32_f16", "f16", modifiers.clamped_float)
