"""Decides whether an instruction's operands can be encoded: banks, literals, modifiers and the constant bus."""

from wavec.isa.chips import Chip
from wavec.isa.constants import LITERAL_CODE, constant_code, constant_type, fits_literal, is_dot_factor, literal_word
from wavec.isa.formats import DPP, NO_FORMAT, SDWA, VOP3P, VOPC
from wavec.isa.forms import LONG, choose_form, extension_of, masks_are_vcc
from wavec.isa.instruction import Instruction
from wavec.isa.memory_encoder import buffer_address_words
from wavec.isa.opcode import (
    BUFFER,
    F16,
    F64,
    FIELD,
    GLOBAL,
    HAS_CLAMP,
    HAS_DPP,
    HAS_LONG,
    HAS_OMOD,
    HAS_OP_SEL,
    HAS_SDWA,
    HAS_SHORT,
    MATRIX,
    PACKED,
    PSEUDO,
    READS_M0,
    READS_VCC,
    SCRATCH,
    VALU,
    Opcode,
    Slot,
)
from wavec.isa.operands import ABSENT, AGPR, CONSTANT, FIRST_VGPR, M0, NULL, SGPR, SYMBOL, VCC, VGPR, Operand
from wavec.native import Final

_SELECTS_PARTS: Final = ("v_swmmac", "v_interp_p")  # these keep an index or a half in op_sel


def operands_are_legal(instruction: Instruction, chip: Chip) -> bool:
    """For virtual operands: whether every allocation that honours the pins can be encoded."""
    return not operand_fault(instruction, chip)


def operand_fault(instruction: Instruction, chip: Chip, as_written: bool = False) -> str:
    """What is wrong with the operands, or "" if nothing is.

    `as_written` allows the literals that assemblers take but whose value a compiler cannot count on.
    """
    opcode = instruction.opcode
    if opcode.unit == PSEUDO:
        return ""
    if len(instruction.defs) < len(opcode.defs) or len(instruction.srcs) < len(opcode.srcs):
        return "too few operands"
    for index in range(len(opcode.defs)):
        if not instruction.defs[index].bank & opcode.defs[index].banks:
            return "a result is in the wrong register bank"
    literals = _count_literals(instruction, chip, as_written)
    if literals < 0:
        return "a source does not take this kind of operand"
    if literals > 1:
        return "more than one literal"
    if opcode.unit != VALU:
        return _memory_fault(instruction, chip)
    if _scalar_reads(instruction) + literals > _bus_limit(instruction, chip):
        return "too many scalar sources for the constant bus"
    if literals and not chip.has_vop3_literal and choose_form(instruction, chip) == LONG:
        return "a literal needs the short encoding on this chip"
    return _encoding_fault(instruction, chip, literals)


def _count_literals(instruction: Instruction, chip: Chip, as_written: bool) -> int:
    """The number of distinct literals, or -1 if a source does not fit its slot."""
    opcode = instruction.opcode
    count = 0
    last_word = -1
    for index in range(len(opcode.srcs)):
        slot, operand = opcode.srcs[index], instruction.srcs[index]
        banks = slot.banks
        if index == 1 and opcode.swapped and opcode.flags & HAS_LONG:
            banks |= opcode.srcs[0].banks & SYMBOL  # the short encoding may exchange the two
        if not operand.bank & banks:
            return -1
        if operand.bank == SYMBOL:
            count += 1
        elif operand.bank == CONSTANT:
            if slot.type == FIELD:
                if not banks & SYMBOL:
                    continue
            elif operand.value and not as_written and constant_type(instruction, index) != slot.type:
                return -1  # sources differ on whether a mix instruction's inline constant can be an f32
            elif constant_code(operand.value, constant_type(instruction, index), slot.size, chip) != LITERAL_CODE:
                if operand.value and not as_written and is_dot_factor(opcode, slot):
                    return -1
                continue
            elif not banks & SYMBOL or not _literal_fits(operand.value, slot, opcode, as_written):
                return -1
            elif slot.type == F64 and (instruction.neg | instruction.abs) >> index & 1:
                return -1  # assemblers take no modifier on the upper half of a double
            word = literal_word(operand.value, slot.type)
            count += word != last_word
            last_word = word
    return count


def _literal_fits(value: int, slot: Slot, opcode: Opcode, as_written: bool) -> bool:
    if as_written and slot.type != F64:
        return value >> 32 == 0 or value >> 31 == (1 << 33) - 1
    is_mix = slot.type == F16 and opcode.flags & PACKED != 0  # assemblers cannot write an f32 literal for it
    return not is_mix and fits_literal(value, slot)


def _memory_fault(instruction: Instruction, chip: Chip) -> str:
    unit, srcs = instruction.opcode.unit, instruction.srcs
    if chip.has_unified_registers and _mixes_data_banks(instruction):
        return "VGPRs and AGPRs are mixed"
    if not instruction.opcode.srcs:
        return ""
    if unit == BUFFER and srcs[0].size != buffer_address_words(instruction):
        return "the address does not agree with offen, idxen and addr64"
    if unit == GLOBAL and srcs[0].bank != ABSENT and srcs[0].size != (2 if srcs[1].bank == ABSENT else 1):
        return "the vector address is one register with a scalar base, and two without"
    if unit == SCRATCH and srcs[0].size + srcs[1].size != 1:
        allowed = chip.has_scratch_with_both_addresses if srcs[0].size else chip.has_scratch_without_address
        return "" if allowed else "this chip needs exactly one scratch address"
    return ""


def _mixes_data_banks(instruction: Instruction) -> bool:
    """One bit says whether all of a memory instruction's data is in AGPRs."""
    opcode = instruction.opcode
    banks = instruction.defs[0].bank if opcode.defs else 0
    for index in range(len(opcode.srcs)):
        if opcode.srcs[index].banks & AGPR:
            banks |= instruction.srcs[index].bank
    return banks == VGPR | AGPR


def _same_registers(one: Operand, other: Operand) -> bool:
    if one.register >= 0:
        return one.register == other.register and one.size == other.size
    return one is other or (len(one.words) > 0 and one.words == other.words)


def _scalar_reads(instruction: Instruction) -> int:
    opcode, srcs = instruction.opcode, instruction.srcs
    implicit = VCC if opcode.flags & READS_VCC else M0 if opcode.flags & READS_M0 else NULL
    count = int(implicit != NULL)
    for index in range(len(opcode.srcs)):
        operand = srcs[index]
        if operand.bank != SGPR or operand.register == NULL:
            continue
        if operand.register == implicit and (implicit == M0 or operand.size == 2):  # half of VCC is read apart
            continue
        if operand.register == M0 and index == 1 and opcode.name == "v_writelane_b32":
            continue
        for earlier in range(index):
            if _same_registers(operand, srcs[earlier]):
                break
        else:
            count += 1
    return count


def _bus_limit(instruction: Instruction, chip: Chip) -> int:
    opcode = instruction.opcode
    is_64_bit_shift = len(opcode.srcs) == 2 and opcode.srcs[1].size == 2 and "rev_" in opcode.name
    return 1 if is_64_bit_shift else chip.constant_bus_limit


def _encoding_fault(instruction: Instruction, chip: Chip, literals: int) -> str:
    opcode = instruction.opcode
    if opcode.flags & MATRIX and instruction.srcs[2].bank & (VGPR | AGPR) and opcode.srcs[2].banks & AGPR:
        if instruction.srcs[2].bank != instruction.defs[0].bank:
            return "the accumulator and the result are in different banks"
    if opcode.has_halves and opcode.flags & (HAS_SHORT | HAS_LONG) == HAS_SHORT:
        for operand in instruction.defs + instruction.srcs:
            if operand.bank == VGPR and not FIRST_VGPR <= operand.register < FIRST_VGPR + 128:
                return "this opcode reaches only v0 to v127"
    extension = extension_of(instruction)
    if extension != NO_FORMAT:
        if literals:
            return "DPP and SDWA take no literal"
        if not (_sdwa_fits(instruction, chip) if extension == SDWA else _dpp_fits(instruction, chip, extension)):
            return "these operands do not go with DPP or SDWA"
    return "" if _modifiers_fit(instruction, extension) else "the opcode does not take this modifier"


def _modifiers_fit(instruction: Instruction, extension: int) -> bool:
    opcode = instruction.opcode
    if instruction.clamp and not opcode.flags & HAS_CLAMP and extension != SDWA:
        return False
    if instruction.omod and not opcode.flags & HAS_OMOD:
        return False
    if instruction.op_sel and not opcode.flags & HAS_OP_SEL and not opcode.name.startswith(_SELECTS_PARTS):
        return False
    if instruction.abs and len(opcode.defs) == 2:  # the second result lies where the abs bits would
        return False
    modified = instruction.neg | instruction.abs
    for slot in opcode.srcs:
        if modified & 1 and not slot.modifiers:
            return False
        modified >>= 1
    return modified == 0


def _dpp_fits(instruction: Instruction, chip: Chip, extension: int) -> bool:
    opcode, srcs = instruction.opcode, instruction.srcs
    if not opcode.flags & HAS_DPP or srcs[0].bank != VGPR or (extension != DPP and not chip.has_dpp8):
        return False
    if len(opcode.srcs) > 1 and srcs[1].bank != VGPR and (chip.level < 1150 or opcode.layout.format == VOP3P):
        return False
    if opcode.name.startswith("v_dot4_f32") and srcs[2].bank != VGPR:
        return False
    return chip.generation >= 11 or choose_form(instruction, chip) != LONG


def _sdwa_fits(instruction: Instruction, chip: Chip) -> bool:
    opcode = instruction.opcode
    if not opcode.flags & HAS_SDWA or instruction.op_sel:
        return False
    if chip.generation > 8:
        return not instruction.clamp if opcode.short_format == VOPC else masks_are_vcc(instruction)
    for operand in instruction.srcs[:2]:
        if operand.bank != VGPR:
            return False
    return not instruction.omod and masks_are_vcc(instruction)
