"""Writes a function's blocks along the wave's route, with the exec masks and phis that join them."""

from wavec.backend.flow.divergence import Route
from wavec.backend.flow.normalise import bare_edge
from wavec.backend.select import masks, variables
from wavec.backend.select.boundary import write_entry, write_pinned, write_return
from wavec.backend.select.cover import Cover
from wavec.backend.select.m0 import share_m0
from wavec.backend.select.masks import MaskPlan
from wavec.backend.select.writer import Preheader, Writer
from wavec.ir import ops
from wavec.ir.module import Function
from wavec.ir.types import I1
from wavec.ir.values import DIVERGENT, SCALAR, Block, Loop, Value
from wavec.isa.instruction import Instruction
from wavec.isa.operands import ANY_VALUE, CONSTANT, NO_WORDS, OFF, SGPR, VGPR, Operand, immediate
from wavec.mir import pseudo
from wavec.mir.function import MachineBlock, MachineFunction
from wavec.native import final
from wavec.target import Target


def select(function: Function, route: Route, output: MachineFunction, target: Target) -> None:
    flow = _Flow(function, route, output, Cover(function, target).needed_until)
    flow.run()
    share_m0(output, flow.writer.m0_writers)


def _is_in_lanes(phi: Value) -> bool:
    return phi.level != SCALAR and phi.type is not I1


@final
class _Flow:
    def __init__(self, function: Function, route: Route, output: MachineFunction, needed_until: list[int]) -> None:
        self.function = function
        self.route = route
        self.output = output
        self.plan = MaskPlan(function, route)
        self.writer = Writer(output, len(needed_until))
        self.needed_until = needed_until
        self.bodies = [output.new_block() for _ in function.blocks]
        # Where the wave enters each block: its body, or a scalar block that sets exec first.
        self.entries = [
            body if source in (masks.KEPT, masks.IGNORED) else output.new_block()
            for body, source in zip(self.bodies, self.plan.source, strict=True)
        ]
        self.current = self.bodies[0]
        self.arrivals: dict[int, dict[int, dict[int, Operand]]] = {}  # by block and edge, if there are any variables
        self.saved = [OFF] * len(function.blocks)  # exec masks
        self.conditions = [OFF] * len(function.blocks)  # of divergent branches
        self.lane_phis: dict[int, Instruction] = {}
        self.expiry: dict[int, int] = {}  # the last block that needs each variable
        self.carried: dict[Loop, dict[int, int]] = {loop: {} for loop in function.loops}  # variables and their sizes
        self.preheaders: dict[Loop, Preheader] = {}
        self.fed = [False] * len(function.blocks)

    def run(self) -> None:
        for block in self.function.blocks:
            self._prepare(block)
        for block in self.function.blocks:
            self._enter(block)
            for index in range(len(block.values) - 1):
                self._write(block.values[index])
            self._leave(block)
        saves = self.writer.saves
        for written in self.output.blocks if saves else []:
            pairs = [[each, *saves.get(each, [])] for each in written.instructions]
            written.instructions = [each for pair in pairs for each in pair]

    def _prepare(self, block: Block) -> None:
        """Make the lane graph and its phis, and find the variables that go round each loop."""
        body, mask_words = self.bodies[block.index], self.output.chip.mask_words
        body.lane_preds = [self.bodies[pred.index] for pred in block.preds]
        body.lane_succs = [self.bodies[succ.index] for succ in block.succs]
        for phi in block.phis:
            if _is_in_lanes(phi):
                word = self.writer.results[phi.id] = self.output.new_word(VGPR)
                self.lane_phis[phi.id] = Instruction(pseudo.LANE_PHI, [word], [ANY_VALUE] * len(phi.args), phi.position)
                body.add_phi(self.lane_phis[phi.id])
            elif block.loop is not None and block.loop.header is block:
                self.carried[block.loop][phi.id] = mask_words if phi.type is I1 else 1
                self.expiry[phi.id] = block.loop.end - 1
            else:
                self.expiry[phi.id] = block.index
        if self.plan.source[block.index] == masks.PARKED:
            self._carry(~block.index, block.preds[0].loop, block.index)
        for value in block.values if block.loop is not None else []:
            if value.op == ops.HOLD and value.type is I1:
                self._carry(value.id, block.loop, self.needed_until[value.id])

    def _carry(self, key: int, loop: Loop | None, until: int) -> None:
        self.expiry[key] = until
        while loop is not None and loop.end <= until:
            self.carried[loop][key] = self.output.chip.mask_words
            loop = loop.parent

    def _open(self, written: MachineBlock, block: Block) -> None:
        written.loop_depth = 0 if block.loop is None else block.loop.depth
        written.has_lanes = written is self.bodies[block.index]
        written.index = len(self.output.blocks)
        self.output.blocks.append(written)
        self.current = written
        self.writer.start(written.instructions)

    def _branch(self, name: str, target: MachineBlock) -> None:
        instruction = Instruction(self.output.chip.opcode(name), NO_WORDS, NO_WORDS)
        instruction.target = target.label
        self.writer.put(instruction)
        self.current.succs.append(target)
        target.preds.append(self.current)

    def _go_to(self, index: int, name: str = "s_branch") -> None:
        self._branch(name, self.entries[index])
        held = self.writer.variables
        if held:
            edge = len(self.entries[index].preds) - 1
            self.arrivals.setdefault(index, {})[edge] = {key: held[key] for key in held if self.expiry[key] >= index}

    def _enter(self, block: Block) -> None:
        writer, entry, body = self.writer, self.entries[block.index], self.bodies[block.index]
        loop = block.loop
        if loop is not None and loop.header is block:
            self.preheaders[loop] = Preheader(entry.preds[0].instructions, self.output.word_count)
        writer.preheader = None if loop is None else self.preheaders[loop]
        self._open(entry, block)
        writer.variables.clear()
        if block.index in self.arrivals:
            variables.merge(writer, entry, self.arrivals.pop(block.index))
        if block.index == 0:
            write_entry(writer, block)
        if loop is not None and loop.header is block:
            for key, size in self.carried[loop].items():
                writer.variables[key] = variables.add_phis(writer, body, key, [writer.variables.get(key)], size)
        for phi in block.phis:
            if not _is_in_lanes(phi):
                undefined = immediate(0, self.output.chip.mask_words if phi.type is I1 else 1)
                writer.results[phi.id] = writer.variables.pop(phi.id, undefined)
        if entry is not body:
            self._set_exec(block)
            if self.plan.is_skipped_when_empty(block):
                self._go_to(self.route.next_stop(block.index), "s_cbranch_execz")
            self._branch("s_branch", body)
            self._open(body, block)

    def _set_exec(self, block: Block) -> None:
        writer, source, parent = self.writer, self.plan.source[block.index], block.preds[0]
        if source == masks.NEAR_SIDE:
            far = parent.succs[1 if parent.succs[0] is block else 0]
            if self.plan.source[far.index] == masks.PARKED:
                variables.park(writer, far.index, self._lanes_towards(far, writer.exec, None))
            self._lanes_towards(block, writer.exec, writer.exec)
        elif source == masks.FAR_SIDE:
            self._lanes_towards(block, self.saved[self.plan.anchor[parent.index]], writer.exec)
        elif source == masks.RESTORED:
            writer.on_masks("s_mov", [self.saved[self.plan.anchor[block.index]]], writer.exec)
        else:
            nobody = immediate(0, self.output.chip.mask_words)
            writer.on_masks("s_mov", [writer.variables.pop(~block.index, nobody)], writer.exec)

    def _lanes_towards(self, side: Block, lanes: Operand, result: Operand | None) -> Operand:
        parent = side.preds[0]
        name = "s_and" if parent.succs[0] is side else "s_and_not1"
        return self.writer.on_masks(name, [lanes, self.conditions[parent.index]], result)

    def _write(self, value: Value) -> None:
        if value.op == ops.HOLD and value.type is I1:
            variables.set_in_active_lanes(self.writer, value.id, self.writer.mask(value.args[0]))
        elif value.op == ops.CALL:
            write_pinned(self.writer, value)
        elif value.op != ops.INPUT:
            self.writer.write(value)

    def _leave(self, block: Block) -> None:
        writer, last = self.writer, block.values[-1]
        writer.position = last.position
        if last.op == ops.RETURN:
            write_return(writer, last)
            return
        edge = block if last.op == ops.JUMP else bare_edge(block)
        if edge is not None and not self.fed[edge.index]:
            self._feed_phis(edge, edge is not block)
        if last.level == DIVERGENT and last.op == ops.BRANCH:
            self.conditions[block.index] = writer.mask(last.args[0])
        if self.plan.saves[block.index]:
            self.saved[block.index] = writer.on_masks("s_mov", [writer.exec])
        if last.op == ops.JUMP:
            self._jump(block, block.succs[0])
        elif last.level == DIVERGENT:
            self._go_to(block.index + 1)
        else:
            self._branch_uniformly(block, last.args[0])

    def _feed_phis(self, source: Block, early: bool) -> None:
        writer, join = self.writer, source.succs[0]
        self.fed[source.index] = True
        place = source.place
        for phi in join.phis:
            arg = phi.args[place]
            if arg.op == ops.UNDEF:
                continue
            if phi.type is I1:
                if phi.level == DIVERGENT:
                    variables.set_in_active_lanes(writer, phi.id, writer.mask(arg))
                else:
                    writer.variables[phi.id] = writer.mask(arg)
                continue
            word = writer.operand(arg)
            if not _is_in_lanes(phi):
                writer.variables[phi.id] = word if word.bank == CONSTANT else writer.in_bank(word, SGPR)
            elif word.bank == VGPR or word is ANY_VALUE or (word.bank == CONSTANT and not early):
                self.lane_phis[phi.id].srcs[place] = word
            else:
                self.lane_phis[phi.id].srcs[place] = writer.copied(word, VGPR)

    def _jump(self, block: Block, target: Block) -> None:
        if target.index > block.index:
            self._hand_over(block, target)
            return
        assert target.loop is not None
        header = self.bodies[target.index]
        phis = [phi for phi in header.phis if phi.opcode is pseudo.PHI]
        words: list[Operand] = []
        for key, size in self.carried[target.loop].items():
            words += variables.parts_or_default(key, self.writer.variables.get(key), size)
        for phi, word in zip(phis, words, strict=True):
            phi.srcs.append(word)
        self._branch("s_branch", header)

    def _hand_over(self, block: Block, target: Block) -> None:
        """Send all active lanes to `target`, and the wave to the first block where any lanes wait."""
        if self.plan.source[target.index] == masks.PARKED:
            variables.park(self.writer, target.index, self.writer.exec)
        self._go_to(self.route.next_stop(block.index, target.index))

    def _branch_uniformly(self, block: Block, condition: Value) -> None:
        far_is_true = block.succs[0].index > block.succs[1].index
        far, name = (block.succs[0], "s_cbranch_scc1") if far_is_true else (block.succs[1], "s_cbranch_scc0")
        self.writer.into_scc(condition)
        if not self.route.gathers[far.index]:
            self._go_to(far.index, name)
            self._go_to(block.index + 1)
            return
        parking = self.output.new_block()
        self._branch(name, parking)
        self._go_to(block.index + 1)
        self._open(parking, block)
        self._hand_over(block, far)
