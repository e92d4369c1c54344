"""Pairs independent VALU instructions, so that gfx11 and gfx12 issue them together in wave32."""

from wavec.backend.finish.motion import blocks_motion, depends_on
from wavec.isa import opcode as op
from wavec.isa.chips import Chip
from wavec.isa.constants import is_inline
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import Opcode
from wavec.isa.operands import CONSTANT, SGPR, SYMBOL, VCC, VGPR, Operand
from wavec.isa.queries import overlap
from wavec.mir.function import MachineFunction
from wavec.native import Final, final

_LOOK_AHEAD: Final = 12
_LEADING_OPCODES: Final = 16  # those with a higher `dual_number` fit only the second half
_NONE: Final = -1


@final
class _Half:
    """An instruction in a form that a pair can hold, with the VGPR that it reads through each of three ports."""

    def __init__(self, instruction: Instruction, opcode: Opcode, srcs: list[Operand], literal: int) -> None:
        self.instruction = instruction
        self.opcode = opcode
        self.srcs = srcs
        self.literal = literal
        self.can_lead = opcode.dual_number < _LEADING_OPCODES
        self.is_move = len(srcs) == 1
        self.reads_sgprs = any(source.bank == SGPR for source in srcs)
        self.port0 = _vgpr(srcs, 0)
        self.port1 = _vgpr(srcs, 1)
        self.port2 = _vgpr(srcs, 2)

    def commuted(self, chip: Chip) -> _Half | None:
        if self.port0 == _NONE or not self.opcode.swapped:
            return None
        opcode = chip.opcode(self.opcode.swapped)
        srcs = [self.srcs[1], self.srcs[0], *self.srcs[2:]]
        return _Half(self.instruction, opcode, srcs, self.literal) if opcode.dual_number >= 0 else None

    def settle(self) -> Instruction:
        self.instruction.opcode, self.instruction.srcs = self.opcode, self.srcs
        return self.instruction


def _vgpr(srcs: list[Operand], index: int) -> int:
    return srcs[index].register if index < len(srcs) and srcs[index].bank == VGPR else _NONE


def pair_instructions(function: MachineFunction) -> None:
    if function.chip.has_dual_issue:
        for block in function.blocks:
            block.instructions = _sink_constants(_paired(block.instructions, function.chip), function.chip)


def _paired(instructions: list[Instruction], chip: Chip) -> list[Instruction]:
    halves = [_as_half(instruction, chip) for instruction in instructions]
    taken = [False] * len(instructions)
    out: list[Instruction] = []
    for index, instruction in enumerate(instructions):
        if taken[index]:
            continue
        first = halves[index]
        if first is not None:
            for later in range(index + 1, min(index + _LOOK_AHEAD + 1, len(instructions))):
                second = halves[later]
                if second is None:
                    if blocks_motion(instructions[later]):
                        break
                elif not taken[later] and _fit(first, second) and _can_rise(instructions, taken, index, later):
                    pair = _pair(first, second, chip)
                    if pair is not None:
                        instruction, taken[later] = pair, True
                        break
        out.append(instruction)
    return out


def _sink_constants(instructions: list[Instruction], chip: Chip) -> list[Instruction]:
    """A constant that found no partner to bring up may still wait for one."""
    out: list[Instruction] = []
    for index, instruction in enumerate(instructions):
        is_constant = instruction.opcode.dual_number >= 0 and instruction.srcs[0].bank == CONSTANT
        move = _as_half(instruction, chip) if is_constant and len(instruction.srcs) == 1 else None
        if move is None or not _sink(move, instructions, index, chip):
            out.append(instruction)
    return out


def _sink(move: _Half, instructions: list[Instruction], index: int, chip: Chip) -> bool:
    target = move.instruction.defs
    for later in range(index + 1, min(index + _LOOK_AHEAD + 1, len(instructions))):
        other = instructions[later]
        if blocks_motion(other) or _touches(other, target):
            return False
        half = _as_half(other, chip)
        pair = _pair(move, half, chip) if half is not None and _fit(move, half) else None
        if pair is not None:
            instructions[later] = pair
            return True
    return False


def _touches(instruction: Instruction, registers: list[Operand]) -> bool:
    if overlap(instruction.defs, registers) or overlap(instruction.srcs, registers):
        return True
    return instruction.dual is not None and _touches(instruction.dual, registers)


def _as_half(instruction: Instruction, chip: Chip) -> _Half | None:
    opcode, srcs = instruction.opcode, instruction.srcs
    if opcode.dual_number < 0 or instruction.fields or instruction.dual is not None:
        return None
    if instruction.neg or instruction.abs or instruction.op_sel or instruction.clamp or instruction.omod:
        return None
    if opcode.name == "v_cndmask_b32" and srcs[2].register != VCC:
        return None
    literal = _NONE
    for source, slot in zip(srcs, opcode.srcs):
        if source.bank == SYMBOL:
            return None
        if source.bank == CONSTANT and (slot.type == op.FIELD or not is_inline(source.value, slot, chip)):
            literal = source.value
    half = _Half(instruction, opcode, srcs, literal)
    if half.is_move or srcs[1].bank == VGPR or opcode.srcs[1].type == op.FIELD:
        return half
    return half.commuted(chip)


def _fit(first: _Half, second: _Half) -> bool:
    """The rules that no order of sources or halves can change."""
    if not (first.instruction.defs[0].register ^ second.instruction.defs[0].register) & 1:
        return False
    if _same_bank(first.port2, second.port2, 2):
        return False
    if first.literal != _NONE and second.literal != _NONE and first.literal != second.literal:
        return False
    if not (first.can_lead or second.can_lead):
        return False
    if not (first.reads_sgprs or second.reads_sgprs):
        return True
    scalars = [] if first.literal == _NONE and second.literal == _NONE else [_NONE]
    for source in first.srcs + second.srcs:
        if source.bank == SGPR and source.register not in scalars:
            scalars.append(source.register)
    return len(scalars) <= 2


def _can_rise(instructions: list[Instruction], taken: list[bool], index: int, later: int) -> bool:
    """Whether the later instruction can run together with the one at `index`."""
    rising = instructions[later]
    if overlap(instructions[index].defs, rising.srcs):
        return False
    for between in range(index + 1, later):
        other = instructions[between]
        if taken[between]:
            continue
        if (
            other.opcode.flags & op.LOADS and other.opcode.unit > op.LDS
        ):  # the rising one may need a wait, which would hold this load back
            return False
        if depends_on(rising, other):
            return False
    return True


def _pair(first: _Half, second: _Half, chip: Chip) -> Instruction | None:
    if _banks_clash(first, second, chip):
        swapped = second.commuted(chip)
        if swapped is not None and not _banks_clash(first, swapped, chip):
            second = swapped
        else:
            swapped = first.commuted(chip)
            if swapped is None or _banks_clash(swapped, second, chip):
                return None
            first = swapped
    if not first.can_lead:
        if overlap(second.instruction.defs, first.srcs):  # the leading half may not overwrite the other's source
            return None
        first, second = second, first
    pair = first.settle()
    pair.dual = second.settle()
    return pair


def _banks_clash(one: _Half, other: _Half, chip: Chip) -> bool:
    if one.is_move and other.is_move and chip.generation >= 12:  # the second move reads through port 2
        return False
    banks = 2 if chip.has_dual_issue_interlock_bug else 4
    return _same_bank(one.port0, other.port0, banks) or _same_bank(one.port1, other.port1, banks)


def _same_bank(one: int, other: int, banks: int) -> bool:
    return one != _NONE and other != _NONE and (one ^ other) & banks - 1 == 0
