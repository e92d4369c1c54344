"""Carries a state forward along the wave's branches until it settles."""

from wavec.isa.instruction import Instruction
from wavec.isa.opcode import ENDS_FLOW
from wavec.mir.function import MachineBlock
from wavec.native import Any, final

State = Any  # has `copy()`, and `join(other)`, which makes it stand for both and says whether it changed


def falls_through(block: MachineBlock) -> bool:
    return not block.instructions or not block.instructions[-1].opcode.flags & ENDS_FLOW


@final
class Flow:
    """Yields blocks to visit. The last visit of each starts from its final state; without loops it is the only one.

    Each edge keeps its own state, so that a wait which a second visit adds also spares the blocks after it.
    """

    def __init__(self, blocks: list[MachineBlock], start: State) -> None:
        self.blocks = blocks
        self.indices = {block.label: index for index, block in enumerate(blocks)}
        self.edges: list[dict[int, State]] = [{} for _ in blocks]
        self.due = [False] * len(blocks)
        self.index = 0  # of the block being visited
        self.earliest = 0  # no block before this one is due
        self.exits = 0  # that the visit has taken so far
        if blocks:
            self.edges[0][-1] = start
            self.due[0] = True

    def advance(self) -> bool:
        """Moves `index` to the next block that is due."""
        while self.earliest < len(self.blocks):
            if self.due[self.earliest]:
                self.index, self.exits = self.earliest, 0
                self.due[self.index] = False
                return True
            self.earliest += 1
        return False

    def state_at_start(self) -> State:
        return self._joined(self.index)

    def branch(self, instruction: Instruction, state: State) -> None:
        self._reach(self.indices[instruction.target], state.copy())

    def runs_off_the_end(self) -> bool:
        return self.index + 1 == len(self.blocks) and falls_through(self.blocks[self.index])

    def finish(self, state: State) -> None:
        """Ends the visit, and hands the state to the next block if the wave falls into it."""
        if self.index + 1 < len(self.blocks) and falls_through(self.blocks[self.index]):
            self._reach(self.index + 1, state)

    def _joined(self, index: int) -> State:
        joined: State | None = None
        for state in self.edges[index].values():
            if joined is None:
                joined = state.copy()
            else:
                joined.join(state)
        assert joined is not None
        return joined

    def _reach(self, target: int, state: State) -> None:
        self.exits += 1
        if target > self.index:
            self.edges[target][self.exits * len(self.blocks) + self.index] = state
            self.due[target] = True
            return
        if self.edges[target]:
            known = self._joined(target)
            if not known.join(state):
                return
            state = known
        self.edges[target][-1] = state  # only ever grows, so the walk ends
        self.due[target] = True
        self.earliest = min(self.earliest, target)
