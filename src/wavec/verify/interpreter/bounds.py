"""Floats with error bounds.

An operation gives the correctly rounded result, and as slack a bound on every other result that the IR allows: by
fast-math flags, stated accuracy, flushed denormals, or the slack of its arguments. With no bound, it gives poison.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from wavec.ir import ops
from wavec.ir.types import Type
from wavec.ir.values import Value
from wavec.verify.interpreter.context import Context
from wavec.verify.interpreter.data import Array, Data, either
from wavec.verify.interpreter.formats import TINY, Format, format_of

Curve = Callable[[Array], Array]


class Real:
    """An argument: somewhere within `error` of `value`."""

    def __init__(self, data: Data, format: Format, may_flush: bool) -> None:
        self.bits = data.bits
        self.format = format
        self.value = format.decode(data.bits)
        self.size = np.abs(self.value)
        slack = data.slack_array()
        self.vague = slack > 0
        self.error = np.where(slack > TINY, slack, 0.0)
        if may_flush:
            flushable = (self.size - self.error < format.min_normal) & (self.size > 0)
            self.error = np.where(flushable, np.maximum(self.error, self.size + TINY), self.error)
            self.vague |= flushable

    def times_error(self, factor: Array) -> Array:
        return np.asarray(np.where(self.error > 0, np.maximum(factor * self.error, 2 * TINY), 0.0))

    def may_be_zero(self) -> Array:
        return self.vague & (self.size <= self.error)


class Step:
    """One operation: it takes arguments, gathers what makes the result poison, and rounds."""

    def __init__(self, context: Context, value: Value, flushes: bool = False) -> None:
        self.rules = context.floats
        self.value = value
        self.flags = value.flags | context.floats.flags
        self.flushes = flushes
        self.poison: Array | None = None
        self.vague: Any = False

    def give_up(self, where: Array | None) -> None:
        self.poison = either(self.poison, where)

    def take(self, data: Data, type: Type | None = None, unrounded: bool = False) -> Real:
        """With `unrounded`, the argument may be a product that is fused into this operation."""
        format = format_of(type or self.value.args[0].type)
        real = Real(data if unrounded else format.settled(data), format, self.flushes or self.rules.may_flush(format))
        self.give_up(data.poison)
        self.keep_promises(real.value)
        self.vague = self.vague | real.vague
        if self.flags & ops.REASSOC:  # another order may overflow or underflow
            limit = 2.0 ** (format.max_exponent // 2)
            self.give_up(~(real.size < limit) | ((real.size > 0) & (real.size < 1 / limit)))
        return real

    def keep_promises(self, numbers: Array) -> None:
        if self.flags & ops.NNAN:
            self.give_up(np.isnan(numbers))
        if self.flags & ops.NINF:
            self.give_up(np.isinf(numbers))

    def exact_result(self, bits: Array, slack: Array | None = None) -> Data:
        return Data(bits, None, slack if slack is not None and slack.any() else None).poisoned(self.poison)

    def result(self, exact: Array, error: Any, *args: Real, format: Format | None = None) -> Data:
        """Rounds `exact`, which may be off by `error` before rounding."""
        format = format or format_of(self.value.type)
        bits = format.encode(exact)
        numbers = format.decode(bits)
        self.keep_promises(numbers)
        size, is_nan = np.abs(numbers), np.isnan(numbers)
        slack = (is_nan | ((size == 0) & (self.vague | bool(self.flags & ops.NSZ)))) * TINY
        if is_nan.any():
            for arg in args:  # an operation that is folded away need not quiet its argument
                self.give_up(arg.format.is_signalling(arg.bits))
        loose = np.not_equal(error, 0)
        if loose.any():
            slack = np.where(loose, error + format.ulp(size + error), slack)
            self.give_up(loose & ~(size + slack <= format.largest))
        if self.flushes or self.rules.may_flush(format):
            flushable = (np.abs(exact) - error < format.min_normal) & (size > 0)
            slack = np.where(flushable, np.maximum(slack, size + TINY), slack)
        return self.exact_result(bits, slack)

    def reordering(self, format: Format, size: Array) -> Any:
        return 2 * format.ulp(size) * (size > 0) if self.flags & ops.REASSOC else 0.0

    def along(self, curve: Curve, x: Real, ulps: float = 0.0, least_error: Any = 0.0) -> Data:
        """A function that is monotonic on each side of zero, computed to within `ulps`."""
        exact = curve(x.value)
        error = np.zeros(exact.shape)
        if x.error.any():
            ends = [np.abs(curve(x.value + sign * x.error) - exact) for sign in (-1, 1)]
            error = np.where(x.error > 0, np.maximum(*ends), 0.0)
        if ulps:
            inexact = np.isfinite(exact) & np.isfinite(x.value)
            error += np.where(inexact, ulps * format_of(self.value.type).ulp(exact) + least_error, 0.0)
        return self.result(exact, error, x)
