"""Float operations that are no single instruction."""

from __future__ import annotations

from wavec.backend.legalise.conversions import extend, real, truncate
from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.parts import from_words, words_of
from wavec.ir import ops
from wavec.ir.types import BF16, F16, F32, F64, I1, I32, Type
from wavec.ir.values import Value
from wavec.optimise.builder import word


def float_operation(b: Lowering, value: Value) -> Value:
    """`value` is in no block yet, and has legal arguments."""
    op, type, args = value.op, value.args[0].type, value.args
    if op == ops.COPYSIGN:
        return _copy_sign(b, args[0], args[1])
    if op in (ops.FNEG, ops.FABS) and type is not BF16:
        return b.settle(value)
    if type is BF16 or (type is F16 and not b.chip.has_16bit_insts):
        return _in_wider_type(b, value)
    if op == ops.FDIV:
        return _divide(b, args[0], args[1], value.flags)
    if op == ops.SQRT:
        return _square_root(b, args[0], value.flags)
    if op in (ops.EXP2, ops.LOG2) and type is not F64:
        return _exp2(b, args[0]) if op == ops.EXP2 else _log2(b, args[0])
    if op == ops.FREM or op == ops.ROUND or ops.EXP <= op <= ops.POW:
        b.refuse(f"{ops.NAMES[op]} of {type.name}")
    return b.settle(value)


def _with_top_word(b: Lowering, x: Value, top: Value) -> Value:
    return from_words(b, x.type, [*words_of(b, x)[:-1], top])


def _copy_sign(b: Lowering, x: Value, y: Value) -> Value:
    sign = 1 << ((x.type.bits - 1) & 31)
    magnitude = b.with_constant(ops.AND, words_of(b, x)[-1], ~sign)
    return _with_top_word(b, x, b.binary(ops.OR, magnitude, b.with_constant(ops.AND, words_of(b, y)[-1], sign)))


def _in_wider_type(b: Lowering, value: Value) -> Value:
    op, type = value.op, value.args[0].type
    if op in (ops.FNEG, ops.FABS):
        bits = words_of(b, value.args[0])[0]
        changed = b.with_constant(ops.XOR, bits, 0x8000) if op == ops.FNEG else b.with_constant(ops.AND, bits, 0x7FFF)
        return _with_top_word(b, value.args[0], changed)
    if op == ops.FCLASS and type is F16:
        b.refuse("is.fpclass of half")
    wider = F64 if op == ops.FMA else F32  # wide enough that rounding twice does no harm
    args = [extend(b, wider, arg) if arg.type is type else arg for arg in value.args]
    result = b.make(op, I1 if value.type is I1 else wider, args, value.imm, value.flags)
    return result if value.type is I1 else truncate(b, type, result)


def _suffix(type: Type) -> str:
    return f"_f{type.bits}"


def _fma(b: Lowering, x: Value, y: Value, z: Value) -> Value:
    return b.make(ops.FMA, x.type, [x, y, z])


def _minus(b: Lowering, x: Value) -> Value:
    return b.unary(ops.FNEG, x)


def _refined_reciprocal(b: Lowering, d: Value) -> Value:
    inverse = b.machine("v_rcp" + _suffix(d.type), d.type, [d])
    for _ in range(d.type.words):
        inverse = _fma(b, _fma(b, _minus(b, d), inverse, real(d.type, 1)), inverse, inverse)
    return inverse


def _divide(b: Lowering, x: Value, y: Value, flags: int) -> Value:
    type = x.type
    if flags & ops.AFN and type is not F64:
        return b.binary(ops.FMUL, x, b.machine("v_rcp" + _suffix(type), type, [y]), flags)
    if flags & ops.AFN:
        inverse = _refined_reciprocal(b, y)
        quotient = b.binary(ops.FMUL, x, inverse)
        return _fma(b, _fma(b, _minus(b, y), quotient, x), inverse, quotient)
    if type is F16:
        n, d = extend(b, F32, x), extend(b, F32, y)
        inverse = b.machine("v_rcp_f32", F32, [d])
        quotient = b.binary(ops.FMUL, n, inverse)
        quotient = truncate(b, F16, _fma(b, _fma(b, _minus(b, d), quotient, n), inverse, quotient))
    elif b.target.denormals(type) == 3 and not (type is F64 and b.chip.generation == 6):
        quotient = _divide_scaled(b, x, y)
    else:
        quotient = _divide_mantissas(b, x, y)
    return b.machine("v_div_fixup" + _suffix(type), type, [quotient, y, x])


def _last_step_of_division(b: Lowering, n: Value, d: Value) -> list[Value]:
    """The operands of the FMA that gives n / d correctly rounded."""
    inverse = _refined_reciprocal(b, d)
    quotient = b.binary(ops.FMUL, n, inverse)
    if n.type is F32:
        quotient = _fma(b, _fma(b, _minus(b, d), quotient, n), inverse, quotient)
    return [_fma(b, _minus(b, d), quotient, n), inverse, quotient]


def _divide_scaled(b: Lowering, x: Value, y: Value) -> Value:
    scale = "v_div_scale" + _suffix(x.type)
    d, n = b.machine(scale, x.type, [y, y, x]), b.machine(scale, x.type, [x, y, x])
    scaled = b.machine(scale, I1, [x, y, x], 1)
    return b.machine("v_div_fmas" + _suffix(x.type), x.type, [*_last_step_of_division(b, n, d), scaled])


def _divide_mantissas(b: Lowering, x: Value, y: Value) -> Value:
    """No step on mantissas meets a denormal, so this needs no change of mode."""
    suffix = _suffix(x.type)
    n, d = (b.machine("v_frexp_mant" + suffix, x.type, [each]) for each in (x, y))
    up, down = (b.machine("v_frexp_exp_i32" + suffix, I32, [each]) for each in (x, y))
    quotient = b.make(ops.FMA, x.type, _last_step_of_division(b, n, d))
    return b.make(ops.LDEXP, x.type, [quotient, b.binary(ops.SUB, up, down)])


def _scaled_if(b: Lowering, condition: Value, x: Value, exponent: int) -> Value:
    return b.make(ops.LDEXP, x.type, [x, b.select(condition, word(exponent), word(0))])


def _square_root(b: Lowering, x: Value, flags: int) -> Value:
    type = x.type
    if type is F16 or (type is F32 and flags & ops.AFN):
        return b.machine("v_sqrt" + _suffix(type), type, [x])
    tiny = b.compare(ops.FOLT, x, real(type, 2.0**-64 if type is F32 else 2.0**-767))
    x = _scaled_if(b, tiny, x, 96 if type is F32 else 256)
    inverse = b.machine("v_rsq" + _suffix(type), type, [x])
    root, half = b.binary(ops.FMUL, x, inverse), b.binary(ops.FMUL, inverse, real(type, 0.5))
    error = _fma(b, _minus(b, half), root, real(type, 0.5))
    root, half = _fma(b, root, error, root), _fma(b, half, error, half)
    for _ in range(type.words):
        root = _fma(b, _fma(b, _minus(b, root), root, x), half, root)
    zero_or_infinite = b.make(ops.FCLASS, I1, [x, word(0x260)])
    return b.select(zero_or_infinite, x, _scaled_if(b, tiny, root, -48 if type is F32 else -128))


def _exp2(b: Lowering, x: Value) -> Value:
    if x.type is F16 or not b.target.denormals(F32) & 2:
        return b.machine("v_exp" + _suffix(x.type), x.type, [x])
    tiny = b.compare(ops.FOLT, x, real(F32, -126))  # the instruction gives no denormals
    raised = b.binary(ops.FADD, x, b.select(tiny, real(F32, 64), real(F32, 0)))
    return _scaled_if(b, tiny, b.machine("v_exp_f32", F32, [raised]), -64)


def _log2(b: Lowering, x: Value) -> Value:
    if x.type is F16 or not b.target.denormals(F32) & 1:
        return b.machine("v_log" + _suffix(x.type), x.type, [x])
    tiny = b.compare(ops.FOLT, x, real(F32, 2.0**-126))  # the instruction takes no denormals
    logarithm = b.machine("v_log_f32", F32, [_scaled_if(b, tiny, x, 32)])
    return b.binary(ops.FSUB, logarithm, b.select(tiny, real(F32, 32), real(F32, 0)))
