"""Gives the control-flow graph the shape that the back end needs.

Afterwards there are no switches and no irreducible regions. There is at most one exit, which every block can reach.
Each loop has one entering edge and one back edge. The targets of a branch have no other predecessor, and no phis.
"""

from wavec.backend.flow.irreducible import make_reducible
from wavec.ir import ops
from wavec.ir.edit import add_phi, gather_edges, jump, link, new_block, place_of
from wavec.ir.graph import analyse
from wavec.ir.module import Function
from wavec.ir.types import I1, VOID
from wavec.ir.values import Block, Value, constant, undef


def normalise(function: Function) -> None:
    if len(function.blocks) == 1 and function.blocks[0].values[-1].op == ops.RETURN:
        analyse(function)
        return
    for block in function.blocks.copy():
        if block.values[-1].op == ops.SWITCH:
            _lower_switch(function, block)
    analyse(function)
    make_reducible(function)
    count = len(function.blocks)
    for loop in function.loops:
        _gather_loop_edges(function, loop.header)
    if len(function.blocks) > count:
        analyse(function)
    _unify_exits(function)
    had_lone_phis = False
    for block in function.blocks.copy():
        if len(block.preds) > 1:
            _split_edges_into(function, block)
        elif block.phis:
            had_lone_phis = True
            for phi in block.phis:
                phi.forward = phi.args[0]
    if had_lone_phis:
        function.apply_forwards()
    analyse(function)


def bare_edge(block: Block) -> Block | None:
    """A branch target in the same loop that only jumps on. It vanishes if its phis' sources are made in `block`."""
    for succ in reversed(block.succs):
        if len(block.succs) == 2 and succ.loop is block.loop and len(succ.values) == 1 and len(succ.succs) == 1:
            return succ
    return None


def _lower_switch(function: Function, block: Block) -> None:
    """One test for each target, of all the cases that go there."""
    switch = block.values.pop()
    cases: dict[Block, list[Value]] = {block.succs[0]: []}
    for index in range(1, len(block.succs)):
        cases.setdefault(block.succs[index], []).append(switch.args[index])
    default, block.succs = block.succs[0], []
    sources: dict[Block, Block] = {}
    current = block
    for target, values in cases.items():
        if target is not default:
            following = new_block(function)
            current.append(Value(ops.BRANCH, VOID, [_is_any_of(current, switch, values)], 0, 0, switch.position))
            current.succs.append(target)
            link(current, following)
            sources[target], current = current, following
    current.append(Value(ops.JUMP, VOID, [], 0, 0, switch.position))
    current.succs.append(default)
    sources[default] = current
    for target, source in sources.items():
        first = place_of(block, target)
        kept = [place for place, pred in enumerate(target.preds) if pred is not block or place == first]
        target.preds[first] = source
        target.preds = [target.preds[place] for place in kept]
        for phi in target.phis:
            phi.args = [phi.args[place] for place in kept]


def _is_any_of(block: Block, switch: Value, cases: list[Value]) -> Value:
    tests = [block.append(Value(ops.EQ, I1, [switch.args[0], case], 0, 0, switch.position)) for case in cases]
    result = tests[0]
    for test in tests[1:]:
        result = block.append(Value(ops.OR, I1, [result, test], 0, 0, switch.position))
    return result


def _gather_loop_edges(function: Function, header: Block) -> None:
    backward = [pred for pred in header.preds if header.dominates(pred)]
    forward = [pred for pred in header.preds if not header.dominates(pred)]
    for preds in (backward, forward):
        if len(preds) > 1:
            chosen = set(preds)
            gather_edges(function, header, [place for place, pred in enumerate(header.preds) if pred in chosen])


def _unify_exits(function: Function) -> None:
    exits = [block for block in function.blocks if not block.succs]
    endless = _latches_of_endless_loops(function)
    if len(exits) == 1 and not endless and exits[0].values[-1].op == ops.RETURN:
        return
    position = exits[0].values[-1].position if exits else function.position
    common = new_block(function)
    results: list[Value] = []
    for block in exits:
        last = block.values.pop()
        results.append(last.args[0] if last.args else undef(function.result))
        jump(block, common, position)
    for latch in endless:  # an exit that is never taken keeps the common one last
        header = latch.succs[0] if latch.succs[0].dominates(latch) else latch.succs[1]
        middle = gather_edges(function, header, [place_of(latch, header)])
        middle.values.pop()
        middle.append(Value(ops.BRANCH, VOID, [constant(I1, 1)], 0, 0, position))
        link(middle, common)
        results.append(undef(function.result))
    args = [] if function.result is VOID else [add_phi(common, function.result, results, position)]
    common.append(Value(ops.RETURN, VOID, args, 0, 0, position))


def _latches_of_endless_loops(function: Function) -> list[Block]:
    latches: list[Block] = []
    for loop in function.loops:
        members = function.blocks[loop.header.index : loop.end]
        if all(loop.contains(succ) for block in members for succ in block.succs):
            latches.extend([pred for pred in loop.header.preds if loop.contains(pred)])
    return latches


def _split_edges_into(function: Function, block: Block) -> None:
    for place in range(len(block.preds)):
        if len(block.preds[place].succs) > 1:
            gather_edges(function, block, [place])
        block.preds[place].place = place
