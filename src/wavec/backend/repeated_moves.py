"""Drops scalar moves whose result is still in place, as when one buffer resource is gathered for each access."""

from __future__ import annotations

from wavec.backend.dead_scalars import scalar_writes
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import BRANCH, CONTROL, READS_M0, SALU, SIDE_EFFECT
from wavec.isa.operands import CONSTANT, SGPR, VCC, Operand
from wavec.mir import pseudo
from wavec.mir.function import MachineBlock


def drop_repeated_moves(block: MachineBlock) -> None:
    kept: list[Instruction] = []
    valid: list[Instruction] = []  # moves whose source and result still agree
    for instruction in block.instructions:
        is_move = _is_plain_move(instruction)
        if is_move and any(_is_same(move, instruction) for move in valid):
            continue
        kept.append(instruction)
        if _may_write_anything(instruction):
            valid = []
        elif valid and scalar_writes(instruction):
            valid = [move for move in valid if not _disturbs(instruction, move)]
        if is_move:
            valid.append(instruction)
    block.instructions = kept


def _is_plain_move(instruction: Instruction) -> bool:
    if instruction.opcode.name not in ("s_mov_b32", "s_mov_b64") or instruction.defs[0].register >= VCC:
        return False
    source = instruction.srcs[0]
    return source.bank == CONSTANT or (source.bank == SGPR and source.register < VCC)


def _is_same(one: Instruction, other: Instruction) -> bool:
    if one.opcode is not other.opcode or one.defs[0].register != other.defs[0].register:
        return False
    return one.srcs[0].register == other.srcs[0].register and one.srcs[0].value == other.srcs[0].value


def _may_write_anything(instruction: Instruction) -> bool:
    opcode = instruction.opcode
    if opcode.unit == SALU:
        return opcode.flags & (SIDE_EFFECT | BRANCH | READS_M0) != 0 or "pc_" in opcode.name
    return opcode.unit <= CONTROL and opcode is not pseudo.WAIT


def _disturbs(instruction: Instruction, move: Instruction) -> bool:
    return any(_overlap(result, move.defs[0]) or _overlap(result, move.srcs[0]) for result in instruction.defs)


def _overlap(one: Operand, other: Operand) -> bool:
    return other.bank == SGPR and other.register - one.size < one.register < other.register + other.size
