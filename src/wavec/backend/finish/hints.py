"""Adds what only makes code faster: clauses, ALU delays, and the early release of VGPRs.

Hints are added between instructions and nothing is moved, so no hazard fix gets weaker.
"""

from wavec.isa import opcode as op
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.operands import FIRST_AGPR, Operand, immediate
from wavec.isa.queries import sources_of
from wavec.isa.wait_rules.counters import control
from wavec.mir.flow import falls_through
from wavec.mir.function import CALLABLE, MachineFunction
from wavec.native import Final, final

_RELEASE_VGPRS: Final = 3  # a message of s_sendmsg

# Codes of s_delay_alu: each is followed by those for the instructions further back.
_AFTER_VALU: Final = 1
_AFTER_TRANSCENDENTAL: Final = 5
_AFTER_SALU: Final = 9
_LONGEST_SKIP: Final = 5
# Cycles from issue to result.
_VALU_LATENCY: Final = 5
_TRANSCENDENTAL_LATENCY: Final = 10
_SALU_LATENCY: Final = 2


def insert_hints(function: MachineFunction) -> None:
    chip = function.chip
    if chip.generation < 10:
        return
    for block in function.blocks:
        block.instructions = _with_clauses(block.instructions, chip)
    if chip.generation >= 11:
        delays = _Delays(chip)
        for block in function.blocks:
            block.instructions = delays.add_to(block.instructions)
            if not falls_through(block):
                delays.forget()
        if _gains_by_releasing_vgprs(function):
            _release_vgprs(function)


def _clause_type(instruction: Instruction, chip: Chip) -> int:
    """Neighbours with the same type, other than 0, can form a clause."""
    unit, access = instruction.opcode.unit, instruction.opcode.flags & (op.LOADS | op.STORES)
    if unit != op.SMEM and not op.FLAT <= unit <= op.BUFFER:
        return 0
    if (access == op.LOADS and instruction.defs) or (
        access == op.STORES and chip.generation >= 11 and instruction.srcs
    ):
        return access | min(unit, op.GLOBAL)  # global, scratch and buffer accesses mix
    return 0


def _with_clauses(instructions: list[Instruction], chip: Chip) -> list[Instruction]:
    longest = 63 if chip.generation == 10 else 32
    out: list[Instruction] = []
    start = 0
    while start < len(instructions):
        first = instructions[start]
        kind, end = _clause_type(first, chip), start + 1
        while kind and end < min(len(instructions), start + longest) and _clause_type(instructions[end], chip) == kind:
            end += 1
        if end - start > 1:
            out.append(control(chip, "s_clause", end - start - 1, first.position))
        for index in range(start, end):
            out.append(instructions[index])
        start = end
    return out


@final
class _Result:
    def __init__(self, code: int, number: int, ready: int) -> None:
        self.code = code  # which pipeline makes it
        self.number = number  # among the instructions of that pipeline
        self.ready = ready  # the cycle


@final
class _Delays:
    """Tells the hardware where a VALU instruction would stall, so that it runs another wave instead."""

    def __init__(self, chip: Chip) -> None:
        self.opcode = chip.opcode("s_delay_alu")
        self.results = [_Result(0, 0, 0)] * FIRST_AGPR
        self.cycle = 0
        self.valus = 0
        self.transcendentals = 0
        self.open = -1  # where in the output a delay has room for a second dependency

    def forget(self) -> None:
        self.cycle += _TRANSCENDENTAL_LATENCY

    def add_to(self, instructions: list[Instruction]) -> list[Instruction]:
        out: list[Instruction] = []
        self.open = -1
        for instruction in instructions:
            unit = instruction.opcode.unit
            if unit == op.VALU:
                self._delay(instruction, out)
                self._issue_valu(instruction)
            elif unit == op.SALU:
                self._record(instruction.defs, _Result(_AFTER_SALU, 0, self.cycle + _SALU_LATENCY))
            elif unit >= op.LDS:  # these wait for the VALU to drain
                self.forget()
            if instruction.opcode.flags & op.BRANCH:
                self.open = -1
            self.cycle += 1
            out.append(instruction)
        return out

    def _issue_valu(self, instruction: Instruction) -> None:
        if instruction.opcode.flags & op.TRANSCENDENTAL:
            self.transcendentals += 1
            result = _Result(_AFTER_TRANSCENDENTAL, self.transcendentals, self.cycle + _TRANSCENDENTAL_LATENCY)
        else:
            self.valus += 1
            result = _Result(_AFTER_VALU, self.valus, self.cycle + _VALU_LATENCY)
        self._record(instruction.defs, result)
        if instruction.dual is not None:
            self._record(instruction.dual.defs, result)

    def _record(self, operands: list[Operand], result: _Result) -> None:
        for operand in operands:
            for register in range(operand.register, operand.register + operand.size):
                self.results[register] = result

    def _delay(self, instruction: Instruction, out: list[Instruction]) -> None:
        """Names the source that is ready last."""
        code, ready = 0, self.cycle
        for source in sources_of(instruction):
            if source.register >= 0:
                for register in range(source.register, source.register + source.size):
                    result = self.results[register]
                    if result.ready > ready and self._code(result):
                        code, ready = self._code(result), result.ready
        if not code:
            return
        self.cycle = ready
        skip = len(out) - self.open - 1
        if self.open >= 0 and skip <= _LONGEST_SKIP:
            shared = out[self.open]
            shared.srcs = [immediate(shared.srcs[0].value | skip << 4 | code << 7)]
            self.open = -1
        else:
            self.open = len(out)
            out.append(Instruction(self.opcode, [], [immediate(code)], instruction.position))

    def _code(self, result: _Result) -> int:
        """0 if the producer lies too far back to be named."""
        if result.code == _AFTER_VALU:
            back = self.valus - result.number
            return _AFTER_VALU + back if back < 4 else 0
        if result.code == _AFTER_TRANSCENDENTAL:
            back = self.transcendentals - result.number
            return _AFTER_TRANSCENDENTAL + back if back < 3 else 0
        return result.code


def _gains_by_releasing_vgprs(function: MachineFunction) -> bool:
    """A wave that only waits for its last stores can hand its VGPRs on, unless a store may go to scratch.

    One that exports keeps them, since exports read their VGPRs late.
    """
    chip = function.chip
    if function.kind == CALLABLE or function.frame_size or function.callees or function.dynamic_stack:
        return False
    if chip.waves_for_vgprs(function.vgprs) == chip.max_waves:
        return False
    stores = False
    for block in function.blocks:
        for instruction in block.instructions:
            if instruction.opcode.unit == op.EXPORT:
                return False
            if instruction.opcode.unit >= op.FLAT and instruction.opcode.flags & op.STORES:
                stores = True
    return stores


def _release_vgprs(function: MachineFunction) -> None:
    chip = function.chip
    for block in function.blocks:
        if block.instructions and block.instructions[-1].opcode.name == "s_endpgm":
            position = block.instructions[-1].position
            nop = control(chip, "s_nop", 0, position)  # the hardware needs it before this message
            block.instructions[-1:-1] = [nop, control(chip, "s_sendmsg", _RELEASE_VGPRS, position)]
