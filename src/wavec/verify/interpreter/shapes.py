"""Operations that move bits about: choices, vectors, aggregates, casts and addresses."""

from collections.abc import Callable
from typing import Any

import numpy as np

from wavec.ir import ops, types
from wavec.ir.types import Type
from wavec.ir.values import Value
from wavec.verify.interpreter import float_library, floats, integers
from wavec.verify.interpreter.context import Context, Handler, exact
from wavec.verify.interpreter.data import (
    Array,
    Data,
    Held,
    Unsupported,
    assembled,
    chosen,
    joined,
    leaves,
    parts_of,
    recut,
    signed,
    wrapped,
)
from wavec.verify.interpreter.formats import TINY, carried_format, format_of
from wavec.verify.interpreter.memory import APERTURES, PRIVATE_BASE, STATIC_BASE

_LOW_WORD = 0xFFFFFFFF


def _select(context: Context, value: Value, condition: Data, if_true: Held, if_false: Held) -> Held:
    pairs = zip(parts_of(if_true), parts_of(if_false), strict=True)
    parts = [chosen(condition.bits != 0, a, b).poisoned(condition.poison) for a, b in pairs]
    flags = value.flags | context.floats.flags
    if value.type.scalar.kind != types.FLOAT or not flags & (ops.NNAN | ops.NINF | ops.NSZ):
        return assembled(value.type, parts)
    result, numbers = parts[0], format_of(value.type).decode(parts[0].bits)
    if flags & ops.NSZ:
        result = Data(result.bits, result.poison, np.maximum(result.slack_array(), (numbers == 0) * TINY))
    return result.poisoned((np.isnan(numbers) & bool(flags & ops.NNAN)) | (np.isinf(numbers) & bool(flags & ops.NINF)))


def _aggregate(_context: Context, value: Value, *args: Held) -> Held:
    parts = [part for arg in args for part in parts_of(arg)]
    return joined(parts) if value.type.kind == types.VECTOR else parts


def _element_index(vector: Data, index: Data) -> tuple[Array, Array]:
    """The index made safe, and where it was not."""
    wrong = (index.bits >= len(vector.bits)) | index.poison_array()
    return np.where(wrong, 0, index.bits).astype(np.int64), wrong


def _extract_element(_context: Context, _value: Value, vector: Data, index: Data) -> Data:
    rows, wrong = _element_index(vector, index)
    return vector.moved(lambda array: np.take_along_axis(array, rows, axis=0)).poisoned(wrong)


def _insert_element(_context: Context, _value: Value, vector: Data, element: Data, index: Data) -> Data:
    rows, wrong = _element_index(vector, index)
    return chosen(np.arange(len(vector.bits))[:, None] == rows, element, vector).poisoned(wrong)


def _shuffle(_context: Context, value: Value, *args: Data) -> Data:
    rows = np.array(value.indices)
    return joined(args).moved(lambda array: array[rows]).poisoned(rows[:, None] < 0)


def _span(type: Type, path: list[int]) -> slice:
    """Which of an aggregate's leaves a path leads to."""
    start = 0
    for index in path:
        start += sum(len(leaves(type.member(before))) for before in range(index))
        type = type.member(index)
    return slice(start, start + len(leaves(type)))


def _extract_value(_context: Context, value: Value, whole: list[Data]) -> Held:
    return assembled(value.type, whole[_span(value.args[0].type, value.indices)])


def _insert_value(_context: Context, value: Value, whole: list[Data], member: Held) -> Held:
    parts = list(whole)
    parts[_span(value.type, value.indices)] = parts_of(member)
    return parts


def reinterpreted(data: Data, old: Type, new: Type) -> Data:
    format = carried_format(old)
    if data.slack is not None and format:
        data = format.settled(data)
        if carried_format(new) is not format:
            data = Data(data.bits, data.unsure())
    return recut(data, old.scalar.bits, new.scalar.bits, new.count)


def has_made_up_address(data: Data, type: Type) -> Array:
    """Where a pointer's bits are the interpreter's own choice."""
    if type.scalar.space in APERTURES:
        return np.asarray((data.bits != 0) & (data.bits != _LOW_WORD))
    return (data.bits >= STATIC_BASE) & (data.bits <= PRIVATE_BASE + _LOW_WORD)


def _pointer_to_integer(_context: Context, value: Value, pointer: Data) -> Data:
    result = Data(wrapped(pointer.bits, value.type.scalar.bits), pointer.poison)
    return result.poisoned(has_made_up_address(pointer, value.args[0].type))


def _cast_space(context: Context, value: Value, pointer: Data) -> Data:
    bits = context.widened(pointer.bits, value.args[0].type.scalar.space)
    return Data(_in_new_space(value, bits)).poisoned(pointer.unsure())


def _in_new_space(value: Value, bits: Array) -> Array:
    old, new = value.args[0].type.scalar, value.type.scalar
    if old.space in APERTURES:
        return np.where(bits == _LOW_WORD, np.uint64(0), bits + np.uint64(APERTURES[old.space]))
    if new.space in APERTURES:
        return np.where(bits == 0, np.uint64(_LOW_WORD), wrapped(bits, 32))
    if old.bits == 128 and new.space == types.BUFFER_POINTER:
        return bits << 32
    if max(old.bits, new.bits) > 64:
        raise Unsupported(f"a cast from {old.name} to {new.name}")
    return wrapped(bits, new.bits)


def _add_to_pointer(value: Value, base: Array, index: Array) -> Data:
    if value.type.scalar.space == types.BUFFER_POINTER:
        moved = _add_to_address(value, wrapped(base, 32), index, 32)
        return Data(base >> 32 << 32 | moved.bits.astype(object), moved.poison)
    if value.type.scalar.bits > 64:
        raise Unsupported(f"an offset from a {value.type.name}")
    return _add_to_address(value, base, index, value.type.scalar.bits)


def _add_to_address(value: Value, base: Array, index: Array, width: int) -> Data:
    index_width = min(width, value.args[1].type.scalar.bits)
    steps = signed(wrapped(index, index_width), index_width)
    result = Data(wrapped(base + steps.astype(np.uint64) * np.uint64(value.imm % (1 << 64)), width))
    if value.flags & (ops.NSW | ops.NUW):
        offset = steps * float(value.imm)
        least = 0.0 if value.flags & ops.NUW else -(2.0 ** (width - 1))
        return result.poisoned((offset < least) | (offset >= 2.0 ** (width - 1)))
    return result


def _in_aperture(space: int) -> Handler:
    return exact(lambda _, bits: wrapped(bits >> np.uint64(32) == APERTURES[space] >> 32, 1))


def _first(_context: Context, _value: Value, first: Held, *_others: Held) -> Held:
    return first


def _reduction(combine: Handler, op: int) -> Handler:
    def handle(context: Context, value: Value, *args: Data) -> Any:
        operand = Value(ops.UNDEF, value.type, [])
        step = Value(op, value.type, [operand, operand], flags=value.flags & ops.FAST)
        elements = joined(args)
        total: Held = elements.moved(_row(0))
        for index in range(1, len(elements.bits)):
            total = combine(context, step, total, elements.moved(_row(index)))
        return total

    return handle


def _mask_pointer(value: Value, pointer: Array, mask: Array) -> Data:
    """Only the lowest bits of an address are the same here as on the emulator."""
    cleared = mask ^ value.args[1].type.scalar.mask
    return Data(pointer ^ (pointer & cleared)).poisoned(cleared > 255)


def _row(index: int) -> Callable[[Array], Array]:
    return lambda array: array[index : index + 1]


def _to_nearest(op: int) -> Handler:
    """Nothing that has a meaning here changes the rounding mode."""

    def handle(context: Context, value: Value, *args: Data) -> Held:
        if not any(arg.text == "round.dynamic" for arg in value.args):
            raise Unsupported("rounding other than to nearest")
        count = len(args) - 2
        return ARITHMETIC[op](context, Value(op, value.type, value.args[:count], 0, value.flags), *args[:count])

    return handle


ARITHMETIC = integers.OPERATIONS | floats.OPERATIONS | float_library.OPERATIONS
_REDUCTIONS = {
    "add": ops.ADD, "mul": ops.MUL, "and": ops.AND, "or": ops.OR, "xor": ops.XOR, "smin": ops.SMIN, "smax": ops.SMAX,
    "umin": ops.UMIN, "umax": ops.UMAX, "fadd": ops.FADD, "fmul": ops.FMUL, "fmin": ops.MINNUM, "fmax": ops.MAXNUM,
    "fminimum": ops.MINIMUM, "fmaximum": ops.MAXIMUM,
}  # fmt: skip

OPERATIONS: dict[int | str, Handler] = {
    ops.SELECT: _select,
    ops.AGGREGATE: _aggregate,
    ops.EXTRACTELEMENT: _extract_element,
    ops.INSERTELEMENT: _insert_element,
    ops.SHUFFLE: _shuffle,
    ops.EXTRACTVALUE: _extract_value,
    ops.INSERTVALUE: _insert_value,
    ops.BITCAST: lambda _, value, data: reinterpreted(data, value.args[0].type, value.type),
    ops.PTRTOINT: _pointer_to_integer,
    ops.INTTOPTR: exact(lambda value, bits: wrapped(bits, value.type.scalar.bits)),
    ops.ADDRSPACECAST: _cast_space,
    ops.PTRADD: exact(_add_to_pointer),
    ops.FREEZE: _first,  # frozen poison is still any value
    "amdgcn.is.shared": _in_aperture(types.LOCAL),
    "amdgcn.is.private": _in_aperture(types.PRIVATE),
    "ptrmask": exact(_mask_pointer),
    "expect": _first,
    "ssa.copy": _first,
    "amdgcn.softwqm": _first,
    "amdgcn.set.inactive": _first,  # only whole-wave mode could tell, and that has no meaning here
    "vector.reverse": lambda _, __, data: data.moved(lambda array: array[::-1]),
    **{f"experimental.constrained.{ops.NAMES[op]}": _to_nearest(op) for op in (ops.FADD, ops.FSUB, ops.FMUL, ops.FMA)},
    **{f"vector.reduce.{name}": _reduction(ARITHMETIC[op], op) for name, op in _REDUCTIONS.items()},
}
