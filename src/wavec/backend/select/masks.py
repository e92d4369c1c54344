"""Where each block's exec mask comes from."""

from wavec.backend.flow.divergence import Route, divergent_loop_left
from wavec.ir import ops
from wavec.ir.module import Function
from wavec.ir.values import DIVERGENT, Block
from wavec.native import Final, final

KEPT: Final = 0  # the wave arrives with it
NEAR_SIDE: Final = 1  # the lanes that take the first side of a divergent branch
FAR_SIDE: Final = 2  # the rest of the lanes that reached the branch
RESTORED: Final = 3  # all the lanes of an earlier block arrive, so its mask serves
PARKED: Final = 4  # collected as lanes arrive
IGNORED: Final = 5  # nothing here depends on it

_MAX_UNSKIPPED: Final = 6  # instructions that cost less than a branch around them


@final
class MaskPlan:
    """By block index."""

    def __init__(self, function: Function, route: Route) -> None:
        count = len(function.blocks)
        self.route = route
        self.source = [KEPT] * count
        self.anchor = list(range(count))  # the first block with the same mask
        self.saves = [False] * count  # a later block needs its mask
        crossing: list[tuple[int, int]] = []  # the edges from before a block to after it
        for block in function.blocks:
            while crossing and crossing[-1][1] <= block.index:
                crossing.pop()
            self.source[block.index] = self._source_of(function, block, crossing[-1][0] if crossing else -1)
            crossing.extend([(block.index, succ.index) for succ in block.succs])

    def _source_of(self, function: Function, block: Block, last_bypass: int) -> int:
        parent = block.dominator
        if parent is None:
            return KEPT
        is_side = len(block.preds) == 1 and parent.values[-1].op == ops.BRANCH and parent.values[-1].level == DIVERGENT
        if not self.route.gathers[block.index]:
            return NEAR_SIDE if is_side else KEPT
        if function.is_kernel and not block.succs and len(block.values) == 1:
            return IGNORED
        if is_side and divergent_loop_left(parent, block) is None:
            self.saves[self.anchor[parent.index]] = True
            return FAR_SIDE
        while parent.loop is not None and not parent.loop.contains(block):
            parent = parent.loop.header.dominator
            assert parent is not None
        if last_bypass >= parent.index:
            return PARKED
        self.anchor[block.index] = self.anchor[parent.index]
        self.saves[self.anchor[block.index]] = True
        if not block.phis:
            self._ignore_empty_side(function.blocks[block.index - 1], block)
        return RESTORED

    def _ignore_empty_side(self, side: Block, join: Block) -> None:
        """With no phi to feed, the missing `else` of an `if` needs no mask, and does not keep the condition live."""
        if self.source[side.index] == FAR_SIDE and len(side.values) == 1 and side.succs == [join]:
            self.source[side.index] = IGNORED

    def is_skipped_when_empty(self, block: Block) -> bool:
        if self.source[block.index] in (KEPT, RESTORED, IGNORED) or not self.route.waiting[block.index]:
            return False
        if len(block.succs) != 1 or not self.route.gathers[block.succs[0].index]:
            return True
        if len(block.values) > _MAX_UNSKIPPED + 1 or any(value.op >= ops.LOAD for value in block.values[:-1]):
            return True
        # Nothing may set a uniform phi on behalf of no lanes.
        return not self.route.mixes[block.succs[0].index] and bool(block.succs[0].phis)
