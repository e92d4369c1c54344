"""Edits to a control-flow graph that keep edges and phis in step. Run `graph.analyse` afterwards."""

from wavec.ir import ops
from wavec.ir.module import Function
from wavec.ir.types import VOID, Type
from wavec.ir.values import Block, Value


def new_block(function: Function, name: str = "") -> Block:
    block = Block(name)
    function.blocks.append(block)
    return block


def place_of(pred: Block, block: Block) -> int:
    """As `block.preds.index(pred)`, which is many times slower to pass the others."""
    for place, each in enumerate(block.preds):
        if each is pred:
            return place
    raise ValueError(f"{pred} is no predecessor of {block}")


def link(source: Block, target: Block) -> None:
    """Add an edge. The caller extends the target's phis."""
    source.succs.append(target)
    target.preds.append(source)


def jump(source: Block, target: Block, position: int = 0) -> None:
    source.append(Value(ops.JUMP, VOID, [], 0, 0, position))
    link(source, target)


def branch(source: Block, condition: Value, if_true: Block, if_false: Block) -> None:
    source.append(Value(ops.BRANCH, VOID, [condition], 0, 0, condition.position))
    link(source, if_true)
    link(source, if_false)


def add_phi(block: Block, type: Type, args: list[Value], position: int = 0) -> Value:
    return block.append(Value(ops.PHI, type, args, 0, 0, position))


def gather_edges(function: Function, target: Block, places: list[int]) -> Block:
    """Send the edges at these `places` of `target.preds` through one new block, which takes the first one's place."""
    middle = new_block(function)
    middle.append(Value(ops.JUMP, VOID, [], 0, 0, target.values[-1].position))
    middle.succs.append(target)
    for place in places:
        pred = target.preds[place]
        pred.succs[pred.succs.index(target)] = middle
        middle.preds.append(pred)
    target.preds[places[0]] = middle
    if len(places) > 1:
        dropped = set(places[1:])
        kept = [place for place in range(len(target.preds)) if place not in dropped]
        target.preds = [target.preds[place] for place in kept]
        for phi in target.phis:
            args = [phi.args[place] for place in places]
            if any(arg is not args[0] for arg in args):
                phi.args[places[0]] = add_phi(middle, phi.type, args, phi.position)
            phi.args = [phi.args[place] for place in kept]
    return middle


def split_block(function: Function, block: Block, index: int) -> Block:
    """Move the values from `index` on, and the outgoing edges, to a new block. The old one is left open."""
    rest = new_block(function)
    for value in block.values[index:]:
        rest.append(value)
    del block.values[index:]
    rest.succs, block.succs = block.succs, []
    for succ in rest.succs:
        succ.preds[place_of(block, succ)] = rest
    return rest


def remove_pred(block: Block, pred: Block) -> None:
    """Forget one edge at its end. The caller changes `pred.succs`."""
    place = place_of(pred, block)
    del block.preds[place]
    for phi in block.phis:
        del phi.args[place]


def keep_only_edge(block: Block, kept: int) -> None:
    """Make the block's terminator a jump to `block.succs[kept]`."""
    target = block.succs.pop(kept)
    for succ in block.succs:
        remove_pred(succ, block)
    block.succs = [target]
    terminator = block.values[-1]
    terminator.op, terminator.args = ops.JUMP, []


def copy_edge(target: Block, pred: Block, new_pred: Block, mapping: dict[Value, Value]) -> None:
    """Give `target` an edge from `new_pred` that carries what the one from `pred` does, mapped."""
    place = place_of(pred, target)
    target.preds.append(new_pred)
    for phi in target.phis:
        phi.args.append(mapping.get(phi.args[place], phi.args[place]))
