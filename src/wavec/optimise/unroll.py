"""Unrolls innermost loops whose trip counts are known."""

from wavec.ir import ops, types
from wavec.ir.copy import copy_blocks
from wavec.ir.edit import copy_edge, keep_only_edge, remove_pred
from wavec.ir.module import Function
from wavec.ir.offsets import signed
from wavec.ir.ssa import Duplicates
from wavec.ir.values import Block, Loop, Value, constant
from wavec.native import Final, final
from wavec.optimise.loops import (
    Induction,
    add_preheaders,
    back_edge,
    blocks_of,
    count_trips,
    find_induction,
    innermost_loops,
)
from wavec.optimise.speculation import FORBIDDEN, cost
from wavec.optimise.unit import Unit

# Budgets, in machine instructions for all copies together.
_FULL_BUDGET: Final = 400
_ARRAY_BUDGET: Final = 3000  # constant indices let a private array live in registers
_PARTIAL_BUDGET: Final = 256
_MAX_FACTOR: Final = 16
_MAX_CARRIED_WORDS: Final = 64  # beyond this, overlapping trips would spill
_MAX_FUNCTION_VALUES: Final = 50_000


def unroll_fully(unit: Unit) -> bool:
    function = unit.function
    add_preheaders(function)
    room = _MAX_FUNCTION_VALUES - sum([len(block.values) for block in function.blocks])
    plans: list[_Unrolling] = []
    for loop in innermost_loops(function):
        trips, blocks = count_trips(loop), blocks_of(function, loop)
        growth = trips * sum([len(block.values) for block in blocks])
        budget = _ARRAY_BUDGET if _indexes_private_array(blocks) else _FULL_BUDGET
        if trips == 1 or (trips and trips * _body_cost(blocks) <= budget and growth <= room):
            room -= growth
            plans.append(_Unrolling(function, loop, trips, 0))
    return _carry_out(function, plans)


def unroll_partly(unit: Unit) -> bool:
    """The trips that the factor leaves over are peeled off in front."""
    function = unit.function
    add_preheaders(function)
    plans: list[_Unrolling] = []
    for loop in innermost_loops(function):
        trips = count_trips(loop)
        most = min(_MAX_FACTOR, trips // 2, _PARTIAL_BUDGET // _body_cost(blocks_of(function, loop)))
        if most >= 2 and sum([phi.type.words for phi in loop.header.phis]) <= _MAX_CARRIED_WORDS:
            factor = _best_factor(trips, most)
            plans.append(_Unrolling(function, loop, trips % factor, factor))
    return _carry_out(function, plans)


def _best_factor(trips: int, most: int) -> int:
    best = most
    for factor in range(most - 1, max(1, most // 2 - 1), -1):
        if trips % factor < trips % best:
            best = factor
    return best


def _body_cost(blocks: list[Block]) -> int:
    total = 1
    for block in blocks:
        for value in block.values:
            total += FORBIDDEN if value.op == ops.ASM or value.op == ops.ALLOCA or value.op == ops.CALL else cost(value)
    return total


def _indexes_private_array(blocks: list[Block]) -> bool:
    for block in blocks:
        for value in block.values:
            if value.op == ops.PTRADD and value.type.space == types.PRIVATE and value.args[1].op != ops.CONST:
                return True
    return False


def _carry_out(function: Function, plans: list[_Unrolling]) -> bool:
    duplicates = Duplicates()
    for plan in plans:
        plan.run(duplicates)
    if plans:
        duplicates.repair(function)
    return bool(plans)


@final
class _Copy:
    def __init__(self, blocks: list[Block]) -> None:
        self.values: dict[Value, Value] = {}
        self.blocks: dict[Block, Block] = {}
        self.header = copy_blocks(blocks, self.values, self.blocks)[0]


def _count_from_first(counter: Induction, copies: list[_Copy]) -> None:
    """Each copy adds its own constant to the first one's counter, so that no chain of sums forms."""
    type, step = counter.phi.type, signed(counter.step)
    for index, copy in enumerate(copies):
        increment, distance = copy.values[counter.increment], (index + 1) * step
        increment.args = [copies[0].values[counter.phi], constant(type, distance)]
        if abs(distance) > type.mask >> 1:
            increment.flags = 0


@final
class _Unrolling:
    """Replaces a loop by `straight` copies in a row, and then a loop of `factor` copies if that is not 0."""

    def __init__(self, function: Function, loop: Loop, straight: int, factor: int) -> None:
        self.function = function
        self.loop = loop
        self.blocks = blocks_of(function, loop)
        self.back = back_edge(loop)
        self.latch = loop.header.preds[self.back]
        self.straight = straight
        self.factor = factor

    def run(self, duplicates: Duplicates) -> None:
        header = self.loop.header
        copies = [_Copy(self.blocks) for _ in range(self.straight + self.factor)]
        back_side = self.latch.succs.index(header)
        for copy in copies:
            self._add(copy, duplicates)
            if copy is not copies[-1] or not self.factor:
                keep_only_edge(copy.blocks[self.latch], 1 - back_side if copy is copies[-1] else back_side)
        entry = header.preds[1 - self.back]
        entry.succs[entry.succs.index(header)] = copies[0].header
        for index, copy in enumerate(copies):
            if index < len(copies) - 1 or self.factor:
                remove_pred(copy.header, copy.blocks[self.latch])
            if index > 0:
                remove_pred(copy.header, entry)
        for index in range(1, len(copies)):
            self._link(copies[index - 1], copies[index])
        if self.factor:
            self._link(copies[-1], copies[self.straight])
        for phi in header.phis:
            counter = find_induction(phi, self.loop)
            if counter is not None and counter.step.op == ops.CONST:
                _count_from_first(counter, copies[: self.straight])
                _count_from_first(counter, copies[self.straight :])
        remove_pred(header, entry)

    def _add(self, copy: _Copy, duplicates: Duplicates) -> None:
        for block, version in copy.blocks.items():
            self.function.blocks.append(version)
            duplicates.add(block, version, copy.values)
            for succ in block.succs:
                if succ not in copy.blocks:
                    copy_edge(succ, block, version, copy.values)

    def _link(self, source: _Copy, target: _Copy) -> None:
        """Lead the back edge of one copy to the header of another."""
        latch = source.blocks[self.latch]
        latch.succs[latch.succs.index(source.header)] = target.header
        target.header.preds.append(latch)
        for phi in self.loop.header.phis:
            carried = phi.args[self.loop.header.preds.index(self.latch)]
            target.values[phi].args.append(source.values.get(carried, carried))
