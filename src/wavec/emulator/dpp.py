"""DPP: the first source of a vector instruction comes from another lane."""

import numpy as np

from wavec.emulator.arrays import Array
from wavec.emulator.faults import Fault
from wavec.emulator.waves import Waves
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction

NO_LANE = -1


class Dpp:
    def __init__(self, sources: Array, enabled: Array, zero_fills: bool, fetches_inactive: bool) -> None:
        self.exists = ((sources >= 0) & (sources < len(sources)))[None]
        self.sources = sources % len(sources)
        self.enabled = enabled[None]
        self.zero_fills = zero_fills
        self.fetches_inactive = fetches_inactive

    def fetch(self, waves: Waves, value: Array) -> tuple[Array, Array]:
        """The moved value, and the lanes that write a result."""
        valid = self.exists if self.fetches_inactive else self.exists & waves.active.take(self.sources, axis=1)
        moved = value if value.shape[1] == 1 else value.take(self.sources, axis=1)
        return moved * valid, self.enabled if self.zero_fills else self.enabled & valid


def find_dpp(instruction: Instruction, chip: Chip) -> Dpp | None:
    fields = instruction.fields
    if fields is None or not ("dpp8" in fields or "dpp_ctrl" in fields):
        return None
    lane = np.arange(chip.wave_size)
    fetches_inactive = bool(instruction.field("fi"))
    if "dpp8" in fields:
        return Dpp(lane & ~7 | fields["dpp8"] >> 3 * (lane & 7) & 7, lane >= 0, True, fetches_inactive)
    rows, banks = instruction.field("row_mask", 15), instruction.field("bank_mask", 15)
    enabled = (rows >> (lane >> 4) & banks >> (lane >> 2 & 3) & 1).astype(bool)
    sources = _source_lanes(fields["dpp_ctrl"], lane)
    return Dpp(sources, enabled, bool(instruction.field("bound_ctrl")), fetches_inactive)


def quad_permutation(selectors: int, lane: Array) -> Array:
    sources: Array = lane & ~3 | selectors >> 2 * (lane & 3) & 3
    return sources


def _source_lanes(control: int, lane: Array) -> Array:
    if control < 0x100:
        return quad_permutation(control, lane)
    row, column, amount = lane & ~15, lane & 15, control & 15
    within_rows = {
        0x100: np.where(column + amount < 16, lane + amount, NO_LANE),  # row_shl
        0x110: np.where(column >= amount, lane - amount, NO_LANE),  # row_shr
        0x120: row | (column - amount) & 15,  # row_ror
        0x150: row | amount,  # row_share, row_newbcast
        0x160: lane ^ amount,  # row_xmask
    }
    others = {
        0x130: lane + 1,  # wave_shl
        0x134: (lane + 1) % len(lane),  # wave_rol
        0x138: lane - 1,  # wave_shr
        0x13C: (lane - 1) % len(lane),  # wave_ror
        0x140: lane ^ 15,  # row_mirror
        0x141: lane ^ 7,  # row_half_mirror
        0x142: row - 1,  # row_bcast:15
        0x143: (lane & 32) - 1,  # row_bcast:31
    }
    sources: Array | None = others.get(control, within_rows.get(control & ~15))
    if sources is None:
        raise Fault(f"has the reserved DPP control {control:#x}")
    return sources
