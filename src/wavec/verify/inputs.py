"""Seeded inputs. A value depends only on the seed, the lane, and the address or argument that it is for."""

from typing import NamedTuple

import numpy as np

from wavec.ir import ops, types
from wavec.ir.module import Function
from wavec.ir.types import Type
from wavec.verify.edge_values import near_constants, pool
from wavec.verify.interpreter.data import Array, wrapped

_RANDOM_AFTER, TAMED_AFTER = 2, 3  # failures in one lane
_BEFORE_CARRY = 256


class Style(NamedTuple):
    """Which pool each sort of input comes from. "edge" also mixes in random, related and tame values."""

    arguments: str
    integers: str
    floats: str


# From the most searching to the most likely to have defined behaviour.
STYLES = (
    Style("edge", "edge", "edge"),
    Style("sizes", "edge", "edge"),
    Style("small", "small", "ordinary"),
    Style("64", "edge", "ordinary"),
    Style("random", "random", "ordinary"),
    Style("sizes", "small", "positive"),
    Style("bits", "bits", "exact"),
    Style("1", "1", "ordinary"),
    Style("16", "0", "exact"),
    Style("256", "2", "positive"),
    Style("0", "0", "exact"),
)


class Constants:
    """The constants of some functions, as pools."""

    def __init__(self, functions: list[Function]) -> None:
        self.found: dict[Type, dict[int, None]] = {}
        self.pools: dict[Type, Array] = {}
        for arg in (arg for f in functions for block in f.blocks for value in block.values for arg in value.args):
            for each in arg.args if arg.op == ops.AGGREGATE else [arg]:
                if each.op == ops.CONST:
                    self.found.setdefault(each.type, {})[each.imm] = None

    def pool(self, type: Type) -> Array:
        if type not in self.pools:
            self.pools[type] = near_constants(type, list(self.found.get(type, ())))
        return self.pools[type]


def _scrambled(keys: Array) -> Array:
    for shift, factor in ((32, 0x9E3779B97F4A7C15), (29, 0xBF58476D1CE4E5B9), (32, 0x94D049BB133111EB)):
        keys = (keys ^ keys >> np.uint64(shift)) * np.uint64(factor)
    return np.asarray(keys ^ keys >> np.uint64(31))


def _pick(numbers: Array, hashes: Array) -> Array:
    picked: Array = numbers[(hashes >> np.uint64(20)) % np.uint64(len(numbers))]
    return picked


def _random_bits(hashes: Array, width: int) -> Array:
    bits = _scrambled(hashes)
    for place in range(64, width, 64):
        bits = bits.astype(object) | _scrambled(hashes + np.uint64(place)).astype(object) << place
    return wrapped(bits, width)


def _pointers(type: Type, hashes: Array) -> Array:
    """Far apart, and just below a multiple of 4 GiB so that a lost carry shows."""
    if type.bits == 32:
        return (hashes >> np.uint64(53) << np.uint64(20)) + np.uint64(1 << 24)
    return wrapped(((hashes >> np.uint64(51)) + np.uint64(64) << np.uint64(32)) - np.uint64(_BEFORE_CARRY), type.bits)


class Inputs:
    def __init__(self, seed: int, style: Style, constants: Constants, failures: Array) -> None:
        """`failures` counts, for each lane, the runs in which its behaviour was undefined."""
        self.style = style
        self.constants = constants
        self.failures = failures
        self.salts = _scrambled(np.uint64(seed % (1 << 56) << 8) + failures.astype(np.uint64))
        self.moods = _scrambled(self.salts + np.arange(len(failures), dtype=np.uint64)) % np.uint64(8)
        self.last: dict[Type, Array] = {}

    def in_memory(self, type: Type, addresses: Array, lanes: Array) -> Array:
        return self._draw(type, addresses, lanes, self.style.integers)

    def argument(self, type: Type, number: int, lanes: Array) -> Array:
        """Equal entries of `lanes` get equal values."""
        return self._draw(type, (number + 1 << 24) + lanes, lanes, self.style.arguments)

    def _draw(self, type: Type, keys: Array, lanes: Array, integers: str) -> Array:
        element = type.scalar
        rows = np.arange(type.count, dtype=np.uint64)[:, None] << np.uint64(48)
        hashes = _scrambled((keys.astype(np.uint64) + rows) ^ self.salts[lanes])
        if element.kind == types.POINTER:
            return _pointers(element, hashes)
        is_float = element.kind == types.FLOAT
        kind = self.style.floats if is_float else integers
        if kind != "edge":
            return _pick(pool(element, kind), hashes)
        choice, mood = hashes % np.uint64(16), self.moods[lanes]
        tame = self.failures[lanes] >= TAMED_AFTER
        if is_float:
            tame = tame | (mood < 3) | (choice >= 13)
        options = (
            (tame, _pick(pool(element, "ordinary" if is_float else "small"), hashes)),
            (mood == 7, _pick(pool(element, "extreme"), hashes)),
            ((mood == 6) | (self.failures[lanes] == _RANDOM_AFTER) | (choice < 3), _random_bits(hashes, element.bits)),
            (choice < 5, self._related(element, lanes, hashes)),
            (choice < 7, _pick(self.constants.pool(element), hashes)),
        )
        bits = _pick(pool(element, "edge"), hashes)
        for where, numbers in reversed(options):
            bits = np.where(where, numbers, bits)
        self.last[element][lanes] = bits[-1]
        return bits

    def _related(self, type: Type, lanes: Array, hashes: Array) -> Array:
        """Near the value drawn before, its negation, or a multiple or factor of it."""
        if type not in self.last:
            self.last[type] = wrapped(np.zeros(len(self.failures), np.uint64), type.bits)
        last = self.last[type][lanes]
        way, nudge = hashes >> np.uint64(8) & np.uint64(3), (hashes >> np.uint64(12)) % np.uint64(3)
        if type.kind == types.FLOAT:
            near = np.where(way < 2, last, last ^ 1 << (type.bits - 1))
        else:
            factor = ((hashes >> np.uint64(44) >> (hashes >> np.uint64(16) & np.uint64(15))) + 1).astype(last.dtype)
            near = np.choose(way.astype(np.int64), (last, -last, last * factor, last // factor))
        return wrapped(near + nudge.astype(last.dtype) - 1, type.bits)
