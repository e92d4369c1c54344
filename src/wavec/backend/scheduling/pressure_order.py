"""An order of a block's nodes that keeps few values live: make each value late, and use it up early."""

from wavec.backend.scheduling.dependences import NO_NODES, Node, with_node
from wavec.native import final


def order_for_pressure(nodes: list[Node], level_by_level: bool) -> list[Node]:
    """Follows the given order, but puts off whatever would raise the pressure until another node needs it.

    `level_by_level` advances all chains in step instead, which suits chains that share their inputs.
    """
    _link_forwards(nodes)
    orderer = _Orderer()
    first = 0
    for node in nodes:
        if node.is_barrier:
            region = nodes[first : node.index]
            orderer.order_region(_by_height(region) if level_by_level else region, node.index)
            node.place()
            orderer.order.append(node)
            first = node.index + 1
    for node in nodes:
        node.take_back()
        node.users = NO_NODES
        for value in node.reads:
            value.readers = NO_NODES
    return orderer.order


def _link_forwards(nodes: list[Node]) -> None:
    for node in nodes:
        for value in node.reads:
            if value.unread > 1 and value.weight:
                value.readers = with_node(value.readers, node)
            if value.producer is not None:
                value.producer.users = with_node(value.producer.users, node)


def _by_height(region: list[Node]) -> list[Node]:
    """The nodes with the longest chain of dependents first."""
    if not region:
        return region
    first = region[0].index
    heights = [0] * len(region)
    for node in reversed(region):
        for pred in node.preds:
            if pred.index >= first:
                heights[pred.index - first] = max(heights[pred.index - first], heights[node.index - first] + 1)
    levels: list[list[Node]] = [[] for _ in range(max(heights) + 1)]
    for node in region:
        levels[heights[node.index - first]].append(node)
    return [node for level in reversed(levels) for node in level]


@final
class _Orderer:
    def __init__(self) -> None:
        self.order: list[Node] = []
        self.stack: list[Node] = []
        self.work: list[Node] = []
        self.end = 0  # the index of the barrier that ends the region

    def order_region(self, nodes: list[Node], end: int) -> None:
        self.end = end
        for node in nodes:
            if not node.placed and not _raises_pressure(node):
                self._place_with_preds(node)
        for node in nodes:
            if not node.placed:
                self._place_with_preds(node)

    def _place_with_preds(self, goal: Node) -> None:
        stack = self.stack
        stack.append(goal)
        while stack:
            node = stack[-1]
            depth = len(stack)
            if not node.placed:
                for pred in reversed(node.preds):
                    if not pred.placed:
                        stack.append(pred)
            if len(stack) == depth:
                stack.pop()
                self._place_and_use_up(node)

    def _place_and_use_up(self, first: Node) -> None:
        """Also places each node that has thereby become ready, or a last reader, if it frees what it takes."""
        if not first.placed:
            self._place(first)
        while self.work:
            node = self.work.pop()
            if not node.placed and self._is_free(node):
                self._place(node)

    def _place(self, node: Node) -> None:
        node.place()
        self.order.append(node)
        for value in node.reads:
            if value.unread == 1:
                for reader in value.readers:
                    if not reader.placed:
                        self.work.append(reader)
        for user in reversed(node.users):
            self.work.append(user)

    def _is_free(self, node: Node) -> bool:
        if node.index >= self.end or node.net_growth() > 0:
            return False
        for pred in node.preds:
            if not pred.placed:
                return False
        return True


def _raises_pressure(node: Node) -> bool:
    """Sources that have themselves been put off take no registers yet, so reading them frees none."""
    growth = node.growth
    for value in node.reads:
        if value.unread == 1 and (value.producer is None or value.producer.placed):
            growth -= value.weight
    return growth > 0
