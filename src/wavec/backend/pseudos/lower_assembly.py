"""Replaces a p_asm by the instructions of its text."""

from wavec.backend.abi import frame
from wavec.backend.forms.assembly_syntax import parse_assembly, substitute
from wavec.backend.pseudos.lowering import Lowering
from wavec.errors import CompileError
from wavec.isa.instruction import Instruction
from wavec.isa.operands import AGPR, FIRST_AGPR, FIRST_TTMP, FIRST_VGPR, SGPR, VCC, VGPR, Operand, physical
from wavec.isa.registers import register_name
from wavec.mir.function import CALLABLE, MachineFunction


def lower_assembly(lowering: Lowering, assembly: Instruction) -> None:
    function, position = lowering.function, assembly.position
    for index, result in enumerate(assembly.defs):
        _check_not_reserved(function, result, position)
        tied = assembly.field(f"tie{index}", -1)
        if tied >= 0 and assembly.srcs[tied].register != result.register:
            for word in range(result.size):
                lowering.move(physical(result.register + word), physical(assembly.srcs[tied].register + word))
    names = [register_name(operand.register, operand.size) for operand in assembly.defs + assembly.srcs[:-1]]
    for instruction in parse_assembly(substitute(assembly.srcs[-1].symbol, names, position), function.chip, position):
        for half in [instruction] if instruction.dual is None else [instruction, instruction.dual]:
            for operand in half.defs + half.srcs:
                _count_register(function, operand)
        lowering.code.append(instruction)


def _check_not_reserved(function: MachineFunction, result: Operand, position: int) -> None:
    """In a callable function the convention reserves them, so that the author knows."""
    if function.kind != CALLABLE:
        for register in frame.reserved_sgprs(function):
            if result.register <= register < result.register + result.size:
                raise CompileError(f"inline assembly overwrites s{register}, which the stack needs", position)


def _count_register(function: MachineFunction, operand: Operand) -> None:
    """The text may name registers that no constraint does."""
    end = operand.register + operand.size
    if operand.bank == AGPR:
        function.agprs = max(function.agprs, end - FIRST_AGPR)
    elif operand.bank == VGPR:
        function.vgprs = max(function.vgprs, end - FIRST_VGPR)
    elif operand.bank == SGPR and operand.register < VCC:
        function.sgprs = max(function.sgprs, end)
    elif operand.bank == SGPR and operand.register < FIRST_TTMP:
        function.uses_vcc = True
