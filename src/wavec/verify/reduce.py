"""Shrinks a module while it keeps failing."""

from collections.abc import Callable
from functools import partial

from wavec.errors import Error, UsageError
from wavec.ir import ops, types
from wavec.ir.dead import has_effect, remove_dead_values
from wavec.ir.edit import keep_only_edge
from wavec.ir.graph import analyse
from wavec.ir.module import Function, Module
from wavec.ir.printer import print_module
from wavec.ir.values import Block, Value, constant
from wavec.quoting import to_bytes
from wavec.reader import read_module
from wavec.verify.fuzz import Failure
from wavec.verify.interpreter.formats import format_of

Edit = Callable[[], object]
Proposer = Callable[[Module], list[Edit]]


def reduce_failure(text: bytes, failure: Failure, judge: Callable[[bytes], Failure | None]) -> tuple[bytes, Failure]:
    """A smaller text that fails for the same cause, and how it fails."""
    latest = [failure]

    def still_fails(candidate: bytes) -> bool:
        try:
            found = judge(candidate)
        except UsageError:  # the function that was asked for is gone
            return False
        if found is None or (found.kind, found.cause) != (failure.kind, failure.cause):
            return False
        latest[0] = found
        return True

    return reduce_text(text, still_fails), latest[0]


def reduce_text(text: bytes, still_fails: Callable[[bytes], bool]) -> bytes:
    """Tries each kind of edit, in ever smaller batches, until none helps."""
    tried = {text}
    before = None
    while text != before:
        before = text
        for propose in _PROPOSERS:
            text = _apply_what_helps(text, propose, still_fails, tried)
    return text


def _apply_what_helps(text: bytes, propose: Proposer, still_fails: Callable[[bytes], bool], tried: set[bytes]) -> bytes:
    batch = len(propose(read_module(text)))
    while batch:
        # From the end, because an edit makes what comes before it dead.
        end = len(propose(read_module(text)))
        while end > 0:
            start = max(0, end - batch)
            candidate = _edited(text, propose, start, end)
            if candidate is not None and candidate not in tried:
                tried.add(candidate)
                if still_fails(candidate):
                    text = candidate
            end = min(start, len(propose(read_module(text)))) if text is candidate else start
        batch //= 2
    return text


def _edited(text: bytes, propose: Proposer, start: int, end: int) -> bytes | None:
    """None if the edits leave invalid IR."""
    module = read_module(text)
    for edit in propose(module)[start:end]:
        edit()
    for function in _defined(module):
        function.apply_forwards()
        analyse(function)
        _merge_blocks(function)
        remove_dead_values(function)
    candidate = to_bytes(print_module(module))
    try:
        read_module(candidate)
    except Error:
        return None
    return candidate


def _merge_blocks(function: Function) -> None:
    for block in function.blocks:
        while len(block.succs) == 1 and len(block.succs[0].preds) == 1:
            tail = block.succs[0]
            for phi in tail.phis:
                phi.forward = phi.args[0]
            block.values.pop()
            for value in tail.values:
                block.append(value)
            block.succs, tail.succs = tail.succs, []
            for successor in block.succs:
                successor.preds = [block if pred is tail else pred for pred in successor.preds]
    function.apply_forwards()
    analyse(function)


def _defined(module: Module) -> list[Function]:
    return [function for function in module.functions.values() if function.blocks]


def _blocks(module: Module) -> list[Block]:
    return [block for function in _defined(module) for block in function.blocks]


def _results(module: Module) -> list[Value]:
    values = [value for block in _blocks(module) for value in block.phis + block.values]
    return [value for value in values if value.type is not types.VOID]


def _drop_symbols(module: Module) -> list[Edit]:
    return [partial(module.functions.pop, name) for name in module.functions] + [
        partial(module.variables.pop, name) for name in module.variables
    ]


def _drop_effects(module: Module) -> list[Edit]:
    return [
        partial(block.values.remove, value)
        for block in _blocks(module)
        for value in block.values[:-1]
        if has_effect(value) and not _is_used(value, module)
    ]


def _is_used(value: Value, module: Module) -> bool:
    if value.type is types.VOID:
        return False
    return any(value in user.args for block in _blocks(module) for user in block.phis + block.values)


def _take_edge(edge: int, module: Module) -> list[Edit]:
    return [partial(keep_only_edge, block, edge) for block in _blocks(module) if len(block.succs) > max(edge, 1)]


def _forward(value: Value, replacement: Value) -> None:
    if replacement.resolved() is not value:
        value.forward = replacement


def _use_argument(index: int, module: Module) -> list[Edit]:
    return [
        partial(_forward, value, value.args[index])
        for value in _results(module)
        if len(value.args) > index and value.args[index].type is value.type
    ]


def _one(type: types.Type) -> Value:
    if type.kind == types.FLOAT:
        format = format_of(type)
        return constant(type, format.max_exponent << format.fraction_bits)
    return constant(type, 1) if type.kind == types.INTEGER else Value(ops.ZERO, type, [])


def _use_constant(module: Module) -> list[Edit]:
    return [partial(_forward, v, _one(v.type)) for v in _results(module) if v.type.scalar.kind != types.POINTER]


def _use_earlier_value(module: Module) -> list[Edit]:
    """The first value of the same type in the function's entry block."""
    edits: list[Edit] = []
    for function in _defined(module):
        first: dict[types.Type, Value] = {}
        for block in function.blocks:
            for value in block.phis + block.values:
                if value.type in first and value.type is not types.VOID and value.type.kind != types.POINTER:
                    edits.append(partial(_forward, value, first[value.type]))
                elif not block.preds:
                    first[value.type] = value
    return edits


_PROPOSERS: list[Proposer] = [
    _drop_symbols,
    _drop_effects,
    *[partial(_take_edge, edge) for edge in (1, 0, 2)],
    _use_earlier_value,
    *[partial(_use_argument, index) for index in range(3)],
    _use_constant,
]
