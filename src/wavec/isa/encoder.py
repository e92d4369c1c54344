"""Turns an instruction with physical operands into machine code.

The ALU formats are the hot path, so the places that all generations share are written out here as shifts.
"""

from librt.strings import BytesWriter, write_i32_le

from wavec.errors import InternalError
from wavec.isa.chips import Chip
from wavec.isa.constants import LITERAL_CODE, constant_code, constant_type, literal_word
from wavec.isa.formats import DPP, DPP8, NO_FORMAT, SDWA, SOP2, VOP1, VOP3, VOP3P, VOPC, VOPD, Words
from wavec.isa.forms import (
    DPP8_CODE,
    DPP8_FI_CODE,
    DPP_CODE,
    LONG,
    RESULT_HALF,
    SDWA_CODE,
    SWAPPED,
    UPPER_HALF,
    WHOLE_WORD,
    choose_form,
    exchange_low_bits,
    extension_of,
    with_sources_swapped,
)
from wavec.isa.instruction import Instruction
from wavec.isa.memory_encoder import memory_words, trailing_words
from wavec.isa.opcode import FIELD, HAS_BYTE_SEL, MATRIX, PACKED, SMEM
from wavec.isa.operands import AGPR, CONSTANT, SYMBOL, VCC, VGPR
from wavec.isa.registers import register_code
from wavec.native import Final

_NEEDS_LITERAL: Final = 1 << 16  # set in a source's code, above every field


def encode(instruction: Instruction, chip: Chip, writer: BytesWriter, displacement: int = 0) -> None:
    """`displacement` is a branch's distance in words from the next instruction. A symbol's literal is 0, and last."""
    format = instruction.opcode.layout.format
    if format <= SOP2:
        _encode_scalar(instruction, chip, writer, displacement)
    elif instruction.dual is not None:
        _encode_pair(instruction, instruction.dual, chip, writer)
    elif format <= VOP3:
        form = choose_form(instruction, chip)
        if form == LONG:
            _encode_long(instruction, chip, writer)
        else:
            _encode_short(with_sources_swapped(instruction, chip) if form == SWAPPED else instruction, chip, writer)
    elif format == NO_FORMAT:
        raise InternalError(f"{instruction.opcode.name} has no encoding")
    else:
        _encode_by_layout(instruction, chip, writer)


def encoded_size(instruction: Instruction, chip: Chip) -> int:
    """In bytes."""
    writer = BytesWriter()
    encode(instruction, chip, writer)
    return len(writer)


def _write(writer: BytesWriter, word: int) -> None:
    write_i32_le(writer, (word ^ 0x80000000) - 0x80000000)


def _source_code(instruction: Instruction, index: int, chip: Chip) -> int:
    operand = instruction.srcs[index]
    if operand.register >= 0:
        return register_code(operand.register, chip)
    slot = instruction.opcode.srcs[index]
    if operand.bank == SYMBOL:
        return LITERAL_CODE | _NEEDS_LITERAL
    if operand.bank != CONSTANT:
        raise InternalError(f"source {index} of {instruction.opcode.name} has no register")
    if slot.type == FIELD:
        return _NEEDS_LITERAL if slot.banks & SYMBOL else operand.value & 0xFFFF
    code = constant_code(operand.value, constant_type(instruction, index), slot.size, chip)
    return code | _NEEDS_LITERAL if code == LITERAL_CODE else code


def _result_code(instruction: Instruction, index: int, chip: Chip) -> int:
    register = instruction.defs[index].register
    if register < 0:
        raise InternalError(f"result {index} of {instruction.opcode.name} has no register")
    return register_code(register, chip) & 255


def _write_literal(instruction: Instruction, chip: Chip, writer: BytesWriter) -> None:
    for index in range(len(instruction.opcode.srcs)):
        if _source_code(instruction, index, chip) & _NEEDS_LITERAL:
            operand = instruction.srcs[index]
            is_symbol = operand.bank == SYMBOL
            _write(writer, 0 if is_symbol else literal_word(operand.value, instruction.opcode.srcs[index].type))
            return


def _encode_scalar(instruction: Instruction, chip: Chip, writer: BytesWriter, displacement: int) -> None:
    opcode = instruction.opcode
    word = opcode.words.first | displacement & 0xFFFF
    if instruction.fields is not None:
        word |= instruction.field("simm16") & 0xFFFF
    if opcode.defs:
        word |= _result_code(instruction, 0, chip) << 16
    codes = 0
    for index in range(len(opcode.srcs)):
        code, field = _source_code(instruction, index, chip), opcode.srcs[index].field
        word |= (code & field.mask) << field.shift
        codes |= code
    _write(writer, word)
    if codes & _NEEDS_LITERAL:
        _write_literal(instruction, chip, writer)


def _short_sources(instruction: Instruction, chip: Chip) -> int:
    """src0 and src1 in their places in a short encoding, with _NEEDS_LITERAL one bit higher, above both."""
    opcode = instruction.opcode
    count = len(opcode.srcs)
    if count == 0:
        return 0
    first = codes = _source_code(instruction, 0, chip)
    second = 0
    if opcode.short_format != VOP1:
        second = _source_code(instruction, 1, chip)
        if count > 2 and (opcode.srcs[1].type == FIELD or opcode.srcs[2].type == FIELD):
            codes |= _NEEDS_LITERAL
            second = _source_code(instruction, 2, chip) if opcode.srcs[1].type == FIELD else second
    if instruction.op_sel:
        first |= UPPER_HALF * (instruction.op_sel & 1)
        second |= UPPER_HALF if instruction.op_sel & 6 else 0
    return first & 511 | (second & 255) << 9 | (codes & _NEEDS_LITERAL) << 1


def _encode_short(instruction: Instruction, chip: Chip, writer: BytesWriter) -> None:
    opcode = instruction.opcode
    sources = _short_sources(instruction, chip)
    word = opcode.short_word | sources & 0x1FFFF
    if opcode.short_format != VOPC and opcode.defs:
        word |= (_result_code(instruction, 0, chip) | (UPPER_HALF if instruction.op_sel & RESULT_HALF else 0)) << 17
    extension = extension_of(instruction)
    if extension != NO_FORMAT:
        _write(writer, word & ~511 | _extension_code(instruction, extension))
        _write(writer, _extension_word(instruction, extension, sources & 255, True, chip))
    else:
        _write(writer, word)
        if sources >> 17:
            _write_literal(instruction, chip, writer)


def _encode_pair(x: Instruction, y: Instruction, chip: Chip, writer: BytesWriter) -> None:
    if not 0 <= x.opcode.dual_number < 16 or y.opcode.dual_number < 0:
        raise InternalError(f"{x.opcode.name} and {y.opcode.name} are no dual-issue pair")
    layout = chip.table.layouts.get(VOPD)
    x_sources, y_sources = _short_sources(x, chip), _short_sources(y, chip)
    words = Words(layout.mark | x_sources & 0x1FFFF, y_sources & 0x1FFFF)
    words.put(layout.op, x.opcode.dual_number)
    words.put(layout.field("op_y"), y.opcode.dual_number)
    words.put(layout.field("vdst"), _result_code(x, 0, chip))
    words.put(layout.field("vdst_y"), _result_code(y, 0, chip) >> 1)  # its low bit is the opposite of X's
    _write(writer, words.first)
    _write(writer, words.second)
    if (x_sources | y_sources) >> 17:
        _write_literal(x if x_sources >> 17 else y, chip, writer)


def _encode_long(instruction: Instruction, chip: Chip, writer: BytesWriter) -> None:
    opcode = instruction.opcode
    op_sel = exchange_low_bits(instruction.op_sel) if opcode.flags & HAS_BYTE_SEL else instruction.op_sel
    first = opcode.words.first | instruction.abs << 8 | op_sel << 11
    second = instruction.omod << 27 | instruction.neg << 29
    if instruction.clamp:
        first |= 1 << 15 if chip.generation >= 8 else 1 << 11
    if opcode.defs:
        first |= _result_code(instruction, 0, chip)
        if len(opcode.defs) == 2:
            first |= _result_code(instruction, 1, chip) << 8
    elif opcode.short_format == VOPC:
        first |= 126  # v_cmpx names EXEC as its result
    codes = 0
    for index in range(len(opcode.srcs)):
        code, field = _source_code(instruction, index, chip), opcode.srcs[index].field
        second |= (code & field.mask) << field.shift
        codes |= code
    if opcode.layout.format == VOP3P or instruction.fields is not None:
        _write_long_with_extras(instruction, Words(first, second), chip, writer)
    else:
        _write(writer, first)
        _write(writer, second)
    if codes & _NEEDS_LITERAL:
        _write_literal(instruction, chip, writer)


def _write_long_with_extras(instruction: Instruction, words: Words, chip: Chip, writer: BytesWriter) -> None:
    opcode, layout = instruction.opcode, instruction.opcode.layout
    if opcode.flags & MATRIX and chip.has_mfma:  # op_sel_hi's place says which factors are in AGPRs
        banks = int(instruction.srcs[0].bank == AGPR) | int(instruction.srcs[1].bank == AGPR) << 1
        words.put(layout.field("op_sel_hi"), banks)
        words.put(layout.acc, chip.has_unified_registers and instruction.defs[0].bank == AGPR)
    elif layout.format == VOP3P:
        unused = 0 if len(opcode.srcs) - (opcode.tied >= 0) == 3 else 4  # assemblers set the bit of a missing source
        words.put(layout.field("op_sel_hi"), instruction.op_sel_hi | unused if opcode.flags & PACKED else 7)
    words.put_all(layout, instruction.fields)
    extension = extension_of(instruction)
    _write(writer, words.first)
    if extension == NO_FORMAT:
        _write(writer, words.second)
    else:
        _write(writer, words.second & ~511 | _extension_code(instruction, extension))
        _write(writer, _extension_word(instruction, extension, words.second & 255, False, chip))


def _extension_code(instruction: Instruction, extension: int) -> int:
    if extension == DPP8:
        return DPP8_FI_CODE if instruction.field("fi") else DPP8_CODE
    return DPP_CODE if extension == DPP else SDWA_CODE


def _extension_word(instruction: Instruction, extension: int, src0: int, is_short: bool, chip: Chip) -> int:
    layout = chip.table.layouts.get(extension)
    words = Words(src0)
    if is_short:
        words.put(layout.field("neg"), instruction.neg)
        words.put(layout.field("abs"), instruction.abs)
    if extension != SDWA:
        words.put_all(layout, instruction.fields)
        words.put(layout.field("row_mask"), instruction.field("row_mask", 15))
        words.put(layout.field("bank_mask"), instruction.field("bank_mask", 15))
        return words.first
    opcode = instruction.opcode
    for index in range(1 if opcode.short_format == VOP1 else 2):
        words.put(layout.field(f"src{index}_sel"), instruction.field(f"src{index}_sel", WHOLE_WORD))
        words.put(layout.field("scalar"), int(instruction.srcs[index].bank != VGPR) << index)
    words.put(layout.field("sext"), instruction.field("sext"))
    words.put(layout.field("clamp"), instruction.clamp)
    if opcode.short_format != VOPC:
        words.put(layout.field("dst_sel"), instruction.field("dst_sel", WHOLE_WORD))
        words.put(layout.field("dst_unused"), instruction.field("dst_unused"))
        words.put(layout.field("omod"), instruction.omod)
    elif opcode.defs and instruction.defs[0].register != VCC:
        words.put(layout.field("sdst"), _result_code(instruction, 0, chip))
        words.put(layout.field("has_sdst"), 1)
    return words.first


def _encode_by_layout(instruction: Instruction, chip: Chip, writer: BytesWriter) -> None:
    layout = instruction.opcode.layout
    words = memory_words(instruction, chip)
    _write(writer, words.first)
    if layout.size > 1:
        _write(writer, words.second)
    if layout.size > 2:
        _write(writer, words.third)
    if len(instruction.srcs) > len(instruction.opcode.srcs) or (
        chip.generation == 7 and instruction.opcode.unit == SMEM
    ):
        for word in trailing_words(instruction, chip):
            _write(writer, word)
