"""Writes the chosen registers into the code, and turns phis into copies on their edges."""

from wavec.backend.registers.coalesce import Coalescing, Use
from wavec.backend.registers.ranges import Ranges
from wavec.backend.registers.register_file import RegisterFile
from wavec.isa.instruction import Instruction
from wavec.isa.operands import AGPR, ANY_VALUE, NULL, SGPR, UNDEFINED, VGPR, Operand, physical
from wavec.mir import pseudo
from wavec.mir.function import NO_PHIS, MachineBlock
from wavec.mir.queries import first_branch
from wavec.mir.slots import first_register, location
from wavec.native import Final, final

_HOISTED_MOVES: Final = 4


def rewrite(coalescing: Coalescing, sgprs: RegisterFile, vgprs: RegisterFile) -> None:
    _Rewriter(coalescing, sgprs, vgprs).run()


@final
class _Rewriter:
    def __init__(self, coalescing: Coalescing, sgprs: RegisterFile, vgprs: RegisterFile) -> None:
        self.coalescing = coalescing
        self.function = coalescing.function
        self.liveness = coalescing.liveness
        self.webs = coalescing.webs
        self.files = {SGPR: sgprs, VGPR: vgprs}
        self.copies: dict[Instruction, Instruction] = {}  # by the instruction that they precede
        self.before: dict[int, list[MachineBlock]] = {}  # new edge blocks, by the index of the block that they precede
        for use in coalescing.changed_uses:
            self._change_use(use)

    def run(self) -> None:
        function = self.function
        joins: list[MachineBlock] = []
        for block in function.blocks:
            self._rewrite_block(block)
            if block.phis:
                joins.append(block)
        for block in joins:
            self._resolve_phis(block)
        needless = self.coalescing.needless
        for block in function.blocks if needless else []:
            block.instructions = [each for each in block.instructions if each not in needless]
        if self.before:
            blocks: list[MachineBlock] = []
            for block in function.blocks:
                blocks.extend(self.before.get(block.index, []))
                blocks.append(block)
            function.blocks = blocks + self.before.get(len(function.blocks), [])
            function.renumber()

    def _change_use(self, use: Use) -> None:
        instruction = use.instruction
        instruction.srcs = list(instruction.srcs)
        instruction.srcs[use.index] = use.operand
        if use.copy_defs:
            copy = self.copies.setdefault(instruction, Instruction(pseudo.COPY, [], [], instruction.position))
            copy.defs.extend(use.copy_defs)
            copy.srcs.extend(use.copy_srcs)

    def _rewrite_block(self, block: MachineBlock) -> None:
        code = block.instructions
        for instruction in code:
            if instruction.opcode is pseudo.COPY:
                self._rewrite_copy(instruction)
                continue
            defs, srcs = instruction.defs, instruction.srcs
            for index in range(len(defs)):
                defs[index] = self._result(defs[index])
            for index in range(len(srcs)):
                srcs[index] = self._source(srcs[index])
        if self.copies:
            block.instructions = []
            for instruction in code:
                if instruction in self.copies:
                    block.instructions.append(self._rewrite_copy(self.copies[instruction]))
                block.instructions.append(instruction)

    def _rewrite_copy(self, copy: Instruction) -> Instruction:
        copy.defs = [self._place(word, physical(NULL)) for word in copy.defs]
        copy.srcs = [self._copied(word, target) for word, target in zip(copy.srcs, copy.defs)]
        return copy

    def _copied(self, word: Operand, target: Operand) -> Operand:
        source = self._place(word, ANY_VALUE)
        moves = source.register != target.register and source.bank == target.bank and target.bank != AGPR
        life = self.liveness.life_of(word) if moves else None
        if life is None or life.reads != 1 or life.definition.opcode is pseudo.COPY or life.constant() is None:
            return source
        return self.coalescing.constant_or(word)

    def _place(self, word: Operand, nowhere: Operand) -> Operand:
        if word.id < 0:
            return word
        register = self.webs.register_of(word)
        return nowhere if register < 0 else location(register)

    def _result(self, operand: Operand) -> Operand:
        if operand.register >= 0:
            return operand
        register = self.webs.register_of(operand if operand.id >= 0 else operand.words[0])
        return physical(NULL if register < 0 else register, operand.size)

    def _source(self, operand: Operand) -> Operand:
        if operand.id >= 0:
            register = self.webs.register_of(operand)
            return physical(register) if register >= 0 else self._junk(operand)
        if not operand.words:
            return operand
        for index, word in enumerate(operand.words):
            register = self.webs.register_of(word)
            if register >= 0:
                return physical(register - index, operand.size)
        return self._junk(operand)

    def _junk(self, operand: Operand) -> Operand:
        """Registers for an operand none of whose words has a value."""
        function = self.function
        if operand.bank == SGPR:
            function.sgprs = max(function.sgprs, operand.size)
        elif operand.bank == VGPR:
            function.vgprs = max(function.vgprs, operand.size)
        elif operand.bank == AGPR:
            function.agprs = max(function.agprs, operand.size)
        return physical(first_register(operand.bank), operand.size)

    def _resolve_phis(self, block: MachineBlock) -> None:
        phis = [phi for phi in block.phis if self._is_used(phi.defs[0])]
        lane_phis = [phi for phi in phis if phi.opcode is pseudo.LANE_PHI]
        wave_phis = [phi for phi in phis if phi.opcode is pseudo.PHI]
        for index, pred in enumerate(block.lane_preds):
            copy = self._edge_copy(lane_phis, index)
            if copy.defs:
                self._append(copy, self._skip_empty(pred, pred.lane_preds, copy))
        for index, pred in enumerate(block.preds):
            copy = self._edge_copy(wave_phis, index)
            if not copy.defs:
                continue
            if len(pred.succs) == 1:
                self._append(copy, self._skip_empty(pred, pred.preds, copy))
            elif self._claim_end_of(pred, block, copy):
                self._append(copy, pred)
            else:
                self._append(copy, self._split_edge(pred, block, index))
        block.phis = NO_PHIS

    def _append(self, copy: Instruction, block: MachineBlock) -> None:
        block.instructions.insert(first_branch(block), copy)

    def _skip_empty(self, edge: MachineBlock, preds: list[MachineBlock], copy: Instruction) -> MachineBlock:
        """A few moves are cheaper before the branch than in a block that would otherwise vanish."""
        is_empty = edge.index >= 0 and self.liveness.spans[edge.index].length() == 1
        if not is_empty or len(preds) != 1 or len(copy.defs) > _HOISTED_MOVES or preds[0].index < 0:
            return edge
        forks = len(preds[0].succs if preds is edge.preds else preds[0].lane_succs) > 1
        return preds[0] if forks and self._claim_end_of(preds[0], edge, copy) else edge

    def _is_used(self, word: Operand) -> bool:
        life = self.liveness.by_id[word.id]
        return life is not None and life.used

    def _edge_copy(self, phis: list[Instruction], index: int) -> Instruction:
        copy = Instruction(pseudo.COPY, [], [])
        for phi in phis:
            target, source = self._place(phi.defs[0], ANY_VALUE), self._place(phi.srcs[index], ANY_VALUE)
            if source.bank != UNDEFINED and source.register != target.register:
                copy.defs.append(target)
                copy.srcs.append(source)
                copy.position = phi.position
        return copy

    def _claim_end_of(self, pred: MachineBlock, block: MachineBlock, copy: Instruction) -> bool:
        """A copy for an edge can run before the branch if the other edges do not need its targets."""
        if block.loop_depth < pred.loop_depth:
            return False
        end = self.liveness.spans[pred.index].end
        branches = Ranges(end - 1 - 2 * (len(pred.instructions) - first_branch(pred)), end)
        for target in copy.defs:
            file = self.files.get(target.bank)
            if file is None or not file.is_free(target.register - file.first, branches):
                return False
        for target in copy.defs:
            file = self.files[target.bank]
            file.take(target.register - file.first, branches)
        return True

    def _split_edge(self, pred: MachineBlock, block: MachineBlock, index: int) -> MachineBlock:
        edge = self.function.new_block()
        edge.has_lanes = False
        edge.loop_depth = min(pred.loop_depth, block.loop_depth)
        edge.preds, edge.succs = [pred], [block]
        jump = Instruction(self.function.chip.opcode("s_branch"), [], [], pred.instructions[-1].position)
        jump.target = block.label
        edge.instructions.append(jump)
        block.preds[index] = edge
        pred.succs[pred.succs.index(block)] = edge
        for branch in pred.instructions[first_branch(pred) :]:
            if branch.target == block.label:
                branch.target = edge.label
                break
        if block.index <= pred.index:
            self.before.setdefault(pred.index + 1, []).insert(0, edge)
        else:
            self.before.setdefault(block.index, []).append(edge)
        return edge
