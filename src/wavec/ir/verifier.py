"""Checks the invariants of the IR: types, edges, phis and dominance."""

from wavec.errors import InternalError
from wavec.ir import ops
from wavec.ir.copy import copy_blocks
from wavec.ir.graph import analyse
from wavec.ir.module import Function
from wavec.ir.type_rules import type_fault
from wavec.ir.values import Block, Value


def verify_function(function: Function) -> None:
    """Raise InternalError at the first fault. Nothing that the analysis of the graph has set is used or changed."""
    fault = _edge_fault(function) or _value_fault(function) or _dominance_fault(function)
    if fault:
        raise InternalError(f"invalid IR in @{function.name}: {fault}")


def find_undominated_use(function: Function) -> tuple[Value, Value] | None:
    """A user, and an argument that is not defined on every path to it. The function must be analysed."""
    for block in function.blocks:
        for phi in block.phis:
            for index in range(len(phi.args)):
                if not _reaches(phi.args[index], block.preds[index]):
                    return phi, phi.args[index]
        for number, value in enumerate(block.values):
            value.id = number
        for value in block.values:
            for arg in value.args:
                if arg.block is block:
                    if arg.op != ops.PHI and arg.id >= value.id:
                        return value, arg
                elif not _reaches(arg, block):
                    return value, arg
    return None


def _reaches(value: Value, block: Block) -> bool:
    home = value.block
    return home is None or (home.index >= 0 and home.dominates(block))


def _edge_fault(function: Function) -> str:
    balance: dict[tuple[Block, Block], int] = {}
    blocks = set(function.blocks)
    if len(blocks) != len(function.blocks) or (function.blocks and function.blocks[0].preds):
        return "a block is listed twice, or the entry block has a predecessor"
    for block in function.blocks:
        if not block.values or len(block.succs) != _successor_count(block.values[-1]):
            return f"the last value of {block} is no terminator for its {len(block.succs)} successors"
        for successor in block.succs:
            balance[block, successor] = balance.get((block, successor), 0) + 1
        for pred in block.preds:
            balance[pred, block] = balance.get((pred, block), 0) - 1
    for (source, target), surplus in balance.items():
        if surplus:
            return f"the edge from {source} to {target} is not listed at both ends"
    return ""


def _successor_count(terminator: Value) -> int:
    if terminator.op == ops.SWITCH:
        return len(terminator.args)
    return {ops.JUMP: 1, ops.BRANCH: 2, ops.RETURN: 0, ops.UNREACHABLE: 0}.get(terminator.op, -1)


def _value_fault(function: Function) -> str:
    defined: set[Value] = set(function.arguments)
    for block in function.blocks:
        for value in block.phis + block.values:
            if value.block is not block or value in defined:
                return f"{value} stands in {block}, but belongs elsewhere"
            defined.add(value)
    for block in function.blocks:
        for phi in block.phis:
            if phi.op != ops.PHI or len(phi.args) != len(block.preds):
                return f"{phi} is no phi for the {len(block.preds)} predecessors of {block}"
        for value in block.values:
            if value.op == ops.PHI or (value.op >= ops.JUMP and value is not block.values[-1]):
                return f"{value} stands in the middle of {block}"
        for value in block.phis + block.values:
            fault = _operand_fault(value, defined)
            if fault:
                return f"{value} in {block}: {fault}"
    return ""


def _operand_fault(value: Value, defined: set[Value]) -> str:
    work = [value]
    while work:
        user = work.pop()
        fault = f"{user} has been replaced" if user.forward is not None else type_fault(user)
        if fault:
            return fault
        for arg in user.args:
            if arg.block is None and arg.op != ops.ARGUMENT:
                work.append(arg)
            elif arg not in defined:
                return f"its argument {arg} is not in the function"
            elif user is not value:
                return f"its argument {user} is in no block, and is not constant"
    return ""


def _dominance_fault(function: Function) -> str:
    """Works on a copy, since a pass need not keep the analysis up to date."""
    if not function.blocks:
        return ""
    copy = Function(function.name, function.result, 0)
    copy.blocks = copy_blocks(function.blocks, {}, {})
    analyse(copy)
    use = find_undominated_use(copy)
    return "" if use is None else f"{use[0]} in {use[0].block} is not dominated by its argument {use[1]}"
