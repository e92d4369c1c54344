"""Checks what every pass over machine IR may assume."""

from wavec.errors import InternalError
from wavec.isa.instruction import Instruction
from wavec.isa.legality import operands_are_legal
from wavec.isa.opcode import BRANCH, ENDS_FLOW, PSEUDO, READS_SCC, WRITES_SCC
from wavec.isa.operands import AGPR, CONSTANT, FIRST_AGPR, FIRST_VGPR, SGPR, SYMBOL, UNDEFINED, VCC, VGPR, Operand
from wavec.mir import pseudo
from wavec.mir.function import MachineBlock, MachineFunction
from wavec.mir.queries import words_of
from wavec.mir.slots import LANE_BANKS, WAVE_BANKS
from wavec.native import NoReturn, final


def verify_machine_function(function: MachineFunction) -> None:
    """Raises InternalError at the first fault."""
    _Verifier(function).run()


@final
class _Dominance:
    """Of the wave's graph or a lane's. Blocks come after their dominators, so one pass finds them."""

    def __init__(self, blocks: list[MachineBlock], lanes: bool) -> None:
        parents = [0] * len(blocks)
        for block in blocks:
            preds = [pred.index for pred in (block.lane_preds if lanes else block.preds) if pred.index < block.index]
            common = preds[0] if preds else 0
            for other in preds:
                while other != common:
                    other, common = parents[max(other, common)], min(other, common)
            parents[block.index] = common
        self._sizes = [1] * len(blocks)  # of each subtree
        for index in range(len(blocks) - 1, 0, -1):
            self._sizes[parents[index]] += self._sizes[index]
        self._numbers = [0] * len(blocks)  # in preorder
        numbered = [1] * len(blocks)
        for index in range(1, len(blocks)):
            self._numbers[index] = self._numbers[parents[index]] + numbered[parents[index]]
            numbered[parents[index]] += self._sizes[index]

    def dominates(self, first: int, second: int) -> bool:
        return 0 <= self._numbers[second] - self._numbers[first] < self._sizes[first]


@final
class _Verifier:
    def __init__(self, function: MachineFunction) -> None:
        function.renumber()
        self.function = function
        self.block = function.blocks[0]
        self.instruction: Instruction | None = None
        self.definitions: dict[int, tuple[int, int]] = {}  # block index and place in the block, by word id
        self.wave = _Dominance(function.blocks, False)
        self.lane = _Dominance(function.blocks, True)

    def fail(self, fault: str) -> NoReturn:
        where = "" if self.instruction is None else f", at {self.instruction.opcode.name}"
        raise InternalError(f"bad machine IR in '{self.function.name}', block {self.block.label}{where}: {fault}")

    def run(self) -> None:
        function = self.function
        for block in function.blocks:
            self.block, self.instruction = block, None
            self._check_edges(block)
            for place, instruction in enumerate(block.phis + block.instructions):
                self.instruction = instruction
                self._check_shape(instruction)
                self._define(instruction, place)
        if not function.allocated:
            for block in function.blocks:
                self.block, self.instruction = block, None
                self._check_lane_edges(block)
                self._check_phis(block)
                self._check_uses(block)

    def _check_edges(self, block: MachineBlock) -> None:
        blocks, code = self.function.blocks, block.instructions
        if any(block not in succ.preds for succ in block.succs) or any(block not in p.succs for p in block.preds):
            self.fail("preds and succs disagree")
        leaving = [index for index, instruction in enumerate(code) if instruction.opcode.flags & BRANCH]
        targets = {code[index].target for index in leaving}
        if self.function.allocated and code and code[-1].opcode.name == "s_endpgm":
            return  # a wave may end early, where the graph goes on
        if not code or not code[-1].opcode.flags & ENDS_FLOW:
            if not self.function.allocated:
                self.fail("it does not end in a branch")
            targets.update([following.label for following in blocks[block.index + 1 : block.index + 2]])
        if not self.function.allocated and leaving != list(range(len(code) - len(leaving), len(code))):
            self.fail("a branch comes before its end")
        if targets != {succ.label for succ in block.succs}:
            self.fail("its branches and succs disagree")

    def _check_lane_edges(self, block: MachineBlock) -> None:
        if not block.has_lanes and (block.lane_preds or block.lane_succs):
            self.fail("it has lane edges but no lanes")
        if any(block not in pred.lane_succs for pred in block.lane_preds):
            self.fail("lane preds and succs disagree")
        for succ in block.lane_succs:
            if block not in succ.lane_preds:
                self.fail("lane preds and succs disagree")
            if len(block.lane_succs) > 1 and len(succ.lane_preds) > 1:
                self.fail(f"the lane edge to block {succ.label} is critical")
        if block.index == 0 and block.instructions[0].opcode is not pseudo.ENTRY:
            self.fail("the function does not start with p_entry")

    def _check_shape(self, instruction: Instruction) -> None:
        opcode = instruction.opcode
        for operand in instruction.defs + instruction.srcs:
            if any(word.id < 0 or word.bank != operand.bank for word in operand.words):
                self.fail("a group holds something other than virtual words of its bank")
            if self.function.allocated:
                self._check_allocated(operand)
            elif operand.bank & LANE_BANKS and not self.block.has_lanes:
                self.fail("a vector operand in a block without lanes")
        if opcode is pseudo.COPY:
            self._check_copy(instruction)
        elif opcode.unit != PSEUDO:
            is_final = not any(source.bank == SYMBOL and not source.symbol for source in instruction.srcs)
            if is_final and not operands_are_legal(instruction, self.function.chip):  # a frame symbol has no name
                self.fail("its operands are not legal")
            tied = self.function.allocated and 0 <= opcode.tied < len(instruction.srcs)
            if tied and instruction.srcs[opcode.tied].register != instruction.defs[0].register:
                self.fail("the tied source is not in the result's registers")

    def _check_allocated(self, operand: Operand) -> None:
        function, end = self.function, operand.register + operand.size
        if operand.id >= 0 or operand.words:
            self.fail("a virtual word is left after allocation")
        if operand.bank == SGPR and operand.register < VCC and end > function.sgprs:
            self.fail("an SGPR beyond the function's count")
        if (operand.bank == VGPR and end > FIRST_VGPR + function.vgprs) or (
            operand.bank == AGPR and end > FIRST_AGPR + function.agprs
        ):
            self.fail("a vector register beyond the function's count")

    def _check_copy(self, copy: Instruction) -> None:
        if len(copy.defs) != len(copy.srcs):
            self.fail("its defs and srcs differ in number")
        for target, source in zip(copy.defs, copy.srcs):
            if target.size != 1 or source.size != 1 or target.words or source.words:
                self.fail("it copies something other than single words")
            if target.bank & WAVE_BANKS and source.bank & LANE_BANKS and not self.function.allocated:
                self.fail("it copies a vector word to a scalar")

    def _define(self, instruction: Instruction, place: int) -> None:
        for word in _words(instruction.defs):
            if word.id in self.definitions or word.id >= self.function.word_count:
                self.fail(f"word {word.id} is defined twice, or is not the function's")
            self.definitions[word.id] = (self.block.index, place)

    def _check_phis(self, block: MachineBlock) -> None:
        for phi in block.phis:
            self.instruction = phi
            preds, banks = (block.preds, WAVE_BANKS) if phi.opcode is pseudo.PHI else (block.lane_preds, LANE_BANKS)
            if len(phi.srcs) != len(preds) or len(phi.defs) != 1 or phi.defs[0].id < 0 or not phi.defs[0].bank & banks:
                self.fail("it needs one word of its kind as result, and one source for each predecessor")
            for pred, source in zip(preds, phi.srcs):
                if not (source.bank & (CONSTANT | UNDEFINED) or (source.id >= 0 and source.bank & banks)):
                    self.fail("a source is of the wrong kind")
                self._check_use(source, pred.index, len(pred.phis) + len(pred.instructions))

    def _check_uses(self, block: MachineBlock) -> None:
        has_scc = False
        for place, instruction in enumerate(block.instructions, len(block.phis)):
            self.instruction = instruction
            if instruction.opcode.flags & READS_SCC and not has_scc:
                self.fail("it reads SCC, which this block has not written")
            has_scc |= instruction.opcode.flags & WRITES_SCC != 0
            for word in _words(instruction.srcs):
                self._check_use(word, block.index, place)

    def _check_use(self, word: Operand, block: int, place: int) -> None:
        if word.id in self.definitions:
            home, defined_at = self.definitions[word.id]
            dominance = self.lane if word.bank & LANE_BANKS else self.wave
            if not (defined_at < place if home == block else dominance.dominates(home, block)):
                self.fail(f"the definition of word {word.id} does not dominate this use")


def _words(operands: list[Operand]) -> list[Operand]:
    return [word for operand in operands for word in words_of(operand)]
