"""Finds each sum and its carry, and spells them alike, so that one instruction gives both."""

from wavec.ir import ops
from wavec.ir.types import I32
from wavec.ir.values import Block, Value
from wavec.optimise.builder import boolean, hash_of_args
from wavec.rules.matcher import have_same_args


def pair_sums_with_carries(block: Block) -> None:
    flags: dict[int, Value] = {}
    for value in block.values:
        if value.op == ops.CARRY or value.op == ops.BORROW or (value.op == ops.ULT and value.args[0].type is I32):
            flags[hash_of_args(int(value.op != ops.CARRY), three_args(value))] = value
    if not flags:
        return
    for value in block.values:
        if value.op in (ops.ADD, ops.SUB, ops.ADDC, ops.SUBB) and value.type is I32:
            subtracts, args = value.op in (ops.SUB, ops.SUBB), three_args(value)
            flag = flags.get(hash_of_args(int(subtracts), args))
            if flag is not None and (flag.op != ops.CARRY) == subtracts and have_same_args(args, three_args(flag)):
                value.op, value.args = ops.SUBB if subtracts else ops.ADDC, args
                flag.op, flag.args = ops.BORROW if subtracts else ops.CARRY, args.copy()
                flag.uses += 1  # it comes for free, so no rule should fold it away


def three_args(value: Value) -> list[Value]:
    first, second = value.args[0], value.args[1]
    if value.op in (ops.ADD, ops.ADDC, ops.CARRY) and second.op != ops.CONST and first.id > second.id:
        first, second = second, first
    return [first, second, value.args[2] if len(value.args) == 3 else boolean(False)]
