"""The metadata that an HSA runtime reads about each kernel."""

from wavec.emit.descriptor import allocated_sgprs
from wavec.emit.resources import Resources
from wavec.mir.function import MachineModule
from wavec.mir.interface import KernelArgument


def hsa_metadata(module: MachineModule, kernels: list[Resources]) -> dict[str, object]:
    version = module.code_object_version
    metadata: dict[str, object] = {
        "amdhsa.kernels": [_kernel(kernel, version) for kernel in kernels],
        "amdhsa.target": "amdgcn-amd-amdhsa--" + module.chip.target_id,
        "amdhsa.version": [1, 1 if version == 4 else 2],
    }
    if module.printf_formats:
        metadata["amdhsa.printf"] = module.printf_formats
    return metadata


def _kernel(resources: Resources, version: int) -> dict[str, object]:
    function = resources.function
    chip, interface = function.chip, function.interface
    entry: dict[str, object] = {
        ".name": function.name,
        ".symbol": function.name + ".kd",
        ".kernarg_segment_size": interface.kernarg_size,
        ".kernarg_segment_align": max(interface.kernarg_align, 4),
        ".group_segment_fixed_size": interface.lds_size,
        ".private_segment_fixed_size": resources.scratch,
        ".max_flat_workgroup_size": interface.max_workgroup_size,
        ".wavefront_size": chip.wave_size,
        ".sgpr_count": allocated_sgprs(resources.scalar_registers(), chip),
        ".vgpr_count": resources.vector_registers(),
        ".sgpr_spill_count": function.spilled_sgprs,
        ".vgpr_spill_count": function.spilled_vgprs,
    }
    if chip.has_agprs:
        entry[".agpr_count"] = resources.agprs
    if interface.required_workgroup_size:
        entry[".reqd_workgroup_size"] = interface.required_workgroup_size
    if version >= 5:
        entry[".uses_dynamic_stack"] = resources.dynamic_stack
        if interface.uniform_workgroup_size:
            entry[".uniform_work_group_size"] = 1
        if chip.generation >= 10:
            entry[".workgroup_processor_mode"] = int(not chip.cumode)
    for key, value in interface.details.items():
        entry["." + key] = value
    if interface.arguments:
        entry[".args"] = [_argument(argument) for argument in interface.arguments]
    return entry


def _argument(argument: KernelArgument) -> dict[str, object]:
    entry: dict[str, object] = {".offset": argument.offset, ".size": argument.size, ".value_kind": argument.kind}
    if argument.name:
        entry[".name"] = argument.name
    for key, value in argument.details.items():
        entry["." + key] = value
    return entry
