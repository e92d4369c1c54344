"""Turns getelementptr into a chain of PTRADDs."""

from wavec.errors import CompileError
from wavec.ir import ops, types
from wavec.ir.offsets import index_type, signed
from wavec.ir.types import Type
from wavec.ir.values import Block, Value, constant


def element_address(block: Block | None, type: Type, operands: list[Value], flags: int, position: int) -> Value:
    """The address for a base and its indices. Without a block, it is a constant expression."""
    address = operands[0]
    if address.type.scalar.kind != types.POINTER:
        raise CompileError(f"getelementptr needs a pointer, not {address.type.name}", position)
    offset_type = index_type(address.type.scalar)
    shape = _common_shape(operands, position)
    address = _spread(block, address, shape, position)
    offset = 0
    for number in range(1, len(operands)):
        index = _unless_splat(operands[number])
        if index.type.scalar.kind != types.INTEGER:
            raise CompileError(f"an index must be an integer, not {index.type.name}", position)
        if number > 1 and type.kind == types.STRUCT:
            if index.op != ops.CONST or index.imm >= type.count:
                raise CompileError(f"{type.name} has no such field", position)
            offset += type.offsets[index.imm]
            type = type.members[index.imm]
            continue
        if number > 1:
            if not type.members:
                raise CompileError(f"{type.name} cannot be indexed", position)
            type = type.members[0]
        if index.op == ops.CONST:
            offset += signed(index) * type.size
        elif type.size:
            if offset:  # The constant moves to the end, and the sums without it may leave the object.
                flags &= ops.NUW
            index = _spread(block, _truncated(block, index, offset_type, position), shape, position)
            address = _place(block, Value(ops.PTRADD, address.type, [address, index], type.size, flags, position))
    if offset == 0:
        return address
    index = _spread(block, constant(offset_type, offset), shape, position)
    return _place(block, Value(ops.PTRADD, address.type, [address, index], 1, flags, position))


def _place(block: Block | None, value: Value) -> Value:
    return value if block is None else block.append(value)


def _common_shape(operands: list[Value], position: int) -> Type:
    shape = operands[0].type
    for operand in operands:
        if operand.type.kind == types.VECTOR:
            if shape.kind == types.VECTOR and shape.count != operand.type.count:
                raise CompileError("the vectors of a getelementptr differ in length", position)
            shape = operand.type
    return shape


def _unless_splat(index: Value) -> Value:
    """The one constant that a vector repeats, or else the value itself."""
    if index.type.kind != types.VECTOR:
        return index
    if index.op == ops.ZERO:
        return constant(index.type.scalar, 0)
    if index.op == ops.AGGREGATE and all(arg.op == ops.CONST and arg.imm == index.args[0].imm for arg in index.args):
        return index.args[0]
    return index


def _spread(block: Block | None, value: Value, shape: Type, position: int) -> Value:
    if shape.kind != types.VECTOR or value.type.kind == types.VECTOR:
        return value
    splat = Value(ops.AGGREGATE, types.vector(value.type, shape.count), [value] * shape.count, 0, 0, position)
    return splat if value.op == ops.CONST else _place(block, splat)


def _truncated(block: Block | None, index: Value, offset_type: Type, position: int) -> Value:
    if index.type.scalar.bits <= offset_type.bits:
        return index
    return _place(block, Value(ops.TRUNC, types.shaped_like(index.type, offset_type), [index], 0, 0, position))
