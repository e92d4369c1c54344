"""Moves out of loops the unchanging work that legalising has laid bare, such as a divisor's reciprocal."""

from wavec.ir import ops
from wavec.ir.module import Function
from wavec.ir.values import Block, Loop, Value
from wavec.native import Final
from wavec.optimise.builder import hash_of_args
from wavec.rules.matcher import have_same_args

_MAX_HELD: Final = 24  # results that stay in registers throughout one loop
_FOLD_INTO_USER: Final = (ops.SHL, ops.LSHR, ops.AND, ops.XOR, ops.FNEG, ops.FABS, ops.FPEXT, ops.TUPLE, ops.PACK)


def hoist_invariant_words(function: Function) -> None:
    shared = False
    for loop in reversed(function.loops):
        blocks = [block for block in function.blocks[loop.header.index : loop.end] if block.loop is loop]
        invariant = _worth_hoisting(blocks, loop)
        if invariant:
            shared |= _hoist(invariant, blocks, loop)
    if shared:
        function.apply_forwards()


def _worth_hoisting(blocks: list[Block], loop: Loop) -> dict[Value, int]:
    """In order, each with its number of uses by the others."""
    invariant: dict[Value, int] = {}
    held = 0
    for block in blocks:
        for value in block.values:
            if value.op <= ops.MACHINE and held < _MAX_HELD and _has_invariant_args(value, loop, invariant):
                invariant[value] = 0
                held += 1
                for arg in value.args:
                    if arg in invariant:
                        invariant[arg] += 1
                        held -= invariant[arg] == arg.uses
    for value in reversed(list(invariant)):
        is_free = (value.uses == 1 and value.op in _FOLD_INTO_USER) or ops.EQ <= value.op <= ops.SLE
        if is_free and invariant[value] == 0:
            del invariant[value]
            for arg in value.args:
                if arg in invariant:
                    invariant[arg] -= 1
    return invariant


def _has_invariant_args(value: Value, loop: Loop, invariant: dict[Value, int]) -> bool:
    for arg in value.args:
        home = arg.block
        if home is not None and loop.contains(home) and arg not in invariant:
            return False
    return True


def _hoist(invariant: dict[Value, int], blocks: list[Block], loop: Loop) -> bool:
    """Says whether any value turned out to be the same as another."""
    preheader = loop.header.dominator
    assert preheader is not None
    for block in blocks:
        block.values = [value for value in block.values if value not in invariant]
    last = preheader.values.pop()
    placed: dict[int, Value] = {}
    shared = False
    for value in invariant:
        value.args = [arg.resolved() for arg in value.args]
        twin = placed.setdefault(hash_of_args(value.op, value.args), value)
        if twin is not value and _is_same_operation(twin, value):
            value.forward, shared = twin, True
            twin.uses += value.uses
        preheader.append(value)
    preheader.values.append(last)
    return shared


def _is_same_operation(one: Value, other: Value) -> bool:
    alike = one.op == other.op and one.type is other.type and one.imm == other.imm and one.flags == other.flags
    return alike and one.text == other.text and have_same_args(one.args, other.args)
