"""Makes one instruction of a chain of two words, where the chip has one that costs no more."""

from wavec.backend.select.pairs import three_args
from wavec.facts.fold import signed
from wavec.ir import ops
from wavec.ir.types import I64
from wavec.ir.values import SCALAR, Block, Value, constant
from wavec.isa.chips import Chip
from wavec.optimise.builder import word
from wavec.rules.matcher import have_same_args


def join_sums_of_pairs(block: Block, chip: Chip) -> None:
    values = block.values
    for index in range(len(values) - 2):
        if values[index + 1].op != ops.CARRY:
            continue
        low, carry, high = values[index], values[index + 1], values[index + 2]
        if _is_whole_chain(low, carry, high):
            if _make_multiply_add(carry, low, high, chip) or _make_sum(carry, low, high, chip):
                carry.type, carry.level, carry.uses = I64, high.level, 2
                low.op, low.args, low.imm = ops.WORD, [carry], 0
                high.op, high.args, high.imm = ops.WORD, [carry], 1
                values[index], values[index + 1] = carry, low


def _is_whole_chain(low: Value, carry: Value, high: Value) -> bool:
    if low.op != ops.ADD or high.op != ops.ADDC or high.args[2] is not carry or carry.uses != 1:
        return False
    return low not in high.args and have_same_args(three_args(low), three_args(carry))


def _make_sum(result: Value, low: Value, high: Value, chip: Chip) -> bool:
    if chip.find_opcode("s_add_nc_u64" if high.level == SCALAR else "v_lshl_add_u64") is None:
        return False
    hoists_constants = high.level != SCALAR and high.block is not None and high.block.loop is not None
    for first in (0, 1):
        is_hoisted = hoists_constants and low.args[1].op == high.args[1 - first].op == ops.CONST
        if _lie_together(low.args[0], high.args[first]) and (
            is_hoisted or _lie_together(low.args[1], high.args[1 - first])
        ):
            result.op = ops.ADD
            result.args = [_pair(low.args[0], high.args[first]), _pair(low.args[1], high.args[1 - first])]
            for pair, lower, upper in zip(result.args, low.args, (high.args[first], high.args[1 - first])):
                if lower.op == ops.WORD and (pair.uses, lower.uses, upper.uses) == (2, 2, 1):
                    pair.uses = 1  # its words were only for this chain, so a shift may fold in
            return True
    return False


def _make_multiply_add(result: Value, low: Value, high: Value, chip: Chip) -> bool:
    """A base plus an index: two shifts and two adds, if nothing else wants the shifts."""
    if high.level == SCALAR or chip.find_opcode("v_mad_i64_i32") is None:
        return False
    for first in (0, 1):
        for second in (0, 1):
            left, right = low.args[first], high.args[second]
            base_low, base_high = low.args[1 - first], high.args[1 - second]
            if _are_halves_of_a_shift(left, right):
                factors = [left.args[0], word(1 << left.args[1].imm)]
            elif chip.has_full_rate_64 and _is_extension(left, right):
                factors = [left, word(1)]
            else:
                continue
            if _lie_together(base_low, base_high):
                result.op = ops.SMAD if right.op == ops.ASHR else ops.UMAD
                result.args = [*factors, _pair(base_low, base_high)]
                return True
    return False


def _is_extension(left: Value, right: Value) -> bool:
    if left.level == SCALAR:
        return False
    if right.op == ops.ASHR:
        return right.args[0] is left and right.args[1].op == ops.CONST and right.args[1].imm == 31
    return right.op == ops.CONST and right.imm == 0


def _are_halves_of_a_shift(left: Value, right: Value) -> bool:
    if left.op != ops.SHL or right.op not in (ops.LSHR, ops.ASHR) or left.args[0] is not right.args[0]:
        return False
    up, down = left.args[1], right.args[1]
    if up.op != ops.CONST or down.op != ops.CONST or up.imm + down.imm != 32 or up.imm > 6:
        return False
    return left.level != SCALAR and left.uses == 2 and right.uses == 1 and left.block is right.block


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
