"""Questions about instructions whose registers are allocated."""

from wavec.isa import opcode as op
from wavec.isa.instruction import Instruction
from wavec.isa.operands import EXEC, Operand


def is_call(instruction: Instruction) -> bool:
    return instruction.opcode.name == "s_swappc_b64" or instruction.opcode.name == "s_call_b64"


def is_return(instruction: Instruction) -> bool:
    """A tail call counts as one."""
    return instruction.opcode.flags & op.ENDS_FLOW != 0 and instruction.opcode.name == "s_setpc_b64"


def is_parameter_load(instruction: Instruction) -> bool:
    return instruction.opcode.name == "lds_param_load" or instruction.opcode.name == "lds_direct_load"


def uses_gds(instruction: Instruction) -> bool:
    return instruction.field("gds") != 0 or instruction.opcode.name.startswith(("ds_gws", "ds_ordered"))


def branches_on_vcc(instruction: Instruction) -> bool:
    flags = instruction.opcode.flags
    return flags & op.BRANCH != 0 and flags & op.READS_VCC != 0


def writes_exec(instruction: Instruction) -> bool:
    if instruction.opcode.flags & op.WRITES_EXEC:
        return True
    for result in instruction.defs:
        if result.register == EXEC or result.register == EXEC + 1:
            return True
    return False


def sources_of(instruction: Instruction) -> list[Operand]:
    return instruction.srcs if instruction.dual is None else instruction.srcs + instruction.dual.srcs


def overlap(results: list[Operand], others: list[Operand]) -> bool:
    for result in results:
        for other in others:
            if 0 <= other.register < result.register + result.size and other.register + other.size > result.register:
                return True
    return False
