"""Inserts the wait states and fixes that the hazard rules ask for, each just before the instruction at risk.

A wait state is spent on a later instruction where one can move up.
"""

from wavec.backend.finish.errata import avoid_errata
from wavec.backend.finish.motion import blocks_motion, depends_on
from wavec.isa import opcode as op
from wavec.isa.chips import Chip
from wavec.isa.hazard_rules import marks as m
from wavec.isa.hazard_rules import traits as t
from wavec.isa.hazard_rules.marks import Marks, Need
from wavec.isa.hazard_rules.state import HazardState, rulebook
from wavec.isa.instruction import Instruction
from wavec.isa.operands import EXEC, FIRST_VGPR, NULL, SYMBOL, VCC, immediate, physical, symbol
from wavec.isa.queries import is_call
from wavec.isa.wait_rules import counters
from wavec.mir.flow import Flow
from wavec.mir.function import CALLABLE, SHADER, MachineBlock, MachineFunction
from wavec.native import Final, final

_FIX_SIZE: Final = 4  # in bytes, of every fix
_NO_DEPENDENCY: Final = 0xFFFF
_FILLER_REACH: Final = 10
_STAYS: Final = op.READS_SCC | op.READS_VCC | op.READS_M0 | op.MATRIX


def fix_hazards(function: MachineFunction) -> None:
    avoid_errata(function)
    start = HazardState(rulebook(function.chip, True), Marks())
    if function.kind == CALLABLE:
        start.meet_unknown_code()
    flow = Flow(function.blocks, start)
    rewritten = [block.instructions for block in function.blocks]
    while flow.advance():
        visit = _Visit(flow)
        rewritten[flow.index] = visit.run(function.blocks[flow.index])
        if function.kind == SHADER and flow.runs_off_the_end():
            visit.enter_epilogue(function.position)
    for block, instructions in zip(function.blocks, rewritten):
        block.instructions = instructions


@final
class _Visit:
    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.state: HazardState = flow.state_at_start()
        self.out: list[Instruction] = []
        self.bytes_since_pc = 0  # that fixes have added since the last s_getpc

    def run(self, block: MachineBlock) -> list[Instruction]:
        state, rules = self.state, self.state.rules
        coming = block.instructions[::-1]
        while coming:
            instruction = coming.pop()
            traits = rules.traits(instruction)
            need = state.need(instruction, traits)
            while need is not None:
                if need.remedy != m.WAIT_STATES or not self._fill_wait_state(instruction, coming):
                    self._add_fix(_fix_for(need, instruction, rules.chip))
                need = state.need(instruction, traits)
            state.step(instruction, traits)
            if traits & t.GET_PC:
                self.bytes_since_pc = 0
            self.out.append(self._moved(instruction) if traits & t.SALU and self.bytes_since_pc else instruction)
            if instruction.opcode.flags & op.BRANCH:
                self.flow.branch(instruction, state)
            elif traits & t.JUMP and is_call(instruction):
                state.meet_unknown_code()
        self.flow.finish(state)
        return self.out

    def enter_epilogue(self, position: int) -> None:
        """Nothing is known of the code that a driver puts after a shader, so it is like a jump."""
        chip = self.state.rules.chip
        jump = Instruction(chip.opcode("s_setpc_b64"), [], [], position)
        need = self.state.need(jump, t.JUMP)
        while need is not None:
            self._add_fix(_fix_for(need, jump, chip))
            need = self.state.need(jump, t.JUMP)

    def _fill_wait_state(self, at_risk: Instruction, coming: list[Instruction]) -> bool:
        """Issues a later instruction in place of a nop. `coming` has the next instruction last."""
        state, passed = self.state, [at_risk]
        while len(passed) <= min(len(coming), _FILLER_REACH) and not _is_anchored(passed[-1]):
            filler = coming[-len(passed)]
            if _can_pass(filler, passed):
                traits = state.rules.traits(filler)
                if state.need(filler, traits) is None:
                    del coming[-len(passed)]
                    state.step(filler, traits)
                    self.out.append(filler)
                    return True
            passed.append(filler)
        return False

    def _add_fix(self, fix: Instruction) -> None:
        traits = self.state.rules.traits(fix)
        self.state.step(fix, traits)
        if traits & t.DEPENDENCY_WAIT and self.out and self.out[-1].opcode is fix.opcode:
            fix.srcs = [immediate(self.out.pop().srcs[0].value & fix.srcs[0].value)]
        else:
            self.bytes_since_pc += _FIX_SIZE
        self.out.append(fix)

    def _moved(self, instruction: Instruction) -> Instruction:
        """An address that is relative to the program counter has to allow for the fixes in between."""
        if len(instruction.srcs) != 2 or instruction.srcs[1].bank != SYMBOL:
            return instruction
        address = instruction.srcs[1]
        if "rel32" not in address.relocation:
            return instruction
        moved = symbol(address.symbol, address.relocation, address.value + self.bytes_since_pc)
        return Instruction(instruction.opcode, instruction.defs, [instruction.srcs[0], moved], instruction.position)


def _is_anchored(instruction: Instruction) -> bool:
    """Nothing passes it. That includes whatever is relative to the program counter, or names SCC or VCCZ."""
    for source in instruction.srcs:
        if source.bank == SYMBOL or EXEC + 1 < source.register < FIRST_VGPR:
            return True
    return blocks_motion(instruction) or instruction.opcode.name == "s_getpc_b64"


def _can_pass(filler: Instruction, passed: list[Instruction]) -> bool:
    flags = filler.opcode.flags
    if filler.opcode.unit not in (op.SALU, op.VALU) or flags & _STAYS:
        return False
    for result in filler.defs:
        if VCC + 1 < result.register < FIRST_VGPR:  # such as M0, which others read without naming it
            return False
    clashes = op.READS_VCC | (op.READS_SCC | op.WRITES_SCC if flags & op.WRITES_SCC else 0)
    for other in passed:
        if other.opcode.flags & clashes or depends_on(filler, other):
            return False
    return not _is_anchored(filler)


def _fix_for(need: Need, at_risk: Instruction, chip: Chip) -> Instruction:
    position = at_risk.position
    if need.remedy == m.WAIT_STATES:
        states = min(need.amount, 16 if chip.generation >= 8 else 8)
        return counters.control(chip, "s_nop", states - 1, position)
    if need.remedy == m.DEPENDENCY_COUNTERS:
        return counters.control(chip, "s_waitcnt_depctr", _NO_DEPENDENCY & ~(need.amount | need.soon), position)
    if need.remedy == m.VECTOR_NOP:
        return Instruction(chip.opcode("v_nop"), [], [], position)
    if need.remedy == m.VECTOR_MOVE:
        return Instruction(chip.opcode("v_mov_b32"), [at_risk.srcs[0]], [at_risk.srcs[0]], position)
    if need.remedy == m.SCALAR_MOVE:
        return Instruction(chip.opcode("s_mov_b32"), [physical(NULL)], [immediate(0)], position)
    return counters.wait_instructions(counters.at_most(counters.STORE, 0), chip, position)[0]
