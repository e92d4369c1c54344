"""The registers and stack that a function needs together with all that it calls, and the limits on them."""

from wavec.emit.elf import align_up
from wavec.errors import CompileError
from wavec.isa.chips import Chip
from wavec.mir.function import CALLABLE, KERNEL, MachineFunction, MachineModule
from wavec.mir.interface import SYSTEM_INPUTS
from wavec.native import Final, final

# Before code object version 5 a kernel cannot ask the runtime for a stack, so it reserves one. These are llc's sizes.
_ASSUMED_CALL_STACK: Final = 16384
_ASSUMED_ALLOCA_STACK: Final = 4096


@final
class Resources:
    def __init__(self, function: MachineFunction) -> None:
        self.function = function
        self.sgprs = function.sgprs
        self.vgprs = function.vgprs
        self.agprs = function.agprs
        self.uses_vcc = function.uses_vcc
        self.scratch = function.frame_size  # bytes per lane, as far as they are known
        self.dynamic_stack = function.dynamic_stack
        self.calls_unknown = False  # through a pointer, or out of the module
        self.recursive = False

    def add_registers(self, other: Resources) -> None:
        self.sgprs = max(self.sgprs, other.sgprs)
        self.vgprs = max(self.vgprs, other.vgprs)
        self.agprs = max(self.agprs, other.agprs)
        self.uses_vcc = self.uses_vcc or other.uses_vcc

    def add_callee(self, callee: Resources) -> None:
        self.add_registers(callee)
        below = align_up(self.function.frame_size, callee.function.frame_align)
        self.scratch = max(self.scratch, below + callee.scratch)
        self.dynamic_stack = self.dynamic_stack or callee.dynamic_stack
        self.calls_unknown = self.calls_unknown or callee.calls_unknown
        self.recursive = self.recursive or callee.recursive

    def uses_flat_scratch(self) -> bool:
        return "flat_scratch_init" in self.function.interface.inputs

    def vector_registers(self) -> int:
        return self.function.chip.vector_registers(self.vgprs, self.agprs)

    def scalar_registers(self) -> int:
        return self.sgprs + self.function.chip.extra_sgprs(self.uses_vcc, self.uses_flat_scratch())

    def occupancy(self) -> int:
        interface = self.function.interface
        return self.function.chip.occupancy(
            self.vector_registers(), self.scalar_registers(), interface.lds_size, interface.max_workgroup_size
        )

    def waves_allowed(self) -> dict[str, int]:
        """The occupancy if each resource were the only limit."""
        chip, interface = self.function.chip, self.function.interface
        return {
            "workgroup size": chip.waves_for_lds(0, interface.max_workgroup_size),
            "LDS": chip.waves_for_lds(interface.lds_size, interface.max_workgroup_size),
            "VGPRs": chip.waves_for_vgprs(self.vector_registers()),
            "SGPRs": chip.waves_for_sgprs(self.scalar_registers()),
        }

    def occupancy_limiter(self) -> str:
        waves = self.occupancy()
        if waves == self.function.chip.max_waves:
            return "wave slots"
        return next(name for name, allowed in self.waves_allowed().items() if allowed == waves)


def sum_resources(module: MachineModule) -> list[Resources]:
    """One for each function, in order. Only those of kernels and shaders are complete."""
    everything = [Resources(function) for function in module.functions]
    by_name = {resources.function.name: resources for resources in everything}
    finished: dict[Resources, bool] = {}
    callables: Resources | None = None
    for resources in everything:
        if resources.function.kind == CALLABLE:
            callables = callables or Resources(resources.function)
            callables.add_registers(resources)
            if any(name not in by_name for name in resources.function.callees + resources.function.tail_callees):
                callables.calls_unknown = True
    for resources in everything:
        if resources.function.kind != CALLABLE:
            if resources.function.callees:
                _add_callees(resources, by_name, finished)
                _allow_for_the_unknown(resources, callables)
            _finish_entry(resources, module.code_object_version)
    return everything


def _add_callees(root: Resources, by_name: dict[str, Resources], finished: dict[Resources, bool]) -> None:
    """Depth first. A function that is in `finished` but False is on the path from the root."""
    stack = [root]
    while stack:
        resources = stack[-1]
        names = resources.function.callees + resources.function.tail_callees
        callees = [by_name[name] for name in names if name in by_name]
        if resources not in finished:
            finished[resources] = False
            stack += [callee for callee in callees if callee not in finished]
        elif not finished[stack.pop()]:
            resources.calls_unknown = len(callees) < len(names)
            for callee in callees:
                if finished[callee]:
                    resources.add_callee(callee)
                else:
                    resources.recursive = True
            finished[resources] = True


def _allow_for_the_unknown(resources: Resources, callables: Resources | None) -> None:
    """A cycle or a pointer may lead to any function here, and an unknown callee may use all that it is allowed."""
    if callables is not None and (resources.recursive or resources.calls_unknown):
        resources.add_registers(callables)
        resources.calls_unknown = resources.calls_unknown or callables.calls_unknown
    if resources.calls_unknown:
        chip = resources.function.chip
        allowed = _vector_budget(chip, chip.max_workgroup_size)
        resources.sgprs = chip.max_sgprs
        resources.uses_vcc = True
        resources.vgprs = max(resources.vgprs, allowed)
        if chip.has_unified_registers:
            room = _vector_budget(chip, resources.function.interface.max_workgroup_size) - align_up(resources.vgprs, 4)
            resources.agprs = max(resources.agprs, min(allowed, room))
        elif chip.has_agprs:
            resources.agprs = max(resources.agprs, allowed)


def _vector_budget(chip: Chip, workgroup_size: int) -> int:
    """The most vector registers with which such a workgroup fits."""
    return chip.vgprs_for_waves(max(1, -(-workgroup_size // (chip.wave_size * chip.simds))))


def _finish_entry(resources: Resources, code_object_version: int) -> None:
    function = resources.function
    interface = function.interface
    unbounded_calls = resources.recursive or resources.calls_unknown
    if code_object_version < 5:
        resources.scratch += _ASSUMED_CALL_STACK * unbounded_calls + _ASSUMED_ALLOCA_STACK * resources.dynamic_stack
    resources.dynamic_stack = resources.dynamic_stack or unbounded_calls
    resources.scratch = align_up(resources.scratch, 4)
    if function.kind == KERNEL:
        # The hardware writes the inputs whether or not the code reads them.
        system_sgprs = len([name for name in SYSTEM_INPUTS if name in interface.inputs])
        resources.sgprs = max(resources.sgprs, interface.input_register("") + system_sgprs)
        resources.vgprs = max(resources.vgprs, 1 if function.chip.has_packed_work_item_ids else interface.workitem_ids)
        budget = _vector_budget(function.chip, interface.max_workgroup_size)
        what = f"vector registers in workgroups of {interface.max_workgroup_size}"
        _check_limit(function, resources.vector_registers(), budget, what)
    else:
        resources.sgprs = max(resources.sgprs, interface.shader_sgprs)
        resources.vgprs = max(resources.vgprs, interface.shader_vgprs, 2 if interface.convention == "amdgpu_ps" else 0)
    _check_limit(function, interface.lds_size, function.chip.lds_size, "bytes of LDS")
    _check_limit(function, resources.scratch, _max_scratch(function.chip), "bytes of scratch for each work-item")


def scratch_granule(chip: Chip) -> int:
    """A wave's scratch is a multiple of so many bytes."""
    return 256 if chip.generation >= 11 else 1024


def _max_scratch(chip: Chip) -> int:
    size_bits = 18 if chip.generation >= 12 else 15 if chip.generation == 11 else 13
    return ((1 << size_bits) - 1) * scratch_granule(chip) // chip.wave_size


def _check_limit(function: MachineFunction, need: int, limit: int, what: str) -> None:
    if need > limit:
        message = f"'{function.name}' needs {need} {what}, but {function.chip.name} allows {limit}"
        raise CompileError(message, function.position)
