"""Writes the values and blocks that take the place of one value."""

from wavec.ir import ops
from wavec.ir.copy import copy_value
from wavec.ir.edit import add_phi, branch, jump, new_block, place_of
from wavec.ir.module import Function, Module
from wavec.ir.offsets import index_type
from wavec.ir.types import I1, Type
from wavec.ir.values import Block, Value, constant, intrinsic_call
from wavec.native import Callable, final
from wavec.target import Target


@final
class Cursor:
    """Appends to `block`, which has no terminator yet. The code after the expanded value goes on where it ends."""

    def __init__(self, module: Module, function: Function, target: Target) -> None:
        self.module = module
        self.function = function
        self.target = target
        self.chip = target.chip
        self.block = function.blocks[0]
        self.position = function.position
        # By sign and operands: the block of a division as it was, and its quotient and remainder.
        self.divisions: dict[tuple[bool, Value, Value], tuple[Block, list[Value]]] = {}

    def emit(self, op: int, type: Type, args: list[Value], imm: int = 0, flags: int = 0) -> Value:
        return self.block.append(Value(op, type, args, imm, flags, self.position))

    def binary(self, op: int, first: Value, second: Value) -> Value:
        return self.emit(op, first.type, [first, second])

    def with_constant(self, op: int, value: Value, number: int) -> Value:
        return self.binary(op, value, constant(value.type, number))

    def compare(self, op: int, first: Value, second: Value) -> Value:
        return self.emit(op, I1, [first, second])

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        return self.emit(ops.SELECT, if_true.type, [condition, if_true, if_false])

    def resize(self, value: Value, type: Type, extension: int = ops.ZEXT) -> Value:
        if value.type is type:
            return value
        return self.emit(ops.TRUNC if value.type.bits > type.bits else extension, type, [value])

    def member(self, aggregate: Value, index: int) -> Value:
        value = self.emit(ops.EXTRACTVALUE, aggregate.type.member(index), [aggregate])
        value.indices = [index]
        return value

    def offset(self, address: Value, distance: int) -> Value:
        if distance == 0:
            return address
        return self.emit(ops.PTRADD, address.type, [address, constant(index_type(address.type), distance)], 1)

    def intrinsic(self, name: str, type: Type, args: list[Value], flags: int = 0) -> Value:
        return self.block.append(intrinsic_call(name, type, args, flags, self.position))

    def repeat(self, value: Value, args: list[Value]) -> Value:
        """The same operation on other arguments."""
        copy = copy_value(value)
        copy.args = args
        return self.block.append(copy)

    def begin_if(self, condition: Value) -> Block:
        """Go on where the condition holds. Returns the other side, for `otherwise` or `end_if`."""
        taken, other = new_block(self.function), new_block(self.function)
        branch(self.block, condition, taken, other)
        self.block = taken
        return other

    def otherwise(self, other: Block) -> Block:
        """Go on in the other side. Returns the side that was left, for `end_if`."""
        left, self.block = self.block, other
        return left

    def end_if(self, other: Block) -> None:
        """Go on in the join. Its phis take the current side first, then `other`."""
        join = new_block(self.function)
        jump(self.block, join, self.position)
        jump(other, join, self.position)
        self.block = join

    def begin_loop(self) -> Block:
        """Go on in a new loop header. Give each phi its first value now, and append its next one later."""
        header = new_block(self.function)
        jump(self.block, header, self.position)
        self.block = header
        return header

    def end_loop(self, header: Block, done: Value) -> None:
        after = new_block(self.function)
        branch(self.block, done, after, header)
        self.block = after

    def phi(self, args: list[Value]) -> Value:
        return add_phi(self.block, args[0].type, args, self.position)


Expansion = Callable[[Cursor, Value], Value]


def replace_all(cursor: Cursor, wanted: dict[Value, Expansion]) -> None:
    homes = {value.block for value in wanted}
    for block in [block for block in cursor.function.blocks if block in homes]:
        _rewrite(cursor, block, wanted)
    cursor.function.apply_forwards()


def _rewrite(cursor: Cursor, block: Block, wanted: dict[Value, Expansion]) -> None:
    values, succs = block.values, block.succs
    block.values, block.succs, cursor.block = [], [], block
    for value in values:
        expansion = wanted.get(value)
        if expansion is None:
            cursor.block.append(value)
            continue
        cursor.position = value.position
        value.args = [arg.resolved() for arg in value.args]
        replacement = value.forward = expansion(cursor, value)
        if replacement.block is not None:
            replacement.level = max(replacement.level, value.level)  # later expansions ask for it
    cursor.block.succs = succs
    for succ in succs:
        succ.preds[place_of(block, succ)] = cursor.block
