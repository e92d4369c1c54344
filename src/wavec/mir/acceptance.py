"""Machine IR that a user wrote is input, so what the verifier finds in it is an error in the input."""

from wavec.errors import CompileError, InternalError
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import PSEUDO
from wavec.isa.operands import SYMBOL
from wavec.isa.relocations import RELOCATION_TYPES
from wavec.mir.function import Datum, MachineFunction, MachineModule
from wavec.mir.interface import SYSTEM_INPUTS, USER_INPUTS
from wavec.mir.syntax import property_names
from wavec.mir.verifier import verify_machine_function
from wavec.native import Final

_RANGES: Final = {
    "sgprs": (0, 106),
    "vgprs": (0, 256),
    "agprs": (0, 256),
    "frame_align": (1, 1 << 24),
    "preloaded_words": (0, 16),
    "workitem_ids": (0, 3),
    "max_workgroup_size": (1, 1024),
    "f32_denormals": (0, 3),
    "f16_f64_denormals": (0, 3),
    "live_lanes": (-1, 105),
    "initial_lanes": (-1, (1 << 64) - 1),
    "lane_count_input": (-1, 105),
    **dict.fromkeys(("neg", "abs", "op_sel", "op_sel_hi"), (0, 15)),
    "omod": (0, 3),
    "cache": (0, 255),
    "offset": (-(1 << 31), (1 << 32) - 1),
    "alias": (-(1 << 31), (1 << 31) - 1),
    "table_address_high": (-1, (1 << 32) - 1),
}


def check_machine_module(module: MachineModule, is_final: bool) -> None:
    """`is_final` says that no pass will run before the module is emitted."""
    if module.code_object_version not in (4, 5, 6):
        raise CompileError("the code object version is 4, 5 or 6")
    for datum in module.data:
        _check_datum(datum)
    for function in module.functions:
        if not function.blocks:
            raise CompileError(f"'{function.name}' has no code", function.position)
        _check_properties(function)
        for block in function.blocks:
            for instruction in block.instructions:
                _check_instruction(instruction, function.chip)
        if is_final:
            _check_final(function)
        try:
            verify_machine_function(function)
        except InternalError as error:
            raise CompileError(str(error), function.position) from None


def _check_properties(function: MachineFunction) -> None:
    for name in function.interface.inputs:
        if name not in SYSTEM_INPUTS and name not in dict(USER_INPUTS):
            raise CompileError(f"unknown input '{name}'", function.position)
    for holder in (function, function.interface, function.interface.mode):
        _check_ranges(holder, function.position)


def _check_ranges(holder: object, position: int) -> None:
    for name in property_names(holder):
        value = getattr(holder, name)
        low, high = _RANGES.get(name, (0, (1 << 31) - 1))
        if isinstance(value, int) and not low <= value <= high:
            raise CompileError(f"{name} must be from {low} to {high}", position)


def _check_instruction(instruction: Instruction, chip: Chip) -> None:
    _check_ranges(instruction, instruction.position)
    second = instruction.dual
    if second is not None:
        _check_ranges(second, instruction.position)
        if not (chip.has_dual_issue and 0 <= instruction.opcode.dual_number < 16 and second.opcode.dual_number >= 0):
            raise CompileError(f"{chip.name} cannot issue these two together", instruction.position)


def _check_datum(datum: Datum) -> None:
    if datum.align & datum.align - 1 or not 0 < datum.align <= 1 << 24 or not 0 <= datum.size < 1 << 31:
        raise CompileError(f"'{datum.name}' has an impossible size or alignment")
    if any(not 0 <= offset <= datum.size - 8 for offset, _, _ in datum.pointers):
        raise CompileError(f"a pointer lies outside '{datum.name}'")


def _check_final(function: MachineFunction) -> None:
    if not function.allocated:
        raise CompileError("only allocated code can be emitted; --run-pass runs passes on it", function.position)
    for block in function.blocks:
        for instruction in block.phis + block.instructions:
            if instruction.opcode.unit == PSEUDO:
                raise CompileError(f"{instruction.opcode.name} cannot be emitted", instruction.position)
            for source in instruction.srcs:
                if source.bank == SYMBOL and source.relocation not in RELOCATION_TYPES:
                    raise CompileError(f"unknown relocation '{source.relocation}'", instruction.position)
