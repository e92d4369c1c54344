"""Float division, at the accuracy that its flags and !fpmath ask for.

What depends only on the divisor is made first and alone, so that divisions by one value share it.
"""

import math

from wavec.backend.legalise import bfloats
from wavec.backend.legalise.conversions import extend, truncate
from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.reals import (
    INFINITIES,
    KEEPS_BOTH,
    KEEPS_RESULTS,
    exponent_of,
    fma,
    hardware,
    is_in_class,
    ldexp,
    mantissa_of,
    max_exponent,
    minus,
    number_of,
    real,
    scaled_if,
    top_word,
    with_top_word,
)
from wavec.backend.legalise.roots import ONE_ULP, reciprocal_root
from wavec.ir import ops
from wavec.ir.types import BF16, F16, F32, F64, I1, I32, Type
from wavec.ir.values import Value
from wavec.native import Final
from wavec.optimise.builder import word
from wavec.target import INHERITED

_PRODUCT_ULPS: Final = 25  # of a product with an estimated reciprocal, in tenths
# Fields of the MODE register, as s_setreg names them.
_SINGLE_DENORMALS: Final = 1 | 4 << 6 | 1 << 11
_DOUBLE_DENORMALS: Final = 1 | 6 << 6 | 1 << 11


def divide_floats(b: Lowering, value: Value) -> Value:
    x, y, type, flags = value.args[0], value.args[1], value.type, value.flags
    if not b.computes_in(type):
        return _in_floats(b, extend(b, F32, x), extend(b, F32, y), type, flags)
    factor = constant_reciprocal(y, flags)
    if factor is not None:
        return b.binary(ops.FMUL, x, factor, flags)
    is_reciprocal = abs(number_of(x)) == 1
    is_loose = flags & (ops.AFN | ops.ARCP) != 0 or value.imm >= (ONE_ULP if is_reciprocal else _PRODUCT_ULPS)
    inverse = _inverse_of_root(b, y, flags, is_loose) if is_loose or is_reciprocal else None
    if inverse is not None:
        return _product(b, x, inverse, flags)
    if type is F64:
        return _approximate_doubles(b, x, y) if flags & ops.AFN else _correctly_rounded(b, x, y, F64)
    if flags & ops.AFN or (type is F16 and (is_reciprocal or flags & ops.ARCP)):
        return _product(b, x, hardware(b, "rcp", [y]), flags)
    if type is F16:
        return hardware(b, "div_fixup", [truncate(b, F16, _of_halves(b, extend(b, F32, x), extend(b, F32, y))), y, x])
    return _estimate(b, x, y, flags) if is_loose else _correctly_rounded(b, x, y, F32)


def constant_reciprocal(y: Value, flags: int) -> Value | None:
    """If a product with it may stand for a division by `y`."""
    divisor, limit = number_of(y), 2.0 ** (max_exponent(y.type) - 1)
    is_allowed = flags & (ops.ARCP | ops.AFN) != 0 or abs(math.frexp(divisor)[0]) == 0.5
    return real(y.type, 1 / divisor) if is_allowed and 1 / limit <= abs(divisor) <= limit else None


def _product(b: Lowering, x: Value, inverse: Value, flags: int) -> Value:
    if number_of(x) == -1 and inverse.op == ops.MACHINE and inverse.text.startswith("v_rcp"):
        return hardware(b, "rcp", [minus(b, inverse.args[0])])
    if abs(number_of(x)) == 1:
        return inverse if number_of(x) > 0 else minus(b, inverse)
    return b.binary(ops.FMUL, x, inverse, flags)


def _inverse_of_root(b: Lowering, y: Value, flags: int, is_loose: bool) -> Value | None:
    """1 / y in one step, if y is a square root and the flags allow it. Only the root's own `afn` gives up denormals."""
    is_negated = y.op == ops.FNEG
    root = b.roots.get(y.args[0] if is_negated else y)
    home = None if root is None else root.args[0].block
    if root is None or (home is not None and not home.dominates(b.block)):
        return None
    both = flags & root.flags
    is_root_loose = root.flags & ops.AFN != 0 or root.imm >= ONE_ULP
    if not (flags & ops.AFN or (both & ops.CONTRACT and (y.type is F16 or (is_loose and is_root_loose)))):
        return None
    inverse = reciprocal_root(b, root.args[0], both)
    return minus(b, inverse) if is_negated else inverse


def _in_floats(b: Lowering, x: Value, y: Value, type: Type, flags: int) -> Value:
    """For a 16-bit type that the chip cannot compute in."""
    if flags & ops.AFN or constant_reciprocal(y, flags) is not None:
        quotient = b.binary(ops.FDIV, x, y, flags)
    elif type is BF16:
        quotient = _correctly_rounded(b, x, y, BF16)
    elif flags & ops.ARCP or abs(number_of(x)) == 1:
        quotient = _product(b, x, hardware(b, "rcp", [y]), flags)
    else:
        quotient = hardware(b, "div_fixup", [_of_halves(b, x, y), y, x])
    return bfloats.rounded(b, quotient, True) if type is BF16 else truncate(b, type, quotient)


def _corrected(b: Lowering, quotient: Value, n: Value, d: Value, inverse: Value) -> Value:
    """A step of Newton's iteration."""
    return fma(b, fma(b, minus(b, d), quotient, n), inverse, quotient)


def _refined(b: Lowering, d: Value, steps: int) -> Value:
    if d.op == ops.CONST and 2.0**-100 < abs(number_of(d)) < 2.0**100:
        return real(d.type, 1 / number_of(d))
    inverse = hardware(b, "rcp", [d])
    for _ in range(steps):
        inverse = _corrected(b, inverse, real(d.type, 1), d, inverse)
    return inverse


def _of_halves(b: Lowering, n: Value, d: Value) -> Value:
    """A float that rounds to the right half, unless an operand is zero or infinite."""
    inverse = _refined(b, d, 0)
    return _corrected(b, b.binary(ops.FMUL, n, inverse), n, d, inverse)


def _approximate_doubles(b: Lowering, x: Value, y: Value) -> Value:
    """The residual of a small quotient would be flushed, so without denormals the reciprocal takes a cubic step."""
    if abs(number_of(x)) == 1 or b.target.denormals(F64) != KEEPS_BOTH:
        inverse = hardware(b, "rcp", [y])
        error = fma(b, minus(b, y), inverse, real(F64, 1))
        return _product(b, x, fma(b, fma(b, error, error, error), inverse, inverse), 0)
    inverse = _refined(b, y, 1)
    return _corrected(b, b.binary(ops.FMUL, x, inverse), x, y, inverse)


def _estimate(b: Lowering, x: Value, y: Value, flags: int) -> Value:
    """Within 2.5 ULP, or 1 for a reciprocal. The instruction takes and gives no denormals, so `y` is scaled."""
    is_reciprocal = abs(number_of(x)) == 1
    factor = constant_reciprocal(y, ops.ARCP)
    if factor is not None:
        return b.binary(ops.FMUL, x, factor)
    if b.target.denormals(F32) == 0 and (is_reciprocal or flags & ops.ARCP):
        return _product(b, x, hardware(b, "rcp", [y]), flags)
    if b.target.denormals(F32) != KEEPS_BOTH and not is_reciprocal:
        return _estimate_without_denormals(b, x, y)
    inverse, exponent = hardware(b, "rcp", [mantissa_of(b, y)]), b.binary(ops.SUB, word(0), exponent_of(b, y))
    if b.chip.has_frexp_bug:
        exponent = b.select(is_in_class(b, y, INFINITIES), word(0), exponent)
    if is_reciprocal:
        return ldexp(b, inverse if number_of(x) > 0 else minus(b, inverse), exponent)
    if flags & ops.ARCP:
        return _product(b, x, ldexp(b, inverse, exponent), flags)
    return b.binary(ops.FMUL, ldexp(b, x, exponent), inverse)


def _estimate_without_denormals(b: Lowering, x: Value, y: Value) -> Value:
    if b.target.denormals(F32):
        return _correctly_rounded(b, x, y, F32)
    huge = b.compare(ops.FOLT, real(F32, 2.0**96), b.unary(ops.FABS, y))
    return b.binary(ops.FMUL, scaled_if(b, huge, x, -16), hardware(b, "rcp", [scaled_if(b, huge, y, -16)]))


def _correctly_rounded(b: Lowering, x: Value, y: Value, type: Type) -> Value:
    """`type` is what the operands came from, and what the result will be rounded to."""
    divisor = abs(number_of(y))
    denormals = b.target.denormals(x.type)
    if not denormals & KEEPS_RESULTS and (type is BF16 or x.op == ops.CONST or y.op == ops.CONST):
        quotient = _of_mantissas(b, x, y, type)
    elif denormals == KEEPS_BOTH and divisor < 2.0**20 and divisor % 2 == 1:
        # Every residual is exact, and no quotient is a tie, so nothing needs scaling even among denormals.
        inverse = _refined(b, y, 0)
        quotient = _corrected(b, b.binary(ops.FMUL, x, inverse), x, y, inverse)
    else:
        quotient = _of_scaled(b, x, y, type)
    return hardware(b, "div_fixup", [quotient, y, x])


def _last_step(b: Lowering, n: Value, d: Value, inverse: Value, is_close: bool) -> list[Value]:
    """The operands of the FMA that gives n / d. `is_close` says that n * inverse needs only that one correction."""
    quotient = b.binary(ops.FMUL, n, inverse)
    if not is_close:
        quotient = _corrected(b, quotient, n, d, inverse)
    return [fma(b, minus(b, d), quotient, n), inverse, quotient]


def _last_step_in_place(b: Lowering, n: Value, d: Value, inverse: Value, is_close: bool) -> list[Value]:
    """The same while the mode is changed, where the residuals cannot be moved or shared."""
    type, name, negated = n.type, f"v_fma_f{n.type.bits}", minus(b, d)
    quotient = b.binary(ops.FMUL, n, inverse)
    residual = b.issue(b.instruction(name), type, [negated, quotient, n])
    if not is_close:
        quotient = b.issue(b.instruction(name), type, [residual, inverse, quotient])
        residual = b.issue(b.instruction(name), type, [negated, quotient, n])
    return [residual, inverse, quotient]


def _denormal_field(type: Type) -> Value:
    return word(_SINGLE_DENORMALS if type is F32 else _DOUBLE_DENORMALS)


def _current_denormals(b: Lowering, type: Type) -> Value:
    if b.target.denormals(type) & INHERITED:
        return b.issue(b.instruction("s_getreg_b32"), I32, [_denormal_field(type)], ops.READS)
    return word(b.target.denormals(type))


def _set_denormals(b: Lowering, type: Type, setting: Value) -> None:
    other = b.target.denormals(F64 if type is F32 else F32)
    if setting.op != ops.CONST:
        b.effect("s_setreg_b32", [_denormal_field(type), setting])
    elif b.has("s_denorm_mode") and not other & INHERITED:  # it sets both fields
        b.effect("s_denorm_mode", [word(setting.imm | other << 2 if type is F32 else other | setting.imm << 2)])
    else:
        b.effect("s_setreg_imm32_b32", [_denormal_field(type), setting])


def _refinements(type: Type) -> int:
    return 0 if type is BF16 else type.words


def _of_scaled(b: Lowering, x: Value, y: Value, type: Type) -> Value:
    name = f"v_div_scale_f{x.type.bits}"
    d, n = b.machine(name, x.type, [y, y, x]), b.machine(name, x.type, [x, y, x])
    flushes = b.target.denormals(x.type) != KEEPS_BOTH
    mode = _current_denormals(b, x.type)
    if flushes:  # a residual may be denormal
        _refined(b, d, 0)  # started first, so that the change of mode hides its latency
        _set_denormals(b, x.type, word(KEEPS_BOTH))
    if x.type is F64 and b.chip.has_div_scale_bug:
        kept_x, kept_y = (b.compare(ops.EQ, top_word(b, old), top_word(b, new)) for old, new in ((x, n), (y, d)))
        is_scaled = b.binary(ops.XOR, kept_x, kept_y)
    else:
        is_scaled = b.machine(name, I1, [x, y, x], 1)
    if 2.0**-30 < abs(number_of(y)) < 2.0**30:
        # The exponent of the known reciprocal falls by as much as the divisor's has risen.
        known = _refined(b, y, 0)
        top = b.binary(ops.SUB, b.binary(ops.ADD, top_word(b, known), top_word(b, y)), top_word(b, d))
        inverse, is_close = with_top_word(b, known, top), type is BF16
    else:
        inverse, is_close = _refined(b, d, _refinements(type)), type is not F32 or abs(number_of(x)) == 1
    operands = (_last_step_in_place if flushes else _last_step)(b, n, d, inverse, is_close)
    if flushes:
        _set_denormals(b, x.type, mode)
    return hardware(b, "div_fmas", [*operands, is_scaled])


def _of_mantissas(b: Lowering, x: Value, y: Value, type: Type) -> Value:
    """No step on mantissas meets a denormal, so this needs no change of mode."""
    n, d = mantissa_of(b, x, True), mantissa_of(b, y, True)
    is_close = type is not F32 or abs(number_of(x)) == 1 or d.op == ops.CONST
    quotient = b.make(ops.FMA, x.type, _last_step(b, n, d, _refined(b, d, _refinements(type)), is_close))
    return ldexp(b, quotient, b.binary(ops.SUB, exponent_of(b, x), exponent_of(b, y)))
