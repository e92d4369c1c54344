"""One function on its way from IR to machine IR."""

from wavec.backend.abi.early_arguments import load_arguments_early
from wavec.backend.abi.linkage import Linkage
from wavec.backend.abi.variables import module_aliases, module_data
from wavec.backend.accesses.driver import refine_accesses
from wavec.backend.counters import compare_counters_after_step
from wavec.backend.expand.by_divergence import expand_by_divergence
from wavec.backend.expand.driver import expand
from wavec.backend.flow.divergence import Route, find_divergence
from wavec.backend.flow.normalise import normalise
from wavec.backend.forms.attributes import refuse_other_convention, refuse_unkept_attributes
from wavec.backend.invariants import hoist_invariant_words
from wavec.backend.legalise.driver import legalise
from wavec.backend.select.flow import select
from wavec.errors import CompileError
from wavec.facts.float_facts import mark_summed_products
from wavec.ir import ops
from wavec.ir.module import Function, Module
from wavec.mir.function import CALLABLE, KERNEL, SHADER, MachineFunction, MachineModule
from wavec.mir.interface import Interface
from wavec.native import Final, final
from wavec.optimise.simplify import combine
from wavec.options import HSA_TRIPLE, Options
from wavec.reader.source_lines import NOWHERE, SourceLines
from wavec.target import Target, numbers_in, numbers_of

_OPENCL_TYPES: Final = {"i8": "char", "i16": "short", "i32": "int", "i64": "long"}


def start_module(module: Module, options: Options) -> MachineModule:
    module.triple = options.triple or module.triple or HSA_TRIPLE
    output = MachineModule(options.chip, "amdgcn-" + module.triple.partition("-")[2])
    stated = module.flags.get("amdhsa_code_object_version", "")
    output.code_object_version = int(stated) // 100 if stated.isdecimal() else options.code_object_version or 6
    if output.code_object_version not in (4, 5, 6):
        raise CompileError(f"the module asks for code object version {stated}, but wavec writes 400, 500 and 600")
    if options.fp_contract == "fast":
        _allow_contraction(module)
    return output


def _allow_contraction(module: Module) -> None:
    for function in module.functions.values():
        for block in function.blocks:
            for value in block.values:
                if ops.FADD <= value.op <= ops.FMUL:
                    value.flags |= ops.CONTRACT


def finish_module(module: Module, linkage: Linkage, output: MachineModule) -> None:
    output.functions.sort(key=lambda function: function.position)
    output.printf_formats = module.printf_formats
    output.aliases = module_aliases(module)
    output.data = module_data(module, linkage.referenced | {alias.target for alias in output.aliases})
    used = linkage.referenced | {name for datum in output.data for _, name, _ in datum.pointers}
    output.weak_references = [name for name in sorted(used) if module.linkage_of(name)[0] == "extern_weak"]


def add_source_lines(output: MachineModule, lines: SourceLines) -> None:
    for function in output.functions:
        for position in dict.fromkeys([each.position for block in function.blocks for each in block.instructions]):
            place = lines.place(position)
            if place != NOWHERE:
                function.places[position] = place
    output.source_files = list(lines.files)


@final
class Job:
    def __init__(self, module: Module, function: Function, options: Options, linkage: Linkage) -> None:
        self.linkage = linkage
        self.module = module
        self.function = function
        self.target = target = Target(function, options)
        self.route = Route(0)
        kind = KERNEL if function.is_kernel else SHADER if target.is_shader else CALLABLE
        self.output = output = MachineFunction(function.name, kind, target.chip, _interface(function, target))
        output.interface.system = [*module.triple.split("-"), "", ""][2]
        if kind == KERNEL:
            _describe_kernel(module, function, output.interface)
        output.position, output.linkage, output.visibility = function.position, function.linkage, function.visibility
        output.align = max([output.align, *numbers_in(function, "align")])
        refuse_unkept_attributes(function)

    def expand(self) -> None:
        expand(self.module, self.function, self.target)

    def normalise(self) -> None:
        normalise(self.function)

    def find_divergence(self) -> None:
        self.route = find_divergence(self.function, self.target)
        if expand_by_divergence(self.module, self.function, self.target):
            normalise(self.function)
            self.route = find_divergence(self.function, self.target)

    def legalise(self) -> None:
        legalise(self.module, self.function, self.output, self.target, self.linkage)

    def combine(self) -> None:
        mark_summed_products(self.function, self.target)
        combine(self.function, self.target)
        refine_accesses(self.function, self.target.chip)

    def hoist_words(self) -> None:
        hoist_invariant_words(self.function)
        compare_counters_after_step(self.function)
        if self.function.is_kernel:
            load_arguments_early(self.function, self.output.interface.kernarg_size)

    def select(self) -> None:
        select(self.function, self.route, self.output, self.target)
        refuse_other_convention(self.output)


def _interface(function: Function, target: Target) -> Interface:
    interface = Interface()
    interface.convention = function.convention
    interface.mode = target.mode
    interface.max_workgroup_size = target.max_workgroup_size
    interface.required_workgroup_size = target.required_size
    interface.uniform_workgroup_size = function.attributes.has("uniform-work-group-size") and (
        function.attributes.get("uniform-work-group-size") != "false"
    )
    waves = [*numbers_in(function, "amdgpu-waves-per-eu"), 0, 0]
    interface.min_waves, interface.max_waves = max(1, waves[0]), waves[1]
    interface.max_vgprs = max([0, *numbers_in(function, "amdgpu-num-vgpr")])
    interface.max_sgprs = max([0, *numbers_in(function, "amdgpu-num-sgpr")])
    high = [*numbers_in(function, "amdgpu-git-ptr-high"), 0xFFFFFFFF][0]
    interface.table_address_high = high if high < 0xFFFFFFFF else -1
    return interface


def _describe_kernel(module: Module, function: Function, interface: Interface) -> None:
    """What the metadata passes on from the front end."""
    details, version = interface.details, module.flags.get("opencl.ocl.version", "").split(",")
    if len(version) > 1:
        details["language"], details["language_version"] = "OpenCL C", numbers_of(function, version[:2])
    if "work_group_size_hint" in function.metadata:
        details["workgroup_size_hint"] = numbers_of(function, function.metadata["work_group_size_hint"])
    if len(function.metadata.get("vec_type_hint", [])) == 2:
        type, signed = function.metadata["vec_type_hint"]
        count, _, scalar = type.strip("<>").rpartition(" x ")
        prefix = "u" if scalar.startswith("i") and signed == "0" else ""
        details["vec_type_hint"] = prefix + _OPENCL_TYPES.get(scalar, scalar) + count
    for axis, limit in zip("xyz", numbers_in(function, "amdgpu-max-num-workgroups")):
        if 0 < limit < 0xFFFFFFFF:
            details["max_num_workgroups_" + axis] = limit
    for kind in ("init", "fini"):
        if function.attributes.has("device-" + kind):
            details["kind"] = kind
