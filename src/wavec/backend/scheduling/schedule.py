"""Orders each block before allocation: first for low pressure, then to hide latency at the occupancy that gives."""

from wavec.backend.registers.liveness import Liveness, Span
from wavec.backend.registers.register_limits import required_waves, sgpr_limit, vector_limit
from wavec.backend.scheduling.dependences import ONE_VGPR, SGPR_MASK, VGPR_SHIFT, GraphBuilder, Node
from wavec.backend.scheduling.latency_order import LatencyOrder, Limits
from wavec.backend.scheduling.pressure_order import order_for_pressure
from wavec.mir.function import CALLABLE, MachineFunction
from wavec.mir.queries import first_branch
from wavec.native import Final, final

_LOW_VGPRS: Final = 16  # below this, no order is worth looking for
_STEEP_RISE: Final = 24  # VGPRs above what a block takes and leaves that are worth a second search
_HEADROOM: Final = 32  # an occupancy is chosen that leaves loads this many VGPRs, or half as many as the rest take
_ROOM_FOR_LOADS: Final = 64  # VGPRs that loads in flight may add
_FRAGMENTS: Final = 4  # registers that alignment and copies are likely to add
_CALLER_SAVED: Final = 36  # a callable function has to save most registers beyond this many
_KEPT_PLANS: Final = 256  # more would drop out of the processor's caches before they are used


def schedule(function: MachineFunction) -> None:
    liveness = Liveness(function)
    builder = GraphBuilder(liveness)
    sgpr_room = sgpr_limit(function) - 2 * _FRAGMENTS
    spans = [span for span in liveness.spans if _has_choices(span)]
    plans: list[_Plan | None] = []
    peak = 0
    for span in spans:
        if len(plans) >= _KEPT_PLANS and span.vgprs + span.length() <= max(peak, _LOW_VGPRS):
            plans.append(None)  # it has no bearing on the occupancy, so it can wait
        else:
            plan = _Plan(span, builder, sgpr_room)
            plans.append(plan)
            peak = max(peak, plan.vgprs)
    limits = _limits(function, peak)
    for span, early in zip(spans, plans):
        plan = early or _Plan(span, builder, sgpr_room)
        span.block.instructions = LatencyOrder(function.chip, plan.order, limits).run()


def _has_choices(span: Span) -> bool:
    return span.length() > 2 and (span.has_lanes or first_branch(span.block) > 1)


@final
class _Plan:
    """The order of a block with the lowest pressure."""

    def __init__(self, span: Span, builder: GraphBuilder, sgpr_room: int) -> None:
        self.order = given = builder.build(span.block)
        self.at_start = at_start = span.vgprs * ONE_VGPR + span.sgprs
        self.sgpr_room = sgpr_room
        self.vgprs = self.excess_sgprs = 0
        self._measure(given)
        if self.vgprs > _LOW_VGPRS or self.excess_sgprs:
            self._consider(order_for_pressure(given, False))
            if self.vgprs > (max(at_start, given[-1].pressure) >> VGPR_SHIFT) + _STEEP_RISE:
                self._consider(order_for_pressure(given, True))

    def _consider(self, order: list[Node]) -> None:
        best = self.vgprs + self.excess_sgprs
        self._measure(order)
        if self.vgprs + self.excess_sgprs < best:
            self.order = order
        else:
            self._measure(self.order)

    def _measure(self, order: list[Node]) -> None:
        pressure, highest, sgprs = self.at_start, 0, self.sgpr_room
        for node in order:
            pressure += node.place()
            node.pressure = pressure
            highest, sgprs = max(highest, pressure), max(sgprs, pressure & SGPR_MASK)
        for node in order:
            node.take_back()
        self.vgprs, self.excess_sgprs = highest >> VGPR_SHIFT, sgprs - self.sgpr_room


def _limits(function: MachineFunction, peak: int) -> Limits:
    """Loads in flight may take the registers that are left at the chosen occupancy."""
    chip, interface = function.chip, function.interface
    waves = chip.waves_for_vgprs(peak + 2 * _FRAGMENTS)
    if waves > chip.max_waves // 2:  # with fewer, a wave hides more latency than early loads would
        waves = chip.waves_for_vgprs(peak + 2 * _FRAGMENTS + min(_HEADROOM, peak // 2))
    waves = min(
        waves,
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
