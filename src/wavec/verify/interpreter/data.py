"""What a value holds in every lane, and how sure the IR is about it."""

from collections.abc import Callable, Sequence
from math import gcd
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavec.errors import Error
from wavec.ir import types
from wavec.ir.types import Type

Array = NDArray[Any]
MACHINE_WIDTHS = (8, 16, 32, 64)


class Unsupported(Error):
    """IR that the interpreter has no meaning for."""


class Undefined(Error):
    """The inputs led to undefined behaviour, or to a choice that the IR leaves open, in `lanes`."""

    def __init__(self, reason: str, lanes: Array | None = None) -> None:
        super().__init__(reason)
        self.lanes = lanes


class Data:
    """A scalar or vector, as arrays of shape (elements, lanes).

    `bits` is uint64, or Python ints above 64 bits. `poison` marks elements that may be anything: poison, undef
    and whatever follows from them. `slack` is how far a float may lie from `bits`; any slack at all also frees
    the sign of a zero and the payload of a NaN. None stands for all false or all zero.
    """

    __slots__ = ("bits", "poison", "slack")

    def __init__(self, bits: Array, poison: Array | None = None, slack: Array | None = None) -> None:
        self.bits = bits
        self.poison = poison
        self.slack = slack

    def moved(self, move: Callable[[Array], Array]) -> Data:
        """The same elements in other places."""
        return Data(
            move(self.bits),
            None if self.poison is None else move(self.poison),
            None if self.slack is None else move(self.slack),
        )

    def poisoned(self, where: Array | None) -> Data:
        if where is None or not np.count_nonzero(where):
            return self
        if where.shape != self.bits.shape:
            where = np.broadcast_to(where, self.bits.shape)
        return Data(self.bits, either(self.poison, where), self.slack)

    def unsure(self) -> Array | None:
        """The elements whose exact bits are not known."""
        return self.poison if self.slack is None else either(self.poison, self.slack > 0)

    def poison_array(self) -> Array:
        return np.zeros(self.bits.shape, bool) if self.poison is None else self.poison

    def slack_array(self) -> Array:
        return np.zeros(self.bits.shape) if self.slack is None else self.slack


# A struct or array is the flat list of its scalars and vectors.
Held = Data | list[Data]


def either(first: Array | None, second: Array | None) -> Array | None:
    if first is None or second is None:
        return second if first is None else first
    return first | second


def combined(parts: Sequence[Data], combine: Callable[[list[Array]], Array]) -> Data:
    """Elements drawn from several values."""
    result = Data(combine([part.bits for part in parts]))
    if any(part.poison is not None for part in parts):
        result = result.poisoned(combine([part.poison_array() for part in parts]))
    if any(part.slack is not None for part in parts):
        result.slack = combine([part.slack_array() for part in parts])
    return result


def joined(parts: Sequence[Data]) -> Data:
    return combined(parts, np.concatenate)


def chosen(condition: Array, if_true: Data, if_false: Data) -> Data:
    return combined((if_true, if_false), lambda pair: np.where(condition, pair[0], pair[1]))


def merged(mask: Array, new: Held, old: Held) -> Held:
    if isinstance(new, Data) and isinstance(old, Data):
        return chosen(mask, new, old)
    return [chosen(mask, a, b) for a, b in zip(parts_of(new), parts_of(old), strict=True)]


def parts_of(held: Held) -> list[Data]:
    return [held] if isinstance(held, Data) else held


def is_aggregate(type: Type) -> bool:
    return type.kind in (types.ARRAY, types.STRUCT, types.VOID_KIND, types.OTHER)


def assembled(type: Type, parts: list[Data]) -> Held:
    return parts if is_aggregate(type) else parts[0]


def leaves(type: Type, offset: int = 0) -> list[tuple[int, Type]]:
    """The scalars and vectors inside a type, with their byte offsets."""
    if not is_aggregate(type):
        return [(offset, type)]
    members = range(type.count if type.members else 0)
    return [leaf for index in members for leaf in leaves(type.member(index), offset + type.offset_of(index))]


def storage(width: int) -> Any:
    return np.uint64 if width <= 64 else object


def filled(type: Type, bits: int, lanes: int) -> Data:
    return Data(np.full((type.count, lanes), bits, storage(type.scalar.bits)))


def all_poison(type: Type, lanes: int) -> Data:
    return Data(filled(type, 0, lanes).bits, np.ones((type.count, lanes), bool))


def wrapped(numbers: Array, width: int) -> Array:
    """Integers of any dtype, modulo 2**width."""
    mask = (1 << width) - 1
    if width > 64 or numbers.dtype == object:
        return np.asarray((numbers.astype(object) & mask).astype(storage(width)))
    return numbers.astype(np.uint64, copy=False) & mask


def unsigned(bits: Array, room: int) -> Array:
    """As a signed dtype that holds results of `room` bits."""
    return bits.astype(np.int64 if room < 64 else object)


def signed(bits: Array, width: int, room: int = 0) -> Array:
    if width == 64 and not room:
        return bits.astype(np.int64)
    sign = 1 << (width - 1)
    return (unsigned(bits, room or width) ^ sign) - sign


def recut(data: Data, width: int, new_width: int, count: int) -> Data:
    """The same string of bits as `count` elements of another width, padded with zeros."""
    if width == new_width and len(data.bits) == count:
        return data
    result = Data(_recut_bits(data.bits, width, new_width, count))
    unsure = data.unsure()
    if unsure is None:
        return result
    grain = gcd(width, new_width)
    grains = np.zeros((count * new_width // grain, unsure.shape[1]), bool)
    spread = np.repeat(unsure, width // grain, axis=0)[: len(grains)]
    grains[: len(spread)] = spread
    return result.poisoned(np.any(grains.reshape(count, -1, unsure.shape[1]), axis=1))


def _recut_bits(bits: Array, width: int, new_width: int, count: int) -> Array:
    if width in MACHINE_WIDTHS and new_width in MACHINE_WIDTHS and len(bits) * width == count * new_width:
        return bits.T.astype(f"<u{width // 8}", order="C").view(f"<u{new_width // 8}").T.astype(np.uint64)
    whole = (bits.astype(object) << _places(width, len(bits))).sum(axis=0)
    return wrapped(whole >> _places(new_width, count), new_width)


def _places(width: int, count: int) -> Array:
    return np.arange(0, width * count, width).astype(object)[:, None]


def to_bytes(data: Data, type: Type) -> Data:
    """One element for each byte in memory. Slack is the caller's to carry."""
    return recut(Data(data.bits, data.poison), type.scalar.bits, 8, type.store_size)
