"""Inserts and removes values in the middle of blocks, at a cost that is linear in the function's size."""

from wavec.ir import ops
from wavec.ir.module import Function
from wavec.ir.offsets import index_type
from wavec.ir.types import VOID, Type
from wavec.ir.values import Block, Value, constant, undef
from wavec.native import final


@final
class Editor:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.anchor = function.blocks[0].values[0]  # new values go before it
        self.inserted: dict[Value, list[Value]] = {}
        self.blocks: dict[Block, None] = {}
        self.changed = False

    def emit(self, op: int, type: Type, args: list[Value], imm: int = 0, flags: int = 0) -> Value:
        anchor = self.anchor
        value = Value(op, type, args, imm, flags, anchor.position)
        block = value.block = anchor.block
        assert block is not None
        self.inserted.setdefault(anchor, []).append(value)
        self.blocks[block] = None
        self.changed = True
        return value

    def emit_ahead(self, anchor: Value, op: int, type: Type, args: list[Value]) -> Value:
        """Place a value before the anchor, and before all that has been put there so far."""
        self.anchor = anchor
        value = self.emit(op, type, args)
        before = self.inserted[anchor]
        before.insert(0, before.pop())
        return value

    def offset(self, address: Value, distance: int) -> Value:
        if distance == 0:
            return address
        return self.emit(ops.PTRADD, address.type, [address, constant(index_type(address.type), distance)], 1)

    def resize(self, value: Value, type: Type, extension: int = ops.SEXT) -> Value:
        if value.type is type:
            return value
        return self.emit(ops.TRUNC if value.type.bits > type.bits else extension, type, [value])

    def replace(self, old: Value, new: Value) -> None:
        old.forward = new
        self.changed = True

    def remove(self, value: Value) -> None:
        self.replace(value, undef(VOID))

    def commit(self) -> bool:
        """Make the edits, and say whether there were any."""
        for block in self.blocks:
            values: list[Value] = []
            for value in block.values:
                before = self.inserted.get(value)
                if before is not None:
                    values += before
                values.append(value)
            block.values = values
        if self.changed:
            self.function.apply_forwards()
        return self.changed
