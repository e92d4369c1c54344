"""Selection sets M0 before each instruction that reads it. This drops the moves that change nothing."""

from wavec.isa.instruction import Instruction
from wavec.isa.opcode import PSEUDO, SIDE_EFFECT
from wavec.isa.operands import CONSTANT, M0, Operand
from wavec.mir import pseudo
from wavec.mir.function import MachineBlock, MachineFunction


def share_m0(function: MachineFunction, writers: list[Instruction]) -> None:
    if not writers or (len(writers) == 1 and len(function.blocks) == 1):
        return
    if all(_sets_to(each, _source(writers[0])) for each in writers):
        if writers[0].srcs[0].bank == CONSTANT:
            _set_once(function, writers)
            return
    for block in function.blocks:
        _drop_repeats(block)


def may_write_m0(instruction: Instruction) -> bool:
    opcode = instruction.opcode
    if opcode.unit == PSEUDO and opcode.flags & SIDE_EFFECT:
        return opcode not in (pseudo.ENTRY, pseudo.RETURN, pseudo.WAIT, pseudo.SCHEDULE_BARRIER)
    return any(result.register == M0 for result in instruction.defs)


def _source(writer: Instruction) -> Operand | None:
    return writer.srcs[0] if writer.opcode.name == "s_mov_b32" else None


def _sets_to(writer: Instruction, held: Operand | None) -> bool:
    source = _source(writer)
    if source is None or held is None:
        return False
    if source.bank == CONSTANT:
        return held.bank == CONSTANT and held.value == source.value
    return source is held and source.id >= 0


def _set_once(function: MachineFunction, writers: list[Instruction]) -> None:
    dropped = set(writers)
    for block in function.blocks:
        block.instructions = [each for each in block.instructions if each not in dropped]
    entry = function.blocks[0].instructions
    entry.insert(2 if entry[1].opcode is pseudo.COPY else 1, writers[0])  # after the inputs have been received


def _drop_repeats(block: MachineBlock) -> None:
    held: Operand | None = None
    kept: list[Instruction] = []
    for instruction in block.instructions:
        if may_write_m0(instruction):
            if _sets_to(instruction, held):
                continue
            held = _source(instruction)
        kept.append(instruction)
    block.instructions = kept
