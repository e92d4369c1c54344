"""Moves matrix accumulators from VGPRs to AGPRs, on chips whose matrix instructions take either."""

from wavec.isa.instruction import Instruction
from wavec.isa.opcode import GLOBAL, MATRIX, STORES
from wavec.isa.operands import AGPR, VGPR, Operand, group
from wavec.mir import pseudo
from wavec.mir.function import MachineBlock, MachineFunction
from wavec.mir.queries import words_of
from wavec.native import final


def move_accumulators_to_agprs(function: MachineFunction) -> bool:
    """Returns whether there were any."""
    if not function.chip.has_unified_registers:
        return False
    mover = _Mover(function)
    if mover.moved:
        for block in function.blocks:
            mover.rewrite(block)
    return bool(mover.moved)


def _accumulator_index(instruction: Instruction) -> int:
    opcode = instruction.opcode
    if not opcode.flags & MATRIX or not opcode.defs[0].banks & AGPR:
        return -1
    return opcode.tied if opcode.tied >= 0 else 2


@final
class _Mover:
    def __init__(self, function: MachineFunction) -> None:
        self.function = function
        self.moved: dict[int, Operand] = {}  # the AGPR word that replaces each VGPR word
        work: list[Operand] = []
        phis_of: dict[int, list[Operand]] = {}
        for block in function.blocks:
            for phi in block.phis:
                for source in phi.srcs:
                    phis_of.setdefault(source.id, []).append(phi.defs[0])
            for instruction in block.instructions:
                if _accumulator_index(instruction) >= 0:
                    work.extend(words_of(instruction.defs[0]))
        while work:
            word = work.pop()
            if word.bank == VGPR and word.id not in self.moved:
                self.moved[word.id] = function.new_word(AGPR)
                work.extend(phis_of.get(word.id, []))

    def rewrite(self, block: MachineBlock) -> None:
        for phi in block.phis:
            self._rename(phi)
        instructions: list[Instruction] = []
        for instruction in block.instructions:
            if instruction.opcode is pseudo.COPY:
                self._rename(instruction)
            else:
                copy = Instruction(pseudo.COPY, [], [], instruction.position)
                self._convert(instruction, copy)
                if copy.defs:
                    instructions.append(copy)
            instructions.append(instruction)
        block.instructions = instructions

    def _rename(self, move: Instruction) -> None:
        move.defs = [self.moved.get(word.id, word) for word in move.defs]
        move.srcs = [self.moved.get(word.id, word) for word in move.srcs]

    def _convert(self, instruction: Instruction, copy: Instruction) -> None:
        accumulator = _accumulator_index(instruction)
        if accumulator >= 0 and words_of(instruction.defs[0]):
            instruction.defs = [self._in_bank(instruction.defs[0], AGPR, copy)]
        stores = instruction.opcode.unit == GLOBAL and instruction.opcode.flags & STORES and not instruction.defs
        sources = list(instruction.srcs)
        for index, source in enumerate(sources):
            if source.bank == VGPR and source.register < 0:
                stays = stores and index == 2 and all(word.id in self.moved for word in words_of(source))
                sources[index] = self._in_bank(source, AGPR if index == accumulator or stays else VGPR, copy)
        instruction.srcs = sources

    def _in_bank(self, operand: Operand, bank: int, copy: Instruction) -> Operand:
        words: list[Operand] = []
        for original in words_of(operand):
            word = self.moved.get(original.id, original)
            if word.bank != bank:
                copy.srcs.append(word)
                word = self.function.new_word(bank)
                copy.defs.append(word)
            words.append(word)
        return group(words)
