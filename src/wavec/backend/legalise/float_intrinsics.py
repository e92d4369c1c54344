"""The float intrinsics of LLVM that have no operation of their own."""

import math

from wavec.backend.legalise.conversions import extend, to_word, truncate
from wavec.backend.legalise.lowering import Handler, Lowering
from wavec.backend.legalise.parts import composite, elements_of, from_words, words_of
from wavec.backend.legalise.reals import (
    INFINITIES,
    copy_sign,
    exponent_of,
    is_in_class,
    mantissa_of,
    max_exponent,
    real,
    top_word,
)
from wavec.backend.legalise.transcendentals import power
from wavec.facts.fold import signed
from wavec.ir import ops
from wavec.ir.types import F16, F32, F64, I1, I16, I32, STRUCT, VECTOR
from wavec.ir.values import Value, constant
from wavec.native import Callable, Final
from wavec.optimise.builder import word

# Takes the call and one element of its first argument. Gives that element of each result.
Elementwise = Callable[[Lowering, Value, Value], list[Value]]


def _each_element(compute: Elementwise) -> Callable[[Lowering, Value, list[Value]], Value]:
    def handle(b: Lowering, call: Value, args: list[Value]) -> Value:
        rows = [compute(b, call, x) for x in elements_of(b, args[0])]
        results: list[Value] = []
        for index, type in enumerate(call.type.members if call.type.kind == STRUCT else [call.type]):
            column = [row[index] for row in rows]
            results.append(composite(ops.AGGREGATE, type, column) if type.kind == VECTOR else column[0])
        return composite(ops.AGGREGATE, call.type, results) if call.type.kind == STRUCT else results[0]

    return handle


def _at_least_float(b: Lowering, x: Value) -> Value:
    return x if x.type is F64 else extend(b, F32, x)


def _frexp(b: Lowering, call: Value, x: Value) -> list[Value]:
    if x.type is F16 and b.computes_in(F16):
        mantissa, exponent = mantissa_of(b, x), from_words(b, I16, [b.machine("v_frexp_exp_i16_f16", I32, [x])])
    else:
        wide = _at_least_float(b, x)
        mantissa, exponent = truncate(b, x.type, mantissa_of(b, wide)), exponent_of(b, wide)
    return [mantissa, b.convert(ops.SEXT, call.type.members[1].scalar, exponent)]


def _modf(b: Lowering, call: Value, x: Value) -> list[Value]:
    whole = b.unary(ops.FTRUNC, x)
    rest = b.binary(ops.FSUB, x, whole)
    if not call.flags & ops.NINF:
        rest = b.select(is_in_class(b, x, INFINITIES), real(x.type, 0), rest)
    return [copy_sign(b, rest, x), whole]


def _sincos(b: Lowering, call: Value, x: Value) -> list[Value]:
    return [b.unary(ops.SIN, x, call.flags), b.unary(ops.COS, x, call.flags)]


def _rounded_integer(b: Lowering, call: Value, x: Value) -> list[Value]:
    whole = b.unary(ops.RINT if call.text.endswith("rint") else ops.ROUND, x)
    return [b.convert(ops.FPTOSI, call.type.scalar, whole)]


def _whole_power(b: Lowering, call: Value, x: Value) -> list[Value]:
    exponent = b.legal(call.args[1])
    if exponent.op != ops.CONST:
        return [_varying_power(b, x, exponent, call.flags)]
    count = signed(exponent.imm, exponent.type.bits)
    result = x if count else real(x.type, 1)
    for place in range(abs(count).bit_length() - 2, -1, -1):
        result = b.binary(ops.FMUL, result, result, call.flags)
        if abs(count) >> place & 1:
            result = b.binary(ops.FMUL, result, x, call.flags)
    return [b.binary(ops.FDIV, real(x.type, 1), result, call.flags) if count < 0 else result]


def _varying_power(b: Lowering, x: Value, exponent: Value, flags: int) -> Value:
    size = power(b, b.unary(ops.FABS, x), b.convert(ops.SITOFP, F64 if x.type is F64 else F32, exponent), flags)
    return b.select(b.convert(ops.TRUNC, I1, exponent), copy_sign(b, size, x), size)


def _saturating(b: Lowering, call: Value, x: Value) -> list[Value]:
    type, is_signed = call.type.scalar, call.text == "fptosi.sat"
    places = type.bits - 1 if is_signed else type.bits
    least, most = -(1 << places) if is_signed else 0, (1 << places) - 1
    x = _at_least_float(b, x)
    if type.bits <= 32:
        n = to_word(b, x, is_signed)
        if type.bits < 32 and is_signed:
            n = b.with_constant(ops.SMIN, b.with_constant(ops.SMAX, n, least), most)
        elif type.bits < 32:
            n = b.with_constant(ops.UMIN, n, most)
        return [from_words(b, type, [n])]
    limit = real(x.type, 2.0**places if places <= max_exponent(x.type) else math.inf)
    n = b.convert(ops.FPTOSI if is_signed else ops.FPTOUI, type, x)
    if not is_signed:
        n = b.select(b.compare(ops.FOLE, limit, x), constant(type, most), n)
        return [b.select(b.compare(ops.FOLT, real(x.type, 0), x), n, constant(type, 0))]
    sign = b.convert(ops.SEXT, type, b.with_constant(ops.ASHR, top_word(b, x), 31))
    n = b.select(b.compare(ops.FOLE, limit, b.unary(ops.FABS, x)), b.with_constant(ops.XOR, sign, most), n)
    return [b.select(b.compare(ops.FUNO, x, x), constant(type, 0), n)]


def _directed(b: Lowering, call: Value, x: Value) -> list[Value]:
    """Rounds towards zero, and steps outwards if that went the wrong way. The mode is left alone."""
    type, direction = call.type.scalar, call.args[1].text
    if direction == "round.tonearest":
        return [truncate(b, type, x)]
    if direction not in ("round.towardzero", "round.upward", "round.downward"):
        b.refuse(f"llvm.fptrunc.round with {direction}")
    if type is F16 and x.type is F32:
        inner = from_words(b, F16, [b.machine("v_cvt_pk_rtz_f16_f32", I32, [x, real(F32, 0)])])
    else:
        nearest = truncate(b, type, x)
        overshot = b.compare(ops.FOLT, b.unary(ops.FABS, x), b.unary(ops.FABS, extend(b, x.type, nearest)))
        inner = _stepped(b, ops.SUBB, nearest, overshot)
    if direction == "round.towardzero":
        return [inner]
    back = extend(b, x.type, inner)
    falls_short = b.compare(ops.FOLT, back, x) if direction == "round.upward" else b.compare(ops.FOLT, x, back)
    return [_stepped(b, ops.ADDC, inner, falls_short)]


def _stepped(b: Lowering, op: int, x: Value, condition: Value) -> Value:
    return from_words(b, x.type, [b.make(op, I32, [top_word(b, x), word(0), condition])])


def _from_half_bits(b: Lowering, call: Value, x: Value) -> list[Value]:
    return [b.convert(ops.FPEXT, call.type.scalar, from_words(b, F16, words_of(b, x)))]


def _to_half_bits(b: Lowering, call: Value, x: Value) -> list[Value]:
    return [from_words(b, I16, words_of(b, truncate(b, F16, x)))]


HANDLERS: Final[dict[str, Handler]] = {
    "frexp": _each_element(_frexp),
    "modf": _each_element(_modf),
    "sincos": _each_element(_sincos),
    "powi": _each_element(_whole_power),
    **{name: _each_element(_rounded_integer) for name in ("lrint", "llrint", "lround", "llround")},
    **{name: _each_element(_saturating) for name in ("fptosi.sat", "fptoui.sat")},
    "fptrunc.round": _each_element(_directed),
    "convert.from.fp16": _each_element(_from_half_bits),
    "convert.to.fp16": _each_element(_to_half_bits),
}
