"""Registers that the allocator holds back for lowering: temporaries, and VGPRs whose lanes hold SGPRs."""

from wavec.backend.abi.convention import FIRST_SPARE_SGPR, is_preserved
from wavec.backend.abi.frame import MAX_OFFSET
from wavec.backend.registers.register_limits import follows_convention
from wavec.isa.operands import FIRST_VGPR, Operand, physical
from wavec.mir.function import CALLABLE, MachineFunction
from wavec.native import Final, final

# What a temporary is for. Each purpose has its own register, since they can be needed at once.
CYCLE: Final = 0  # holds a value while a cycle of copies is broken
TRANSFER: Final = 1  # carries a value between two places that have no move instruction
ADDRESS: Final = 2  # holds an offset that is too large for its instruction; as an SGPR, a saved SCC

_TEMPORARIES: Final = 3
_MOST_SAVED_SGPRS: Final = 72  # that a prologue adds to the lane slots


def sgprs_held_back(function: MachineFunction) -> int:
    if function.kind == CALLABLE:
        return 0  # its temporaries are fixed
    return 2 if function.spilled_sgprs else 1


def vgprs_held_back(function: MachineFunction, lane_slots: int, copies_indirectly: bool) -> int:
    if follows_convention(function):
        return _TEMPORARIES + _most_lane_vgprs(function, lane_slots)
    count = -(-lane_slots // function.chip.wave_size)
    return count + (_TEMPORARIES if copies_indirectly else 1 if function.frame_size > MAX_OFFSET else 0)


def _most_lane_vgprs(function: MachineFunction, lane_slots: int) -> int:
    return -(-(lane_slots + (_MOST_SAVED_SGPRS if function.kind == CALLABLE else 0)) // function.chip.wave_size)


def choose_held_back(function: MachineFunction, lane_slots: int, limit: int, count: int) -> list[int]:
    """Where the convention applies: preserved VGPRs for lanes that have to outlast a call, and others for the rest."""
    lasting = _most_lane_vgprs(function, lane_slots) if function.callees else 0
    wanted = {True: lasting, False: count - lasting}
    chosen: list[int] = []
    while limit and len(chosen) < count:
        limit -= 1
        preserved = is_preserved(FIRST_VGPR + limit, function.chip, False)
        if wanted[preserved]:
            wanted[preserved] -= 1
            chosen.append(limit)
    return chosen


@final
class SpareRegisters:
    """Hands out registers that the function does not use otherwise, and counts them in."""

    def __init__(self, function: MachineFunction, used: set[int]) -> None:
        self.function = function
        self.used = used
        self.lane_vgprs: list[Operand] = []
        self._sgprs: dict[int, Operand] = {}
        self._vgprs: dict[int, Operand] = {}

    def sgpr(self, purpose: int) -> Operand:
        function = self.function
        if purpose not in self._sgprs:
            register = FIRST_SPARE_SGPR + purpose if function.kind == CALLABLE else function.sgprs
            function.sgprs = max(function.sgprs, register + 1)
            self._sgprs[purpose] = physical(register)
        return self._sgprs[purpose]

    def vgpr(self, purpose: int) -> Operand:
        if purpose not in self._vgprs:
            self._vgprs[purpose] = self._unused_vgpr(False)
        return self._vgprs[purpose]

    def lane_vgpr(self, slot: int) -> Operand:
        """No word ever shares it: a word's register is free only for the lanes that are active."""
        index = slot // self.function.chip.wave_size
        while len(self.lane_vgprs) <= index:
            self.lane_vgprs.append(self._unused_vgpr(bool(self.function.callees)))
        return self.lane_vgprs[index]

    def _unused_vgpr(self, preserved: bool) -> Operand:
        function = self.function
        register = FIRST_VGPR + function.vgprs
        if follows_convention(function):
            register = FIRST_VGPR
            while register in self.used or is_preserved(register, function.chip, False) != preserved:
                register += 1
            self.used.add(register)
        function.vgprs = max(function.vgprs, register - FIRST_VGPR + 1)
        return physical(register)
