"""Loads 16 bits straight into the upper half of a word, rather than packing them there afterwards."""

from wavec.backend.accesses.shapes import reshaped
from wavec.ir import ops
from wavec.ir.values import Value
from wavec.isa import opcode
from wavec.isa.chips import Chip
from wavec.isa.instruction import ORDERED
from wavec.optimise.editor import Editor


def load_into_half(editor: Editor, chip: Chip, pack: Value) -> None:
    lower, load = pack.args[0], pack.args[1]
    instruction = load.instruction
    if instruction is None or load.uses != 1 or load.block is not pack.block or instruction.alias == ORDERED:
        return
    stem, _, width = instruction.opcode.name.rpartition("_")
    if not stem.endswith("_load") or width not in ("u16", "i16", "u8", "i8"):
        return
    if not _is_ready(lower, load, instruction.opcode.unit):
        return
    if instruction.opcode.unit == opcode.LDS:
        upper = chip.find_opcode(f"{stem}_{width.replace('i16', 'u16')}_d16_hi")
    else:
        upper = chip.find_opcode(f"{stem}_d16_hi_{'b16' if width.endswith('16') else width}")
    if upper is not None:
        load.instruction, load.text = reshaped(instruction, upper, instruction.offset), upper.name
        load.args = [*load.args, lower]
        load.level, load.zeros, load.sign_bits = pack.level, 0, 1
        editor.replace(pack, load)


def _is_ready(lower: Value, load: Value, unit: int) -> bool:
    """Whether the load can start without waiting for the lower half. Loads of one unit fill a register in order."""
    if lower.block is not load.block or lower.op in (ops.PHI, ops.INPUT):
        return True
    other = lower.instruction
    return other is not None and lower.id < load.id and other.opcode.unit == unit != opcode.FLAT
