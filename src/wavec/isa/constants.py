"""Constants as sources: which are inline, and what a 32-bit literal can stand for."""

from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import BF16, BITS, F16, F32, F64, I16, LANE_MASK, PACKED, PACKED_BF16, PACKED_F16, Opcode, Slot
from wavec.native import Final

# Codes of the source fields. 128 to 192 stand for 0 to 64, and 193 to 208 for -1 to -16.
ZERO_CODE: Final = 128
SIXTY_FOUR_CODE: Final = 192
MINUS_SIXTEEN_CODE: Final = 208
FIRST_FLOAT_CODE: Final = 240
INV_2PI_CODE: Final = 248
LITERAL_CODE: Final = 255

FLOAT_NAMES: Final = ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"]


def _float_codes(one: int, exponent_shift: int, width: int, inv_2pi: int) -> dict[int, int]:
    values = [one + (exponent << exponent_shift) | sign << width - 1 for exponent in (-1, 0, 1, 2) for sign in (0, 1)]
    return {value: FIRST_FLOAT_CODE + index for index, value in enumerate([*values, inv_2pi])}


_F16_CODES: Final = _float_codes(0x3C00, 10, 16, 0x3118)
_BF16_CODES: Final = _float_codes(0x3F80, 7, 16, 0x3E22)
_F32_CODES: Final = _float_codes(0x3F800000, 23, 32, 0x3E22F983)
_F64_CODES: Final = _float_codes(0x3FF0000000000000, 52, 64, 0x3FC45F306DC9C882)


def constant_width(type: int, size: int) -> int:
    """The bits in a constant for such a slot. One for a packed or matrix slot is the first element or pair."""
    if I16 <= type <= BF16:
        return 16
    return 64 if type == F64 or (size == 2 and (type == BITS or type == LANE_MASK)) else 32


def constant_type(instruction: Instruction, index: int) -> int:
    """The slot's type, except that a mix instruction reads a source as f32 unless op_sel_hi says otherwise."""
    type = instruction.opcode.srcs[index].type
    if type == F16 and instruction.opcode.flags & PACKED and not instruction.op_sel_hi >> index & 1:
        return F32
    return type


def is_dot_factor(opcode: Opcode, slot: Slot) -> bool:
    """Chips and manuals differ on what an inline constant other than 0 puts in the halves of such a slot."""
    return (slot.type == PACKED_F16 or slot.type == PACKED_BF16) and opcode.name.startswith("v_dot2")


def _codes_for(type: int, width: int) -> dict[int, int]:
    if type == F16 or type == PACKED_F16:
        return _F16_CODES
    if type == BF16 or type == PACKED_BF16:
        return _BF16_CODES
    return _F64_CODES if width == 64 else _F32_CODES


def constant_code(value: int, type: int, size: int, chip: Chip) -> int:
    """The code of the inline constant with these bits, or LITERAL_CODE."""
    if 0 <= value <= 64:
        return ZERO_CODE + value
    width = constant_width(type, size)
    below_zero = (1 << width) - value
    if 1 <= below_zero <= 16:
        return SIXTY_FOUR_CODE + below_zero
    code = _codes_for(type, width).get(value, LITERAL_CODE)
    return LITERAL_CODE if code == INV_2PI_CODE and not chip.has_inv2pi else code


def inline_value(code: int, type: int, size: int) -> int:
    """The bits that an inline constant's code stands for."""
    width = constant_width(type, size)
    if code <= SIXTY_FOUR_CODE:
        return code - ZERO_CODE
    if code <= MINUS_SIXTEEN_CODE:
        return (1 << width) - (code - SIXTY_FOUR_CODE)
    return list(_codes_for(type, width))[code - FIRST_FLOAT_CODE] & (1 << width) - 1


def is_inline(value: int, slot: Slot, chip: Chip) -> bool:
    return constant_code(value, slot.type, slot.size, chip) != LITERAL_CODE


def fits_literal(value: int, slot: Slot) -> bool:
    """Whether a literal can give the slot this value, which is not inline."""
    if slot.type == F64:  # the literal is the upper half; assemblers read a small one as an inline integer
        return value & 0xFFFFFFFF == 0 and value >> 32 > 64
    width = constant_width(slot.type, slot.size)
    return 0 <= value < 1 << (31 if width == 64 else width)  # opcodes differ in how they extend bit 31


def literal_word(value: int, type: int) -> int:
    return value >> 32 if type == F64 else value & 0xFFFFFFFF
