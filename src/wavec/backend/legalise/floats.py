"""Sends each float operation that is no single instruction to its expansion, and has the simplest of those."""

from wavec.backend.legalise import bfloats
from wavec.backend.legalise.conversions import extend, saturated, truncate
from wavec.backend.legalise.float_division import divide_floats
from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.parts import from_words, sign_extended, signed_width
from wavec.backend.legalise.reals import copy_sign, fma, hardware, minus, top_word
from wavec.backend.legalise.roots import square_root
from wavec.backend.legalise.roundings import round_double, round_half_away
from wavec.backend.legalise.transcendentals import transcendental
from wavec.ir import ops
from wavec.ir.types import BF16, F16, F32, F64, I1, I32, Type
from wavec.ir.values import Value
from wavec.native import Final
from wavec.optimise.builder import boolean, word

_ALL_CLASSES: Final = 0x3FF
_HALF_EXPONENT_RANGE: Final = 64  # takes any half to zero or infinity


def float_operation(b: Lowering, value: Value) -> Value:
    """`value` is in no block yet, and has legal arguments."""
    op, type, args = value.op, value.args[0].type, value.args
    if op == ops.FDIV:
        return divide_floats(b, value)
    if op == ops.SQRT:
        return square_root(b, value)
    if op == ops.COPYSIGN:
        return copy_sign(b, args[0], args[1])
    if ops.EXP <= op <= ops.POW:
        return transcendental(b, value)
    if op in (ops.FNEG, ops.FABS):
        return bfloats.change_sign(b, op, args[0]) if type is BF16 else b.settle(value)
    if op == ops.FCLASS and args[1].op == ops.CONST and args[1].imm & _ALL_CLASSES in (0, _ALL_CLASSES):
        return boolean(args[1].imm & 1 != 0)
    if not b.computes_in(type):
        return _in_wider_type(b, value)
    if op == ops.FREM:  # only an approximate one gets here
        whole = b.unary(ops.FTRUNC, b.binary(ops.FDIV, args[0], args[1], value.flags))
        return fma(b, minus(b, whole), args[1], args[0])
    if op == ops.ROUND:
        return round_half_away(b, args[0])
    if ops.FLOOR <= op <= ops.RINT and type is F64 and not b.has("v_trunc_f64"):
        return round_double(b, op, args[0])
    if op == ops.LDEXP:
        return _load_exponent(b, value)
    return b.settle(value)


def _in_wider_type(b: Lowering, value: Value) -> Value:
    op, type, x = value.op, value.args[0].type, value.args[0]
    if op == ops.FCLASS and type is F16:
        return b.make(op, I1, [_float_of_same_class(b, x), value.args[1]])
    # Rounding twice does no harm, but for an FMA.
    is_exact_fma = op == ops.FMA and not value.flags & ops.REASSOC
    wider: Type = F64 if is_exact_fma and type is F16 else F32
    args = [extend(b, wider, arg) if arg.type is type else arg for arg in value.args]
    if value.type is I1:
        return b.make(op, I1, args, 0, value.flags)
    if type is BF16 and is_exact_fma:
        return bfloats.fused_multiply_add(b, args[0], args[1], args[2])
    result = b.make(op, wider, args, 0, value.flags)
    needs_no_rounding = ops.MINNUM <= op <= ops.CANONICALIZE
    return bfloats.upper_half(b, result) if type is BF16 and needs_no_rounding else truncate(b, type, result)


def _float_of_same_class(b: Lowering, half: Value) -> Value:
    """A conversion would make denormals normal, and signalling NaNs quiet."""
    bits = top_word(b, half)
    spread = b.with_constant(ops.ASHR, b.with_constant(ops.SHL, bits, 16), 3)
    is_finite = b.compare(ops.NE, b.with_constant(ops.AND, bits, 0x7C00), word(0x7C00))
    padded = b.select(is_finite, b.with_constant(ops.AND, spread, 0x8FFFFFFF), b.with_constant(ops.OR, spread, 7 << 28))
    return from_words(b, F32, [padded])


def _load_exponent(b: Lowering, value: Value) -> Value:
    x, exponent = value.args[0], value.args[1]
    if x.type is not F16:
        value.args = [x, exponent if exponent.type is I32 else saturated(b, sign_extended(b, exponent), True)]
        return b.settle(value)
    words = sign_extended(b, exponent)
    short = top_word(b, exponent) if exponent.type.bits == 16 else saturated(b, words, True)
    if signed_width(words) > 16:  # the instruction reads 16 bits
        raised = b.with_constant(ops.SMAX, short, -_HALF_EXPONENT_RANGE)
        short = b.with_constant(ops.SMIN, raised, _HALF_EXPONENT_RANGE)
    return hardware(b, "ldexp", [x, short])
