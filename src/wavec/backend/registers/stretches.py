"""Finds the stretches of blocks that a live word cannot miss, so that liveness steps over them at once.

A block's *stretch* goes back to an earlier block, its *top*. Each block in between leads to it, and neither they nor
it are entered from anywhere but the top and those blocks. A word that is live into the block is live all the way up.
"""

from wavec.mir.function import MachineBlock
from wavec.native import Final, final

_NOWHERE: Final = 1 << 30


def find_stretches(blocks: list[MachineBlock]) -> None:
    """Sets the tops of blocks that are numbered. A block without a stretch is its own top."""
    wave, lanes = _Graph(len(blocks)), _Graph(len(blocks))
    for block in blocks:
        block.wave_top = wave.add(block.index, block.preds)
        block.lane_top = lanes.add(block.index, block.lane_preds) if block.has_lanes else lanes.pass_over(block.index)


@final
class _Graph:
    """By block index, for the blocks that have been added."""

    def __init__(self, count: int) -> None:
        self.tops = [0] * count
        self.first_succs = [_NOWHERE] * count
        self.first_preds = [_NOWHERE] * count
        self.last_preds = [-1] * count

    def pass_over(self, index: int) -> int:
        """For a block that is not on this graph, and so is in no stretch's way."""
        self.tops[index] = self.first_succs[index] = index
        return index

    def add(self, index: int, preds: list[MachineBlock]) -> int:
        first, last = index, -1
        for pred in preds:
            first, last = min(first, pred.index), max(last, pred.index)
            if self.first_succs[pred.index] > index:
                self.first_succs[pred.index] = index
        self.first_preds[index], self.last_preds[index] = first, last
        self.tops[index] = top = self._top(index, first) if 0 <= last < index else index
        return top

    def _top(self, index: int, needed: int) -> int:
        top = index - 1
        while top > needed:
            succ = self.first_succs[top]
            if succ > index or self.last_preds[top] >= index:
                return index
            needed = min(needed, min(self.first_preds[top], succ - 1))  # a latch needs its header inside too
            top = min(top - 1, self.tops[top])
        return self.tops[top]
