"""Accesses through buffer pointers whose resource is not plainly uniform."""

from wavec.backend.expand.atomics import expand_atomic
from wavec.backend.expand.cursor import Cursor
from wavec.backend.expand.waterfall import in_waterfall
from wavec.ir import ops, types
from wavec.ir.values import DIVERGENT, Value
from wavec.native import Final

_RESOURCE: Final = types.integer(128)


def hides_its_resource(pointer: Value) -> bool:
    if pointer.type.space not in (types.BUFFER_POINTER, types.BUFFER_STRIDED):
        return False
    while pointer.op == ops.PTRADD:
        pointer = pointer.args[0]
    return pointer.level == DIVERGENT


def expand_fat_access(c: Cursor, access: Value) -> Value:
    pointer = access.args[0]
    bits = c.emit(ops.PTRTOINT, types.integer(pointer.type.bits), [pointer])
    shift = pointer.type.bits - _RESOURCE.bits

    def body(resources: list[Value]) -> Value:
        upper = c.with_constant(ops.SHL, c.resize(resources[0], bits.type), shift)
        rebuilt = c.binary(ops.OR, upper, c.with_constant(ops.AND, bits, (1 << shift) - 1))
        args = [c.emit(ops.INTTOPTR, pointer.type, [rebuilt]), *access.args[1:]]
        if access.op not in (ops.ATOMIC, ops.CMPXCHG):
            return c.repeat(access, args)
        access.args = args
        return expand_atomic(c, access)

    origin = _origin(pointer)
    source = c.emit(ops.PTRTOINT, bits.type, [origin])
    resource = c.resize(c.with_constant(ops.LSHR, source, shift), _RESOURCE)
    return in_waterfall(c, [resource], body) if origin.level == DIVERGENT else body([resource])


def _origin(pointer: Value) -> Value:
    """The one pointer that this one is derived from by offsets and choices; itself if there are several."""
    origins: list[Value] = []
    seen, work = {pointer}, [pointer]
    while work and len(origins) < 2:
        value = work.pop()
        if value.op not in (ops.PTRADD, ops.SELECT, ops.PHI):
            origins.append(value)
            continue
        for arg in value.args:
            if arg.type is pointer.type and arg not in seen:
                seen.add(arg)
                work.append(arg)
    return origins[0] if len(origins) == 1 and not work else pointer
