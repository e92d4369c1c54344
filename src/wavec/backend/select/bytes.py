"""Bytes and halves of words: an instruction may pick one from a source, and v_perm_b32 gathers any four."""

from wavec.backend.select.demand import ALL_BITS, LOW_HALF
from wavec.backend.select.sources import SDWA_UPPER_HALF, keep_lower_half
from wavec.ir import ops
from wavec.ir.values import SCALAR, Value
from wavec.isa import opcode
from wavec.isa.chips import Chip
from wavec.isa.constants import is_inline
from wavec.isa.instruction import Instruction
from wavec.native import Final, final
from wavec.optimise.builder import word

# As selectors of v_perm_b32; 0 to 7 are the bytes of its two sources.
_ZERO_BYTE: Final = 12
_ONES_BYTE: Final = 13
_MIXED: Final = -1
_DEPTH: Final = 6
_WORTH_PERMUTING: Final = 3  # operations; most pairs of them are one instruction already


@final
class Field:
    """A word that is `length` bits of `home` from `start` on, extended."""

    def __init__(self, value: Value) -> None:
        self.home, self.start, self.length, self.is_signed = value, 0, 32, False
        op, args = value.op, value.args
        if op == ops.AND and args[1].op == ops.CONST and args[1].imm in (0xF, 0xFF, LOW_HALF):
            self.home, self.length = args[0], args[1].imm.bit_length()
        elif op == ops.SBFE and args[1].op == ops.CONST and args[2].op == ops.CONST:
            self.home, self.start, self.length, self.is_signed = args[0], args[1].imm, args[2].imm, True
            return
        shift = self.home
        if (shift.op == ops.LSHR or (shift is value and op == ops.ASHR)) and shift.args[1].op == ops.CONST:
            if 0 < shift.args[1].imm < 32 and shift.args[0].type is value.type:
                self.home, self.start, self.is_signed = shift.args[0], shift.args[1].imm, shift.op == ops.ASHR
                self.length = min(self.length, 32 - self.start)

    def selector(self, bits: int) -> int:
        """For SDWA, if only `bits` are read; -1 if there is none."""
        length = self.length
        if self.start and bits <= 0xFF and length > 8:
            length = 8
        if length == 8 and self.start & 7 == 0:
            return self.start >> 3
        return 4 + (self.start >> 4) if length == 16 and self.start & 15 == 0 else -1


def pick_part(instruction: Instruction, index: int, args: list[Value], bits: int, chip: Chip) -> Value:
    """What the instruction should read in place of the word `args[index]`, of which it uses `bits`."""
    if instruction.opcode.name.startswith("v_align"):  # what op_sel does to the amount differs between chips
        return args[index]
    value, chosen = args[index], instruction.opcode
    if index >= len(chosen.srcs) or index == chosen.tied or value.level == SCALAR or value.instruction is not None:
        return value
    type = chosen.srcs[index].type
    field = Field(value)
    selector = field.selector(bits)
    if selector < 0 or type > opcode.I16:
        return value
    if type == opcode.I16 and selector == SDWA_UPPER_HALF and chosen.flags & opcode.HAS_OP_SEL:
        instruction.op_sel |= 1 << index
        return field.home
    if index > 1 or not _takes_parts(instruction, args, chip):
        return value
    instruction.set_field(f"src{index}_sel", selector)
    if field.is_signed:
        instruction.set_field("sext", instruction.field("sext") | 1 << index)
    return field.home


def write_upper_integer(instruction: Instruction, args: list[Value], chip: Chip) -> bool:
    """Make an instruction put the lower half of its result above that of one more, tied source, if it can."""
    chosen = instruction.opcode
    if len(chosen.defs) != 1 or chosen.defs[0].type > opcode.I16 or not _takes_parts(instruction, args, chip):
        return False
    instruction.opcode = chip.opcode(chosen.name + "_tied")
    keep_lower_half(instruction)
    return True


def _takes_parts(instruction: Instruction, args: list[Value], chip: Chip) -> bool:
    """Whether it can be SDWA with no move of a source, and with no mask that has to stay in VCC."""
    chosen = instruction.opcode
    if not chosen.flags & opcode.HAS_SDWA or instruction.op_sel or (chosen.tied >= 0 and chosen.base == chosen.name):
        return False
    if chip.generation == 8 and chosen.flags & opcode.COMPARE:
        return False
    for index in range(len(args)):
        arg, slot = args[index], chosen.srcs[index]
        if slot.type == opcode.LANE_MASK or (arg.level == SCALAR and chip.generation == 8):
            return False
        if arg.op == ops.CONST and not is_inline(arg.imm, slot, chip):
            return False
    return True


def permutation(root: Value, wanted: int) -> list[Value]:
    """The sources of a v_perm_b32 that gives the wanted bytes of `root`; none unless that saves instructions."""
    shuffle = _Shuffle(root)
    selectors = 0
    for index in range(4):
        selector = shuffle.trace(root, index, 0) if wanted >> 8 * index & 0xFF else _ZERO_BYTE
        if selector == _MIXED:
            return []
        selectors |= selector << 8 * index
    swaps = sum([step.op == ops.BSWAP for step in shuffle.steps])  # each would be a permutation itself
    if len(shuffle.steps) + swaps < _WORTH_PERMUTING or len(shuffle.steps) < 2 or not shuffle.homes:
        return []
    return [shuffle.homes[-1], shuffle.homes[0], word(selectors & ALL_BITS)]


@final
class _Shuffle:
    def __init__(self, root: Value) -> None:
        self.root = root
        self.homes: list[Value] = []  # the words that the bytes come from
        self.steps: list[Value] = []  # the operations that would go

    def trace(self, value: Value, index: int, depth: int) -> int:
        """The selector of one byte of `value`."""
        if not 0 <= index < 4 or value.zeros >> 8 * index & 0xFF == 0xFF:
            return _ZERO_BYTE
        if value.op == ops.CONST:
            return _ONES_BYTE if value.imm >> 8 * index & 0xFF == 0xFF else _MIXED
        if depth < _DEPTH and value.block is self.root.block and value.level != SCALAR and _moves_bytes(value):
            is_private = depth == 0 or value.uses == 1
            if is_private and value not in self.steps:
                self.steps.append(value)
            if is_private or value.op == ops.LSHR:
                return self._trace_step(value, index, depth + 1 if is_private else _DEPTH)
        if value not in self.homes:
            self.homes.append(value)
        return 4 * self.homes.index(value) + index if len(self.homes) <= 2 else _MIXED

    def _trace_step(self, value: Value, index: int, depth: int) -> int:
        op, args = value.op, value.args
        if op == ops.OR:
            first, second = self.trace(args[0], index, depth), self.trace(args[1], index, depth)
            return second if first == _ZERO_BYTE else first if second == _ZERO_BYTE else _MIXED
        if op == ops.PACK:
            return self.trace(args[index >> 1], index & 1, depth)
        if op == ops.BSWAP:
            return self.trace(args[0], 3 - index, depth)
        if op == ops.AND:
            return self.trace(args[0], index, depth) if args[1].imm >> 8 * index & 1 else _ZERO_BYTE
        moved = args[-1].imm >> 3 & 3
        if op == ops.FSHR:
            return self.trace(args[1 if index + moved < 4 else 0], index + moved & 3, depth)
        return self.trace(args[0], index - moved if op == ops.SHL else index + moved, depth)


def _moves_bytes(value: Value) -> bool:
    op = value.op
    if op == ops.AND:
        mask = value.args[1]
        return mask.op == ops.CONST and (mask.imm & 0x01010101) * 0xFF == mask.imm
    if op == ops.SHL or op == ops.LSHR or op == ops.FSHR:
        return value.args[-1].op == ops.CONST and value.args[-1].imm & ~24 == 0
    return op == ops.OR or op == ops.PACK or op == ops.BSWAP
