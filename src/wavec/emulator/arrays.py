"""Small operations on register values.

A value is a two-dimensional array that broadcasts to (waves, lanes), so what is the same in every wave or
every lane is computed once. Values are never changed in place: registers share them.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

U8 = np.dtype(np.uint8)
U16 = np.dtype(np.uint16)
U32 = np.dtype(np.uint32)
U64 = np.dtype(np.uint64)
I32 = np.dtype(np.int32)
I64 = np.dtype(np.int64)
BOOL = np.dtype(np.bool_)
WORD_MASK = 0xFFFF_FFFF

_THIRTY_TWO = np.array(32, U64)


def uniform(value: int, dtype: np.dtype[Any] = U32) -> Array:
    return np.array([[value & (1 << 8 * dtype.itemsize) - 1]], dtype)


def join(low: Array, high: Array) -> Array:
    pair: Array = high.astype(U64) << _THIRTY_TWO | low
    return pair


def split(value: Array) -> tuple[Array, Array]:
    halves = np.ascontiguousarray(value).view(U32)
    return halves[..., ::2], halves[..., 1::2]


def expand(value: Array, shape: tuple[int, ...]) -> Array:
    """A new array of the full shape, which the caller may change."""
    full = np.empty(shape, value.dtype)
    full[...] = value
    return full


def mask_to_lanes(mask: Array) -> Array:
    """One boolean for each bit of a column of 32-bit or 64-bit masks."""
    return np.unpackbits(np.ascontiguousarray(mask).view(U8), axis=1, bitorder="little").view(BOOL)


def lanes_to_words(lanes: Array) -> Array:
    """The inverse of `mask_to_lanes`, with one column for each 32 lanes."""
    return np.packbits(lanes.reshape(-1), bitorder="little").view(U32).reshape(len(lanes), -1)


def round_up(value: int, multiple: int) -> int:
    return value + -value % multiple
