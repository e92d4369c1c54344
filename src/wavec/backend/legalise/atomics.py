"""Atomic operations that are one instruction. `expand.atomics` has replaced the others."""

from wavec.backend.forms.memory_forms import atomic_name, kind_of, memory_prefix
from wavec.backend.legalise.addresses import Address
from wavec.backend.legalise.lowering import Lowering, legal_type
from wavec.backend.legalise.memory import Access, describe, issue_access
from wavec.backend.legalise.parts import composite, from_words, words_of
from wavec.ir import ops
from wavec.ir.types import VOID, integer
from wavec.ir.values import DIVERGENT, Value, undef


def lower_atomic(b: Lowering, original: Value) -> Value:
    access, address = describe(b, original)
    operands = [b.legal(arg) for arg in original.args[1:]]
    old = issue_atomic(b, access, address, kind_of(original), operands, original.uses > 0)
    if original.op == ops.ATOMIC or not original.uses:
        return old
    return composite(ops.AGGREGATE, original.type, [old, b.compare(ops.EQ, old, operands[0])])


def issue_atomic(b: Lowering, access: Access, address: Address, kind: str, operands: list[Value], used: bool) -> Value:
    """What memory held. The operands of a compare-and-swap are the expected value and then the new one."""
    type = legal_type(operands[0].type)
    prefix = memory_prefix(b.chip, access.space, b.is_hsa)
    name = atomic_name(b.chip, prefix, kind, type, used)
    if not name:
        b.refuse(f"an atomic {kind} of {type.name}{' with a result' if used else ''} in address space {access.space}")
    in_order = operands if name.startswith("cmpst_") else operands[::-1]
    data = [part for operand in in_order for part in words_of(b, operand)]
    results = b.opcode(prefix + name).defs
    access.begin()
    result = issue_access(b, access, address, name, integer(32 * results[0].size) if results else VOID, data)
    result.level = DIVERGENT
    access.end(bool(results))
    return from_words(b, type, words_of(b, result)[: type.words]) if used else undef(type)
