"""The addresses of variables: in LDS, on the stack and in global memory."""

from __future__ import annotations

from wavec.backend.legalise.lowering import Lowering
from wavec.ir import ops, types
from wavec.ir.module import Variable
from wavec.ir.types import I32, align_up
from wavec.ir.values import Value
from wavec.mir.function import CALLABLE
from wavec.optimise.builder import word


def lay_out_lds(b: Lowering) -> None:
    """Give an offset to each LDS variable that the function names. Those of no size share the end."""
    if not any(variable.space == types.LOCAL for variable in b.module.variables.values()):
        return
    used = [variable for variable in _variables_named(b) if variable.space == types.LOCAL]
    if used and b.output.kind == CALLABLE:
        b.refuse("an LDS variable outside a kernel")
    end = 0
    for variable in sorted(used, key=lambda each: (each.type.size == 0, -each.align)):
        end = b.lds_offsets[variable.name] = align_up(end, variable.align)
        end += variable.type.size
    b.interface.lds_size = end


def _variables_named(b: Lowering) -> list[Variable]:
    found: dict[str, Variable] = {}
    work = [value for block in b.function.blocks for value in block.phis + block.values]
    while work:
        for arg in work.pop().args:
            if arg.op == ops.SYMBOL and arg.text in b.module.variables:
                found[arg.text] = b.module.variables[arg.text]
            elif arg.block is None and arg.args:
                work.append(arg)
    return list(found.values())


def symbol_address(b: Lowering, symbol: Value) -> Value:
    if symbol.text not in b.lds_offsets:
        b.refuse(f"the address of @{symbol.text}")
    return word(b.lds_offsets[symbol.text])


def allocate_on_stack(b: Lowering, alloca: Value) -> Value:
    """An ALLOCA of no arguments, whose `imm` is its offset in the frame."""
    size, output = alloca.args[0], b.output
    if size.op != ops.CONST or alloca.block is not b.function.blocks[0]:
        b.refuse("a dynamic alloca")
    offset = align_up(output.frame_size, alloca.imm)
    output.frame_size = offset + size.imm
    output.frame_align = max(output.frame_align, alloca.imm)
    address = Value(ops.ALLOCA, I32, [], offset, 0, b.position)
    address.zeros = 0xFFE00000 | (alloca.imm - 1)
    return b.append(address)
