"""Settles what had to wait for the end of the file: attribute groups, metadata and symbols."""

from wavec.errors import CompileError
from wavec.ir import ops, types
from wavec.ir.module import Function
from wavec.ir.values import Value
from wavec.native import Final
from wavec.reader import limits
from wavec.reader.calls import set_call_effects
from wavec.reader.metadata import apply_metadata
from wavec.reader.state import State

_FLOAT_LICENCES: Final = {
    "unsafe-fp-math": ops.NSZ | ops.ARCP | ops.CONTRACT | ops.AFN | ops.REASSOC,
    "no-nans-fp-math": ops.NNAN,
    "no-infs-fp-math": ops.NINF,
    "no-signed-zeros-fp-math": ops.NSZ,
    "approx-func-fp-math": ops.AFN,
    "amdgpu-unsafe-fp-atomics": ops.NO_FINE_GRAINED | ops.NO_REMOTE | ops.IGNORE_DENORMALS,
}


def finish_module(state: State) -> None:
    for attributes, group in state.group_uses:
        attributes.table.update(group.table)
    for use in state.symbols:
        _resolve_symbol(state, use, 0)
    apply_metadata(state)
    set_call_effects(state)
    for function in state.module.functions.values():
        _apply_float_licences(function)


def _resolve_symbol(state: State, use: Value, depth: int) -> None:
    """Check the symbols in a constant, and put what an alias stands for in its place."""
    if depth > limits.NESTING:
        raise CompileError(f"aliases form a cycle, or nest more than {limits.NESTING} deep", use.position)
    if use.op != ops.SYMBOL:
        for arg in use.args:
            _resolve_symbol(state, arg, depth + 1)
        return
    name = use.text
    target = state.aliases.get(name)
    if target is not None:
        _resolve_symbol(state, target, depth + 1)
        type = target.type
        use.op, use.args, use.imm, use.text = target.op, target.args.copy(), target.imm, target.text
    elif name in state.module.variables:
        type = types.pointer(state.module.variables[name].space)
    elif name in state.module.functions:
        type = types.pointer(types.FLAT)
    else:
        raise CompileError(f"unknown symbol @{name}", use.position)
    if type is not use.type:
        raise CompileError(f"@{name} has type {type.name}, but is used as {use.type.name}", use.position)


def _apply_float_licences(function: Function) -> None:
    flags = 0
    for name, licence in _FLOAT_LICENCES.items():
        if function.attributes.get(name) == "true":
            flags |= licence
    if not flags:
        return
    for block in function.blocks:
        for value in block.values:
            if ops.FOEQ <= value.op <= ops.POW and value.op != ops.FCLASS:
                value.flags |= flags & ops.FAST
            elif value.type.scalar.kind == types.FLOAT:
                if value.op == ops.ATOMIC:
                    value.flags |= flags & ~ops.FAST
                elif value.op in (ops.FPTRUNC, ops.FPEXT, ops.SELECT, ops.INTRINSIC):
                    value.flags |= flags & ops.FAST
