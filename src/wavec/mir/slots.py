"""Spill slots. They are two more banks, which only phis and p_copy may name."""

from wavec.isa.operands import AGPR, FIRST_AGPR, FIRST_VGPR, SGPR, VGPR, Operand, physical
from wavec.native import Final

LANE_SLOT: Final = 128  # one lane of a VGPR, holding an SGPR
STACK_SLOT: Final = 256  # one word of scratch memory in each lane
FIRST_LANE_SLOT: Final = 1 << 10
FIRST_STACK_SLOT: Final = 1 << 20

WAVE_BANKS: Final = SGPR | LANE_SLOT  # these live on the wave's graph
LANE_BANKS: Final = VGPR | AGPR | STACK_SLOT  # and these on a lane's


def first_register(bank: int) -> int:
    if bank == SGPR:
        return 0
    if bank == VGPR:
        return FIRST_VGPR
    if bank == AGPR:
        return FIRST_AGPR
    return FIRST_LANE_SLOT if bank == LANE_SLOT else FIRST_STACK_SLOT


def location(register: int) -> Operand:
    """One word of a register file, or a slot."""
    if register < FIRST_LANE_SLOT:
        return physical(register)
    return Operand(LANE_SLOT if register < FIRST_STACK_SLOT else STACK_SLOT, 1, -1, register)
