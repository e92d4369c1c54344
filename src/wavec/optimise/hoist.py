"""Moves what is the same on every trip out of its loop."""

from wavec.ir import ops
from wavec.ir.values import Loop, Value
from wavec.native import Final
from wavec.optimise.accesses import LOAD, STORE, Access, AccessFinder
from wavec.optimise.loops import add_preheaders, blocks_of, is_invariant, preheader_of
from wavec.optimise.speculation import is_speculable
from wavec.optimise.unit import Unit

_MAX_LOADED_WORDS: Final = 32  # each stays in a register throughout the loop
_MAX_STORES: Final = 64


def hoist_invariants(unit: Unit) -> bool:
    function = unit.function
    add_preheaders(function)
    accesses = AccessFinder(function, unit.module).by_block()
    changed = False
    for loop in reversed(function.loops):
        changed = _hoist(unit, loop, _unchanging_loads(loop, accesses)) or changed
    return changed


def _unchanging_loads(loop: Loop, accesses: list[list[Access]]) -> set[Value]:
    """The header's loads, which surely run, of memory that the loop leaves alone."""
    writes = [access for each in accesses[loop.header.index : loop.end] for access in each if access.kind != LOAD]
    if len(writes) > _MAX_STORES or any(write.kind != STORE for write in writes):
        return set()
    return {
        access.value
        for access in accesses[loop.header.index]
        if access.kind == LOAD and not any(write.may_overlap(access) for write in writes)
    }


def _has_invariant_args(value: Value, loop: Loop) -> bool:
    for arg in value.args:
        if not is_invariant(arg, loop):
            return False
    return True


def _hoist(unit: Unit, loop: Loop, loads: set[Value]) -> bool:
    preheader = preheader_of(loop)
    hoisted: list[Value] = []
    loaded_words = 0
    for block in blocks_of(unit.function, loop):
        kept: list[Value] = []
        for value in block.values if block.loop is loop else []:
            is_load = value.op == ops.LOAD and loaded_words < _MAX_LOADED_WORDS and value in loads
            if (is_load or is_speculable(value)) and _has_invariant_args(value, loop):
                loaded_words += value.type.words if is_load else 0
                value.block = preheader
                hoisted.append(value)
            else:
                kept.append(value)
        if kept:
            block.values = kept
    preheader.values[-1:-1] = hoisted
    return bool(hoisted)
