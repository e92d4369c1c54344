"""Plain loads and stores of whole words, and their kin of other widths."""

from wavec.ir.values import Value
from wavec.isa import opcode
from wavec.isa.chips import Chip
from wavec.isa.instruction import ORDERED, Instruction
from wavec.isa.opcode import Opcode
from wavec.native import Final

_WIDTHS: Final = {"b32": 1, "b64": 2, "b96": 3, "b128": 4, "b256": 8, "b512": 16}


def plain_words(value: Value) -> int:
    """How many adjacent words a load or store moves, if it may be reshaped; otherwise 0."""
    instruction = value.instruction
    if instruction is None or instruction.alias == ORDERED or instruction.field("swizzled"):
        return 0
    stem, _, width = instruction.opcode.name.rpartition("_")
    return _WIDTHS.get(width, 0) if stem.endswith(("_load", "_store")) else 0


def of_width(chip: Chip, instruction: Instruction, words: int) -> Opcode | None:
    if words == 3 and not chip.has_dwordx3:
        return None
    return chip.find_opcode(f"{instruction.opcode.name.rpartition('_')[0]}_b{32 * words}")


def reshaped(instruction: Instruction, new: Opcode, offset: int) -> Instruction:
    result = Instruction(new, [], [])
    result.offset, result.fields = offset, instruction.fields
    result.cache, result.alias = instruction.cache, instruction.alias
    return result


def most_offset(chip: Chip, access: Value, instruction: Instruction) -> int:
    unit = instruction.opcode.unit
    if unit == opcode.SMEM:
        has_register = access.args[1].type.bits != 0
        return 0 if has_register and not chip.has_smem_register_and_offset else chip.max_smem_offset
    if unit == opcode.LDS:
        return 0 if chip.lds_offset_needs_positive_base and not access.args[0].zeros >> 31 else 0xFFFF
    if unit == opcode.BUFFER:
        return chip.max_buffer_offset
    return chip.max_flat_offset if unit == opcode.FLAT else chip.max_global_offset
