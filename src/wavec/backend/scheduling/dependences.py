"""The dependence graph of one block, with what each node does to register pressure."""

from wavec.backend.registers.liveness import Life, Liveness, scc_liveness
from wavec.backend.scheduling.aliasing import ANYWHERE, SPACE_BITS, alias_class, are_apart
from wavec.isa.instruction import ORDERED, READ_ONLY, Instruction
from wavec.isa.opcode import (
    BRANCH,
    ENDS_FLOW,
    FLAT,
    LOADS,
    READS_M0,
    READS_VCC,
    SIDE_EFFECT,
    STORES,
    WRITES_EXEC,
)
from wavec.isa.operands import EXEC, M0, NULL, SGPR, VCC, VGPR, Operand
from wavec.mir.function import MachineBlock
from wavec.mir.queries import phi_preds
from wavec.native import Final, final

# A pressure is one int, so that both banks add up at once: VGPRs times ONE_VGPR, plus SGPRs.
VGPR_SHIFT: Final = 20
ONE_VGPR: Final = 1 << VGPR_SHIFT
SGPR_MASK: Final = ONE_VGPR - 1

_STORES_PASSED: Final = 16  # at most, so that the work for each load is bounded
# Side effects that arithmetic may move across. Any other might change the mode or the lanes.
_ORDERS_MEMORY_ONLY: Final = ("p_wait", "s_barrier", "s_barrier_signal", "s_barrier_wait")


NO_NODES: Final[list[Node]] = []
_NO_VALUES: Final[list[Value]] = []


@final
class Value:
    """A word as one block sees it."""

    def __init__(self, word: int, weight: int, producer: Node | None) -> None:
        self.word = word
        self.weight = weight  # what its last reader frees: nothing if it lives on after the block
        self.producer = producer
        self.last_reader = -1
        self.unread = 0  # readers that are not yet placed
        self.readers = NO_NODES  # only while `pressure_order` is at work


@final
class Node:
    """An instruction, or all those from a write of SCC to its last reader, so that SCC needs no edges."""

    def __init__(self, instruction: Instruction, index: int) -> None:
        self.instruction = instruction
        self.rest: list[Instruction] | None = None
        self.index = index  # in the order that is being improved
        self.preds = NO_NODES
        self.reads = _NO_VALUES
        self.users = NO_NODES  # of its results; only while `pressure_order` is at work
        self.growth = 0  # the pressure of its results
        self.pressure = 0  # after it, in the order that was measured last
        self.change = 0  # in pressure, if it is pulled forward
        self.is_barrier = False
        self.last_dependent = -1
        self.placed = False
        self.mark = -1
        self.done_at = 0  # when its results are ready, on the scheduler's clock

    def depend_on(self, pred: Node | None) -> None:
        if pred is not None and pred is not self and pred.last_dependent != self.index:
            pred.last_dependent = self.index
            self.preds = with_node(self.preds, pred)

    def read(self, value: Value) -> None:
        if value.last_reader != self.index:
            value.last_reader = self.index
            value.unread += 1
            if not self.reads:
                self.reads = []
            self.reads.append(value)
            self.depend_on(value.producer)

    def drop_edges(self) -> None:
        """A node that reads its own result is in a cycle, which the collector cannot see."""
        self.preds, self.reads = NO_NODES, _NO_VALUES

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


def with_node(nodes: list[Node], node: Node) -> list[Node]:
    """Appends to a list that starts as NO_NODES."""
    if not nodes:
        nodes = []
    nodes.append(node)
    return nodes


@final
class _Resource:
    """A physical register, or a class of memory."""

    def __init__(self) -> None:
        self.writers: list[Node] = []  # each depends on the one before
        self.readers: list[Node] = []  # since the last writer

    def copy(self) -> _Resource:
        resource = _Resource()
        resource.writers, resource.readers = list(self.writers[-_STORES_PASSED - 2 :]), list(self.readers)
        return resource

    def read(self, node: Node) -> None:
        if self.writers:
            node.depend_on(self.writers[-1])
        self.readers.append(node)

    def write(self, node: Node) -> None:
        self.read(node)
        for reader in self.readers:
            node.depend_on(reader)
        self.writers.append(node)
        self.readers = []

    def access(self, node: Node, writes: bool) -> None:
        """A load passes the latest stores if it is sure to miss them."""
        if writes:
            self.write(node)
            return
        self.readers.append(node)
        index = len(self.writers) - 1
        first = max(0, index - _STORES_PASSED) if node.rest is None else index
        while index > first and self._misses(node, self.writers[index]):
            index -= 1
        if index > 0 or (index == 0 and not (node.rest is None and self._misses(node, self.writers[0]))):
            node.depend_on(self.writers[index])

    def _misses(self, load: Node, store: Node) -> bool:
        return store.rest is None and are_apart(load.instruction, store.instruction)


@final
class GraphBuilder:
    """A barrier keeps its place among all other nodes. It has no edges: the schedulers never look past one."""

    def __init__(self, liveness: Liveness) -> None:
        self.liveness = liveness
        self._values: list[Value | None] = [None] * liveness.function.word_count
        self._seen: list[Value] = []  # in this block
        self._last_point = 0
        self._updates = _loop_updates(liveness)
        self._registers: dict[int, _Resource] = {}
        self._memory: dict[int, _Resource] = {}

    def build(self, block: MachineBlock) -> list[Node]:
        self._last_point = self.liveness.spans[block.index].end - 1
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
        if block.index in self._updates:
            self._order_updates(self._updates[block.index], nodes)
        while self._seen:
            self._values[self._seen.pop().word] = None
        self._registers.clear()
        self._memory.clear()
        return nodes

    def _order_updates(self, updates: list[tuple[Operand, Operand]], nodes: list[Node]) -> None:
        """A phi can share its register with its next value only while that is made after the phi's last use."""
        makers: dict[Value, list[Node]] = {}
        for old, new in updates:
            phi, update = self._values[old.id], self._values[new.id]
            producer = None if update is None else update.producer
            if phi is not None and producer is not None and phi.weight:
                makers.setdefault(phi, []).append(producer)
        for reader in nodes:
            for value in reader.reads:
                if value.producer is None:
                    for maker in makers.get(value, NO_NODES):
                        if reader.index < maker.index:
                            maker.preds = with_node(maker.preds, reader)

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
        if flags & READS_M0 or instruction.opcode.unit == FLAT:  # before gfx9, M0 limits its LDS addresses
            self._register(M0).read(node)
        if flags & (WRITES_EXEC | BRANCH | ENDS_FLOW):
            node.is_barrier = True
        elif flags & SIDE_EFFECT:
            node.is_barrier |= not flags & (LOADS | STORES) and instruction.opcode.name not in _ORDERS_MEMORY_ONLY
            self._access(node, ANYWHERE, True)
        elif flags & (LOADS | STORES) and instruction.alias != READ_ONLY:
            self._access(node, alias_class(instruction), instruction.alias == ORDERED or flags & STORES != 0)

    def _access(self, node: Node, alias: int, writes: bool) -> None:
        """A wide class stands for the narrower ones in it, those that have not yet appeared too."""
        memory = self._memory
        if not memory:
            memory[ANYWHERE] = _Resource()
        if alias not in memory:
            space = alias & SPACE_BITS
            memory[alias] = memory[space if space in memory else ANYWHERE].copy()
        if alias > SPACE_BITS:
            if alias & SPACE_BITS not in memory:
                memory[alias & SPACE_BITS] = memory[ANYWHERE].copy()
            memory[alias].access(node, writes)
            return
        for other, resource in memory.items():
            if alias == ANYWHERE or other & SPACE_BITS == alias:
                resource.access(node, writes)

    def _register(self, register: int) -> _Resource:
        if register not in self._registers:
            self._registers[register] = _Resource()
        return self._registers[register]

    def _new_value(self, word: Operand, life: Life | None, producer: Node | None) -> Value:
        dies = life is not None and not life.covers(self._last_point)
        self._values[word.id] = value = Value(word.id, _weight(word) if dies else 0, producer)
        self._seen.append(value)
        return value

    def _read(self, node: Node, word: Operand) -> None:
        value = self._values[word.id]
        if value is None:
            value = self._new_value(word, self.liveness.by_id[word.id], None)
        node.read(value)

    def _define(self, node: Node, word: Operand) -> None:
        life = self.liveness.by_id[word.id]
        if life is not None and life.used:
            self._new_value(word, life, node)
            node.growth += _weight(word)
        elif life is None:  # pinned to a register, such as VCC
            self._new_value(word, None, node)


def _loop_updates(liveness: Liveness) -> dict[int, list[tuple[Operand, Operand]]]:
    """Pairs of a phi and its next value, by the index of the block that makes the next value."""
    updates: dict[int, list[tuple[Operand, Operand]]] = {}
    for block in liveness.loop_headers:
        for phi in block.phis:
            for pred, source in zip(phi_preds(block, phi), phi.srcs):
                life = liveness.life_of(source)
                if pred.index >= block.index and life is not None:
                    updates.setdefault(life.block, []).append((phi.defs[0], source))
    return updates


def _weight(word: Operand) -> int:
    return ONE_VGPR if word.bank == VGPR else 1 if word.bank == SGPR else 0
