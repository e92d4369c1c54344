"""Marks the global loads of a kernel that no write can precede, so that the scalar cache may serve them."""

from wavec.ir import ops, types
from wavec.ir.module import Function
from wavec.ir.values import Block, Value
from wavec.native import Final, final
from wavec.optimise.accesses import LOAD, OPAQUE, Access, AccessFinder, Family
from wavec.optimise.unit import Unit

_NEVER: Final = 1 << 40
_MAX_TRACKED_WRITES: Final = 64
_NARROW_SCOPES: Final = ("workgroup", "wavefront", "singlethread")
_BARRIERS: Final = ("amdgcn.s.barrier", "amdgcn.wave.barrier")
_COPIES: Final = ("memcpy", "memmove", "memset")
# These have side effects, but none on global memory.
_HARMLESS: Final = (
    "amdgcn.sched.", "amdgcn.iglp.", "amdgcn.s.wait", "amdgcn.s.sleep", "amdgcn.s.setprio", "amdgcn.s.nop",
    "amdgcn.s.mem", "amdgcn.s.getreg", "amdgcn.ds.", "readcyclecounter", "readsteadycounter", "trap", "debugtrap",
    "experimental.constrained.", "prefetch",
)  # fmt: skip


@final
class _History:
    """When things first happen, counted in accesses from the kernel's start."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.writes: dict[object, tuple[Family, int]] = {}
        self.unknown_write = _NEVER
        self.foreign_write = _NEVER  # an acquire that may show what was written outside the workgroup
        self.first_meeting = _NEVER  # a barrier or a narrower acquire
        self.after_last_meeting = 0

    def record(self, access: Access, time: int, horizon: int) -> None:
        value = access.value
        if value.flags & ops.ACQUIRE and not value.text.startswith(_NARROW_SCOPES):
            self.foreign_write = min(self.foreign_write, time)
        is_barrier = value.op == ops.INTRINSIC and value.text.startswith(_BARRIERS)
        if is_barrier or value.flags & (ops.ACQUIRE | ops.RELEASE):
            self.first_meeting = min(self.first_meeting, time)
            self.after_last_meeting = max(self.after_last_meeting, horizon)
        if access.kind != OPAQUE:
            if value.op != ops.LOAD:
                self._record_write(access.family, time)
        elif value.flags & ops.WRITES and not is_barrier:
            self._record_call(value, time)

    def _record_call(self, call: Value, time: int) -> None:
        if call.op == ops.INTRINSIC and call.text.startswith(_COPIES):
            self._record_write(AccessFinder(self.unit.function, self.unit.module).family_of(call.args[0])[0], time)
        elif call.op != ops.INTRINSIC or not call.text.startswith(_HARMLESS):
            self.unknown_write = min(self.unknown_write, time)

    def _record_write(self, family: Family, time: int) -> None:
        if family.space == types.LOCAL or family.space == types.PRIVATE:
            return
        self.writes.setdefault(family.origin, (family, time))
        if len(self.writes) > _MAX_TRACKED_WRITES:
            self.writes.popitem()
            self.unknown_write = min(self.unknown_write, time)

    def first_write_to(self, family: Family) -> int:
        origin = family.origin
        if origin is not None and origin.op == ops.ARGUMENT and family.is_exclusive:
            if self.unit.function.params[origin.imm].has("readonly"):
                return _NEVER
        first = min(self.unknown_write, self.foreign_write)
        for written, time in self.writes.values():
            if time < first and written.may_alias(family):
                first = time
        return first


def mark_unclobbered_loads(unit: Unit) -> bool:
    function = unit.function
    if not function.is_kernel:
        return False
    starts = [0]
    for accesses in unit.accesses:
        starts.append(starts[-1] + len(accesses))
    in_order = _is_reducible(function)
    history = _History(unit)
    loads: list[tuple[Access, int]] = []
    for block in function.blocks:
        cycle_end = starts[_end_of_outermost_loop(block)] if in_order else starts[-1]
        for index, access in enumerate(unit.accesses[block.index]):
            time = starts[block.index] + index
            horizon = max(time, cycle_end)  # whatever comes before this time may run before the access
            if access.kind != LOAD:
                history.record(access, time, horizon)
            elif access.family.space == types.GLOBAL and not access.value.flags & ops.NOCLOBBER:
                loads.append((access, horizon))
    changed = False
    for access, horizon in loads:
        if history.first_meeting < horizon:  # Other waves may have come to the meeting by other paths.
            horizon = max(horizon, history.after_last_meeting)
        if history.first_write_to(access.family) >= horizon:
            access.value.flags |= ops.NOCLOBBER
            changed = True
    return changed


def _end_of_outermost_loop(block: Block) -> int:
    end, loop = 0, block.loop
    while loop is not None:
        end, loop = loop.end, loop.parent
    return end


def _is_reducible(function: Function) -> bool:
    for block in function.blocks:
        for succ in block.succs:
            if succ.index <= block.index and not succ.dominates(block):
                return False
    return True
