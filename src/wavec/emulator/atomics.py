"""Atomic operations. Lanes that share an address take their turns in order."""

from collections.abc import Callable
from typing import Any

import numpy as np

from wavec.emulator.arrays import U16, U32, WORD_MASK, Array

# (old value, data, second data) -> new value; a ufunc takes no second data.
Operation = Callable[..., Array]


def _add_halves(old: Array, data: Array) -> Array:
    total: Array = old.view(np.float16) + data.view(np.float16)
    return total.view(U32)


def _add_bfloats(old: Array, data: Array) -> Array:
    left, right = ((value.view(U16).astype(U32) << 16).view(np.float32) for value in (old, data))
    total = left + right
    bits = total.view(U32)
    rounded = np.where(np.isnan(total), 0x7FC0, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16)
    return rounded.astype(U16).view(U32)


def _float_min(old: Array, data: Array) -> Array:
    return np.where((data < old) | np.isnan(old) | ((data == old) & np.signbit(data)), data, old)


def _float_max(old: Array, data: Array) -> Array:
    return np.where((data > old) | np.isnan(old) | ((data == old) & np.signbit(old)), data, old)


def _compare_and_swap(old: Array, data: Array, expected: Array) -> Array:
    return np.where(old == expected, data, old)


def _subtract_or_zero(old: Array, data: Array) -> Array:
    return np.where(old >= data, old - data, 0)


def _add_in_turn(old: Array, data: Array) -> Array:
    """The low words say whose turn it is, and the high words are added. The driver's limit on turns is left out."""
    turn = old & WORD_MASK
    return np.where(turn == data & WORD_MASK, old - turn + (data - turn) | turn + 1 & WORD_MASK, old)


_OPERATIONS: dict[str, Operation] = {
    "add": np.add,
    "sub": np.subtract,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "min": np.minimum,
    "max": np.maximum,
    "min_f": _float_min,
    "max_f": _float_max,
    "swap": lambda old, data: data,
    "cmpswap": _compare_and_swap,
    "rsub": lambda old, data: data - old,
    "inc": lambda old, data: np.where(old >= data, 0, old + 1),
    "dec": lambda old, data: np.where((old == 0) | (old > data), data, old - 1),
    "csub": _subtract_or_zero,
    "sub_clamp": _subtract_or_zero,
    "cond_sub": lambda old, data: np.where(old >= data, old - data, old),
    "ordered_add": _add_in_turn,
    "mskor": lambda old, mask, data: old & ~mask | data,
    "wrap": lambda old, data, step: np.where(old >= data, old - data, old + step),
}
_PACKED: dict[str, Operation] = {"f16": _add_halves, "bf16": _add_bfloats}


def find_operation(name: str, suffix: str) -> tuple[Operation, np.dtype[Any]] | None:
    """The operation for a name such as ("min", "i32"), and the type that it works on."""
    if name == "pk_add":
        return _PACKED[suffix], U32
    operation = _OPERATIONS.get(f"{name}_{suffix[0]}") or _OPERATIONS.get(name)
    kind = "u" if suffix[0] == "b" else suffix[0]
    return None if operation is None else (operation, np.dtype(f"{kind}{int(suffix[1:]) // 8}"))


def apply_in_order(operation: Operation, memory: Array, indices: Array, operands: list[Array]) -> Array:
    """Update `memory[indices]` one lane after another, and return what each lane found there."""
    order = np.argsort(indices, kind="stable")
    indices = indices[order]
    operands = [operand[order] for operand in operands]
    starts = np.flatnonzero(np.concatenate(([True], indices[1:] != indices[:-1])))
    ends = np.append(starts[1:], len(indices))
    found = np.empty(len(indices), memory.dtype)
    if len(starts) >= (ends - starts).max():
        _by_turn(operation, memory, indices, operands, starts, ends, found)
    else:
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
            queue = [operand[start:end] for operand in operands]
            memory[indices[start]] = _one_address(
                operation, memory[indices[start : start + 1]], queue, found[start:end]
            )
    in_lane_order = np.empty_like(found)
    in_lane_order[order] = found
    return in_lane_order


def _by_turn(
    operation: Operation, memory: Array, indices: Array, operands: list[Array], turn: Array, ends: Array, found: Array
) -> None:
    """For many addresses with short queues: serve the head of every queue at once."""
    while len(turn):
        where = indices[turn]
        found[turn] = old = memory[where]
        memory[where] = operation(old, *[operand[turn] for operand in operands])
        more = turn + 1 < ends
        turn, ends = turn[more] + 1, ends[more]


def _one_address(operation: Operation, value: Array, queue: list[Array], found: Array) -> Any:
    """For a long queue: fill `found` and return the final value."""
    if isinstance(operation, np.ufunc):
        history = operation.accumulate(np.concatenate((value, queue[0])), dtype=value.dtype)
        found[:] = history[:-1]
        return history[-1]
    # Try a run of lanes against the present value; all up to the first that changes it are done.
    bits = f"u{value.itemsize}"
    done, run = 0, 1
    while done < len(found):
        tried = [operand[done : done + run] for operand in queue]
        results = operation(value.repeat(len(tried[0])), *tried)
        changes = np.flatnonzero(results.view(bits) != value.view(bits))
        served = int(changes[0]) + 1 if len(changes) else len(results)
        found[done : done + served] = value
        value = results[served - 1 : served]
        done, run = done + served, 4 * served
    return value[0]
