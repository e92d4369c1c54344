"""The sizes of an image instruction's operands, which follow from its opcode and its fields."""

from wavec.isa.chips import Chip
from wavec.isa.formats import VSAMPLE
from wavec.isa.instruction import Instruction
from wavec.isa.operands import Operand, physical
from wavec.native import Final

# By the value of the `dim` field.
DIMENSIONS: Final = ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"]
_COORDINATES: Final = [1, 2, 3, 3, 2, 3, 3, 4]
GRADIENTS: Final = [1, 2, 3, 2, 1, 2, 2, 2]  # in each of the two directions


def data_words(instruction: Instruction, chip: Chip) -> int:
    name = instruction.opcode.name
    words = (
        4
        if "gather4" in name or "bvh" in name or ("msaa" in name and chip.generation >= 11)
        else max(1, instruction.field("dmask").bit_count())
    )
    if instruction.field("d16") and not chip.has_unpacked_d16:
        words = (words + 1) // 2
    return words + instruction.field("tfe")


def _ray_parts(instruction: Instruction) -> list[int]:
    return [2 if "bvh64" in instruction.opcode.name else 1, 1, 3, 3] + ([] if instruction.field("a16") else [3])


def address_words(instruction: Instruction) -> int:
    """Before gfx10 the dimension is not in the instruction, so this is the least that the address can be."""
    name, dim, a16 = instruction.opcode.name, instruction.field("dim"), instruction.field("a16")
    if "bvh" in name:
        return sum(_ray_parts(instruction))
    parts = name.split("_")
    coordinates = 1 if "resinfo" in parts else _COORDINATES[dim] + ("l" in parts or "cl" in parts or "mip" in parts)
    words = ((coordinates + 1) // 2 if a16 else coordinates) + ("o" in parts) + ("b" in parts) + ("c" in parts)
    if "d" in parts or "cd" in parts:
        words += 2 * ((GRADIENTS[dim] + 1) // 2 if "g16" in parts else GRADIENTS[dim])
    return words


def part_sizes(instruction: Instruction, words: int, chip: Chip) -> list[int]:
    """How an address of so many words is spread over fields. The last field takes all that is left."""
    if chip.generation >= 11 and "bvh" in instruction.opcode.name:
        return _ray_parts(instruction)
    fields = 13 if chip.generation < 11 else 4 if instruction.opcode.layout.format == VSAMPLE else 5
    singles = min(words, fields) - 1
    return [1] * singles + [words - singles]


def address_parts(instruction: Instruction, chip: Chip) -> list[Operand]:
    """The address as the encoding holds it. gfx12 has no form for one tuple."""
    address = instruction.srcs[0]
    further = instruction.srcs[len(instruction.opcode.srcs) :]
    if further or chip.generation < 12:
        return [address, *further]
    parts = []
    register = address.register
    for size in part_sizes(instruction, address.size, chip):
        parts.append(physical(register, size))
        register += size
    return parts
