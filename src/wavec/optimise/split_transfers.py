"""Turns copies, fills and accesses to whole aggregates into scalar accesses, so that allocas can be promoted."""

from wavec.ir import ops, types
from wavec.ir.module import Function
from wavec.ir.types import Type
from wavec.ir.values import Value, constant
from wavec.native import Final, final
from wavec.optimise.alloca_uses import AllocaUses, Place, StackObject
from wavec.optimise.editor import Editor
from wavec.optimise.pieces import alignment_at, is_plain, promised_alignment, reinterpret

_PROPAGATION_ROUNDS: Final = 3


def split_transfers(function: Function, uses: AllocaUses, objects: list[StackObject]) -> bool:
    transfers = list({transfer: None for owner in objects for transfer in owner.transfers})
    return bool(transfers) and _Splitter(function, uses).run(transfers)


@final
class _Splitter:
    def __init__(self, function: Function, uses: AllocaUses) -> None:
        self.editor = Editor(function)
        self.places = uses.places
        # Copying field by field keeps pointers and floats whole.
        self.fields = {
            owner: {use.place.offset: use.type for use in owner.accesses if is_plain(use.type)}
            for owner in uses.objects
        }

    def run(self, transfers: list[Value]) -> bool:
        copies = [value for value in transfers if value.op == ops.INTRINSIC]
        for _ in range(_PROPAGATION_ROUNDS):
            for value in copies:
                self._share_fields(value)
        for value in transfers:
            self.editor.anchor = value
            if value.op == ops.LOAD:
                self.editor.replace(value, self._load(value, value.type, 0))
                continue
            if value.op == ops.STORE:
                self._store(value, value.args[1], 0)
            else:
                self._copy_or_fill(value)
            self.editor.remove(value)
        return self.editor.commit()

    def _load(self, whole: Value, type: Type, start: int) -> Value:
        editor = self.editor
        if type.kind <= types.VECTOR:
            return editor.emit(ops.LOAD, type, [editor.offset(whole.args[0], start)], alignment_at(whole.imm, start))
        members = [self._load(whole, type.member(index), start + type.offset_of(index)) for index in range(type.count)]
        return editor.emit(ops.AGGREGATE, type, members)

    def _store(self, whole: Value, part: Value, start: int) -> None:
        editor, type = self.editor, part.type
        if type.kind <= types.VECTOR:
            editor.emit(
                ops.STORE, types.VOID, [editor.offset(whole.args[0], start), part], alignment_at(whole.imm, start)
            )
            return
        for index in range(type.count):
            member = editor.emit(ops.EXTRACTVALUE, type.member(index), [part])
            member.indices = [index]
            self._store(whole, member, start + type.offset_of(index))

    def _sides(self, transfer: Value) -> list[Place]:
        return [self.places[arg] for arg in transfer.args[:2] if arg in self.places]

    def _field_at(self, sides: list[Place], start: int) -> Type | None:
        for side in sides:
            field = self.fields[side.owner].get(side.offset + start)
            if field is not None:
                return field
        return None

    def _share_fields(self, copy: Value) -> None:
        sides = self._sides(copy)
        for start in range(copy.args[2].imm if len(sides) == 2 else 0):
            field = self._field_at(sides, start)
            if field is not None:
                for side in sides:
                    self.fields[side.owner].setdefault(side.offset + start, field)

    def _chunks(self, transfer: Value) -> list[tuple[int, Type]]:
        sides, length = self._sides(transfer), transfer.args[2].imm
        chunks: list[tuple[int, Type]] = []
        start = 0
        while start < length:
            type = self._field_at(sides, start)
            if type is None or start + type.store_size > length:
                size = alignment_at(4, sides[0].offset + start)
                while start + size > length or any(self._field_at(sides, start + gap) for gap in range(1, size)):
                    size //= 2
                type = types.integer(8 * size)
            chunks.append((start, type))
            start += type.store_size
        return chunks

    def _copy_or_fill(self, transfer: Value) -> None:
        """All loads come before all stores, as the two sides may overlap."""
        editor, source = self.editor, transfer.args[1]
        chunks = self._chunks(transfer)
        parts = [
            editor.emit(ops.LOAD, type, [editor.offset(source, start)], _alignment(transfer, 1, start))
            if source.type.kind == types.POINTER
            else self._repeated(source, type)
            for start, type in chunks
        ]
        for (start, _), part in zip(chunks, parts):
            address = editor.offset(transfer.args[0], start)
            editor.emit(ops.STORE, types.VOID, [address, part], _alignment(transfer, 0, start))

    def _repeated(self, byte: Value, type: Type) -> Value:
        bits = types.integer(type.bits)
        ones = constant(bits, bits.mask // 0xFF)
        if byte.op == ops.CONST:
            return reinterpret(self.editor, constant(bits, byte.imm * ones.imm), type)
        product = self.editor.emit(ops.MUL, bits, [self.editor.resize(byte, bits, ops.ZEXT), ones])
        return reinterpret(self.editor, product, type)


def _alignment(transfer: Value, side: int, start: int) -> int:
    return alignment_at(promised_alignment(transfer, side), start)
