"""The intrinsics that access buffers, without formats or swizzles."""

import re

from wavec.ir import types
from wavec.ir.values import Value
from wavec.verify.interpreter.accesses import atomic_update, gathered, scattered
from wavec.verify.interpreter.context import Context, Handler, exact, immediate
from wavec.verify.interpreter.data import Array, Data, Held, Unsupported, filled, wrapped
from wavec.verify.interpreter.resources import buffer_place

_NAME = re.compile(r"amdgcn\.(raw|struct|s)\.(?:ptr\.)?(?:atomic\.)?buffer\.(load|store|atomic\.(\w+))")
_ATOMIC_KINDS = {"swap": "xchg", "smin": "min", "smax": "max", "inc": "uinc_wrap", "dec": "udec_wrap"}


def _make_resource(value: Value, base: Array, stride: Array, records: Array, flags: Array) -> Array:
    base, stride, records, flags = (bits.astype(object) for bits in (base, stride, records, flags))
    return wrapped(base % (1 << 48) | stride << 48 | records % (1 << 32) << 64 | flags << 96, value.type.bits)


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
    align = type.store_size if atomic else min(4, type.scalar.size)
    place = buffer_place(context, type.store_size, align, resource, offsets)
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
