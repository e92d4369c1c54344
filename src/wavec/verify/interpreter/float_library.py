"""Float intrinsics that are put together from simpler operations."""

from typing import Any

import numpy as np

from wavec.ir import types
from wavec.ir.values import Value
from wavec.verify.interpreter.bounds import Step
from wavec.verify.interpreter.context import Context, Handler
from wavec.verify.interpreter.data import Data, signed
from wavec.verify.interpreter.floats import power, round_half_away, to_integer, wave
from wavec.verify.interpreter.formats import HALF, format_of


def _whole_power(context: Context, value: Value, base: Data, exponent: Data) -> Data:
    """The order of the products is free, so one on the way may overflow or underflow."""
    step = Step(context, value, flushes=True)
    x, count = step.take(base), signed(exponent.bits, value.args[1].type.bits).astype(np.float64)
    step.give_up(exponent.unsure())
    step.give_up((x.error > 0) | ~(np.abs(count * np.log2(x.size)) < x.format.max_exponent - 2))
    return power(step, x, count)


def _modf(context: Context, value: Value, data: Data) -> Any:
    step = Step(context, value)
    x = step.take(data)
    step.give_up(x.error > 0)
    return [step.result(part, 0.0, x, format=x.format) for part in np.modf(x.value)]


def _sincos(context: Context, value: Value, data: Data) -> Any:
    return [wave(curve)(context, value, data) for curve in (np.sin, np.cos)]


def _directed(context: Context, value: Value, data: Data, _: Data) -> Data:
    step, format, direction = Step(context, value), format_of(value.type), value.args[1].text
    x = step.take(data)
    step.give_up(x.error > 0)
    if direction == "round.tonearest":
        return step.result(x.value, 0.0, x)
    outwards = {"round.upward": x.value > 0, "round.downward": x.value < 0}.get(direction, False)
    places = x.size / format.ulp(x.value)
    size = np.where(outwards, np.ceil(places), np.floor(places)) * format.ulp(x.value)
    size = np.where(outwards | np.isinf(x.size), size, np.minimum(size, format.largest))
    return step.result(np.copysign(size, x.value), 0.0, x)


def _from_half_bits(context: Context, value: Value, data: Data) -> Data:
    step = Step(context, value)
    x = step.take(data, types.F16)
    return step.result(x.value, x.error, x)


def _to_half_bits(context: Context, value: Value, data: Data) -> Data:
    """An integer cannot carry slack, so a result that has any is left unjudged."""
    step = Step(context, value)
    x = step.take(data)
    half = step.result(x.value, x.error, x, format=HALF)
    return Data(half.bits, half.poison).poisoned(half.slack_array() > 0)


OPERATIONS: dict[int | str, Handler] = {
    "powi": _whole_power,
    "modf": _modf,
    "sincos": _sincos,
    "fptrunc.round": _directed,
    "convert.from.fp16": _from_half_bits,
    "convert.to.fp16": _to_half_bits,
    **dict.fromkeys(("lrint", "llrint"), to_integer(True, rounding=np.rint)),
    **dict.fromkeys(("lround", "llround"), to_integer(True, rounding=round_half_away)),
}
