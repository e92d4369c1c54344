"""Raises the alignment of loads and stores to what their addresses are known to have."""

from wavec.facts.known_bits import maximum
from wavec.ir import ops, types
from wavec.ir.module import Module
from wavec.native import Final
from wavec.optimise.accesses import STORE, Family
from wavec.optimise.pieces import alignment_at, lowest_bit
from wavec.optimise.unit import Unit

_WIDEST_ACCESS: Final = 16


def align_lds_variables(module: Module) -> None:
    """Wide LDS accesses need their full alignment, and the layout is ours to choose."""
    for variable in module.variables.values():
        if variable.space == types.LOCAL and variable.initialiser is not None and variable.type.size:
            variable.align = max(variable.align, min(_WIDEST_ACCESS, 1 << (variable.type.size - 1).bit_length()))


def infer_alignment(unit: Unit) -> bool:
    changed = False
    known: dict[Family, int] = {}
    for accesses in unit.accesses:
        for access in accesses:
            if access.kind <= STORE and access.value.imm < _WIDEST_ACCESS:
                align = known.get(access.family)
                if align is None:
                    align = known[access.family] = _family_alignment(unit, access.family)
                align = alignment_at(align, access.offset)
                if align > access.value.imm:
                    access.value.imm = align
                    changed = True
    return changed


def _family_alignment(unit: Unit, family: Family) -> int:
    pointer = family.form.pointer
    while pointer.op == ops.ADDRSPACECAST:
        pointer = pointer.args[0]
    align = 1
    if pointer.op == ops.ALLOCA:
        align = pointer.imm
    elif pointer.op == ops.ARGUMENT:
        align = int(unit.function.params[pointer.imm].get("align", "1"))
    elif pointer.op == ops.SYMBOL and pointer.text in unit.module.variables:
        align = unit.module.variables[pointer.text].align
    for term in family.form.terms:
        align = alignment_at(align, term.scale * lowest_bit(maximum(term.value)))
    return min(align, _WIDEST_ACCESS)
