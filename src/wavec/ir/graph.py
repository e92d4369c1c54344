"""Block order, dominance and loops."""

from wavec.ir.module import Function
from wavec.ir.values import Block, Loop


def analyse(function: Function) -> None:
    """Drop unreachable blocks, order the rest, and set their index, dominator and loop.

    The order is a walk of the dominator tree in which every loop stays together. If the graph is reducible,
    only back edges go backward in it.
    """
    blocks = _reverse_postorder(function.blocks)
    if len(blocks) < len(function.blocks):
        for block in blocks:
            _drop_unreachable_preds(block)
    _find_dominators(blocks)
    preorder = _dominator_preorder(blocks)
    if _find_loops(blocks):
        function.blocks, function.loops = _keep_loops_together(preorder)
    else:
        function.blocks, function.loops = preorder, []
    for index, block in enumerate(function.blocks):
        block.index = index


def _reverse_postorder(blocks: list[Block]) -> list[Block]:
    """The reachable blocks, each with its place in `index`. The others get -1."""
    for block in blocks:
        block.index = -1
        block.enter = len(block.succs)  # the edges left to follow
    order: list[Block] = []
    stack = [blocks[0]]
    blocks[0].index = 0
    while stack:
        block = stack[-1]
        if block.enter == 0:
            order.append(stack.pop())
            continue
        block.enter -= 1
        succ = block.succs[block.enter]
        if succ.index < 0:
            succ.index = 0
            stack.append(succ)
    order.reverse()
    for index, block in enumerate(order):
        block.index = index
        block.dominator = None
        block.loop = None
    return order


def _drop_unreachable_preds(block: Block) -> None:
    kept = [index for index, pred in enumerate(block.preds) if pred.index >= 0]
    if len(kept) < len(block.preds):
        block.preds = [block.preds[index] for index in kept]
        for phi in block.phis:
            phi.args = [phi.args[index] for index in kept]


def _find_dominators(blocks: list[Block]) -> None:
    parents = [-1] * len(blocks)
    parents[0] = 0
    changed = True
    while changed:
        changed = False
        for index in range(1, len(blocks)):
            common = _common_parent(parents, blocks[index].preds)
            if common != parents[index]:
                parents[index] = common
                changed = True
    for index in range(1, len(blocks)):
        blocks[index].dominator = blocks[parents[index]]


def _common_parent(parents: list[int], preds: list[Block]) -> int:
    if len(preds) > 2:  # latest first, so that a long chain of edges into one block is climbed once
        preds = sorted(preds, key=lambda pred: -pred.index)
    common = -1
    for pred in preds:
        if parents[pred.index] >= 0:
            common = pred.index if common < 0 else _common_ancestor(parents, common, pred.index)
    return common


def _common_ancestor(parents: list[int], first: int, second: int) -> int:
    while first != second:
        if first > second:
            first = parents[first]
        else:
            second = parents[second]
    return first


def _dominator_preorder(blocks: list[Block]) -> list[Block]:
    sizes = [1] * len(blocks)
    for block in reversed(blocks):
        if block.dominator is not None:
            sizes[block.dominator.index] += sizes[block.index]
    preorder = blocks.copy()
    for block in blocks:
        parent = block.dominator
        block.enter = 0 if parent is None else parent.leave
        block.leave = block.enter + 1  # grows as its children are placed
        if parent is not None:
            parent.leave += sizes[block.index]
        preorder[block.enter] = block
    return preorder


def _find_loops(blocks: list[Block]) -> bool:
    found = False
    for header in reversed(blocks):
        work = [pred for pred in header.preds if header.dominates(pred)]
        if not work:
            continue
        found = True
        loop = header.loop = Loop(header)
        while work:
            block = work.pop()
            inner = block.loop
            if inner is None:
                block.loop = loop
                work.extend(block.preds)
                continue
            while inner.parent is not None:
                inner = inner.parent
            if inner is not loop:
                inner.parent = loop
                work.extend(inner.header.preds)
    return found


def _keep_loops_together(preorder: list[Block]) -> tuple[list[Block], list[Loop]]:
    loops = [block.loop for block in preorder if block.loop is not None and block.loop.header is block]
    sizes = [0] * len(preorder)
    for block in preorder:
        if block.loop is not None:
            sizes[block.loop.header.index] += 1
    for inner in reversed(loops):
        if inner.parent is not None:
            sizes[inner.parent.header.index] += sizes[inner.header.index]

    order = preorder.copy()
    end = 0
    for block in preorder:
        loop = block.loop
        is_header = loop is not None and loop.header is block
        outer = loop.parent if loop is not None and is_header else loop
        size = sizes[block.index] if is_header else 1
        if outer is None:
            place, end = end, end + size
        else:
            place, outer.end = outer.end, outer.end + size
        order[place] = block
        if loop is not None and is_header:
            loop.end = place + 1  # grows as its blocks are placed
            loop.depth = 1 if outer is None else outer.depth + 1
    return order, loops
