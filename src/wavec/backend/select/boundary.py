"""The registers at a function's entry and return, and around calls and inline assembly."""

from wavec.backend.select.writer import Writer
from wavec.ir import ops
from wavec.ir.values import Block, Value
from wavec.isa.instruction import Instruction
from wavec.isa.operands import FIRST_TTMP, FIRST_VGPR, SGPR, SYMBOL, VGPR, Operand, group, physical
from wavec.mir import pseudo
from wavec.mir.function import CALLABLE, KERNEL


def write_entry(writer: Writer, block: Block) -> None:
    entry = Instruction(pseudo.ENTRY, [], [])
    for value in block.values:
        if value.op != ops.INPUT:
            continue
        register = value.imm + (writer.function.interface.input_register(value.text) if value.text else 0)
        if FIRST_TTMP <= register < FIRST_VGPR:
            writer.results[value.id] = physical(register)
        else:
            word = writer.results[value.id] = writer.function.new_word(SGPR if register < FIRST_VGPR else VGPR)
            entry.defs.append(group([word], register))
    writer.put(entry)


def pinned(writer: Writer, values: list[Value], register: int) -> Operand:
    bank = SGPR if register < FIRST_VGPR else VGPR
    return group([writer.in_bank(writer.operand(value), bank) for value in values], register)


def write_pinned(writer: Writer, value: Value) -> None:
    """Fills the places that `legalise.pinned` describes."""
    instruction = value.instruction
    assert instruction is not None
    writer.position = value.position
    taken = 0
    for index, place in enumerate(instruction.srcs):
        if place.bank != SYMBOL:
            words = [writer.in_bank(writer.operand(arg), place.bank) for arg in value.args[taken : taken + place.size]]
            instruction.srcs[index] = group(words, place.register)
            taken += place.size
    results: list[Operand] = []
    for index, place in enumerate(instruction.defs[: value.imm]):
        words = [writer.function.new_word(place.bank) for _ in range(place.size)]
        instruction.defs[index] = group(words, place.register)
        results += words
    writer.put(instruction)
    if results:
        writer.results[value.id] = group(results)
    if instruction.opcode is pseudo.CALL:
        writer.moved.clear()  # moving again is cheaper than keeping a copy across the call


def write_return(writer: Writer, value: Value) -> None:
    kind = writer.function.kind
    if kind == KERNEL:
        writer.put(Instruction(writer.chip.opcode("s_endpgm"), [], []))
        return
    count = len(value.args) - (2 if kind == CALLABLE and not writer.function.callees else 0)
    defined = [index for index in range(count) if value.args[index].op != ops.UNDEF]
    sources = [pinned(writer, [value.args[index]], value.indices[index]) for index in defined]
    if count < len(value.args):
        sources.append(pinned(writer, value.args[count:], value.indices[count]))
    instruction = Instruction(pseudo.RETURN, [], sources)
    if value.imm:
        instruction.fields = {"tail_call": value.imm}
    writer.put(instruction)
