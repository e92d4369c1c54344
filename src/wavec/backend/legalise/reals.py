"""The small steps that the expansions of float operations are made of."""

import math

from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.parts import from_words, words_of
from wavec.facts.fold import float_bits, float_value
from wavec.ir import ops
from wavec.ir.types import BF16, F16, F32, F64, I1, I32, Type
from wavec.ir.values import Value, constant
from wavec.native import Final
from wavec.optimise.builder import word

# Masks of llvm.is.fpclass.
ZEROS: Final = 0x060
PLUS_INFINITY: Final = 0x200
INFINITIES: Final = 0x204

# Bits of `Target.denormals`.
KEEPS_INPUTS: Final = 1
KEEPS_RESULTS: Final = 2
KEEPS_BOTH: Final = 3

_LEAST_OF_ALL: Final = -1074
_LOOK_BACK: Final = 3


def real(type: Type, number: float) -> Value:
    return constant(type, float_bits(number, type))


def number_of(x: Value) -> float:
    """The value of a constant; NaN for anything else."""
    return float_value(x.imm, x.type) if x.op == ops.CONST else math.nan


def fraction_bits(type: Type) -> int:
    return 23 if type is F32 else 52 if type is F64 else 7 if type is BF16 else 10


def max_exponent(type: Type) -> int:
    return 1023 if type is F64 else 15 if type is F16 else 127


def fma(b: Lowering, x: Value, y: Value, z: Value) -> Value:
    return b.make(ops.FMA, x.type, [x, y, z])


def minus(b: Lowering, x: Value) -> Value:
    return b.unary(ops.FNEG, x)


def times(b: Lowering, x: Value, number: float) -> Value:
    return b.binary(ops.FMUL, x, real(x.type, number))


def ldexp(b: Lowering, x: Value, exponent: Value) -> Value:
    return x if exponent.op == ops.CONST and exponent.imm == 0 else b.make(ops.LDEXP, x.type, [x, exponent])


def scaled_if(b: Lowering, condition: Value, x: Value, exponent: int) -> Value:
    return ldexp(b, x, b.select(condition, word(exponent), word(0)))


def hardware(b: Lowering, stem: str, args: list[Value]) -> Value:
    """The instruction `v_STEM_fN` for the type of the first argument."""
    return b.machine(f"v_{stem}_f{args[0].type.bits}", args[0].type, args)


def is_in_class(b: Lowering, x: Value, mask: int) -> Value:
    return b.make(ops.FCLASS, I1, [x, word(mask)])


def top_word(b: Lowering, x: Value) -> Value:
    return words_of(b, x)[-1]


def with_top_word(b: Lowering, x: Value, top: Value) -> Value:
    return from_words(b, x.type, [*words_of(b, x)[:-1], top])


def sign_bit(type: Type) -> int:
    """Within the top word."""
    return 1 << ((type.bits - 1) & 31)


def sign_source(y: Value) -> Value:
    """What a value of the original function takes its sign from."""
    while y.op in (ops.FPEXT, ops.FPTRUNC):
        y = y.args[0]
    return y


def copy_sign(b: Lowering, x: Value, y: Value) -> Value:
    """The two may differ in type."""
    while x.op in (ops.FNEG, ops.FABS):
        x = x.args[0]
    sign, source = sign_bit(x.type), top_word(b, y)
    if sign_bit(y.type) != sign:
        source = b.with_constant(ops.SHL if y.type.bits == 16 else ops.LSHR, source, 16)
    magnitude = b.with_constant(ops.AND, top_word(b, x), sign - 1)
    return with_top_word(b, x, b.binary(ops.OR, magnitude, b.with_constant(ops.AND, source, -sign)))


def mantissa_of(b: Lowering, x: Value, is_finite: bool = False) -> Value:
    """In [0.5, 1) with the sign of `x`. Zeros, infinities and NaNs stay as they are."""
    if x.op == ops.CONST and abs(number_of(x)) >= 2.0 ** (1 - max_exponent(x.type)):
        return real(x.type, math.frexp(number_of(x))[0])
    mantissa = hardware(b, "frexp_mant", [x])
    return mantissa if is_finite or not b.chip.has_frexp_bug else b.select(is_in_class(b, x, INFINITIES), x, mantissa)


def exponent_of(b: Lowering, x: Value) -> Value:
    """The power of two that goes with `mantissa_of`, for a float or double."""
    if x.op == ops.CONST and abs(number_of(x)) >= 2.0 ** (1 - max_exponent(x.type)):
        return word(math.frexp(number_of(x))[1])
    return b.machine(f"v_frexp_exp_i32_f{x.type.bits}", I32, [x])


def least_exponent(x: Value, depth: int = _LOOK_BACK) -> int:
    """Unless `x` is zero, its magnitude is at least 2 to this power."""
    while x.op in (ops.FNEG, ops.FABS, ops.FPEXT):
        x = x.args[0]
    op = x.op
    if op == ops.CONST:
        return math.frexp(number_of(x))[1] - 1
    if x.type is F16:
        return -24
    if op in (ops.UITOFP, ops.SITOFP) or ops.FLOOR <= op <= ops.ROUND:
        return 0
    if op in (ops.FADD, ops.FSUB):
        for arg in x.args:  # what can cancel a constant has a last place near its own, or twice as far down if fused
            if abs(number_of(arg)) > 0:
                return least_exponent(arg) - 2 * fraction_bits(x.type) - 3
    if op == ops.MAXNUM and number_of(x.args[1]) > 0:
        return least_exponent(x.args[1])
    if op == ops.SELECT and depth:
        return min(least_exponent(x.args[1], depth - 1), least_exponent(x.args[2], depth - 1))
    if op == ops.MACHINE and x.text.startswith(("v_sqrt", "v_rsq", "v_frexp_mant", "v_log")):
        return -64 if x.type is F32 else _LEAST_OF_ALL // 2
    return _LEAST_OF_ALL


def may_be_denormal(b: Lowering, x: Value) -> bool:
    """Whether a float needs scaling for the transcendental instructions, which read denormals as zero."""
    return x.type is F32 and b.target.denormals(F32) & KEEPS_INPUTS != 0 and least_exponent(x) < -126
