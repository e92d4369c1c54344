"""Finds each sum and its carry, and spells them alike, so that one instruction gives both."""

from __future__ import annotations

from wavec.ir import ops
from wavec.ir.types import I32, I64
from wavec.ir.values import SCALAR, Block, Value, constant
from wavec.optimise.builder import boolean, hash_of_args
from wavec.optimise.fold import signed
from wavec.rules.matcher import have_same_args


def pair_sums_with_carries(block: Block) -> None:
    flags: dict[int, Value] = {}
    for value in block.values:
        if value.op == ops.CARRY or value.op == ops.BORROW or (value.op == ops.ULT and value.args[0].type is I32):
            flags[hash_of_args(int(value.op != ops.CARRY), _three_args(value))] = value
    if not flags:
        return
    for value in block.values:
        if value.op in (ops.ADD, ops.SUB, ops.ADDC, ops.SUBB) and value.type is I32:
            subtracts, args = value.op in (ops.SUB, ops.SUBB), _three_args(value)
            flag = flags.get(hash_of_args(int(subtracts), args))
            if flag is not None and (flag.op != ops.CARRY) == subtracts and have_same_args(args, _three_args(flag)):
                value.op, value.args = ops.SUBB if subtracts else ops.ADDC, args
                flag.op, flag.args = ops.BORROW if subtracts else ops.CARRY, args.copy()
                flag.uses += 1  # it comes for free, so no rule should fold it away


def join_sums_of_pairs(block: Block) -> None:
    """Make one 64-bit sum of each divergent chain of two words whose carries nothing else wants."""
    values = block.values
    carried = {hash_of_args(0, _three_args(value)) for value in values if value.op == ops.CARRY}
    for index in range(len(values) - 2 if carried else 0):
        low, carry, high = values[index], values[index + 1], values[index + 2]
        if low.op != ops.ADD or carry.op != ops.CARRY or high.op != ops.ADDC or high.args[2] is not carry:
            continue
        if carry.uses != 1 or high.level == SCALAR or hash_of_args(0, _three_args(high)) in carried:
            continue
        if not have_same_args(_three_args(low), _three_args(carry)) or low in high.args:
            continue
        pairs = _as_pairs(low.args, high.args)
        if pairs:
            # The sum takes the first place, so that both its words follow it.
            carry.op, carry.type, carry.args, carry.level, carry.uses = ops.ADD, I64, pairs, high.level, 2
            low.op, low.args, low.imm = ops.WORD, [carry], 0
            high.op, high.args, high.imm = ops.WORD, [carry], 1
            values[index], values[index + 1] = carry, low


def _as_pairs(lows: list[Value], highs: list[Value]) -> list[Value]:
    """The two addends; none if making pairs of them would cost a move."""
    for first, second in ((0, 1), (1, 0)):
        if _lie_together(lows[0], highs[first]) and _lie_together(lows[1], highs[second]):
            return [_pair(lows[0], highs[first]), _pair(lows[1], highs[second])]
    return []


def _lie_together(low: Value, high: Value) -> bool:
    if low.op == ops.CONST or high.op == ops.CONST:
        return low.op == high.op and -16 <= signed(high.imm << 32 | low.imm, 64) <= 64
    if low.op == ops.WORD or high.op == ops.WORD:
        return low.op == high.op and low.args[0] is high.args[0] and low.imm & 1 == 0 and high.imm == low.imm + 1
    return (low.level == SCALAR) == (high.level == SCALAR) and low.block is high.block and abs(high.id - low.id) <= 3


def _pair(low: Value, high: Value) -> Value:
    if low.op == ops.CONST:
        return constant(I64, high.imm << 32 | low.imm)
    is_whole = low.op == ops.WORD and low.args[0].type is I64
    return low.args[0] if is_whole else Value(ops.TUPLE, I64, [low, high])


def _three_args(value: Value) -> list[Value]:
    first, second = value.args[0], value.args[1]
    if value.op in (ops.ADD, ops.ADDC, ops.CARRY) and second.op != ops.CONST and first.id > second.id:
        first, second = second, first
    return [first, second, value.args[2] if len(value.args) == 3 else boolean(False)]
