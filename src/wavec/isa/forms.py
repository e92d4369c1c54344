"""Chooses among the encodings of a VALU instruction. The encoder, the printer and the legality check all ask here."""

from wavec.isa.chips import Chip
from wavec.isa.formats import DPP, DPP8, NO_FORMAT, SDWA, VOP1, VOPC
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import HAS_LONG, HAS_SHORT, LANE_MASK
from wavec.isa.operands import FIRST_VGPR, VCC, VGPR, Operand
from wavec.native import Final

LONG: Final = 0
SHORT: Final = 1
SWAPPED: Final = 2  # the short encoding of `opcode.swapped`, with sources 0 and 1 exchanged

RESULT_HALF: Final = 8  # the result's bit of op_sel
UPPER_HALF: Final = 128  # in the number of a VGPR that a short encoding takes half of
WHOLE_WORD: Final = 6  # as an SDWA selector

# What src0 holds when a further word has the real source.
DPP8_CODE: Final = 0xE9
DPP8_FI_CODE: Final = 0xEA
SDWA_CODE: Final = 0xF9
DPP_CODE: Final = 0xFA


def extension_of(instruction: Instruction) -> int:
    """DPP, DPP8, SDWA or NO_FORMAT."""
    fields = instruction.fields
    if fields is None:
        return NO_FORMAT
    if "dpp_ctrl" in fields:
        return DPP
    if "dpp8" in fields:
        return DPP8
    return SDWA if "dst_sel" in fields or "src0_sel" in fields or "src1_sel" in fields else NO_FORMAT


def choose_form(instruction: Instruction, chip: Chip) -> int:
    """The shortest encoding that the operands allow. A virtual lane mask counts as VCC only if it is pinned there."""
    opcode = instruction.opcode
    if not opcode.flags & HAS_SHORT or instruction.keep_long:
        return LONG
    extension = extension_of(instruction)
    if extension == SDWA:
        return SHORT
    has_long = opcode.flags & HAS_LONG != 0
    if has_long:
        if instruction.clamp or instruction.omod or not masks_are_vcc(instruction):
            return LONG
        if instruction.neg | instruction.abs and extension != DPP:
            return LONG
        if (instruction.op_sel or opcode.has_halves) and not _halves_fit_short(instruction, chip):
            return LONG
    srcs = instruction.srcs
    if opcode.short_format == VOP1 or srcs[1].bank == VGPR:
        return SHORT
    if srcs[0].bank == VGPR and opcode.swapped and extension == NO_FORMAT:
        return SWAPPED
    return LONG if has_long else SHORT


def masks_are_vcc(instruction: Instruction) -> bool:
    opcode = instruction.opcode
    if opcode.short_format == VOPC:
        return not opcode.defs or instruction.defs[0].register == VCC
    if len(opcode.defs) == 2 and opcode.defs[1].type == LANE_MASK and instruction.defs[1].register != VCC:
        return False
    return len(opcode.srcs) < 3 or opcode.srcs[2].type != LANE_MASK or instruction.srcs[2].register == VCC


def _halves_fit_short(instruction: Instruction, chip: Chip) -> bool:
    """A short encoding spends the top bit of a VGPR's number on the half."""
    opcode = instruction.opcode
    if instruction.op_sel and not (opcode.has_halves and chip.has_true16_syntax):
        return False
    if opcode.defs and not _half_fits(instruction.defs[0], opcode.defs[0].half, instruction.op_sel & RESULT_HALF):
        return False
    for index in range(min(len(opcode.srcs), 2)):
        if not _half_fits(instruction.srcs[index], opcode.srcs[index].half, instruction.op_sel >> index & 1):
            return False
    return True


def _half_fits(operand: Operand, is_half: bool, wants_upper: int) -> bool:
    if is_half and operand.bank == VGPR:
        return FIRST_VGPR <= operand.register < FIRST_VGPR + UPPER_HALF
    return not wants_upper


def with_sources_swapped(instruction: Instruction, chip: Chip) -> Instruction:
    """An instruction that means the same, with sources 0 and 1 exchanged. It is only good for printing and encoding."""
    srcs = instruction.srcs.copy()
    srcs[0], srcs[1] = srcs[1], srcs[0]
    swapped = Instruction(chip.opcode(instruction.opcode.swapped), instruction.defs, srcs)
    swapped.op_sel = exchange_low_bits(instruction.op_sel)
    return swapped


def exchange_low_bits(bits: int) -> int:
    return bits & ~3 | bits >> 1 & 1 | (bits & 1) << 1
