"""What the scheduler can tell about two memory accesses from the instructions alone."""

from wavec.isa.instruction import MAY_ALIAS, ORDERED, Instruction
from wavec.isa.opcode import BUFFER, FLAT, GLOBAL, LDS, LOADS, SCRATCH, STORES
from wavec.isa.operands import CONSTANT, Operand
from wavec.native import Final

# An access has a class within a space. Classes are numbered so that `alias_class & SPACE_BITS` is the space, which
# is itself the class of the accesses that may touch any part of it.
ANYWHERE: Final = 0
SPACE_BITS: Final = 3
_IN_LDS: Final = 1
_IN_SCRATCH: Final = 2
_IN_GLOBAL: Final = 3

_PLAIN_SIZES: Final = {
    "b8": 1,
    "u8": 1,
    "i8": 1,
    "b16": 2,
    "u16": 2,
    "i16": 2,
    "b32": 4,
    "b64": 8,
    "b96": 12,
    "b128": 16,
}


def alias_class(access: Instruction) -> int:
    opcode = access.opcode
    if access.alias == ORDERED or opcode.unit == FLAT or _copies_between_spaces(access):
        return ANYWHERE
    space = _IN_LDS if opcode.unit == LDS else _IN_SCRATCH if opcode.unit == SCRATCH else _IN_GLOBAL
    return space if access.alias == MAY_ALIAS else access.alias << 2 | space


def _copies_between_spaces(access: Instruction) -> bool:
    return "_lds" in access.opcode.name or access.field("lds") != 0


def are_apart(load: Instruction, store: Instruction) -> bool:
    """Whether both have one address, and offsets that keep them from touching the same bytes."""
    unit = load.opcode.unit
    parts = 1 if unit == LDS else 3 if unit == BUFFER else 2 if unit == GLOBAL or unit == SCRATCH else 0
    if not parts or unit != store.opcode.unit or store.alias == ORDERED or load.fields != store.fields:
        return False
    if store.opcode.flags & (LOADS | STORES) != STORES or min(len(load.srcs), len(store.srcs)) < parts:
        return False
    for index in range(parts):
        if not _is_same_value(load.srcs[index], store.srcs[index]):
            return False
    load_size, store_size = _size(load), _size(store)
    if not load_size or not store_size:
        return False
    return load.offset >= store.offset + store_size or store.offset >= load.offset + load_size


def _is_same_value(one: Operand, other: Operand) -> bool:
    if one.words:
        return one.words == other.words
    if one.bank == CONSTANT:
        return other.bank == CONSTANT and one.value == other.value
    return one is other and (one.register < 0 or one.size == 4)  # the scratch resource never changes


def _size(access: Instruction) -> int:
    """In bytes; 0 unless it is a plain load or store such as ds_load_b32."""
    parts = access.opcode.name.split("_")
    return _PLAIN_SIZES.get(parts[2], 0) if len(parts) == 3 and parts[1] in ("load", "store") else 0
