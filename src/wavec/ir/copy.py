"""Copies of values and blocks, for inlining, unrolling and the like."""

from wavec.ir.values import Block, Value


def copy_value(value: Value) -> Value:
    """A copy that is in no block yet."""
    copy = Value(value.op, value.type, value.args.copy(), value.imm, value.flags, value.position)
    copy.name = value.name
    copy.text = value.text
    copy.indices = value.indices
    copy.site = value.site
    copy.zeros = value.zeros
    copy.ones = value.ones
    return copy


def copy_blocks(blocks: list[Block], mapping: dict[Value, Value], copies: dict[Block, Block]) -> list[Block]:
    """Copy a region, filling in both tables. Edges that cross its border are listed in the copies only."""
    region = [Block(block.name) for block in blocks]
    for index in range(len(blocks)):
        block = blocks[index]
        copies[block] = region[index]
        for value in block.phis + block.values:
            mapping[value] = region[index].append(copy_value(value))
    for index in range(len(blocks)):
        copy = region[index]
        copy.preds = [copies.get(pred, pred) for pred in blocks[index].preds]
        copy.succs = [copies.get(succ, succ) for succ in blocks[index].succs]
        for value in copy.phis + copy.values:
            remap_args(value, mapping)
    return region


def remap_args(value: Value, mapping: dict[Value, Value]) -> None:
    args = value.args
    for index in range(len(args)):
        args[index] = mapping.get(args[index], args[index])
