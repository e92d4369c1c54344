"""An order of blocks in which lanes that part meet again as early as they can."""

from wavec.ir.values import Block

# A nested list is a cycle, with its header first. It runs until no lane is left in it.
type Region = list[Block | Region]


def nested_order(entry: Block, inside: set[Block] | None = None) -> Region:
    """The strongly connected parts in topological order, each split in turn without the edges to its header."""
    order = _reverse_postorder(entry, inside)
    unplaced = set(order[1:])
    region: Region = [entry]
    for block in order[1:]:
        if block in unplaced:
            cycle = _take_those_reaching(block, unplaced)
            region.append(nested_order(block, cycle) if len(cycle) > 1 or block in block.succs else block)
    return region


def _reverse_postorder(entry: Block, inside: set[Block] | None) -> list[Block]:
    seen, finished = {entry}, []
    stack = [(entry, iter(entry.succs))]
    while stack:
        block = next((s for s in stack[-1][1] if s not in seen and (inside is None or s in inside)), None)
        if block is None:
            finished.append(stack.pop()[0])
        else:
            seen.add(block)
            stack.append((block, iter(block.succs)))
    return finished[::-1]


def _take_those_reaching(target: Block, unplaced: set[Block]) -> set[Block]:
    found = [target]
    unplaced.remove(target)
    for block in found:
        for pred in block.preds:
            if pred in unplaced:
                unplaced.remove(pred)
                found.append(pred)
    return set(found)
