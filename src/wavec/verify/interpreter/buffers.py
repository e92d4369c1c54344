"""Accesses through buffer resources, without formats or swizzles.

Chips differ in how they check an access that is partly out of range, so only those wholly in or wholly out are defined.
"""

from __future__ import annotations

import re

import numpy as np

from wavec.ir import types
from wavec.ir.types import Type
from wavec.ir.values import Value
from wavec.verify.interpreter.accesses import atomic_update, gathered, scattered
from wavec.verify.interpreter.context import Context, Handler, exact, immediate
from wavec.verify.interpreter.data import Array, Data, Held, Unsupported, filled, recut, wrapped
from wavec.verify.interpreter.memory import Place

_NAME = re.compile(r"amdgcn\.(raw|struct|s)\.(?:ptr\.)?(?:atomic\.)?buffer\.(load|store|atomic\.(\w+))")
_ATOMIC_KINDS = {"swap": "xchg", "smin": "min", "smax": "max", "inc": "uinc_wrap", "dec": "udec_wrap"}
_RECORDS = 1 << 30
_ADDS_LANE_ID = 1 << 23
_RAW_RANGE_CHECK = 3  # of OOB_SELECT


def raw_resources(bases: Array, generation: int) -> Array:
    """Resources for plain 32-bit data."""
    flags = 0x27FAC if generation < 10 else 0x31016FAC if generation == 10 else 0x30014FAC
    return np.asarray(bases.astype(object) | _RECORDS << 64 | flags << 96)


def _make_resource(value: Value, base: Array, stride: Array, records: Array, flags: Array) -> Array:
    base, stride, records, flags = (bits.astype(object) for bits in (base, stride, records, flags))
    return wrapped(base % (1 << 48) | stride << 48 | records % (1 << 32) << 64 | flags << 96, value.type.bits)


def _place(context: Context, type: Type, resource: Data, offsets: list[Data], is_indexed: bool) -> Place:
    """Only the lanes that are in range."""
    context.forbid(resource.unsure(), "a buffer resource is poison")
    low, high, records, flags = recut(resource, 128 // len(resource.bits), 32, 4).bits.astype(np.int64)
    stride, generation = high >> 16, context.options.chip.generation
    is_plain = (flags >> 28 == _RAW_RANGE_CHECK) if generation >= 10 else (flags & _ADDS_LANE_ID == 0)
    has_format = flags >> (15 if generation < 10 else 12) & 15 != 0
    context.forbid(((stride != 0) | ~is_plain | ~has_format)[None], "a buffer resource is not a raw one")
    *index, own, shared = (context.known(each, "a buffer offset").astype(np.int64) for each in offsets)
    if is_indexed:
        context.forbid((index[0] != 0)[None], "a raw buffer is indexed")
    inside = own + shared + type.store_size <= records
    context.forbid((~inside & (own < records))[None], "a buffer access is partly out of range")
    context.forbid((own + shared + type.store_size > 1 << 32)[None], "a buffer offset wraps")
    lanes = np.flatnonzero(context.active & inside)
    addresses = ((high & 0xFFFF) << 32 | low) + own + shared
    return context.memory.place(types.GLOBAL, addresses[lanes], lanes, type.store_size, min(4, type.scalar.size))


def _access(context: Context, value: Value, *args: Data) -> Held:
    match = _NAME.fullmatch(value.text)
    assert match is not None
    mode, action, atomic = match.groups()
    *operands, policy = args
    if atomic == "cmpswap" or immediate(policy) & (64 if context.options.chip.generation >= 12 else 8):
        raise Unsupported(f"this form of llvm.{value.text}")
    type, count = value.type if action == "load" else value.args[0].type, context.launch.lanes
    resource, *offsets = operands[action != "load" :]
    offsets += [filled(types.I32, 0, count)] * (mode == "s")
    place = _place(context, type, resource, offsets, mode == "struct")
    if not len(place.lanes):
        return [] if action == "store" else filled(type, 0, count)
    if atomic:
        return atomic_update(context, place, type, _ATOMIC_KINDS.get(atomic, atomic), operands[0])
    if action == "load":
        return scattered(place.load(type), place.lanes, count)
    place.store(type, gathered(operands[0], place.lanes))
    return []


def find_operation(name: str) -> Handler | None:
    if name == "amdgcn.make.buffer.rsrc":
        return exact(_make_resource)
    return _access if _NAME.fullmatch(name) else None
