"""Keeps allocas in registers: as separate values if every offset is constant, or else as one vector."""

from wavec.ir import ops, types
from wavec.ir.dead import remove_dead_values
from wavec.ir.module import Function
from wavec.ir.ssa import Variable, resolve_variables
from wavec.ir.types import I32, Type
from wavec.ir.values import Block, Value, constant
from wavec.native import Callable, Final, final
from wavec.optimise.alloca_uses import AllocaUses, StackObject, Use
from wavec.optimise.editor import Editor
from wavec.optimise.pieces import concatenate, extract, is_plain
from wavec.optimise.split_transfers import split_transfers
from wavec.optimise.unit import Unit

_MAX_ROUNDS: Final = 8  # promoting an alloca that holds a pointer may free the alloca that it points to
_MAX_LANES: Final = 16  # a divergent index costs a select for each


def promote_allocas(unit: Unit) -> bool:
    changed = False
    for _ in range(_MAX_ROUNDS):
        uses = _uses_without_transfers(unit.function, _has_fixed_offsets)
        promoter = _Promoter(unit.function)
        kept = [owner for owner in uses.objects if not (_has_fixed_offsets(owner) and promoter.add_fields(owner))]
        if len(kept) < len(uses.objects):
            promoter.run()
            changed = unit.is_raw = True
        if not (0 < len(kept) < len(uses.objects) and any(owner.escapes for owner in kept)):
            break
    return changed


def promote_arrays(unit: Unit) -> bool:
    uses = _uses_without_transfers(unit.function, _may_be_vector)
    promoter = _Promoter(unit.function)
    if not any([promoter.add_vector(owner) for owner in uses.objects if _may_be_vector(owner)]):  # noqa: C419
        return False
    promoter.run()
    return True


def _has_fixed_offsets(owner: StackObject) -> bool:
    return not owner.escapes and not owner.is_indexed


def _may_be_vector(owner: StackObject) -> bool:
    return not owner.escapes and owner.is_indexed and _lane_type(owner) is not None


def _uses_without_transfers(function: Function, is_wanted: Callable[[StackObject], bool]) -> AllocaUses:
    uses = AllocaUses(function)
    if split_transfers(function, uses, [owner for owner in uses.objects if is_wanted(owner)]):
        return AllocaUses(function)
    return uses


def _lane_type(owner: StackObject) -> Type | None:
    """The narrowest scalar that is accessed, if every access is to whole lanes of it."""
    if not owner.accesses:
        return None
    lane = owner.accesses[0].type.scalar
    for use in owner.accesses:
        if use.type.scalar.bits < lane.bits:
            lane = use.type.scalar
    width = lane.store_size
    if width not in (1, 2, 4, 8) or owner.size % width or not 2 <= owner.size // width <= _MAX_LANES:
        return None
    for use in owner.accesses:
        is_aligned = min(use.value.imm, owner.alloca.imm) >= width or _counts_in_lanes(use, width)
        if not is_plain(use.type) or use.type.store_size % width or not is_aligned:
            return None
    return lane


def _counts_in_lanes(use: Use, width: int) -> bool:
    return use.place.offset % width == 0 and all(step.imm % width == 0 for step in use.place.steps)


def _field_types(owner: StackObject) -> dict[int, Type] | None:
    """The pieces between the edges of all accesses, by offset; None if that would cut something uncuttable."""
    edges = sorted({edge for use in owner.accesses for edge in (use.place.offset, _end(use))})
    following = {edges[index - 1]: edges[index] for index in range(1, len(edges))}
    fields: dict[int, Type] = {}
    for use in owner.accesses:
        if following[use.place.offset] == _end(use):
            fields.setdefault(use.place.offset, use.type)
    for use in owner.accesses:
        start = use.place.offset
        while start < _end(use):
            bits = 8 * (following[start] - start)
            field = fields.setdefault(start, use.type.scalar if use.type.scalar.bits == bits else types.integer(bits))
            if field is not use.type and not (is_plain(field) and is_plain(use.type)):
                return None
            start = following[start]
    return fields


def _end(use: Use) -> int:
    return use.place.offset + use.type.store_size


@final
class _Promoter:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.editor = Editor(function)
        self.variables: list[Variable] = []

    def add_fields(self, owner: StackObject) -> bool:
        field_types = None if owner.transfers else _field_types(owner)
        if field_types is None:
            return False
        fields = {offset: Variable(type) for offset, type in field_types.items()}
        self.variables += fields.values()
        for use in owner.accesses:
            self._access_fields(use, fields)
        return True

    def _begin(self, use: Use) -> Block:
        self.editor.anchor = use.value
        block = use.value.block
        assert block is not None
        return block

    def _access_fields(self, use: Use, fields: dict[int, Variable]) -> None:
        editor, value, block = self.editor, use.value, self._begin(use)
        parts: list[Value] = []
        start = 0
        while start < use.type.store_size:
            field = fields[use.place.offset + start]
            if value.op == ops.LOAD:
                parts.append(field.read(block))
            else:
                field.write(block, extract(editor, value.args[1], start, field.type))
            start += field.type.store_size
        self._finish(use, parts)

    def _finish(self, use: Use, loaded: list[Value]) -> None:
        if loaded:
            self.editor.replace(use.value, concatenate(self.editor, loaded, use.type))
        else:
            self.editor.remove(use.value)

    def add_vector(self, owner: StackObject) -> bool:
        lane = _lane_type(owner)
        if lane is None or owner.transfers:
            return False
        vector = Variable(types.vector(lane, owner.size // lane.store_size))
        self.variables.append(vector)
        for use in owner.accesses:
            self._access_lanes(use, vector)
        return True

    def _access_lanes(self, use: Use, vector: Variable) -> None:
        editor, value, block = self.editor, use.value, self._begin(use)
        lane = vector.type.scalar
        width = lane.store_size
        first = self._lane_index(use, width)
        parts: list[Value] = []
        for number in range(use.type.store_size // width):
            index = editor.emit(ops.ADD, I32, [first, constant(I32, number)])
            if value.op == ops.LOAD:
                parts.append(editor.emit(ops.EXTRACTELEMENT, lane, [vector.read(block), index]))
            else:
                stored = extract(editor, value.args[1], number * width, lane)
                vector.write(block, editor.emit(ops.INSERTELEMENT, vector.type, [vector.read(block), stored, index]))
        self._finish(use, parts)

    def _lane_index(self, use: Use, width: int) -> Value:
        editor = self.editor
        unit = width if _counts_in_lanes(use, width) else 1
        index = constant(I32, use.place.offset // unit)
        for step in use.place.steps:
            term = editor.emit(ops.MUL, I32, [editor.resize(step.args[1], I32), constant(I32, step.imm // unit)])
            index = editor.emit(ops.ADD, I32, [term, index])
        return editor.emit(ops.LSHR, I32, [index, constant(I32, (width // unit).bit_length() - 1)])

    def run(self) -> None:
        resolve_variables(self.function, self.variables)
        self.editor.commit()
        remove_dead_values(self.function)
