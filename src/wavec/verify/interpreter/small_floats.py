"""Floats of eight bits, and the coordinates of cube maps."""

import numpy as np

from wavec.ir.values import Value
from wavec.verify.interpreter.context import Context, Handler, exact, immediate
from wavec.verify.interpreter.data import Array, Data, wrapped
from wavec.verify.interpreter.formats import SINGLE

_FRACTION_BITS = {"fp8": 3, "bf8": 2}


def _values(context: Context, name: str) -> Array:
    """What each of the 256 codes stands for. gfx942 has a larger bias, no infinities, and a NaN for minus zero."""
    codes, bits = np.arange(256), _FRACTION_BITS[name]
    is_older = context.options.chip.level == 942
    exponent, fraction = (codes & 127) >> bits, codes % (1 << bits)
    bias = (1 << 6 - bits) - 1 + is_older
    sizes = np.ldexp(np.where(exponent, 1.0, 0.0) + fraction / (1 << bits), np.maximum(exponent, 1) - bias)
    if is_older:
        sizes[128] = np.nan
    elif name == "fp8":
        sizes[codes & 127 == 127] = np.nan
    else:
        sizes = np.where(exponent < 31, sizes, np.where(fraction, np.nan, np.inf))
    values: Array = np.where(codes < 128, sizes, -sizes)
    return values


def widened(context: Context, name: str, codes: Data) -> Data:
    """Bytes as floats."""
    numbers = _values(context, name)[codes.bits.astype(np.uint8)]
    return Data(SINGLE.encode(numbers)).poisoned(codes.unsure()).poisoned(np.isnan(numbers))


def _widen(name: str, count: int) -> Handler:
    def handle(context: Context, _value: Value, word: Data, part: Data) -> Data:
        shifts = 8 * (np.arange(count, dtype=np.uint64)[:, None] + np.uint64(count * (immediate(part) & 3)))
        return widened(context, name, Data(word.bits >> shifts)).poisoned(word.unsure())

    return handle


def _narrow(name: str) -> Handler:
    """What becomes of a number out of range depends on the mode, and so is left open."""

    def handle(context: Context, value: Value, *args: Data) -> Data:
        sizes = _values(context, name)[:128]
        sizes = sizes[np.isfinite(sizes)]

        def compute(_value: Value, first: Array, second: Array, old: Array, is_high: Array) -> Data:
            bits = np.concatenate([first, second])
            distances = abs(abs(SINGLE.decode(bits))[..., None] - sizes)
            nearest = distances.argmin(axis=-1)
            is_tie = (distances == distances.min(axis=-1, keepdims=True)).sum(axis=-1) > 1
            codes = wrapped(nearest + (is_tie & nearest % 2), 8)
            codes |= (bits >> 31 << 7) * ((codes != 0) | (context.options.chip.level != 942))
            shift = 16 * is_high
            word = old & ~(0xFFFF << shift) | (codes[:1] | codes[1:] << 8) << shift
            return Data(word).poisoned(~(abs(SINGLE.decode(bits)) <= sizes[-1]).all(axis=0, keepdims=True))

        result = exact(compute)(context, value, *args)
        assert isinstance(result, Data)
        return result

    return handle


def _cube(part: int) -> Handler:
    """The face that a direction points at, the two coordinates on it, and twice its largest component."""

    def compute(_value: Value, *args: Array) -> Data:
        x, y, z = numbers = [SINGLE.decode(bits) for bits in args]
        on_x = (x < 0, np.where(x < 0, z, -z), -y, 2 * x)
        on_y = (2 + (y < 0), x, np.where(y < 0, -z, z), 2 * y)
        on_z = (4 + (z < 0), np.where(z < 0, -x, x), -y, 2 * z)
        is_z = (abs(z) >= abs(x)) & (abs(z) >= abs(y))
        result = np.where(is_z, on_z[part], np.where(abs(y) >= abs(x), on_y[part], on_x[part]))
        is_ordinary = np.all([(abs(each) >= 2.0**-126) & (abs(each) < 2.0**127) for each in numbers], axis=0)
        return Data(SINGLE.encode(result)).poisoned(~is_ordinary)

    return exact(compute)


OPERATIONS: dict[int | str, Handler] = {
    **{f"amdgcn.cvt.f32.{name}": _widen(name, 1) for name in _FRACTION_BITS},
    **{f"amdgcn.cvt.pk.f32.{name}": _widen(name, 2) for name in _FRACTION_BITS},
    **{f"amdgcn.cvt.pk.{name}.f32": _narrow(name) for name in _FRACTION_BITS},
    **{f"amdgcn.cube{name}": _cube(part) for part, name in enumerate(("id", "sc", "tc", "ma"))},
}
