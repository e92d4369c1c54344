"""Approximate functions. The hardware is within about one ULP; these give the nearest float."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from wavec.isa.semantics import floats
from wavec.isa.semantics.algebra import Algebra, Term
from wavec.isa.semantics.arrays import as_bits, as_float
from wavec.isa.semantics.definition import Context, define, define_in_context, uniform

_PIECE_BITS = 53
_TWO_OVER_PI_BITS = 1201  # as many as the hardware holds


def _sine_of_turns(turns: Term) -> Term:
    """Folds the angle into a quarter turn exactly, so that the zeros are exact."""
    angle = turns - np.rint(turns)
    folded = np.where(np.abs(angle) > 0.25, np.copysign(0.5, angle) - angle, angle)
    return np.where(turns == 0, turns, np.sin(2 * np.pi * folded))


FUNCTIONS: dict[str, Callable[[Term], Term]] = {
    "rcp": np.reciprocal,
    "sqrt": np.sqrt,
    "rsq": lambda x: 1 / np.sqrt(x),
    "exp": np.exp2,
    "log": np.log2,
    "sin": _sine_of_turns,
    "cos": lambda turns: _sine_of_turns(0.25 - np.abs(turns - np.rint(turns))),
}


def approximate(a: Algebra, x: Term, name: str) -> Term:
    def compute(bits: Term) -> Term:
        value = as_float(bits)
        return as_bits(FUNCTIONS[name](value.astype(np.float64)).astype(value.dtype))

    return a.opaque(name, a.width(x), compute, x)


def _periodic(c: Context, x: Term, name: str) -> Term:
    """Before gfx9, an angle of more than 256 turns counts as 0."""
    a = c.a
    if c.chip.generation < 9:
        x = a.select(floats.is_finite(a, x) & a.fless(floats.number(a, 256.0, x), floats.magnitude(a, x)), 0, x)
    return approximate(a, x, name)


def _without_infinity(a: Algebra, x: Term, name: str, to_zero: bool) -> Term:
    result = approximate(a, x, name)
    if to_zero:
        return a.select(floats.is_infinite(a, result), floats.sign(a, result), result)
    return floats.finite_limit(a, result)


@cache
def _two_over_pi() -> int:
    """Its first bits after the point, by Machin's formula."""
    unit = 1 << _TWO_OVER_PI_BITS + 64

    def arc_cotangent(x: int) -> int:
        return sum((-1) ** (n >> 1 & 1) * (unit // (n * x**n)) for n in range(1, 600, 2))

    return (2 * unit << _TWO_OVER_PI_BITS) // (16 * arc_cotangent(5) - 4 * arc_cotangent(239))


@cache
def _pieces_of_two_over_pi() -> Term:
    """The 53 bits that start at each place, as numbers; the last is 0."""
    padded = _two_over_pi() << _PIECE_BITS
    places = range(_TWO_OVER_PI_BITS, -1, -1)
    return np.array([padded >> place & (1 << _PIECE_BITS) - 1 for place in places], np.float64)


def _reduction_factor(x: Term, segment: Term) -> Term:
    """A piece of 2/pi, past the bits that only add whole turns to its product with `x`."""
    exponent = (x >> 52 & 0x7FF).astype(np.int32)
    place = (segment & 31).astype(np.int32) * _PIECE_BITS + np.maximum(exponent - 1077, 0)
    piece = _pieces_of_two_over_pi()[np.minimum(place, _TWO_OVER_PI_BITS)]
    return as_bits(np.ldexp(piece, np.where(exponent >= 1968, 128, 0) - _PIECE_BITS - place))


for _kind in ("f16", "z32", "f64"):
    _type = f"f{_kind[1:]}"
    for _name in ("rcp", "sqrt", "rsq", "exp", "log"):
        define(f"v_{_name}_{_type} v_s_{_name}_{_type}", uniform(_kind, 1), partial(approximate, name=_name))
    for _name in ("sin", "cos"):
        define_in_context(f"v_{_name}_{_type}", uniform(_type, 1), partial(_periodic, name=_name))
    for _name in ("rcp", "rsq", "log"):
        define(f"v_{_name}_clamp_{_type}", uniform(_kind, 1), partial(_without_infinity, name=_name, to_zero=False))
for _name in ("rcp", "rsq"):
    define(f"v_{_name}_legacy_f32", uniform("z32", 1), partial(_without_infinity, name=_name, to_zero=True))
for _name in ("exp", "log"):
    define(f"v_{_name}_legacy_f32", uniform("z32", 1), partial(approximate, name=_name))
define("v_rcp_iflag_f32", uniform("z32", 1), partial(approximate, name="rcp"))
define("v_trig_preop_f64", "f64 <- f64 u32", lambda a, x, n: a.opaque("trig_preop", 64, _reduction_factor, x, n))
