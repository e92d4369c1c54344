"""Hides latency by pulling nodes forward out of a given order, as far as a limit on pressure allows."""

from wavec.backend.scheduling.dependences import SGPR_MASK, VGPR_SHIFT, Node
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import COMPARE, LDS, LOADS, MATRIX, SMEM, TRANSCENDENTAL, VALU
from wavec.isa.operands import SGPR
from wavec.native import Final, final

# In issue slots.
_MEMORY_LATENCY: Final = 300
_NEAR_LATENCY: Final = 50  # of LDS and scalar loads
_ALU_LATENCY: Final = 2  # from gfx10 on
_TRANSCENDENTAL_LATENCY: Final = 6
_MASK_LEAD: Final = 2  # nodes by which a compare goes ahead of its place
_EARLY_READ_LATENCY: Final = 2  # of the sources of matrix and DPP instructions
_SHORT_STALL: Final = 20

# These bound the work for each node, so that time grows linearly.
_LOAD_INTERVAL: Final = 16  # nodes between searches for loads, when nothing stalls
_LOADS_TRIED: Final = 32
_SLICE_SIZE: Final = 24
_FILLER_REACH: Final = 12


@final
class Limits:
    def __init__(self, vgprs: int, sgprs: int, reached: int) -> None:
        self.vgprs = vgprs
        self.sgprs = sgprs
        self.reached = reached  # VGPRs that the function takes anyway. Only a load is worth more.


@final
class LatencyOrder:
    def __init__(self, chip: Chip, order: list[Node], limits: Limits) -> None:
        """Each node's pressure must be that of this order. It goes on to count what is pulled ahead of the node."""
        self.chip = chip
        self.order = order
        self.limits = limits
        self.code: list[Instruction] = []
        self.now = 0
        self.front = 0  # the first node of `order` that is not placed
        self.end = 0  # the first barrier from there on
        self.loads: list[Node] = []  # those still to be placed before the barrier, the last first
        self.search = 0
        for index, node in enumerate(order):
            node.index = index

    def run(self) -> list[Instruction]:
        for barrier in self.order:
            if barrier.is_barrier:
                self.end = barrier.index
                if self.front < self.end:
                    self._order_region()
                barrier.place()
                self._issue(barrier, _ready_at(barrier))
                self.front = self.end + 1
        for node in self.order:
            node.drop_edges()
        return self.code

    def _order_region(self) -> None:
        order = self.order
        self.loads.clear()
        for index in range(self.end - 1, self.front - 1, -1):
            if _is_load(order[index]):
                self.loads.append(order[index])
        next_search = self.front
        while self.front < self.end:
            node = order[self.front]
            if node.placed:
                self.front += 1
                continue
            ready_at = _ready_at(node)
            if self.loads and (self.front >= next_search or ready_at > self.now + _SHORT_STALL):
                next_search = self.front + _LOAD_INTERVAL
                self._pull_loads(max(ready_at, self.now + _SHORT_STALL))
            self._pull_compare(self.front + _MASK_LEAD)
            if ready_at > self.now:
                self._fill_until(ready_at)
            if not node.placed:
                node.place()
                if ready_at > self.now + _SHORT_STALL:
                    next_search = self.front  # what has arrived by then may be the address of another load
                self._issue(node, ready_at)

    def _issue(self, node: Node, ready_at: int) -> None:
        instruction = node.instruction
        opcode = instruction.opcode
        self.now = max(self.now, ready_at) + (1 if opcode.flags & MATRIX else opcode.cost)
        self.code.append(instruction)
        if node.rest is not None:
            self.code.extend(node.rest)
            self.now += len(node.rest)
        node.done_at = self.now + self._latency(instruction)

    def _latency(self, instruction: Instruction) -> int:
        """Slots between an instruction and the first that can read its result."""
        opcode = instruction.opcode
        if not instruction.defs:
            return 0
        if opcode.flags & LOADS or opcode.unit == LDS:
            return _NEAR_LATENCY if opcode.unit == LDS or opcode.unit == SMEM else _MEMORY_LATENCY
        if opcode.unit != VALU:
            return 0
        if opcode.flags & MATRIX:
            return min(opcode.cost + 2, _SHORT_STALL)
        if self.chip.generation >= 10:
            return _TRANSCENDENTAL_LATENCY if opcode.flags & TRANSCENDENTAL else _ALU_LATENCY
        return 2 if instruction.defs[-1].bank == SGPR else 1 if opcode.flags & TRANSCENDENTAL else 0

    def _pull_loads(self, deadline: int) -> None:
        """Issues the coming loads whose addresses can be had before the deadline."""
        loads = self.loads
        waiting: list[Node] = []
        while loads and len(waiting) < _LOADS_TRIED and loads[-1].index < self.front + _MEMORY_LATENCY:
            load = loads.pop()
            if load.placed:
                continue
            nodes = self._slice(load, deadline) if self._is_due(load) else None
            if nodes is None:
                waiting.append(load)
            elif not self._pull(nodes, self.limits.vgprs):
                waiting.append(load)
                break
        waiting.reverse()
        loads.extend(waiting)

    def _is_due(self, load: Node) -> bool:
        """Scalar loads return in any order, so one wait serves them all only if they go out together."""
        return load.instruction.opcode.unit != LDS or load.index <= self.front + _NEAR_LATENCY

    def _slice(self, load: Node, deadline: int) -> list[Node] | None:
        """The load and all that it still waits for, in order; None if that is too much, or too slow."""
        self.search += 1
        nodes = [load]
        for node in nodes:
            for pred in node.preds:
                if pred.placed:
                    if pred.done_at >= deadline and _feeds(pred, node):
                        return None
                elif pred.mark != self.search:
                    if len(nodes) == _SLICE_SIZE or (_is_load(pred) and _feeds(pred, node)):
                        return None
                    pred.mark = self.search
                    nodes.append(pred)
        if len(nodes) > 1:
            nodes.sort(key=_index)
        return nodes

    def _pull_compare(self, index: int) -> None:
        """Its mask is slow to arrive, and an early one takes no VGPR."""
        if index < self.end:
            node = self.order[index]
            if node.instruction.opcode.flags & COMPARE and not node.placed and _can_issue(node, self.now):
                self._pull([node], self.limits.reached)

    def _fill_until(self, time: int) -> None:
        """Issues nodes that need not wait, in place of a stall."""
        index, misses = self.front + 1, 0
        while index < self.end and self.now < time and misses < _FILLER_REACH:
            node = self.order[index]
            index += 1
            if node.placed or not _can_issue(node, self.now) or not self._pull([node], self.limits.reached):
                misses += 1

    def _pull(self, nodes: list[Node], vgprs: int) -> bool:
        """Issues the nodes now, unless the pressure would pass the limit on the way to where they were."""
        for node in nodes:
            node.change = node.place()
        peak = self._spread(nodes, False)
        if peak > vgprs:
            for node in nodes:
                node.take_back()
            return False
        self._spread(nodes, True)
        self.limits.reached = max(self.limits.reached, peak)
        for node in nodes:
            self._issue(node, _ready_at(node))
        return True

    def _spread(self, nodes: list[Node], keep: bool) -> int:
        """Adds each node's change to the nodes that it overtakes. Returns the most VGPRs at any that it raises."""
        order, sgprs = self.order, self.limits.sgprs
        peak = change = 0
        for which in range(len(nodes) - 1, -1, -1):
            change += nodes[which].change
            if change == 0 or (change < 0 and not keep):
                continue
            first = nodes[which - 1].index if which else self.front - 1
            for index in range(max(first, 0), nodes[which].index):
                overtaken = order[index]
                before = overtaken.pressure
                after = before + change
                if keep:
                    overtaken.pressure = after
                elif after & SGPR_MASK > sgprs and after & SGPR_MASK > before & SGPR_MASK:
                    return SGPR_MASK
                elif after >> VGPR_SHIFT > peak and after >> VGPR_SHIFT > before >> VGPR_SHIFT:
                    peak = after >> VGPR_SHIFT
        return peak


def _is_load(node: Node) -> bool:
    return node.instruction.opcode.flags & LOADS != 0 and node.growth > 0


def _feeds(pred: Node, node: Node) -> bool:
    """Whether the edge carries a value. Other edges only fix an order."""
    for value in node.reads:
        if value.producer is pred:
            return True
    return False


def _ready_at(node: Node) -> int:
    time = 0
    instruction = node.instruction
    reads_early = instruction.opcode.flags & MATRIX != 0 or instruction.field("dpp_ctrl", -1) >= 0
    for value in node.reads:
        producer = value.producer
        if producer is not None and producer is not node:
            done_at = producer.done_at
            if reads_early and producer.instruction.opcode.unit == VALU:
                done_at += _EARLY_READ_LATENCY
            if done_at > time:
                time = done_at
    return time


def _can_issue(node: Node, now: int) -> bool:
    for pred in node.preds:
        if not pred.placed:
            return False
    return _ready_at(node) <= now


def _index(node: Node) -> int:
    return node.index
