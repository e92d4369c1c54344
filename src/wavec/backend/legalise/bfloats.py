"""A bfloat is the upper half of a float, and is computed as one."""

from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.parts import ROUND_TO_BFLOATS, from_words
from wavec.backend.legalise.reals import fma, minus, real, top_word
from wavec.facts.float_facts import never_nan
from wavec.ir import ops
from wavec.ir.types import BF16, F32, I32
from wavec.ir.values import Value
from wavec.native import Final
from wavec.optimise.builder import word

_LOOK_BACK: Final = 3


def as_float(b: Lowering, x: Value) -> Value:
    return from_words(b, F32, [b.with_constant(ops.SHL, top_word(b, x), 16)])


def upper_half(b: Lowering, x: Value) -> Value:
    return from_words(b, BF16, [b.with_constant(ops.LSHR, top_word(b, x), 16)])


def change_sign(b: Lowering, op: int, x: Value) -> Value:
    """FNEG or FABS."""
    bits = top_word(b, x)
    if op == ops.FABS:
        return from_words(b, BF16, [b.with_constant(ops.AND, bits, 0x7FFF)])
    if bits.op == ops.AND and bits.args[1].op == ops.CONST and bits.args[1].imm == 0x7FFF:
        return from_words(b, BF16, [b.with_constant(ops.OR, bits.args[0], 0x8000)])
    return from_words(b, BF16, [b.with_constant(ops.XOR, bits, 0x8000)])


def rounded(b: Lowering, x: Value, has_short_nans: bool = False) -> Value:
    """The nearest bfloat. A NaN is short if its lower half is zero, so that rounding leaves it alone."""
    if b.has(ROUND_TO_BFLOATS) and x.op != ops.CONST:
        return from_words(b, BF16, [b.machine(ROUND_TO_BFLOATS, I32, [x, real(F32, 0)])])
    bits = top_word(b, x)
    tie_breaker = b.make(ops.UBFE, I32, [bits, word(16), word(1)])
    total = b.with_constant(ops.ADD, b.binary(ops.ADD, bits, tie_breaker), 0x7FFF)
    if not (has_short_nans or _has_short_nans(x, _LOOK_BACK)):
        total = b.select(b.compare(ops.FUNO, x, x), word(-1), total)
    return upper_half(b, from_words(b, F32, [total]))


def _has_short_nans(x: Value, depth: int) -> bool:
    """Arithmetic hands on the NaN of an operand, or gives the default one, which is short."""
    if never_nan(x):
        return True
    if x.op == ops.BITCAST:
        return x.args[0].zeros & 0xFFFF == 0xFFFF
    if not depth or not ops.FADD <= x.op <= ops.CLAMP:
        return False
    return all(arg.type is I32 or _has_short_nans(arg, depth - 1) for arg in x.args)


def fused_multiply_add(b: Lowering, x: Value, y: Value, z: Value) -> Value:
    """Of bfloats that are held as floats.

    Rounding twice can go wrong only if the product lies on a tie and the addend is lost beside it. Then the first
    rounding's error is found exactly, and the sum is made odd on that side.
    """
    total = fma(b, x, y, z)
    error = b.binary(ops.FADD, fma(b, x, y, minus(b, total)), z)
    bits = top_word(b, total)
    towards_zero = b.with_constant(ops.ASHR, b.binary(ops.XOR, bits, top_word(b, error)), 31)
    odd = b.with_constant(ops.OR, b.binary(ops.ADD, bits, towards_zero), 1)
    return rounded(b, from_words(b, F32, [b.select(b.compare(ops.FONE, error, real(F32, 0)), odd, bits)]), True)
