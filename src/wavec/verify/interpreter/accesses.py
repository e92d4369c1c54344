"""Loads, stores, atomics and block moves."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from wavec.ir import ops, types
from wavec.ir.types import Type
from wavec.ir.values import Value
from wavec.verify.interpreter import races
from wavec.verify.interpreter.context import Context, Handler, exact
from wavec.verify.interpreter.data import (
    Array,
    Data,
    Held,
    Undefined,
    Unsupported,
    assembled,
    chosen,
    leaves,
    parts_of,
    wrapped,
)
from wavec.verify.interpreter.memory import ADDRESS_LIMIT, Place
from wavec.verify.interpreter.resources import fat_place
from wavec.verify.interpreter.shapes import ARITHMETIC, has_made_up_address

_LONGEST_BLOCK = 1 << 16


def _place(context: Context, type: Type, pointer: Data, size: int, align: int = 1, lanes: Any = None) -> Place:
    if type.space == types.BUFFER_POINTER and lanes is None:
        return fat_place(context, pointer, size, align)
    if type.space == types.REGION or type.bits > 64:
        raise Unsupported(f"memory behind a {type.name}")
    lanes = np.flatnonzero(context.active) if lanes is None else lanes
    addresses = context.widened(context.known(pointer, "an address")[lanes], type.space)
    return context.memory.place(type.space, addresses, lanes, size, align)


def _leaf_places(context: Context, value: Value, type: Type, pointer: Data) -> Iterator[tuple[Type, Place]]:
    for offset, leaf in leaves(type):
        address = Data(pointer.bits + offset, pointer.poison, pointer.slack)
        yield leaf, _place(context, value.args[0].type, address, leaf.store_size, 1 if offset else value.imm)


def gathered(data: Data, lanes: Array) -> Data:
    return data if len(lanes) == data.bits.shape[1] else data.moved(lambda array: array[:, lanes])


def scattered(data: Data, lanes: Array, count: int) -> Data:
    def spread(array: Array) -> Array:
        whole = np.zeros((len(array), count), array.dtype)
        whole[:, lanes] = array
        return whole

    return data if len(lanes) == count else data.moved(spread)


def _load(context: Context, value: Value, pointer: Data) -> Held:
    places = _leaf_places(context, value, value.type, pointer)
    return assembled(value.type, [scattered(at.load(leaf), at.lanes, context.launch.lanes) for leaf, at in places])


def _store(context: Context, value: Value, pointer: Data, held: Held) -> Held:
    for (leaf, place), part in zip(
        _leaf_places(context, value, value.args[1].type, pointer), parts_of(held), strict=True
    ):
        data = gathered(part, place.lanes)
        if leaf.scalar.kind == types.POINTER:
            data = data.poisoned(has_made_up_address(data, leaf) & (place.addresses < ADDRESS_LIMIT))
        place.store(leaf, data)
    return []


def _on_bits(compute: Callable[[Array, Array], Array]) -> Handler:
    return exact(lambda value, old, operand: wrapped(compute(old, operand), value.type.scalar.bits))


# The first kinds leave the same in memory in any order.
_COMMUTING = {
    "add": ops.ADD, "sub": ops.SUB, "and": ops.AND, "or": ops.OR, "xor": ops.XOR, "max": ops.SMAX, "min": ops.SMIN,
    "umax": ops.UMAX, "umin": ops.UMIN, "fmax": ops.MAXNUM, "fmin": ops.MINNUM, "fmaximum": ops.MAXIMUM,
    "fminimum": ops.MINIMUM, "usub_sat": ops.USUBSAT, "fadd": ops.FADD, "fsub": ops.FSUB,
}  # fmt: skip
_UPDATES: dict[str, Handler] = {
    **{kind: ARITHMETIC[op] for kind, op in _COMMUTING.items()},
    "xchg": lambda _context, _value, _old, operand: operand,
    "nand": _on_bits(lambda old, operand: ~(old & operand)),
    "uinc_wrap": _on_bits(lambda old, operand: (old + 1) * (old < operand)),
    "udec_wrap": _on_bits(lambda old, operand: np.where((old == 0) | (old > operand), operand, old - 1)),
    "usub_cond": _on_bits(lambda old, operand: np.where(old >= operand, old - operand, old)),
}


def _turns(place: Place) -> Iterator[Place]:
    """Splits an access so that lanes with one address come one after another."""
    waiting = np.arange(len(place.lanes))
    while len(waiting):
        first = np.sort(np.unique(place.addresses[waiting], return_index=True)[1])
        yield place.subset(waiting[first])
        waiting = np.delete(waiting, first)


def _own_effect(turn: Place) -> Array:
    """For an atomic whose order matters."""
    return np.asarray(512 + turn.lanes % 16384)


def _in_turn(context: Context, place: Place, type: Type, update: Callable[[Place, Data], None]) -> Data:
    """Runs an atomic for each lane, and returns what each found."""
    result = None
    for turn in _turns(place):
        old = turn.load(type, races.ATOMIC_READ)
        update(turn, old)
        found = scattered(old.poisoned(turn.contended), turn.lanes, context.launch.lanes)
        result = found if result is None else chosen(np.isin(context.launch.index, turn.lanes), found, result)
    assert result is not None
    return result


def atomic_update(context: Context, place: Place, type: Type, kind: str, operand: Data) -> Data:
    argument = Value(ops.UNDEF, type, [])
    sums_floats = kind in ("fadd", "fsub")
    step = Value(_COMMUTING.get(kind, ops.ATOMIC), type, [argument, argument], flags=ops.REASSOC * sums_floats)

    def update(turn: Place, old: Data) -> None:
        new: Any = _UPDATES[kind](context, step, old, gathered(operand, turn.lanes))
        # Above any byte, so that it differs from whatever a read finds.
        effect = _own_effect(turn) if kind not in _COMMUTING else np.full(len(turn.lanes), 256 + step.op)
        turn.store(type, new, effect)

    return _in_turn(context, place, type, update)


def _atomic(context: Context, value: Value, pointer: Data, operand: Data) -> Data:
    place = _place(context, value.args[0].type, pointer, value.type.store_size, value.imm)
    return atomic_update(context, place, value.type, ops.ATOMIC_KINDS[value.indices[0]], operand)


def _compare_exchange(context: Context, value: Value, pointer: Data, expected: Data, new: Data) -> Held:
    type = value.args[1].type

    def equal(old: Data, wanted: Data) -> Data:
        return Data(wrapped(old.bits == wanted.bits, 1)).poisoned(old.unsure()).poisoned(wanted.unsure())

    def update(turn: Place, old: Data) -> None:
        matches = equal(old, gathered(expected, turn.lanes))
        result = chosen(matches.bits != 0, gathered(new, turn.lanes), old)
        turn.store(type, result.poisoned(matches.poison), _own_effect(turn))

    found = _in_turn(context, _place(context, value.args[0].type, pointer, type.store_size, value.imm), type, update)
    return [found, equal(found, expected)] if value.type.kind == types.STRUCT else found


def _by_length(context: Context, length: Data) -> Iterator[tuple[int, Array]]:
    lengths = context.known(length, "a length")
    for size in np.unique(lengths[context.active]).tolist():
        lanes = np.flatnonzero(context.active & (lengths == size))
        if size > _LONGEST_BLOCK:
            raise Undefined("a block of memory is too long", lanes)
        if size:
            yield size, lanes


def _block_place(context: Context, value: Value, index: int, pointer: Data, size: int, lanes: Array) -> Place:
    align = int(value.site.params[index].get("align", "1")) if value.site and value.site.params else 1
    return _place(context, value.args[index].type, pointer, size, align, lanes)


def _copy(context: Context, value: Value, target: Data, source: Data, length: Data, *_volatile: Data) -> Held:
    for size, lanes in _by_length(context, length):
        to, origin = (_block_place(context, value, *pair, size, lanes) for pair in enumerate((target, source)))
        distance = np.abs(to.addresses - origin.addresses)
        if value.text != "memmove" and (overlap := (distance > 0) & (distance < size)).any():
            raise Undefined("a copy overlaps its source", lanes[overlap])
        to.copy_from(origin)
    return []


def _fill(context: Context, value: Value, target: Data, byte: Data, length: Data, *_volatile: Data) -> Held:
    for size, lanes in _by_length(context, length):
        content = gathered(byte, lanes).moved(lambda array, size=size: np.repeat(array, size, axis=0))  # type: ignore[misc]
        _block_place(context, value, 0, target, size, lanes).store(types.vector(types.I8, size), content)
    return []


OPERATIONS: dict[int | str, Handler] = {
    ops.LOAD: _load,
    ops.STORE: _store,
    ops.ATOMIC: _atomic,
    ops.CMPXCHG: _compare_exchange,
    "memcpy": _copy,
    "memcpy.inline": _copy,
    "memmove": _copy,
    "memset": _fill,
    "memset.inline": _fill,
}
