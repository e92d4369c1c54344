"""The dependence graph of one block, with what each node does to register pressure."""

from __future__ import annotations

from typing import Final, final

from wavec.backend.liveness import Liveness, scc_liveness
from wavec.backend.ranges import covers
from wavec.isa.instruction import MAY_ALIAS, ORDERED, READ_ONLY, Instruction
from wavec.isa.opcode import (
    BRANCH,
    ENDS_FLOW,
    LOADS,
    READS_M0,
    READS_VCC,
    SIDE_EFFECT,
    STORES,
    WRITES_EXEC,
)
from wavec.isa.operands import EXEC, M0, NULL, SGPR, VCC, VGPR, Operand
from wavec.mir.function import MachineBlock

# A pressure is one int, so that both banks add up at once: VGPRs times ONE_VGPR, plus SGPRs.
VGPR_SHIFT: Final = 20
ONE_VGPR: Final = 1 << VGPR_SHIFT
SGPR_MASK: Final = ONE_VGPR - 1

# Side effects that arithmetic may move across. Any other might change the mode or the lanes.
_ORDERS_MEMORY_ONLY: Final = ("p_wait", "s_barrier", "s_barrier_signal", "s_barrier_wait")


@final
class Value:
    """A word as one block sees it."""

    def __init__(self, block: int, weight: int, producer: Node | None) -> None:
        self.block = block
        self.weight = weight  # what its last reader frees: nothing if it lives on after the block
        self.producer = producer
        self.readers: list[Node] = []
        self.unread = 0  # readers that are not yet placed


@final
class Node:
    """An instruction, or all those from a write of SCC to its last reader, so that SCC needs no edges."""

    def __init__(self, instruction: Instruction, index: int) -> None:
        self.instruction = instruction
        self.rest: list[Instruction] | None = None
        self.index = index  # in the order that is being improved
        self.preds: list[Node] = []
        self.reads: list[Value] = []
        self.results: list[Value] = []
        self.growth = 0  # the pressure of its results
        self.is_barrier = False
        self.last_dependent = -1
        self.placed = False
        self.mark = -1
        self.done_at = 0  # when its results are ready, on the scheduler's clock

    def depend_on(self, pred: Node | None) -> None:
        if pred is not None and pred is not self and pred.last_dependent != self.index:
            pred.last_dependent = self.index
            self.preds.append(pred)

    def net_growth(self) -> int:
        """The change in pressure if it were placed now."""
        growth = self.growth
        for value in self.reads:
            if value.unread == 1:
                growth -= value.weight
        return growth

    def place(self) -> int:
        """Returns the change in pressure."""
        growth = self.net_growth()
        self.placed = True
        for value in self.reads:
            value.unread -= 1
        return growth

    def take_back(self) -> None:
        self.placed = False
        for value in self.reads:
            value.unread += 1


@final
class _Resource:
    """A physical register, or a class of memory."""

    def __init__(self) -> None:
        self.writer: Node | None = None
        self.readers: list[Node] = []

    def read(self, node: Node) -> None:
        node.depend_on(self.writer)
        self.readers.append(node)

    def write(self, node: Node) -> None:
        node.depend_on(self.writer)
        for reader in self.readers:
            node.depend_on(reader)
        self.writer, self.readers = node, []


@final
class GraphBuilder:
    """A barrier keeps its place among all other nodes. It has no edges: the schedulers never look past one."""

    def __init__(self, liveness: Liveness) -> None:
        self.liveness = liveness
        self._values: list[Value | None] = [None] * liveness.function.word_count
        self._block = 0
        self._registers: dict[int, _Resource] = {}
        self._memory: dict[int, _Resource] = {}

    def build(self, block: MachineBlock) -> list[Node]:
        self._block = block.index
        self._registers = {}
        self._memory = {MAY_ALIAS: _Resource()}
        nodes: list[Node] = []
        joins = scc_liveness(block.instructions)
        for index, instruction in enumerate(block.instructions):
            if joins[index] and nodes:
                node = nodes[-1]
                if node.rest is None:
                    node.rest = []
                node.rest.append(instruction)
            else:
                node = Node(instruction, len(nodes))
                nodes.append(node)
            self._add(node, instruction)
        return nodes

    def _add(self, node: Node, instruction: Instruction) -> None:
        for source in instruction.srcs:
            if source.id >= 0:
                self._read(node, source)
            elif source.words:
                for word in source.words:
                    self._read(node, word)
                node.is_barrier |= source.register >= 0  # the copy that pins it overwrites the register
            elif source.register >= 0:
                for register in range(source.register, source.register + source.size):
                    self._register(register).read(node)
        flags = instruction.opcode.flags
        if flags & (READS_VCC | READS_M0 | LOADS | STORES | SIDE_EFFECT | WRITES_EXEC | BRANCH | ENDS_FLOW):
            self._add_implicit(node, instruction, flags)
        for result in instruction.defs:
            if result.id >= 0:
                self._define(node, result)
            elif result.words:
                for word in result.words:
                    self._define(node, word)
            if result.register >= 0 and result.register != NULL:
                node.is_barrier |= result.register >= EXEC and result.bank == SGPR
                for register in range(result.register, result.register + result.size):
                    self._register(register).write(node)

    def _add_implicit(self, node: Node, instruction: Instruction, flags: int) -> None:
        if flags & READS_VCC:
            self._register(VCC).read(node)
            self._register(VCC + 1).read(node)
        if flags & READS_M0:
            self._register(M0).read(node)
        if flags & (WRITES_EXEC | BRANCH | ENDS_FLOW):
            node.is_barrier = True
        elif flags & SIDE_EFFECT:
            node.is_barrier |= not flags & (LOADS | STORES) and instruction.opcode.name not in _ORDERS_MEMORY_ONLY
            self._access(node, MAY_ALIAS, True)
        elif flags & (LOADS | STORES) and instruction.alias != READ_ONLY:
            ordered = instruction.alias == ORDERED
            self._access(node, MAY_ALIAS if ordered else instruction.alias, ordered or flags & STORES != 0)

    def _access(self, node: Node, alias: int, writes: bool) -> None:
        """An access that may alias anything counts as one to each class, and to those that have not yet appeared."""
        if alias not in self._memory:
            unknown = self._memory[MAY_ALIAS]
            self._memory[alias] = resource = _Resource()
            resource.writer, resource.readers = unknown.writer, list(unknown.readers)
        for resource in list(self._memory.values()) if alias == MAY_ALIAS else [self._memory[alias]]:
            if writes:
                resource.write(node)
            else:
                resource.read(node)

    def _register(self, register: int) -> _Resource:
        if register not in self._registers:
            self._registers[register] = _Resource()
        return self._registers[register]

    def _new_value(self, word: Operand, producer: Node | None) -> Value:
        life = self.liveness.by_id[word.id]
        dies = life is not None and not covers(life.ranges, self.liveness.starts[self._block + 1] - 1)
        self._values[word.id] = value = Value(self._block, _weight(word) if dies else 0, producer)
        return value

    def _read(self, node: Node, word: Operand) -> None:
        value = self._values[word.id]
        if value is None or value.block != self._block:
            value = self._new_value(word, None)
        if not value.readers or value.readers[-1] is not node:
            value.readers.append(node)
            value.unread += 1
            node.reads.append(value)
            node.depend_on(value.producer)

    def _define(self, node: Node, word: Operand) -> None:
        life = self.liveness.by_id[word.id]
        if life is not None and life.used:
            node.results.append(self._new_value(word, node))
            node.growth += _weight(word)


def _weight(word: Operand) -> int:
    return ONE_VGPR if word.bank == VGPR else 1 if word.bank == SGPR else 0
