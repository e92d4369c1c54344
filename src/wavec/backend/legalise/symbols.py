"""The addresses of variables and functions."""

from wavec.backend.abi.variables import IN_MEMORY
from wavec.backend.legalise.lowering import NO_OPERAND, Lowering
from wavec.backend.legalise.parts import words_of
from wavec.ir import ops, types
from wavec.ir.types import I64
from wavec.ir.values import Value
from wavec.isa import operands
from wavec.isa.instruction import READ_ONLY, Instruction
from wavec.mir import pseudo
from wavec.optimise.builder import word


def symbol_address(b: Lowering, symbol: Value) -> Value:
    name, space = symbol.text, symbol.type.space
    if space == types.LOCAL:
        return word(b.linkage.lds.offset(b.function, name))
    if space == types.REGION:
        return word(_offset_in_gds(b, name))
    if space not in IN_MEMORY:
        b.refuse(f"a global variable in address space {space}")
    address = b.addresses.get(name)
    if address is None or address.block is None or not address.block.dominates(b.block):
        address = b.addresses[name] = _outside_loops(b, name)
    return words_of(b, address)[0] if space == types.CONSTANT_32BIT else address


def _offset_in_gds(b: Lowering, name: str) -> int:
    """All kernels share GDS, so each variable has one place."""
    offset = 0
    for variable in b.module.variables.values():
        if variable.space == types.REGION:
            offset = types.align_up(offset, variable.align)
            if variable.name == name:
                break
            offset += variable.type.size
    return offset


def _outside_loops(b: Lowering, name: str) -> Value:
    here = home = b.block
    while home.loop is not None:
        assert home.loop.header.dominator is not None
        home = home.loop.header.dominator
    terminator = [] if home is here else [home.values.pop()]
    b.block = home
    address = _address(b, name)
    b.block = here
    home.values += terminator
    return address


def _address(b: Lowering, name: str) -> Value:
    b.linkage.referenced.add(name)
    if b.system in ("amdpal", "mesa3d"):  # their loaders patch the code
        relocation = "abs32"
    else:
        relocation = "gotpcrel32" if _is_preemptible(b, name) else "rel32"
    address = b.issue(Instruction(pseudo.ADDRESS, [], [operands.symbol(name, relocation)]), I64, [])
    if relocation == "gotpcrel32":
        entry = b.instruction("s_load_b64")
        entry.alias = READ_ONLY
        address = b.issue(entry, I64, [address, NO_OPERAND], ops.READS)
    if name in b.module.variables:
        address.zeros = b.module.variables[name].align - 1
    return address


def _is_preemptible(b: Lowering, name: str) -> bool:
    """Whether the loader may choose another code object's definition."""
    linkage, visibility = b.module.linkage_of(name)
    return linkage == "extern_weak" or (visibility == "default" and linkage not in ("internal", "private"))
