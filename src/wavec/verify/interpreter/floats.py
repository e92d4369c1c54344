"""Floating-point operations."""

import math
import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from wavec.ir import ops, types
from wavec.ir.values import Value
from wavec.verify.interpreter.bounds import Curve, Real, Step
from wavec.verify.interpreter.context import Context, Handler
from wavec.verify.interpreter.data import Array, Data, either, joined, signed, unsigned, wrapped
from wavec.verify.interpreter.formats import TINY, Format, format_of

_PI_BITS = 1201


def _add(sign: int) -> Handler:
    def handle(context: Context, value: Value, first: Data, second: Data) -> Data:
        step = Step(context, value)
        fusable = bool(step.flags & (ops.CONTRACT | ops.REASSOC))
        a, b = step.take(first, unrounded=fusable), step.take(second, unrounded=fusable)
        error = a.error + b.error + step.reordering(a.format, a.size + b.size)
        if step.flags & ops.REASSOC:
            step.vague = True  # in another grouping, a product that underflows may give the zero its sign
            error += _narrow_rounding(value.args[0], a) + _narrow_rounding(value.args[1], b)
        return step.result(a.value + sign * b.value, error, a, b)

    return handle


def _narrow_rounding(term: Value, real: Real) -> Any:
    """A sum that regroups with an extended multiply-add does so in its own format, and skips the narrow rounding."""
    while term.op in (ops.FNEG, ops.FPEXT):
        term = term.args[0]
    format = format_of(term.type)
    return format.ulp(real.size) if term.op in (ops.FMA, ops.FMULADD) and format is not real.format else 0.0


def _product_error(step: Step, a: Real, b: Real) -> Any:
    return a.times_error(b.size + b.error) + b.times_error(a.size) + step.reordering(a.format, a.size * b.size)


def _multiply(context: Context, value: Value, first: Data, second: Data) -> Data:
    step = Step(context, value)
    a, b = step.take(first), step.take(second)
    product, format = a.value * b.value, a.format
    if not step.flags & ops.CONTRACT:
        return step.result(product, _product_error(step, a, b), a, b)
    rounded = format.rounded(product)
    ordinary = np.isfinite(a.size) & np.isfinite(b.size) & (a.size > 0) & (b.size > 0)
    step.give_up(ordinary & np.isinf(rounded))
    result = step.result(product, _product_error(step, a, b), a, b)
    inexact = ordinary & ((rounded != product) | (format.width == 64))
    half_ulp = np.maximum(format.ulp(rounded) / 2, 2 * TINY)
    return Data(result.bits, result.poison, np.maximum(result.slack_array(), inexact * half_ulp))


def _multiply_add(context: Context, value: Value, first: Data, second: Data, third: Data) -> Data:
    must_round = value.op == ops.FMAD or value.text == "amdgcn.fmad.ftz"
    step = Step(context, value, flushes=must_round)
    a, b, c = step.take(first), step.take(second), step.take(third)
    format = a.format
    product = format.rounded(a.value * b.value)
    exact = product + c.value if must_round else format.fused(a.value, b.value, c.value)
    error = _product_error(step, a, b) + c.error + step.reordering(format, np.abs(product) + c.size)
    if value.op != ops.FMA or step.flags & ops.REASSOC:
        fused, unfused = format.rounded(exact), format.rounded(product + c.value)
        error = error + np.where(error > 0, format.ulp(product), 0.0)
        error += np.where((fused == unfused) | np.isnan(fused), 0.0, np.abs(fused - unfused))
        underflows = (product == 0) & (a.size > 0) & (b.size > 0)
        step.vague = step.vague | underflows | (np.signbit(fused) != np.signbit(unfused))
        if must_round or context.floats.may_flush(format):
            error += np.where(a.size * b.size < format.min_normal, np.abs(product), 0.0)
    return step.result(exact, error, a, b, c)


def _stated_ulps(step: Step, loosening_flags: int) -> float:
    return max(step.value.imm / 10, 3.0 if step.flags & loosening_flags else 0.0)


def _quotient(step: Step, a: Real, b: Real, ulps: float) -> Data:
    exact, format = a.value / b.value, a.format
    step.give_up(b.may_be_zero())
    if step.flags & ops.NSZ:
        step.give_up(b.size == 0)
    error = a.times_error(1 / (b.size - b.error)) + b.times_error(np.abs(exact) / (b.size - b.error))
    if ulps:
        error += np.where(np.isfinite(exact) & (exact != 0), ulps * format.ulp(exact), 0.0)
        if step.flushes or step.flags & (ops.ARCP | ops.REASSOC) or step.rules.may_flush(format):
            # The reciprocal may overflow, or be denormal.
            step.give_up((b.size > 0) & ((b.size < format.min_normal) | (b.size > 1 / format.min_normal)))
    return step.result(exact, error, a, b)


def _approximating(context: Context, value: Value) -> Step:
    """Under `afn`, a hardware instruction that knows no denormals will do."""
    return Step(context, value, flushes=bool((value.flags | context.floats.flags) & ops.AFN))


def _divide(context: Context, value: Value, first: Data, second: Data) -> Data:
    step = _approximating(context, value)
    ulps = _stated_ulps(step, ops.ARCP | ops.AFN | ops.REASSOC)
    if step.flags & ops.CONTRACT:  # 1 / sqrt(x) may become one instruction
        ulps = max(ulps, 1.0 if value.args[1].op == ops.SQRT else 0.0)
    a, b = step.take(first), step.take(second)
    if step.flags & ops.AFN and a.format.width == 64:  # refining the estimate makes NaNs of these
        step.give_up((b.size == 0) | np.isinf(a.value / b.value) | np.isinf(b.size))
    return _quotient(step, a, b, ulps)


def _fast_divide(context: Context, value: Value, first: Data, second: Data) -> Data:
    step = Step(context, value, flushes=True)
    return _quotient(step, step.take(first), step.take(second), 2.5)


def _remainder(context: Context, value: Value, first: Data, second: Data) -> Data:
    step = Step(context, value)
    a, b = step.take(first), step.take(second)
    step.give_up((a.error + b.error > 0) | bool(step.flags & (ops.AFN | ops.ARCP)))
    return step.result(np.fmod(a.value, b.value), 0.0, a, b)


def _square_root(context: Context, value: Value, data: Data) -> Data:
    step = _approximating(context, value)
    return step.along(np.sqrt, step.take(data), _stated_ulps(step, ops.AFN))


def _library(curve: Curve, exponential: bool) -> Handler:
    def handle(context: Context, value: Value, data: Data) -> Data:
        step = _approximating(context, value)
        x = step.take(data)
        least_error: Any = 0.0
        if step.flags & ops.AFN:  # the argument or result is scaled, and the product rounded
            least_error = 2.0 ** (1 - x.format.fraction_bits) * (x.size * curve(x.value) if exponential else 1.0)
        return step.along(curve, x, 3.0, least_error)

    return handle


def _hardware(curve: Curve, has_pole: bool = False) -> Handler:
    def handle(context: Context, value: Value, data: Data) -> Data:
        step = Step(context, value, flushes=value.type is types.F32)
        x = step.take(data)
        if has_pole:
            step.give_up(x.may_be_zero())
        return step.along(curve, x, 2.0**30 if value.type is types.F64 else 1.0)

    return handle


def wave(curve: Curve, radians: float = 1.0) -> Handler:
    """Sine and cosine have the hardware's accuracy, which is absolute and falls as the angle grows."""

    def handle(context: Context, value: Value, data: Data) -> Data:
        step = Step(context, value)
        x = step.take(data)
        step.give_up(x.size > 256)
        error = radians * x.error + (4 + radians * x.size) * 2.0 ** (2 - x.format.fraction_bits)
        return step.result(curve(radians * x.value), error, x, format=x.format)

    return handle


def _power(context: Context, value: Value, first: Data, second: Data) -> Data:
    step = Step(context, value, flushes=True)
    x, y = step.take(first), step.take(second)
    step.give_up((x.error + y.error > 0) | ((x.value <= 0) & bool(step.flags & ops.AFN)))
    return power(step, x, y.value)


def power(step: Step, x: Real, y: Array) -> Data:
    exact = x.value**y
    ulps = 8 + 4 * np.abs(y) * (1 + np.abs(np.log2(x.size)))
    step.give_up(~(ulps < 2.0 ** (x.format.fraction_bits - 2)))
    return step.result(exact, ulps * x.format.ulp(exact), x)


def _monotonic(curve: Curve) -> Handler:
    def handle(context: Context, value: Value, data: Data) -> Data:
        step = Step(context, value)
        return step.along(curve, step.take(data))

    return handle


def round_half_away(x: Array) -> Array:
    whole = np.trunc(x)
    rounded: Array = np.copysign(whole + np.copysign(np.abs(x - whole) >= 0.5, x), x)
    return rounded


def _extend(context: Context, value: Value, data: Data) -> Data:
    step = Step(context, value)
    x = step.take(data, unrounded=True)
    return step.result(x.value, x.error, x)


def _canonicalize(context: Context, value: Value, data: Data) -> Data:
    step = Step(context, value)
    x = step.take(data)
    return step.result(x.value, x.error)


def _clamp(context: Context, value: Value, data: Data) -> Data:
    step = Step(context, value)
    x = step.take(data)
    step.vague = step.vague | np.signbit(x.value)
    of_nan = 0.0 if context.floats.dx10_clamp else np.nan
    return step.along(lambda numbers: np.where(np.isnan(numbers), of_nan, np.clip(numbers, 0.0, 1.0)), x)


def _extreme(pick: Callable[[Array, Array], Array], orders_zeros: bool, ignores_signals: bool = False) -> Handler:
    def handle(context: Context, value: Value, first: Data, second: Data) -> Data:
        step = Step(context, value)
        a, b = step.take(first), step.take(second)
        opposite_zeros = (a.size == 0) & (b.size == 0) & (a.bits != b.bits)
        if not orders_zeros:
            step.vague = step.vague | opposite_zeros
        if not ignores_signals:
            step.give_up(a.format.is_signalling(a.bits) | a.format.is_signalling(b.bits))
        # numpy's fmin and fmax do not treat signalling NaNs alike on all hosts.
        x, y = (np.where(np.isnan(real.value), np.nan, real.value) for real in (a, b))
        exact = np.where(opposite_zeros, 0.0 * pick(np.array(-1.0), np.array(1.0)), pick(x, y))
        return step.result(exact, np.maximum(a.error, b.error))

    return handle


def _median(context: Context, value: Value, *args: Data) -> Data:
    step = Step(context, value)
    reals = [step.take(arg) for arg in args]
    for real in reals:
        # Without DX10 clamping, LLVM lets a median of 0, 1 and NaN be NaN.
        step.give_up(real.format.is_signalling(real.bits) if context.floats.dx10_clamp else np.isnan(real.value))
    ordered = np.sort([real.value for real in reals], axis=0)
    step.vague = True
    exact = np.where(np.isnan(ordered[2]), ordered[0], ordered[1])
    return step.result(exact, np.max([real.error for real in reals], axis=0))


def _sign_operation(change: Callable[[Array, int], Array]) -> Handler:
    def handle(context: Context, value: Value, data: Data, *sign: Data) -> Data:
        step, format = Step(context, value), format_of(value.type)
        numbers, slack = format.decode(data.bits), data.slack
        step.give_up(data.poison)
        step.keep_promises(numbers)
        if step.flags & ops.NSZ:
            slack = np.maximum(data.slack_array(), (numbers == 0) * TINY)
        bits = change(data.bits, format.sign)
        if sign:
            other = step.take(sign[0], value.args[1].type)
            step.give_up((other.vague | bool(step.flags & ops.NSZ)) & ~(other.size > other.error))
            bits = bits | (other.bits >> (other.format.width - 1) << (format.width - 1))
        return step.exact_result(bits, slack)

    return handle


def _ldexp(context: Context, value: Value, first: Data, second: Data) -> Data:
    step = Step(context, value)
    x = step.take(first)
    step.give_up(second.unsure())
    exponent = np.clip(signed(second.bits, value.args[1].type.scalar.bits), -4000, 4000).astype(np.int32)
    return step.result(np.ldexp(x.value, exponent), x.times_error(np.ldexp(1.0, exponent)), x)


def _frexp(context: Context, value: Value, data: Data) -> Any:
    step = Step(context, value)
    x = step.take(data)
    step.give_up(x.error > 0)
    if value.text == "frexp" or context.options.chip.generation == 6:
        step.give_up(~np.isfinite(x.value))
    fraction, exponent = np.frexp(x.value)
    exponent_type = value.type.members[1] if value.text == "frexp" else value.type
    parts = [step.result(fraction, 0.0, x, format=x.format)]
    parts.append(step.exact_result(wrapped(exponent * np.isfinite(x.value), exponent_type.scalar.bits)))
    return parts if value.text == "frexp" else parts[value.text.endswith(".exp")]


def _fract(context: Context, value: Value, data: Data) -> Data:
    step = Step(context, value)
    x = step.take(data)
    step.give_up((np.floor(x.value - x.error) != np.floor(x.value + x.error)) | np.isinf(x.value))
    below_one = 1 - 2.0 ** (-1 - x.format.fraction_bits)
    return step.result(np.minimum(x.value - np.floor(x.value), below_one), x.error, x)


@cache
def _two_over_pi() -> int:
    """Its first bits after the point, by Machin's formula."""
    one = 1 << (_PI_BITS + 64)

    def arctangent_of_inverse(n: int) -> int:
        return sum((1 - k % 2 * 2) * (one // (int(n ** (2 * k + 1)) * (2 * k + 1))) for k in range(_PI_BITS // 4))

    return (2 * one << _PI_BITS) // (16 * arctangent_of_inverse(5) - 4 * arctangent_of_inverse(239))


def _segment_of_two_over_pi(bits: int, segment: int) -> float:
    exponent = bits >> 52 & 0x7FF
    skipped = 53 * (segment & 31) + max(0, exponent - 1077)
    digits = (_two_over_pi() << skipped) % (1 << _PI_BITS) >> (_PI_BITS - 53)
    return math.ldexp(digits, 128 * (exponent >= 1968) - 53 - skipped)


def _trig_preop(context: Context, value: Value, x: Data, segment: Data) -> Data:
    step = Step(context, value)
    step.give_up(either(x.unsure(), segment.unsure()))
    numbers = np.frompyfunc(_segment_of_two_over_pi, 2, 1)(x.bits.astype(object), segment.bits.astype(object))
    return step.result(numbers.astype(np.float64), (abs(numbers) < 2.0**-1022) * 2 * TINY)


def _legacy_multiply(context: Context, value: Value, first: Data, second: Data) -> Data:
    step = Step(context, value)
    a, b = step.take(first), step.take(second)
    product = np.where((a.size == 0) | (b.size == 0), 0.0, a.value * b.value)
    step.vague = True
    return step.result(product, _product_error(step, a, b), a, b)


def _pack_toward_zero(context: Context, value: Value, first: Data, second: Data) -> Data:
    step, half = Step(context, value), format_of(value.type)

    def toward_zero(x: Array) -> Array:
        chopped = np.clip(np.trunc(x / half.ulp(x)) * half.ulp(x), -half.largest, half.largest)
        return np.where(np.isinf(x), x, chopped)

    return step.along(toward_zero, step.take(joined([first, second])))


def _compare(test: Callable[[Array, Array], Array], if_unordered: bool) -> Handler:
    def handle(context: Context, value: Value, first: Data, second: Data) -> Data:
        step = Step(context, value)
        step.flags &= ~ops.REASSOC
        a, b = step.take(first), step.take(second)
        error = a.error + b.error
        step.give_up((error > 0) & (np.abs(a.value - b.value) <= error))
        unordered = np.isnan(a.value) | np.isnan(b.value)
        return step.exact_result(wrapped(np.where(unordered, if_unordered, test(a.value, b.value)), 1))

    return handle


def _class_numbers(format: Format, bits: Array) -> Array:
    """Which bit of llvm.is.fpclass's mask stands for each number."""
    magnitude = bits & np.uint64(format.sign - 1)
    starts = [1, 1 << format.fraction_bits, format.infinity, format.infinity + 1, format.infinity + format.quiet]
    rank = np.searchsorted(np.array(starts, np.uint64), magnitude, side="right")
    return np.where(rank >= 4, rank - 4, np.where(bits == magnitude, 6 + rank, 5 - rank))


def _classify(context: Context, value: Value, data: Data, mask: Data) -> Data:
    step = Step(context, value)
    x = step.take(data)

    def verdict(bits: Array) -> Array:
        return mask.bits >> _class_numbers(x.format, bits).astype(np.uint64) & np.uint64(1)

    answer = verdict(x.bits)
    step.give_up(mask.unsure())
    step.give_up(x.may_be_zero() | (x.vague & np.isnan(x.value) & ((mask.bits ^ mask.bits >> 1) & 1 != 0)))
    for sign in (-1, 1):
        step.give_up((x.error > 0) & (verdict(x.format.encode(x.value + sign * x.error)) != answer))
    return step.exact_result(answer)


def to_integer(is_signed: bool, saturates: bool = False, rounding: Curve = np.trunc) -> Handler:
    def handle(context: Context, value: Value, data: Data) -> Data:
        step = Step(context, value)
        x, width = step.take(data), value.type.scalar.bits
        step.give_up((x.error > 0) & (rounding(x.value - x.error) != rounding(x.value + x.error)))
        least = -(1 << (width - 1)) if is_signed else 0
        whole = np.frompyfunc(int, 1, 1)(np.nan_to_num(rounding(x.value)))
        clipped = np.clip(whole, least, least + (1 << width) - 1)
        if not saturates:
            step.give_up((clipped != whole) | ~np.isfinite(x.value))
        return step.exact_result(wrapped(clipped, width))

    return handle


def _from_integer(is_signed: bool) -> Handler:
    def handle(context: Context, value: Value, data: Data) -> Data:
        step, width = Step(context, value), value.args[0].type.scalar.bits
        step.give_up(data.unsure())
        if value.flags & ops.NNEG:
            step.give_up(data.bits >> (width - 1) != 0)
        numbers = signed(data.bits, width) if is_signed else unsigned(data.bits, width)
        return step.result(format_of(value.type).from_integers(numbers, width), 0.0)

    return handle


OPERATIONS: dict[int | str, Handler] = {
    ops.FADD: _add(1),
    ops.FSUB: _add(-1),
    ops.FMUL: _multiply,
    ops.FDIV: _divide,
    ops.FREM: _remainder,
    ops.FNEG: _sign_operation(lambda bits, sign: bits ^ sign),
    ops.FABS: _sign_operation(lambda bits, sign: bits & (sign - 1)),
    ops.COPYSIGN: _sign_operation(lambda bits, sign: bits & (sign - 1)),
    ops.FMA: _multiply_add,
    ops.FMULADD: _multiply_add,
    ops.FMAD: _multiply_add,
    ops.SQRT: _square_root,
    ops.MINNUM: _extreme(np.fmin, orders_zeros=False),
    ops.MAXNUM: _extreme(np.fmax, orders_zeros=False),
    ops.MINIMUM: _extreme(np.minimum, orders_zeros=True),
    ops.MAXIMUM: _extreme(np.maximum, orders_zeros=True),
    ops.MINIMUMNUM: _extreme(np.fmin, orders_zeros=True, ignores_signals=True),
    ops.MAXIMUMNUM: _extreme(np.fmax, orders_zeros=True, ignores_signals=True),
    ops.FLOOR: _monotonic(np.floor),
    ops.CEIL: _monotonic(np.ceil),
    ops.FTRUNC: _monotonic(np.trunc),
    ops.RINT: _monotonic(np.rint),
    ops.ROUND: _monotonic(round_half_away),
    ops.FPTRUNC: _monotonic(np.positive),
    ops.FPEXT: _extend,
    ops.CANONICALIZE: _canonicalize,
    ops.LDEXP: _ldexp,
    ops.EXP: _library(np.exp, exponential=True),
    ops.EXP2: _library(np.exp2, exponential=True),
    ops.EXP10: _library(lambda x: 10.0**x, exponential=True),
    ops.LOG: _library(np.log, exponential=False),
    ops.LOG2: _library(np.log2, exponential=False),
    ops.LOG10: _library(np.log10, exponential=False),
    ops.SIN: wave(np.sin),
    ops.COS: wave(np.cos),
    ops.POW: _power,
    ops.CLAMP: _clamp,
    ops.FOEQ: _compare(operator.eq, False),
    ops.FONE: _compare(operator.ne, False),
    ops.FOLT: _compare(operator.lt, False),
    ops.FOLE: _compare(operator.le, False),
    ops.FORD: _compare(lambda a, _: np.ones(a.shape, bool), False),
    ops.FUNO: _compare(lambda a, _: np.zeros(a.shape, bool), True),
    ops.FUEQ: _compare(operator.eq, True),
    ops.FUNE: _compare(operator.ne, True),
    ops.FULT: _compare(operator.lt, True),
    ops.FULE: _compare(operator.le, True),
    ops.FCLASS: _classify,
    ops.FPTOUI: to_integer(False),
    ops.FPTOSI: to_integer(True),
    ops.UITOFP: _from_integer(False),
    ops.SITOFP: _from_integer(True),
    "fptoui.sat": to_integer(False, saturates=True),
    "fptosi.sat": to_integer(True, saturates=True),
    "frexp": _frexp,
    "amdgcn.frexp.mant": _frexp,
    "amdgcn.frexp.exp": _frexp,
    "amdgcn.class": _classify,
    "amdgcn.ldexp": _ldexp,
    "amdgcn.trig.preop": _trig_preop,
    "amdgcn.fract": _fract,
    "amdgcn.fmed3": _median,
    "amdgcn.fmad.ftz": _multiply_add,
    "amdgcn.fmul.legacy": _legacy_multiply,
    "amdgcn.fdiv.fast": _fast_divide,
    "amdgcn.cvt.pkrtz": _pack_toward_zero,
    "amdgcn.rcp": _hardware(np.reciprocal, has_pole=True),
    "amdgcn.rsq": _hardware(lambda x: 1 / np.sqrt(x), has_pole=True),
    "amdgcn.sqrt": _hardware(np.sqrt),
    "amdgcn.exp2": _hardware(np.exp2),
    "amdgcn.log": _hardware(np.log2),
    "amdgcn.sin": wave(np.sin, 2 * np.pi),
    "amdgcn.cos": wave(np.cos, 2 * np.pi),
}
