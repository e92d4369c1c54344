"""Inline assembly becomes a p_asm, whose text is parsed once its operands have registers."""

from wavec.backend.forms.assembly_syntax import Constraint, read_constraints, substitute
from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.parts import composite, from_words, joined, words_of
from wavec.backend.legalise.pinned import Pinned
from wavec.errors import CompileError
from wavec.ir import ops
from wavec.ir.offsets import signed
from wavec.ir.types import FLOAT, I1, STRUCT, VECTOR, VOID, Type, integer
from wavec.ir.values import DIVERGENT, SCALAR, Value, undef
from wavec.isa.operands import EXEC, SCC, SGPR, Operand, physical, symbol
from wavec.mir import pseudo


def lower_assembly(b: Lowering, call: Value) -> Value:
    assert call.site is not None
    constraints = read_constraints(call.site.constraints, b.chip, b.position)
    outputs = [each for each in constraints if each.is_output]
    inputs = [each for each in constraints if not each.is_output and not each.is_clobber]
    types = call.type.members if call.type.kind == STRUCT else [] if call.type is VOID else [call.type]
    if len(outputs) != len(types) or len(inputs) != len(call.args):
        raise CompileError("the constraints of this inline assembly do not match its operands", b.position)
    pinned = Pinned()
    pinned.results = [_place(b, constraint, type) for constraint, type in zip(outputs, types)]
    pinned.clobbers = _clobbers(constraints)
    first_source = len(pinned.results) + len(pinned.clobbers)
    names = [f"${{{index}}}" for index in range(len(outputs))]
    ties: dict[str, int] = {}
    for constraint, arg in zip(inputs, call.args):
        value = b.legal(arg)
        if constraint.takes_constant and value.op == ops.CONST:
            names.append(hex(value.imm) if value.type.kind == FLOAT else str(signed(value)))
        elif constraint.tied >= len(outputs):
            raise CompileError(f"inline assembly has no output {constraint.tied}", b.position)
        else:
            place = _place(b, constraint if constraint.tied < 0 else outputs[constraint.tied], value.type)
            if constraint.tied >= 0 and place.size != pinned.results[constraint.tied].size:
                raise CompileError("tied operands of inline assembly differ in size", b.position)
            if constraint.tied >= 0 and place.register < 0:
                ties[f"tie{constraint.tied}"] = len(pinned.sources)
            names.append(
                f"${{{first_source + len(pinned.sources)}}}" if constraint.tied < 0 else names[constraint.tied]
            )
            pinned.take(place, _words(b, value, place))
    pinned.take(symbol(substitute(call.text, names, b.position), "assembly"), [])
    opcode = pseudo.ASSEMBLY_EARLY if ties or any(each.is_early for each in outputs) else pseudo.ASSEMBLY
    if ties.get("tie0") == 0:
        opcode = pseudo.ASSEMBLY_TIED
    is_scalar = all(each.bank == SGPR for each in outputs) and I1 not in types
    words = pinned.issue(b, opcode, SCALAR if is_scalar else DIVERGENT, ties or None)
    results: list[Value] = []
    for type, place in zip(types, pinned.results):
        results.append(_result(b, type, place, words[: place.size]))
        del words[: place.size]
    return composite(ops.AGGREGATE, call.type, results) if call.type.kind == STRUCT else [*results, undef(VOID)][0]


def _is_mask(type: Type, bank: int) -> bool:
    return type is I1 and bank == SGPR


def _place(b: Lowering, constraint: Constraint, type: Type) -> Operand:
    size = b.chip.mask_words if _is_mask(type, constraint.bank) else type.words
    if not constraint.bank:
        raise CompileError("this operand of inline assembly must be a constant", b.position)
    if type.kind > VECTOR or size > 32:
        b.refuse(f"an operand of type {type.name} in inline assembly")
    register = constraint.register
    if register is None:
        return Operand(constraint.bank, size)
    if register.size not in (1, size) and not (_is_mask(type, register.bank) and register.size == 2):
        raise CompileError(f"a value of type {type.name} does not fill {register.size} registers", b.position)
    return physical(register.register, size)


def _clobbers(constraints: list[Constraint]) -> list[Operand]:
    """Every p_asm counts as writing SCC."""
    named = [each.register for each in constraints if each.is_clobber]
    return [each for each in named if each is not None and each.register != SCC]


def _words(b: Lowering, value: Value, place: Operand) -> list[Value]:
    if not _is_mask(value.type, place.bank):
        return words_of(b, value)
    type = integer(b.chip.wave_size)
    active = Value(ops.INPUT, type, [], EXEC)
    return words_of(b, b.issue(b.instruction(f"s_and_b{type.bits}"), type, [value, active]))


def _result(b: Lowering, type: Type, place: Operand, words: list[Value]) -> Value:
    if _is_mask(type, place.bank):
        return b.machine(f"s_mov_b{b.chip.wave_size}", I1, [joined(b, words)])
    return from_words(b, type, words)
