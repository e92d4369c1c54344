"""Encodes memory, export and interpolation instructions, whose fields move from one generation to the next."""

from wavec.errors import CompileError, InternalError
from wavec.isa import formats
from wavec.isa.chips import Chip
from wavec.isa.constants import LITERAL_CODE, ZERO_CODE, constant_code
from wavec.isa.formats import Words
from wavec.isa.images import address_parts
from wavec.isa.instruction import DLC, GLC, SC1, SLC, Instruction
from wavec.isa.opcode import FIELD, FLAT, GLOBAL, IMAGE, SCRATCH, SMEM, Opcode, Slot
from wavec.isa.operands import ABSENT, AGPR, CONSTANT, NULL, Operand
from wavec.isa.registers import register_code
from wavec.native import Final

# The fields that hold `Instruction.cache`, each with the value there of its lowest bit.
CACHE_FIELDS: Final = [("glc", GLC), ("slc", SLC), ("dlc", DLC), ("sc1", SC1), ("th", 1), ("scope", 8)]
NO_SADDR: Final = 0x7F  # on gfx9; on gfx10 it says that there is no vaddr either


def offset_is_signed(opcode: Opcode, chip: Chip) -> bool:
    if opcode.unit == SMEM:
        return chip.generation >= 9
    return opcode.unit == GLOBAL or opcode.unit == SCRATCH or (opcode.unit == FLAT and chip.generation >= 12)


def buffer_address_words(instruction: Instruction) -> int:
    return instruction.field("offen") + instruction.field("idxen") + 2 * instruction.field("addr64")


def memory_words(instruction: Instruction, chip: Chip) -> Words:
    opcode, layout = instruction.opcode, instruction.opcode.layout
    words = Words(opcode.words.first, opcode.words.second, opcode.words.third)
    if opcode.defs:
        _put_operand(words, instruction, instruction.defs[0], opcode.defs[0], chip)
    for index in range(len(opcode.srcs)):
        _put_operand(words, instruction, instruction.srcs[index], opcode.srcs[index], chip)
    words.put_all(layout, instruction.fields)
    if instruction.cache:
        for name, unit in CACHE_FIELDS:
            words.put(layout.field(name), instruction.cache // unit)
    format = layout.format
    if format == formats.SMEM:
        if opcode.srcs:
            _put_scalar_offset(words, instruction, chip)
        return words
    if instruction.offset:
        _put_offset(words, instruction, instruction.offset, chip)
    if format == formats.FLAT and opcode.srcs:
        _put_flat_address(words, instruction, chip)
    elif (format == formats.MUBUF or format == formats.MTBUF) and opcode.srcs:
        _put_buffer_offset(words, instruction, chip)
    elif opcode.unit == IMAGE:
        _put_image_address(words, instruction, chip)
    elif format == formats.EXP:
        present = sum([int(instruction.srcs[index].bank != ABSENT) << index for index in range(4)])
        doubled = 3 * (present & 1) | 6 * (present & 2)
        words.put(layout.field("enable"), doubled if instruction.field("compr") else present)
    elif format == formats.VINTERP:
        words.put(layout.field("neg"), instruction.neg)
        words.put(layout.field("op_sel"), instruction.op_sel)
        words.put(layout.field("clamp"), instruction.clamp)
    return words


def _put_operand(words: Words, instruction: Instruction, operand: Operand, slot: Slot, chip: Chip) -> None:
    if operand.register >= 0:
        if slot.role != "soffset":
            words.put(slot.field, register_code(operand.register, chip))
        if operand.bank == AGPR:
            words.put(instruction.opcode.layout.acc, 1)
    elif slot.type == FIELD:
        words.put(slot.field, operand.value)
    elif operand.bank != ABSENT and operand.bank != CONSTANT:
        raise InternalError(f"{slot.role} of {instruction.opcode.name} has no register")


def offset_fits(offset: int, opcode: Opcode, chip: Chip) -> bool:
    """Whether the field can hold it. The chip's offset ranges also keep clear of errata."""
    field = opcode.layout.offset
    is_signed = offset_is_signed(opcode, chip)
    keeps_sign_bit = is_signed or opcode.unit == FLAT or field.width == 24
    limit = field.limit // 2 if keeps_sign_bit else field.limit
    return offset == 0 or (-limit if is_signed else 0) <= offset < limit


def _put_offset(words: Words, instruction: Instruction, offset: int, chip: Chip) -> None:
    opcode = instruction.opcode
    if not offset_fits(offset, opcode, chip):
        raise CompileError(f"offset {instruction.offset} is out of range for {opcode.mnemonic}", instruction.position)
    words.put(opcode.layout.offset, offset)


def _put_scalar_offset(words: Words, instruction: Instruction, chip: Chip) -> None:
    layout, offset = instruction.opcode.layout, instruction.offset
    register = instruction.srcs[1].register
    if chip.generation >= 10:
        words.put(layout.field("soffset"), register_code(NULL if register < 0 else register, chip))
        _put_offset(words, instruction, offset, chip)
    elif register >= 0 and not offset:
        words.put(layout.offset, register_code(register, chip))
    elif (register >= 0 and not chip.has_smem_register_and_offset) or (chip.generation < 8 and offset & 3):
        raise CompileError(f"{chip.name} cannot encode this scalar offset", instruction.position)
    elif _has_literal_offset(instruction, chip):
        words.put(layout.offset, LITERAL_CODE)
    else:
        words.put(layout.field("imm"), 1)
        _put_offset(words, instruction, offset >> 2 if chip.generation < 8 else offset, chip)
        if register >= 0:
            words.put(layout.field("soe"), 1)
            words.put(layout.field("soffset"), register_code(register, chip))


def _has_literal_offset(instruction: Instruction, chip: Chip) -> bool:
    return chip.generation == 7 and instruction.opcode.unit == SMEM and instruction.offset >> 2 > 255


def _put_flat_address(words: Words, instruction: Instruction, chip: Chip) -> None:
    opcode = instruction.opcode
    has_vaddr = instruction.srcs[0].bank != ABSENT
    if opcode.unit == SCRATCH:
        words.put(opcode.layout.sve, has_vaddr)
    if instruction.srcs[1].bank == ABSENT:
        if chip.generation < 10:
            code = 0 if opcode.unit == FLAT else NO_SADDR
        elif chip.generation == 10 and opcode.unit == SCRATCH and not has_vaddr:
            code = NO_SADDR
        else:
            code = register_code(NULL, chip)
        words.put(opcode.srcs[1].field, code)


def _put_buffer_offset(words: Words, instruction: Instruction, chip: Chip) -> None:
    operand, slot = instruction.srcs[2], instruction.opcode.srcs[2]
    if operand.register >= 0:
        code = register_code(operand.register, chip)
    else:
        code = constant_code(operand.value, slot.type, 1, chip)
        if code == LITERAL_CODE or (code != ZERO_CODE and not chip.buffer_soffset_takes_constants):
            raise CompileError(f"{operand.value} cannot be a buffer's scalar offset", instruction.position)
        if not chip.buffer_soffset_takes_constants:
            code = register_code(NULL, chip)
    words.put(slot.field, code)


def _put_image_address(words: Words, instruction: Instruction, chip: Chip) -> None:
    layout = instruction.opcode.layout
    parts = address_parts(instruction, chip)
    words.put(layout.field("nsa"), (len(parts) + 2) // 4)
    for index in range(1, len(parts)):
        words.put(layout.field(f"vaddr{index}"), parts[index].register)


def trailing_words(instruction: Instruction, chip: Chip) -> list[int]:
    """A gfx7 scalar load's literal offset, or the further addresses of a gfx10 or gfx11 image instruction."""
    if _has_literal_offset(instruction, chip):
        return [instruction.offset >> 2]
    if instruction.opcode.unit != IMAGE or chip.generation >= 12:
        return []
    numbers = bytes([part.register & 255 for part in address_parts(instruction, chip)[1:]])
    return [int.from_bytes(numbers[at : at + 4], "little") for at in range(0, len(numbers), 4)]
