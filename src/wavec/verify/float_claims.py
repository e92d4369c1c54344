"""The accuracy that each float expansion of the legaliser is held to."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from wavec.verify.interpreter.data import Array
from wavec.verify.interpreter.floats import round_half_away
from wavec.verify.interpreter.formats import DOUBLE, FORMATS, Format
from wavec.verify.ulps import Operation, worst_error

_ONE_ULP, _OPENCL_DIVISION = ", !fpmath !0", ", !fpmath !1"
_OVER_EXACT_ROOT = "%root = call T @llvm.sqrt(T %x)\n%r = fdiv afn T %y, %root"
_EXACT = (0.0, 0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Claim:
    name: str
    operation: Operation
    bounds: tuple[float, ...]  # in ULP, for half, bfloat, float and double; 0 is correct rounding

    def worst(self, format: Format, chips: Iterable[str], count: int) -> float:
        """With denormals kept and flushed. The series for doubles need none of the allowances of the hardware's."""
        operation = self.operation
        if format is DOUBLE and operation.is_absolute:
            operation = replace(operation, is_absolute=False, only_in_span=False)
        return max(worst_error(operation, format, chip, count, flushes) for chip in chips for flushes in (False, True))

    def faults(self, chips: Iterable[str], count: int) -> list[str]:
        found = [(format, self.worst(format, chips, count), bound) for format, bound in zip(FORMATS, self.bounds)]
        return [f"{format.type.name} is {error:.3g} ULP off" for format, error, bound in found if error > bound]


def _call(name: str, reference: Callable[[Array], Array], flags: str = "", span: float = 4.0) -> Operation:
    return Operation(f"%r = call {flags} T @llvm.{name}(T %x)", reference, span)


def _wave(name: str, reference: Callable[[Array], Array]) -> Operation:
    return replace(_call(name, reference), only_in_span=True, is_absolute=True)


def _by_constant(divisor: float) -> Claim:
    return Claim(f"fdiv by {divisor:g}", Operation(f"%r = fdiv T %x, {divisor}", lambda x: x / divisor), _EXACT)


def _over_root(numerator: str, flags: str, accuracy: str, reference: Callable[..., Array]) -> Operation:
    root = f"%root = call {flags} T @llvm.sqrt(T %x){accuracy}"
    return Operation(f"{root}\n%r = fdiv {flags} T {numerator}, %root{accuracy}", reference)


def _inverse_root(x: Array) -> Array:
    return np.reciprocal(np.sqrt(x))


CLAIMS = [
    Claim("fdiv", Operation("%r = fdiv T %x, %y", np.divide), _EXACT),
    *[_by_constant(divisor) for divisor in (3.0, -6.0, 0.75)],
    Claim("fdiv arcp", Operation("%r = fdiv arcp T %x, %y", np.divide), (1.5, 0, 2.5, 0)),
    Claim("fdiv afn", Operation("%r = fdiv afn T %x, %y", np.divide), (1.5, 0.51, 2.5, 1.5)),
    Claim("fdiv !fpmath 2.5", Operation("%r = fdiv T %x, %y" + _OPENCL_DIVISION, np.divide), (0, 0, 2.5, 0)),
    Claim("1 / x", Operation("%r = fdiv T 1.0, %x", np.reciprocal), (0.51, 0, 0, 0)),
    Claim("-1 / x !fpmath 1", Operation("%r = fdiv T -1.0, %x" + _ONE_ULP, lambda x: -1 / x), (0.51, 0, 1, 0)),
    Claim("sqrt", _call("sqrt", np.sqrt), (0.51, 0, 0, 0)),
    Claim("sqrt afn", _call("sqrt", np.sqrt, "afn"), (0.51, 0, 1, 1)),
    Claim("sqrt !fpmath 1", Operation("%r = call T @llvm.sqrt(T %x)" + _ONE_ULP, np.sqrt), (0.51, 0, 1, 0)),
    Claim("1 / sqrt contract !fpmath 1", _over_root("1.0", "contract", _ONE_ULP, _inverse_root), (1.5, 1.5, 1, 1)),
    Claim("y / sqrt afn", _over_root("%y", "afn", "", lambda x, y: y / np.sqrt(x)), (1.5, 1.5, 2.5, 2.5)),
    Claim("y / exact sqrt afn", Operation(_OVER_EXACT_ROOT, lambda x, y: y / np.sqrt(x)), (1.5, 1.5, 2.5, 2.5)),
    Claim("frem", Operation("%r = frem T %x, %y", np.fmod), _EXACT),
    Claim("exp2", _call("exp2", np.exp2, span=151), (0.51, 0.51, 1.5, 1)),
    Claim("exp", _call("exp", np.exp, span=105), (0.51, 0.51, 1.5, 1.1)),
    Claim("exp10", _call("exp10", lambda x: 10**x, span=46), (0.51, 0.51, 1.5, 1.1)),
    Claim("log2", _call("log2", np.log2), (0.51, 0.51, 1, 0.6)),
    Claim("log", _call("log", np.log), (2, 0.51, 2, 0.6)),
    Claim("log10", _call("log10", np.log10), (2, 0.51, 2, 0.6)),
    Claim("sin", _wave("sin", np.sin), (4, 0.5, 4, 1.1)),
    Claim("cos", _wave("cos", np.cos), (4, 0.5, 4, 1.1)),
    Claim("pow", Operation("%r = call T @llvm.pow(T %x, T %y)", np.power, only_in_span=True), (0.51, 0.51, 200, 1.1)),
    Claim("round", _call("round", round_half_away), _EXACT),
    *[Claim(each.__name__, _call(each.__name__, each), _EXACT) for each in (np.floor, np.ceil, np.trunc, np.rint)],
]  # fmt: skip
