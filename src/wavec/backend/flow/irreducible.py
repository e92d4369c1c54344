"""Gives each cycle with several entries one header, which sends every lane on to the entry that it wanted.

No block is duplicated, so convergent operations stay as they are.
"""

from wavec.ir import ops
from wavec.ir.edit import add_phi, branch, gather_edges, jump, link, new_block
from wavec.ir.graph import analyse
from wavec.ir.module import Function
from wavec.ir.types import I1, I32
from wavec.ir.values import Block, Value, constant, undef


def make_reducible(function: Function) -> None:
    """Takes an analysed function, and leaves it analysed."""
    while True:
        entries = _entries_of_a_cycle(function)
        if not entries:
            return
        _add_header(function, entries)
        analyse(function)


def _entries_of_a_cycle(function: Function) -> list[Block]:
    for block in function.blocks:
        for pred in block.preds:
            if pred.index >= block.index and not block.dominates(pred):
                cycle = _reached(block, True) & _reached(block, False)
                return [each for each in function.blocks if each in cycle and not cycle.issuperset(each.preds)]
    return []


def _reached(start: Block, forward: bool) -> set[Block]:
    """The blocks on paths from or to `start` that stay below its dominator."""
    top = start.dominator
    assert top is not None
    seen, work = {start}, [start]
    while work:
        block = work.pop()
        for other in block.succs if forward else block.preds:
            if other not in seen and other is not top and top.dominates(other):
                seen.add(other)
                work.append(other)
    return seen


def _add_header(function: Function, entries: list[Block]) -> None:
    header = new_block(function)
    wanted = add_phi(header, I32, [], entries[0].values[-1].position)
    # An entry's own back edges may carry values that it alone dominates, so they stay.
    places = [[place for place, pred in enumerate(entry.preds) if not entry.dominates(pred)] for entry in entries]
    for number, entry in enumerate(entries):
        for place in places[number]:
            middle = gather_edges(function, entry, [place])
            middle.succs = []
            link(middle, header)
            wanted.args.append(constant(I32, number))

    test = header
    for number, entry in enumerate(entries):
        kept = [place for place in range(len(entry.preds)) if place not in places[number]]
        for phi in entry.phis:
            moved = iter([phi.args[place] for place in places[number]])
            args = [next(moved) if choice.imm == number else undef(phi.type) for choice in wanted.args]
            phi.args = [phi.args[place] for place in kept] + [add_phi(header, phi.type, args, phi.position)]
        entry.preds = [entry.preds[place] for place in kept]
        if entry is entries[-1]:
            jump(test, entry, wanted.position)
        else:
            following = new_block(function)
            is_wanted = Value(ops.EQ, I1, [wanted, constant(I32, number)], 0, 0, wanted.position)
            branch(test, test.append(is_wanted), entry, following)
            test = following
