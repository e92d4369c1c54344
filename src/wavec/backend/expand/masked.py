"""Masked loads, stores, gathers and scatters: each element is accessed under its own test."""

from wavec.backend.expand.cursor import Cursor
from wavec.ir import ops
from wavec.ir.types import I1, I32, VECTOR, VOID, Type
from wavec.ir.values import Value, constant
from wavec.optimise.pieces import alignment_at, promised_alignment


def expand_masked(c: Cursor, call: Value) -> Value:
    stores = call.type is VOID
    place = 1 if stores else 0
    pointer, mask, values = call.args[place], call.args[place + 1], call.args[0 if stores else 2]
    element = values.type.scalar
    align = promised_alignment(call, place)
    is_packed = call.text in ("masked.expandload", "masked.compressstore")  # only chosen elements take room
    results: list[Value] = []
    for index in range(values.type.count):
        chosen, value = _element(c, mask, index, I1), _element(c, values, index, element)
        if pointer.type.kind == VECTOR:
            address, aligned = _element(c, pointer, index, pointer.type.scalar), align
        else:
            address = pointer if is_packed else c.offset(pointer, index * element.size)
            aligned = alignment_at(align, element.size * (1 if is_packed else index))
        skipped = c.begin_if(chosen)
        if stores:
            c.emit(ops.STORE, VOID, [address, value], aligned)
            c.end_if(skipped)
        else:
            loaded = c.emit(ops.LOAD, element, [address], aligned)
            c.end_if(skipped)
            results.append(c.phi([loaded, value]))
        if is_packed:
            pointer = c.emit(ops.PTRADD, pointer.type, [pointer, c.resize(chosen, I32)], element.size)
    return mask if stores else c.emit(ops.AGGREGATE, call.type, results)


def _element(c: Cursor, vector: Value, index: int, type: Type) -> Value:
    return c.emit(ops.EXTRACTELEMENT, type, [vector, constant(I32, index)])
