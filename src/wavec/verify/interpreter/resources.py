"""What a raw buffer resource points at. A fat pointer is a resource above a 32-bit offset.

Chips differ in how they check an access that is partly out of range, so only those wholly in or wholly out are defined.
"""

import numpy as np

from wavec.ir import types
from wavec.verify.interpreter.context import Context
from wavec.verify.interpreter.data import Array, Data, filled, recut, wrapped
from wavec.verify.interpreter.memory import Place

_RECORDS = 1 << 30
_ADDS_LANE_ID = 1 << 23
_RAW_RANGE_CHECK = 3  # of OOB_SELECT


def raw_resources(bases: Array, generation: int) -> Array:
    """Resources for plain 32-bit data."""
    flags = 0x27FAC if generation < 10 else 0x31016FAC if generation == 10 else 0x30014FAC
    return np.asarray(bases.astype(object) | _RECORDS << 64 | flags << 96)


def buffer_place(context: Context, size: int, align: int, resource: Data, offsets: list[Data]) -> Place:
    """Only the lanes that are in range. `offsets` are the index if there is one, the lane's and the shared one."""
    context.forbid(resource.unsure(), "a buffer resource is poison")
    low, high, records, flags = recut(resource, 128 // len(resource.bits), 32, 4).bits.astype(np.int64)
    stride, generation = high >> 16, context.options.chip.generation
    is_plain = (flags >> 28 == _RAW_RANGE_CHECK) if generation >= 10 else (flags & _ADDS_LANE_ID == 0)
    has_format = flags >> (15 if generation < 10 else 12) & 15 != 0
    context.forbid(((stride != 0) | ~is_plain | ~has_format)[None], "a buffer resource is not a raw one")
    *index, own, shared = (context.known(each, "a buffer offset").astype(np.int64) for each in offsets)
    if index:
        context.forbid((index[0] != 0)[None], "a raw buffer is indexed")
    inside = own + shared + size <= records
    context.forbid((~inside & (own < records))[None], "a buffer access is partly out of range")
    context.forbid((own + shared + size > 1 << 32)[None], "a buffer offset wraps")
    lanes = np.flatnonzero(context.active & inside)
    addresses = ((high & 0xFFFF) << 32 | low) + own + shared
    return context.memory.place(types.GLOBAL, addresses[lanes], lanes, size, align)


def fat_place(context: Context, pointer: Data, size: int, align: int) -> Place:
    bits = context.known(pointer, "an address")[None]
    offsets = [Data(wrapped(bits, 32)), filled(types.I32, 0, context.launch.lanes)]
    place = buffer_place(context, size, align, Data(bits >> 32), offsets)
    context.forbid(~np.isin(context.launch.index, place.lanes)[None], "a fat pointer is out of range")
    return place
