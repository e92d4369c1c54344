"""Float arithmetic of the vector unit, and the scalar opcodes that mean the same."""

from collections.abc import Callable
from functools import partial

from wavec.isa.semantics import floats, integers, modifiers
from wavec.isa.semantics.algebra import Algebra, Direction, Term
from wavec.isa.semantics.definition import (
    Context,
    Kind,
    define,
    define_in_context,
    define_packed,
    define_reversed,
    uniform,
)
from wavec.isa.semantics.floats import is_nan, is_zero, magnitude, negate, number

_DIRECTIONS: dict[str, Direction] = {"floor": "floor", "ceil": "ceil", "trunc": "trunc", "rndne": "rint"}


def _fused(a: Algebra, x: Term, y: Term, z: Term) -> Term:
    return a.fma(x, y, z)


def _round(a: Algebra, x: Term, direction: Direction) -> Term:
    return a.round_to_integral(x, direction)


def _fraction(c: Context, x: Term) -> Term:
    a = c.a
    fraction = floats.subtract(a, x, a.round_to_integral(x, "floor"))
    if c.chip.generation == 6:
        return fraction
    # Just below an integer the difference would round up to 1.
    return a.select(fraction == number(a, 1.0, x), fraction - 1, fraction)


def _frexp_fraction(c: Context, x: Term) -> Term:
    fraction = floats.frexp(c.a, x)[0]
    return (
        c.a.select(floats.is_infinite(c.a, x), floats.quiet(c.a, x), fraction) if c.chip.generation == 6 else fraction
    )


def _frexp_exponent(c: Context, x: Term) -> Term:
    exponent = floats.frexp(c.a, x)[1]
    if c.chip.generation == 6:
        exponent = c.a.select(floats.is_finite(c.a, x), exponent, integers.ones(32))
    return c.a.resize(exponent, min(c.a.width(x), 32))


def _define_arithmetic(width: int) -> None:
    f, short = f"f{width}", min(width, 32)
    define(f"v_add_{f} s_add_{f}", uniform(f, 2), lambda a, x, y: a.fadd(x, y))
    define(f"v_sub_{f} s_sub_{f}", uniform(f, 2), floats.subtract)
    define_reversed(f"v_subrev_{f}", like=f"v_sub_{f}")
    define(f"v_mul_{f} s_mul_{f}", uniform(f, 2), lambda a, x, y: a.fmul(x, y))
    for form in ("fma", "fmac", "fmaak", "fmamk"):
        define(f"v_{form}_{f} s_{form}_{f}", uniform(f, 3), _fused)
    for form in ("mad", "mac", "madak", "madmk"):
        define(f"v_{form}_{f}", f"z{width} <- x{width} x{width} x{width}", floats.multiply_add)
    for name, direction in _DIRECTIONS.items():
        define(f"v_{name}_{f} s_{name}_{f}", uniform(f, 1), partial(_round, direction=direction))
    define_in_context(f"v_fract_{f}", uniform(f, 1), _fraction)
    define(f"v_ldexp_{f}", f"{f} <- {f} u{short}", lambda a, x, n: a.ldexp(x, a.sign_extend(n, 32)))
    define_in_context(f"v_frexp_mant_{f}", uniform(f, 1), _frexp_fraction)
    define_in_context(f"v_frexp_exp_i{short}_{f}", f"u{short} <- {f}", _frexp_exponent)


def _compared(c: Context, x: Term) -> Term:
    """Before gfx9, minimum and maximum hand denormals on in every mode."""
    return modifiers.flush_input(c, x) if c.chip.generation >= 9 else x


def _choose_number(c: Context, x: Term, y: Term, greater: bool) -> Term:
    a = c.a
    chosen = floats.choose_number(a, _compared(c, x), _compared(c, y), greater)
    if c.chip.generation >= 12:
        return a.select(is_nan(a, chosen), floats.quiet(a, chosen), chosen)
    if c.mode.ieee:
        for operand in (y, x):
            chosen = a.select(floats.is_signalling(a, operand), floats.quiet(a, operand), chosen)
    return chosen


def _choose_or_nan(c: Context, x: Term, y: Term, greater: bool) -> Term:
    return floats.choose_or_nan(c.a, _compared(c, x), _compared(c, y), greater)


def _median(c: Context, x: Term, y: Term, z: Term) -> Term:
    a = c.a
    least = _choose_number(c, _choose_number(c, x, y, greater=False), z, greater=False)
    x, y, z = (_compared(c, operand) for operand in (x, y, z))
    greatest = partial(floats.ordered_choice, a, greater=True)
    top = greatest(greatest(x, y), z)
    middle = a.select(a.fequal(top, x), greatest(y, z), a.select(a.fequal(top, y), greatest(x, z), greatest(x, y)))
    return a.select(is_nan(a, x) | is_nan(a, y) | is_nan(a, z), least, middle)


def _define_choices(low: str, high: str, choose: Callable[..., Term], width: int) -> None:
    def twice(c: Context, x: Term, y: Term, z: Term, first: str, second: str) -> Term:
        return choose(c, choose(c, x, y, first == high), z, second == high)

    binary, ternary = uniform(f"x{width}", 2), uniform(f"x{width}", 3)
    for name, other in ((low, high), (high, low)):
        define_in_context(f"v_{name}_f{width} s_{name}_f{width}", binary, partial(choose, greater=name == high))
        define_in_context(f"v_{name}3_f{width}", ternary, partial(twice, first=name, second=name))
        define_in_context(f"v_{name}{other}_f{width}", ternary, partial(twice, first=name, second=other))


def _zero_wins(a: Algebra, x: Term, y: Term, if_zero: Term, otherwise: Term) -> Term:
    """Direct3D 9's rule: zero times anything, even infinity or NaN, is zero."""
    return a.select(is_zero(a, x) | is_zero(a, y), if_zero, otherwise)


def _legacy_product(a: Algebra, x: Term, y: Term) -> Term:
    return _zero_wins(a, x, y, 0, a.fmul(x, y))


def _lighting_product(a: Algebra, x: Term, y: Term, z: Term) -> Term:
    lowest = a.constant(floats.sign_bit(32) | floats.infinity(32) - 1, 32)
    return a.select(a.fless(lowest, y) & a.fless(number(a, 0.0, z), z), _legacy_product(a, x, y), lowest)


def _cube_map(a: Algebra, x: Term, y: Term, z: Term, output: str) -> Term:
    """The face that a direction points at, the coordinates on that face, and twice the major axis."""

    def at_least(first: Term, second: Term) -> Term:
        return a.fless(magnitude(a, second), magnitude(a, first)) | a.fequal(magnitude(a, first), magnitude(a, second))

    def by_sign(axis: Term, positive: Term, negative: Term) -> Term:
        return a.select(a.fless(axis, number(a, 0.0, axis)), negative, positive)

    on_x, on_y, on_z = {
        "id": [by_sign(v, number(a, 2.0 * n, v), number(a, 2.0 * n + 1, v)) for n, v in enumerate((x, y, z))],
        "sc": [by_sign(x, negate(a, z), z), x, by_sign(z, x, negate(a, x))],
        "tc": [negate(a, y), by_sign(y, z, negate(a, z)), negate(a, y)],
        "ma": [a.fadd(axis, axis) for axis in (x, y, z)],
    }[output]
    return a.select(at_least(z, x) & at_least(z, y), on_z, a.select(at_least(y, x), on_y, on_x))


def _mixed(c: Context, *registers: Term, fused: bool) -> Term:
    """op_sel_hi says which sources are halves, and op_sel which half. The unfused kind flushes them in every mode."""
    instruction, operands = c.instruction, []
    for index, x in enumerate(registers):
        if instruction.op_sel_hi >> index & 1:
            x = integers.half(c.a, x, instruction.op_sel >> index & 1)
        x = modifiers.float_source(
            c, "f" if fused else "z", x, instruction.neg >> index & 1, instruction.abs >> index & 1
        )
        operands.append(x if c.a.width(x) == 32 else c.a.convert(x, 32))
    return c.a.fma(*operands) if fused else floats.multiply_add(c.a, *operands)


def _mixed_to_half(c: Context, x: Term, y: Term, z: Term, old: Term, fused: bool, start: int) -> Term:
    result = c.a.convert(_mixed(c, x, y, z, fused=fused), 16)
    return integers.insert(c.a, old, modifiers.float_result(c, Kind("f" if fused else "z", 16), result), start, 16)


for _width in (16, 32, 64):
    _define_arithmetic(_width)
    _define_choices("min", "max", _choose_number, _width)
    _define_choices("minimum", "maximum", _choose_or_nan, _width)
    define_in_context(f"v_med3_f{_width}", uniform(f"x{_width}", 3), _median)
for _name in ("add", "mul", "fma", "fmac", "min", "max", "minimum", "maximum", "minimum3", "maximum3"):
    define_packed(f"v_pk_{_name}_f16", like=f"v_{_name}_f16")
for _name in ("add", "mul", "fma"):
    define_packed(f"v_pk_{_name}_f32", like=f"v_{_name}_f32")
for _name, _is_fused in (("fma", True), ("mad", False)):
    define_in_context(f"v_{_name}_mix_f32", "f32 <- u32 u32 u32", partial(_mixed, fused=_is_fused))
    for _half, _start in (("lo", 0), ("hi", 16)):
        _compute = partial(_mixed_to_half, fused=_is_fused, start=_start)
        define_in_context(f"v_{_name}_mix{_half}_f16", "u32 <- u32 u32 u32 d", _compute)
for _name in ("id", "sc", "tc", "ma"):
    define(f"v_cube{_name}_f32", uniform("f32", 3), partial(_cube_map, output=_name))

define("v_fma_legacy_f16", uniform("f16", 3), _fused)
define("v_mad_legacy_f16", uniform("z16", 3), floats.multiply_add)
define("v_mul_dx9_zero_f32", uniform("f32", 2), _legacy_product)
define(
    "v_fma_dx9_zero_f32 v_fmac_dx9_zero_f32",
    uniform("f32", 3),
    lambda a, x, y, z: _zero_wins(a, x, y, z, a.fma(x, y, z)),
)
define(
    "v_mad_legacy_f32 v_mac_legacy_f32",
    uniform("z32", 3),
    lambda a, x, y, z: a.fadd(floats.flush(a, _legacy_product(a, x, y)), z),
)
define("v_mullit_f32", uniform("f32", 3), _lighting_product)
define("v_min_legacy_f32", uniform("x32", 2), lambda a, x, y: a.select(a.fless(x, y), x, y))
define("v_max_legacy_f32", uniform("x32", 2), lambda a, x, y: a.select(a.fless(y, x) | a.fequal(x, y), x, y))
