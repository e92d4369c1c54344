"""Folds what a source's modifiers can express into an instruction: signs, upper halves, swizzles and extensions."""

from wavec.ir import ops
from wavec.ir.types import F16, F32, FLOAT, I32, I64, VECTOR
from wavec.ir.values import SCALAR, Value, constant, undef
from wavec.isa import opcode
from wavec.isa.chips import Chip
from wavec.isa.constants import FIRST_FLOAT_CODE, INV_2PI_CODE, constant_code, inline_value, is_inline
from wavec.isa.forms import RESULT_HALF
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import Slot
from wavec.native import Final, final

SDWA_UPPER_HALF: Final = 5  # bytes are 0 to 3, and the lower half is 4
_SDWA_PRESERVE: Final = 2


def fold_source(instruction: Instruction, index: int, args: list[Value], chip: Chip) -> Value:
    """What the instruction should read in place of `args[index]`, a float or a pair."""
    value, chosen = args[index], instruction.opcode
    if index >= len(chosen.srcs) or chosen.unit != opcode.VALU or chosen.flags & opcode.MATRIX:
        return value
    slot = chosen.srcs[index]
    if chosen.flags & opcode.PACKED:
        if slot.type == opcode.F16:
            return _fold_into_mix(instruction, index, value, chip)
        is_pair = value.type.kind == VECTOR and instruction.op_sel_hi >> index & 1 != 0
        return _fold_into_pair(instruction, index, value, chip) if is_pair and chosen.name[2:5] == "pk_" else value
    if _takes_sign(slot, value):
        value = _fold_sign(instruction, index, value)
    whole = _word_with_upper_half(value) if slot.type == opcode.F16 else None
    if whole is None:
        return value
    if chosen.flags & opcode.HAS_OP_SEL and index != chosen.tied:
        instruction.op_sel |= 1 << index
    elif index < 2 and _suits_sdwa(instruction, args, chip):
        instruction.set_field(f"src{index}_sel", SDWA_UPPER_HALF)
    else:
        return value
    return whole


def write_upper_half(instruction: Instruction, args: list[Value], chip: Chip) -> bool:
    """Make an instruction that gives a half put it above the half in one more, tied source, if it can."""
    chosen = instruction.opcode
    tied = chip.find_opcode(chosen.name + "_tied") if chosen.unit == opcode.VALU and chosen.tied < 0 else None
    if tied is None or chosen.flags & opcode.PACKED or chosen.defs[0].type != opcode.F16 or instruction.field("nsz"):
        return False
    if chosen.flags & opcode.HAS_OP_SEL:
        instruction.op_sel |= RESULT_HALF
    elif _suits_sdwa(instruction, args, chip):
        keep_lower_half(instruction)
    else:
        return False
    instruction.opcode = tied
    return True


def keep_lower_half(instruction: Instruction) -> None:
    instruction.set_field("dst_sel", SDWA_UPPER_HALF)
    instruction.set_field("dst_unused", _SDWA_PRESERVE)


def _suits_sdwa(instruction: Instruction, args: list[Value], chip: Chip) -> bool:
    """SDWA takes no literal, and at first took only VGPRs. Moving a constant there pays if several share it."""
    chosen = instruction.opcode
    if not chosen.flags & opcode.HAS_SDWA or (chosen.tied >= 0 and chosen.base == chosen.name):
        return False
    if chip.generation > 8:
        return True
    return not chosen.flags & opcode.COMPARE and all(arg.op == ops.CONST or arg.level != SCALAR for arg in args)


def _takes_sign(slot: Slot, value: Value) -> bool:
    """Whether the slot's neg and abs act on this value's sign bit."""
    if not slot.modifiers or value.type.kind != FLOAT:
        return False
    if slot.type == opcode.BITS:
        return value.type is F32
    return slot.type == (opcode.F16 if value.type.bits == 16 else opcode.F32 if value.type is F32 else opcode.F64)


def _fold_sign(instruction: Instruction, index: int, value: Value) -> Value:
    bit = 1 << index
    takes_abs = not instruction.opcode.name.startswith("v_div_scale")  # its mask result takes those bits
    while value.op == ops.FNEG or (value.op == ops.FABS and takes_abs):
        if value.op == ops.FABS:
            instruction.abs |= bit
        elif not instruction.abs & bit:
            instruction.neg ^= bit
        value = value.args[0]
    return value


def _is_upper_half(word: Value) -> bool:
    return word.op == ops.LSHR and word.instruction is None and word.args[1].op == ops.CONST and word.args[1].imm == 16


def _word_with_upper_half(half: Value) -> Value | None:
    return half.args[0].args[0] if half.op == ops.NARROW and _is_upper_half(half.args[0]) else None


def _fold_into_mix(instruction: Instruction, index: int, value: Value, chip: Chip) -> Value:
    if index == instruction.opcode.tied:
        return value
    value = _fold_sign(instruction, index, value)
    if value.op == ops.CONST and value.type is F32:  # only a half may be inline here
        code = constant_code(value.imm, opcode.F32, 1, chip)
        if FIRST_FLOAT_CODE <= code < INV_2PI_CODE:
            instruction.op_sel_hi |= 1 << index
            return constant(F16, inline_value(code, opcode.F16, 1))
    if value.op == ops.FPEXT and value.args[0].type is F16:
        instruction.op_sel_hi |= 1 << index
        value = _fold_sign(instruction, index, value.args[0])
    whole = _word_with_upper_half(value)
    if whole is None:
        return value
    instruction.op_sel |= 1 << index
    return whole


@final
class _Element:
    """Where an element of a pair lies: at some place in `home`, perhaps negated."""

    def __init__(self, word: Value, bits: int) -> None:
        self.negated = False
        if word.op in (ops.WIDEN, ops.BITCAST) and word.args[0].op == ops.FNEG and word.args[0].type.bits == bits:
            self.negated = word.args[0].type.kind == FLOAT
            word = word.args[0].args[0] if self.negated else word
        while word.op in (ops.NARROW, ops.WIDEN) or (bits == 32 and word.op == ops.BITCAST):
            word = word.args[0]
        self.home, self.place = word, 0  # counted in elements
        if bits == 16 and _is_upper_half(word):
            self.home, self.place = word.args[0], 1
        elif bits == 32 and word.op == ops.WORD and word.imm | 1 < word.args[0].type.words:
            self.home, self.place = word.args[0], word.imm

    def pair_of_words(self) -> Value:
        """The aligned pair that holds a float, so that it needs no copy."""
        home, first = self.home, self.place & ~1
        if home.type.words == 1:
            return _two_words(home, undef(I32))
        return _two_words(Value(ops.WORD, I32, [home], first), Value(ops.WORD, I32, [home], first + 1))


def _fold_into_pair(instruction: Instruction, index: int, value: Value, chip: Chip) -> Value:
    bit, bits = 1 << index, value.type.scalar.bits
    slot = instruction.opcode.srcs[index]
    while value.op == ops.FNEG:
        instruction.neg ^= bit
        instruction.abs ^= bit
        value = value.args[0]
    if value.op == ops.CONST:
        return _constant_pair(instruction, index, value, chip)
    joined = value.args[0] if value.op == ops.BITCAST else value
    if joined.op != (ops.PACK if bits == 16 else ops.TUPLE) or joined.instruction is not None:
        return value
    low, high = _Element(joined.args[0], bits), _Element(joined.args[1], bits)
    if (
        low.home is not high.home
        or low.place ^ high.place > 1
        or ((low.negated or high.negated) and not slot.modifiers)
    ):
        return value
    instruction.neg ^= bit * low.negated
    instruction.abs ^= bit * high.negated
    instruction.op_sel |= bit * (low.place & 1)
    instruction.op_sel_hi ^= bit * (~high.place & 1)
    return low.home if bits == 16 else low.pair_of_words()


def _constant_pair(instruction: Instruction, index: int, value: Value, chip: Chip) -> Value:
    """An inline constant fills only the lower element, and leaves zero in the upper one."""
    element = value.type.scalar
    low, high = value.imm & element.mask, value.imm >> element.bits
    if low == high and is_inline(low, instruction.opcode.srcs[index], chip):
        instruction.op_sel_hi ^= 1 << index
        return constant(value.type, low)
    if element.bits == 16:
        if low != 0 or not is_inline(high, instruction.opcode.srcs[index], chip) or high >> 15:
            return value
        instruction.op_sel |= 1 << index
        instruction.op_sel_hi ^= 1 << index
        return constant(value.type, high)
    if low == high:
        instruction.op_sel_hi ^= 1 << index
    return _two_words(constant(I32, low), undef(I32) if low == high else constant(I32, high))


def _two_words(low: Value, high: Value) -> Value:
    both = Value(ops.TUPLE, I64, [low, high])
    both.level = low.level
    return both
