"""Moves what only one arm of a branch needs into that arm, so that waves that skip it do not compute it."""

from wavec.ir import ops
from wavec.ir.dead import has_effect
from wavec.ir.values import Block, Value
from wavec.native import final
from wavec.optimise.speculation import is_speculable
from wavec.optimise.unit import Unit


@final
class _Span:
    """Where a value's users lie in the walk of the dominator tree."""

    def __init__(self, place: int) -> None:
        self.first = place
        self.last = place


def sink_into_arms(unit: Unit) -> bool:
    blocks = unit.function.blocks
    if len(blocks) == 1:
        return False
    spans: dict[Value, _Span] = {}
    for block in blocks:
        for phi in block.phis:
            for arg, pred in zip(phi.args, block.preds):
                _record_use(spans, arg, pred)
    changed = False
    for block in reversed(blocks):
        changed = _sink_from(block, spans) or changed
    return changed


def _record_use(spans: dict[Value, _Span], value: Value, block: Block) -> None:
    if value.block is None:
        return
    span = spans.get(value)
    if span is None:
        spans[value] = _Span(block.enter)
    else:
        span.first, span.last = min(span.first, block.enter), max(span.last, block.enter)


def _sink_from(block: Block, spans: dict[Value, _Span]) -> bool:
    arms = block.succs if len(block.succs) == 2 else []
    moved: dict[Block, list[Value]] = {arm: [] for arm in arms if len(arm.preds) == 1 and arm.loop is block.loop}
    kept: list[Value] = []
    loads_may_move = True
    for value in reversed(block.values):
        home = block
        span = spans.get(value) if moved else None
        if span is not None and (is_speculable(value) or (value.op == ops.LOAD and loads_may_move)):
            for arm in moved:
                if arm.enter <= span.first and span.last < arm.leave and not has_effect(value):
                    home = arm
        loads_may_move = loads_may_move and (value.op >= ops.JUMP or not has_effect(value))
        value.block = home
        (kept if home is block else moved[home]).append(value)
        for arg in value.args:
            _record_use(spans, arg, home)
    if len(kept) == len(block.values):
        return False
    block.values = kept[::-1]
    for arm, values in moved.items():
        arm.values = values[::-1] + arm.values
    return True
