"""Which way round a branch's condition is computed."""

from wavec.backend.legalise.lowering import Lowering
from wavec.ir import ops
from wavec.ir.values import DIVERGENT, Block, Value
from wavec.native import Final

_MAX_DEPTH: Final = 6


def branch_condition(b: Lowering, block: Block, branch: Value) -> Value:
    """Exec is cheapest to narrow to the true side, so that side is put first where inverting costs nothing."""
    condition = b.legal(branch.args[0])
    is_backward = branch.level == DIVERGENT and block.succs[0].index > block.succs[1].index
    if _is_not(condition) or (is_backward and _inverts_freely(branch.args[0], block, 0)):
        block.succs.reverse()
        return _inverted(b, condition, 0)
    return condition


def _is_not(value: Value) -> bool:
    return value.op == ops.XOR and value.args[1].op == ops.CONST


def _inverts_freely(original: Value, block: Block, depth: int) -> bool:
    """Whether it is logic on comparisons that nothing else uses."""
    if original.uses != 1 or original.block is not block or depth > _MAX_DEPTH:
        return False
    if ops.EQ <= original.op <= ops.FULE:
        return True
    terms = [arg for arg in original.args if arg.op != ops.CONST]
    is_logic = original.op in (ops.AND, ops.OR, ops.SELECT) and len(terms) == 2
    return is_logic and all(_inverts_freely(term, block, depth + 1) for term in terms)


def _inverted(b: Lowering, value: Value, depth: int) -> Value:
    if value.op not in (ops.AND, ops.OR) or depth > _MAX_DEPTH:
        return b.with_constant(ops.XOR, value, 1)
    first, second = _inverted(b, value.args[0], depth + 1), _inverted(b, value.args[1], depth + 1)
    return b.binary(ops.OR if value.op == ops.AND else ops.AND, first, second)
