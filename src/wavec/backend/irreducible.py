"""Gives each cycle with several entries one header, which sends every lane on to the entry that it wanted.

No block is duplicated, so convergent operations stay as they are.
"""

from __future__ import annotations

from wavec.ir import ops
from wavec.ir.edit import add_phi, branch, gather_edges, link, new_block
from wavec.ir.graph import analyse
from wavec.ir.module import Function
from wavec.ir.types import I1, I32, VOID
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
    first_places: list[int] = []
    for number, entry in enumerate(entries):
        # An entry's own back edges may carry values that it alone dominates, so they stay.
        places = [place for place, pred in enumerate(entry.preds) if not entry.dominates(pred)]
        middle = gather_edges(function, entry, places)
        middle.succs = []
        link(middle, header)
        wanted.args.append(constant(I32, number))
        for phi in entry.phis:
            args = [phi.args[places[0]] if other is entry else undef(phi.type) for other in entries]
            phi.args[places[0]] = add_phi(header, phi.type, args, phi.position)
        first_places.append(places[0])
    test = header
    for number, entry in enumerate(entries):
        following = new_block(function)
        edge = test if entry is entries[-1] else new_block(function)
        if edge is not test:
            condition = test.append(Value(ops.EQ, I1, [wanted, constant(I32, number)], 0, 0, wanted.position))
            branch(test, condition, edge, following)
        edge.append(Value(ops.JUMP, VOID, [], 0, 0, wanted.position))
        edge.succs.append(entry)
        entry.preds[first_places[number]] = edge
        test = following
