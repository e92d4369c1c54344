"""The order in which assembly writes an opcode's operands."""

from wavec.isa.formats import VOP3
from wavec.isa.opcode import BUFFER, FLAT, GLOBAL, IMAGE, SCRATCH, SMEM, Opcode, Slot
from wavec.isa.operands import ABSENT
from wavec.native import Final

_FLAT_ORDER: Final = ["vdst", "vaddr", "data", "saddr"]
_ORDERS: Final = {
    SMEM: ["data", "base", "soffset"],
    FLAT: _FLAT_ORDER,
    GLOBAL: _FLAT_ORDER,
    SCRATCH: _FLAT_ORDER,
    BUFFER: ["data", "vaddr", "resource", "soffset"],
    IMAGE: ["data", "vaddr", "resource", "sampler"],
}
_INTERPOLATION_ORDER: Final = ["vdst", "src1", "attr", "src2"]

_known: Final[dict[Opcode, list[int]]] = {}


def written_operands(opcode: Opcode) -> list[int]:
    """Indices into defs + srcs. An operand that is always `off`, or that repeats another's field, is not written."""
    order = _known.get(opcode)
    if order is None:
        slots = opcode.defs + opcode.srcs
        roles = [slot.role for slot in slots]
        wanted = _INTERPOLATION_ORDER if "attr" in roles and opcode.layout.format == VOP3 else roles
        wanted = list(dict.fromkeys(_ORDERS.get(opcode.unit, wanted)))
        indices = [roles.index(role) for role in wanted if role in roles and role != "tied"]
        order = _known.setdefault(opcode, [index for index in indices if slots[index].banks != ABSENT])
    return order


def slot_at(opcode: Opcode, index: int) -> Slot:
    return opcode.defs[index] if index < len(opcode.defs) else opcode.srcs[index - len(opcode.defs)]
