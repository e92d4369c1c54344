"""Puts variables that are assigned in several blocks into SSA form."""

from wavec.ir.edit import add_phi
from wavec.ir.graph import analyse
from wavec.ir.module import Function
from wavec.ir.types import Type
from wavec.ir.values import Block, Value, undef
from wavec.native import final


@final
class Variable:
    def __init__(self, type: Type) -> None:
        self.type = type
        self.last: dict[Block, Value] = {}  # what it holds at the end of each block that assigns it
        self.first: dict[Block, Value] = {}  # stand-ins for what it holds at the start of a block
        self.current = undef(type)

    def read(self, block: Block) -> Value:
        """Its latest value in the block. That may be a stand-in until `resolve_variables` has run."""
        value = self.last.get(block) or self.first.get(block)
        if value is None:
            value = self.first[block] = undef(self.type)
        return value

    def write(self, block: Block, value: Value) -> None:
        self.last[block] = value


@final
class _Events:
    """What happens to the variables in one block."""

    def __init__(self, block: Block) -> None:
        self.block = block
        self.frontier: list[Block] = []
        self.phis: list[tuple[Variable, Value]] = []
        self.reads: list[tuple[Variable, Value]] = []
        self.writes: list[tuple[Variable, Value]] = []


def resolve_variables(function: Function, variables: list[Variable]) -> None:
    """Add phis and forward each stand-in. The function must be analysed; the caller applies the forwards."""
    events = [_Events(block) for block in function.blocks]
    _find_frontiers(events)
    for variable in variables:
        if variable.first:
            for block, value in variable.first.items():
                events[block.index].reads.append((variable, value))
            for block, value in variable.last.items():
                events[block.index].writes.append((variable, value))
            _place_phis(variable, events)
    _rename(events)


def _find_frontiers(events: list[_Events]) -> None:
    for each in events:
        join = each.block
        for pred in join.preds if len(join.preds) > 1 else []:
            runner: Block | None = pred
            while runner is not None and runner is not join.dominator:
                frontier = events[runner.index].frontier
                if frontier and frontier[-1] is join:
                    break
                frontier.append(join)
                runner = runner.dominator


def _place_phis(variable: Variable, events: list[_Events]) -> None:
    work = list(variable.last)
    while work:
        for join in events[work.pop().index].frontier:
            phis = events[join.index].phis
            if not phis or phis[-1][0] is not variable:
                args = [variable.current] * len(join.preds)
                phis.append((variable, add_phi(join, variable.type, args, join.values[0].position)))
                work.append(join)


def _rename(events: list[_Events]) -> None:
    preorder = events.copy()
    for each in events:
        preorder[each.block.enter] = each
    hidden: list[tuple[int, Variable, Value]] = []  # older values, each with the end of the subtree that hides it
    for each in preorder:
        block = each.block
        while hidden and hidden[-1][0] <= block.enter:
            _, variable, value = hidden.pop()
            variable.current = value
        for variable, value in each.phis:
            hidden.append((block.leave, variable, variable.current))
            variable.current = value
        for variable, value in each.reads:
            value.forward = variable.current.resolved()
        for variable, value in each.writes:
            hidden.append((block.leave, variable, variable.current))
            variable.current = value
        for succ in block.succs:
            _fill_phis(events[succ.index], block)


def _fill_phis(join: _Events, pred: Block) -> None:
    if join.phis:
        for place, each in enumerate(join.block.preds):
            if each is pred:
                for variable, phi in join.phis:
                    phi.args[place] = variable.current


@final
class Duplicates:
    """Records which blocks now have several versions, and then gives each use the version that reaches it."""

    def __init__(self) -> None:
        self.versions: dict[Block, list[tuple[Block, dict[Value, Value]]]] = {}
        self.variables: dict[Value, Variable] = {}

    def add(self, original: Block, version: Block, mapping: dict[Value, Value]) -> None:
        """If the original stays in use, it is one of its own versions."""
        self.versions.setdefault(original, []).append((version, mapping))

    def repair(self, function: Function) -> None:
        analyse(function)
        for block in function.blocks:
            for phi in block.phis:
                for place in range(len(phi.args)):
                    self._redirect(phi, place, block.preds[place])
            for value in block.values:
                for place in range(len(value.args)):
                    self._redirect(value, place, block)
        resolve_variables(function, list(self.variables.values()))
        function.apply_forwards()

    def _redirect(self, user: Value, place: int, block: Block) -> None:
        original = user.args[place]
        home = original.block
        if home is None or home is block or home not in self.versions:
            return
        variable = self.variables.get(original)
        if variable is None:
            variable = self.variables[original] = Variable(original.type)
            for version, mapping in self.versions[home]:
                if version.index >= 0:
                    variable.write(version, mapping.get(original, original))
        user.args[place] = variable.read(block)
