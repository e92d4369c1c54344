"""Why each value is divergent, worked out afterwards from the levels that the analysis leaves."""

from collections import defaultdict, deque
from typing import NamedTuple

from wavec.backend.flow.divergence import Route, divergent_loop_left
from wavec.ir import ops, types
from wavec.ir.module import Function
from wavec.ir.values import DIVERGENT, Block, Value

_ORIGINS = {
    ops.ARGUMENT: "it is an argument that is passed in a VGPR",
    ops.ATOMIC: "each lane's atomic gets its own answer",
    ops.CMPXCHG: "each lane's atomic gets its own answer",
    ops.CALL: "a call returns its result in VGPRs",
    ops.ASM: "the inline assembly has a result in a VGPR or a lane mask",
    ops.ALLOCA: "it is an address in each lane's own stack",
}
_USES = {ops.BRANCH: "its condition is divergent", ops.LOAD: "its address is divergent"}


class Reason(NamedTuple):
    text: str
    cause: Value | None = None  # the divergent value that the text speaks of, if there is one


def find_reasons(function: Function, route: Route) -> dict[Value, Reason]:
    """Following causes from any value ends at one that is divergent of itself, by a shortest way."""
    reasons: dict[Value, Reason] = {}
    effects: dict[Value, list[tuple[Value, str]]] = defaultdict(list)
    for value in values_of(function):
        if value.level != DIVERGENT:
            continue
        origin = _origin(value)
        causes = [] if origin else _causes(value, function, route)
        if not causes:
            reasons[value] = Reason(origin or _ORIGINS.get(value.op) or f"llvm.{value.text} depends on the lane")
        for cause, text in causes:
            effects[cause].append((value, text))
    work = deque(reasons)
    while work:
        cause = work.popleft()
        for value, text in effects[cause]:
            if value not in reasons:
                reasons[value] = Reason(text, cause)
                work.append(value)
    return reasons


def values_of(function: Function) -> list[Value]:
    """Those that have a result, and the branches."""
    values = [value for block in function.blocks for value in block.phis + block.values]
    return function.arguments + [value for value in values if value.type is not types.VOID or value.op == ops.BRANCH]


def _origin(value: Value) -> str:
    if value.op == ops.INTRINSIC and value.text.startswith(("amdgcn.workitem.id", "amdgcn.mbcnt")):
        return "each lane has its own number"
    if value.op == ops.LOAD and value.args[0].type.space == types.PRIVATE:
        return "it is loaded from each lane's own stack"
    if value.op == ops.LOAD and value.args[0].type.space == types.FLAT:
        return "a flat pointer may point into each lane's own stack"
    return _ORIGINS.get(value.op, "")


def _causes(value: Value, function: Function, route: Route) -> list[tuple[Value, str]]:
    if value.op == ops.HOLD:
        home = value.block
        assert home is not None
        loop = home.loop
        while loop is not None and not loop.divergent:
            loop = loop.parent
        assert loop is not None
        exits = _divergent_branches(function.blocks[loop.header.index : loop.end])
        exits.sort(key=lambda branch: not _leaves_loop(branch))
        return [(branch, "it is used after a loop that lanes leave at different times") for branch in exits[:1]]
    text = _USES.get(value.op, "it uses a divergent value")
    causes = [(arg, text) for arg in value.args if arg.level == DIVERGENT]
    if value.op == ops.PHI and value.block is not None and route.mixes[value.block.index]:
        causes += [
            (branch, "lanes come here by different paths") for branch in _parting_branches(function, value.block)
        ]
    return causes


def _parting_branches(function: Function, join: Block) -> list[Value]:
    assert join.dominator is not None
    first = join.dominator
    loop = divergent_loop_left(first, join)
    start = first.index if loop is None else loop.header.index
    return _divergent_branches(function.blocks[start : join.index]) or _divergent_branches(function.blocks)


def _divergent_branches(blocks: list[Block]) -> list[Value]:
    return [block.values[-1] for block in blocks if len(block.succs) > 1 and block.values[-1].level == DIVERGENT]


def _leaves_loop(branch: Value) -> bool:
    block = branch.block
    return block is not None and any(divergent_loop_left(block, succ) is not None for succ in block.succs)
