"""Orders each block before allocation: first for low pressure, then to hide latency at the occupancy that gives."""

from __future__ import annotations

from typing import Final, final

from wavec.backend.dependences import ONE_VGPR, SGPR_MASK, VGPR_SHIFT, GraphBuilder, Node
from wavec.backend.latency_order import LatencyOrder, Limits, pressures
from wavec.backend.liveness import Liveness
from wavec.backend.pressure_order import order_for_pressure
from wavec.backend.register_limits import required_waves, sgpr_limit, vector_limit
from wavec.isa.operands import SGPR, VGPR
from wavec.mir.function import CALLABLE, MachineBlock, MachineFunction

_LOW_VGPRS: Final = 16  # below this, no order is worth looking for
_STEEP_RISE: Final = 24  # VGPRs above what a block takes and leaves that are worth a second search
_HEADROOM: Final = 32  # an occupancy is chosen that leaves loads this many VGPRs, or half as many as the rest take
_ROOM_FOR_LOADS: Final = 64  # VGPRs that loads in flight may add
_FRAGMENTS: Final = 4  # registers that alignment and copies are likely to add
_CALLER_SAVED: Final = 36  # a callable function has to save most registers beyond this many


def schedule(function: MachineFunction) -> None:
    liveness = Liveness(function)
    vgprs, sgprs = liveness.pressure(VGPR), liveness.pressure(SGPR)
    builder = GraphBuilder(liveness)
    plans: list[_Plan] = []
    peak = 0
    for block in function.blocks:
        start = liveness.starts[block.index]
        if len(block.instructions) > 2:
            plan = _Plan(block, builder.build(block), vgprs[start + 1] * ONE_VGPR + sgprs[start + 1])
            plan.lower_pressure(sgpr_limit(function) - 2 * _FRAGMENTS)
            plans.append(plan)
            peak = max(peak, plan.vgprs)
    limits = _limits(function, peak)
    for plan in plans:
        plan.block.instructions = LatencyOrder(function.chip, plan.order, plan.pressure, limits).run()


@final
class _Plan:
    def __init__(self, block: MachineBlock, order: list[Node], at_start: int) -> None:
        self.block = block
        self.order = order
        self.at_start = at_start
        self.pressure = pressures(order, at_start)
        self.vgprs = max(self.pressure) >> VGPR_SHIFT

    def lower_pressure(self, sgprs: int) -> None:
        given = self.order
        if self.vgprs > _LOW_VGPRS or self._excess_sgprs(sgprs):
            self._consider(order_for_pressure(given, False), sgprs)
            if self.vgprs > (max(self.at_start, self.pressure[-1]) >> VGPR_SHIFT) + _STEEP_RISE:
                self._consider(order_for_pressure(given, True), sgprs)

    def _consider(self, order: list[Node], sgprs: int) -> None:
        other = _Plan(self.block, order, self.at_start)
        if other.vgprs + other._excess_sgprs(sgprs) < self.vgprs + self._excess_sgprs(sgprs):
            self.order, self.pressure, self.vgprs = other.order, other.pressure, other.vgprs

    def _excess_sgprs(self, limit: int) -> int:
        most = limit
        for pressure in self.pressure:
            most = max(most, pressure & SGPR_MASK)
        return most - limit


def _limits(function: MachineFunction, peak: int) -> Limits:
    """Loads in flight may take the registers that are left at the chosen occupancy."""
    chip, interface = function.chip, function.interface
    waves = min(
        chip.waves_for_vgprs(peak + 2 * _FRAGMENTS + min(_HEADROOM, peak // 2)),
        chip.waves_for_lds(interface.lds_size, interface.max_workgroup_size),
        interface.max_waves or chip.max_waves,
    )
    waves = max(waves, required_waves(function))
    vgprs = min(peak + _ROOM_FOR_LOADS, min(chip.vgprs_for_waves(waves), vector_limit(function)) - _FRAGMENTS)
    if peak < chip.max_vgprs:
        vgprs = min(vgprs, chip.max_vgprs - 2 * _FRAGMENTS)
    sgprs = min(sgpr_limit(function), chip.sgprs_for_waves(waves) - chip.extra_sgprs(True, True)) - 3 * _FRAGMENTS
    if function.kind == CALLABLE:
        vgprs, sgprs = min(vgprs, max(peak, _CALLER_SAVED)), min(sgprs, _CALLER_SAVED)
    return Limits(vgprs, sgprs, min(peak, vgprs))
