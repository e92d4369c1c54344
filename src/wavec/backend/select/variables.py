"""Scalar variables on the wave's graph, put into SSA form as blocks are written.

They hold uniform phis, lane masks that are built up lane by lane, and the lanes parked at a later block. A variable
is keyed by its value's id, or for parked lanes by the complement of the block's index.
"""

from wavec.backend.select.writer import Writer, parts_of
from wavec.isa.instruction import Instruction
from wavec.isa.operands import ANY_VALUE, CONSTANT, SGPR, Operand, immediate
from wavec.mir import pseudo
from wavec.mir.function import MachineBlock


def parts_or_default(key: int, held: Operand | None, size: int) -> list[Operand]:
    if held is None or held is ANY_VALUE:
        return [immediate(0) if key < 0 else ANY_VALUE] * size
    return parts_of(held)


def add_phis(writer: Writer, block: MachineBlock, key: int, incoming: list[Operand | None], size: int) -> Operand:
    result = writer.fresh(SGPR, size)
    columns = [parts_or_default(key, held, size) for held in incoming]
    for index, word in enumerate(parts_of(result)):
        block.add_phi(Instruction(pseudo.PHI, [word], [column[index] for column in columns], writer.position))
    return result


def merge(writer: Writer, block: MachineBlock, arrivals: dict[int, dict[int, Operand]]) -> None:
    """Sets the variables at the start of a block, from those at the end of each predecessor that has some."""
    merged = writer.variables
    for arrival in arrivals.values():
        for key, held in arrival.items():
            if key not in merged and held is not ANY_VALUE:
                incoming = [arrivals[edge].get(key) if edge in arrivals else None for edge in range(len(block.preds))]
                agree = all(other is held for other in incoming)
                merged[key] = held if agree else add_phis(writer, block, key, incoming, held.size)


def set_in_active_lanes(writer: Writer, key: int, mask: Operand) -> None:
    old, active = writer.variables.get(key), writer.exec
    if old is None or old is mask:
        new = mask
    elif mask.bank == CONSTANT:
        new = writer.on_masks("s_or" if mask.value else "s_and_not1", [old, active])
    elif old.bank == CONSTANT:
        new = writer.on_masks("s_or_not1" if old.value else "s_and", [mask, active])
    else:
        kept = writer.on_masks("s_and_not1", [old, active])
        new = writer.on_masks("s_or", [kept, writer.on_masks("s_and", [mask, active])])
    writer.variables[key] = new


def park(writer: Writer, index: int, lanes: Operand) -> None:
    """Add lanes to those that wait at a block."""
    old = writer.variables.get(~index)
    if old is not None:
        lanes = writer.on_masks("s_or", [old, lanes])
    writer.variables[~index] = writer.on_masks("s_mov", [lanes]) if lanes is writer.exec else lanes
