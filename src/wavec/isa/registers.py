"""Register names, and the codes that each generation gives the special registers."""

from wavec.isa.chips import Chip
from wavec.isa.operands import (
    EXEC,
    EXECZ,
    FIRST_AGPR,
    FIRST_TTMP,
    FIRST_VGPR,
    FLAT_SCRATCH,
    M0,
    NULL,
    PRIVATE_BASE,
    PRIVATE_LIMIT,
    SCC,
    SHARED_BASE,
    SHARED_LIMIT,
    VCC,
    VCCZ,
    XNACK_MASK,
)
from wavec.native import Final

PAIR_NAMES: Final = {VCC: "vcc", EXEC: "exec", FLAT_SCRATCH: "flat_scratch", XNACK_MASK: "xnack_mask"}
# These have one name at any size.
SINGLE_NAMES: Final = {
    M0: "m0",
    NULL: "null",
    SHARED_BASE: "src_shared_base",
    SHARED_LIMIT: "src_shared_limit",
    PRIVATE_BASE: "src_private_base",
    PRIVATE_LIMIT: "src_private_limit",
    239: "src_pops_exiting_wave_id",
    VCCZ: "src_vccz",
    EXECZ: "src_execz",
    SCC: "src_scc",
    254: "src_lds_direct",
}
_OLD_FIRST_TTMP: Final = 112  # before gfx9


def register_name(register: int, size: int) -> str:
    if register >= FIRST_AGPR:
        prefix, number = "a", register - FIRST_AGPR
    elif register >= FIRST_VGPR:
        prefix, number = "v", register - FIRST_VGPR
    elif register < VCC:
        prefix, number = "s", register
    elif FIRST_TTMP <= register < M0:
        prefix, number = "ttmp", register - FIRST_TTMP
    elif register in SINGLE_NAMES:
        return SINGLE_NAMES[register]
    else:
        return PAIR_NAMES[register & ~1] + ("" if size == 2 else "_hi" if register & 1 else "_lo")
    return prefix + str(number) if size == 1 else f"{prefix}[{number}:{number + size - 1}]"


def register_code(register: int, chip: Chip) -> int:
    """The 9-bit code of a source field. An AGPR has that of the VGPR with its number."""
    if register >= FIRST_VGPR:
        return FIRST_VGPR | register & 255
    if register < FIRST_TTMP:
        return register
    if register < M0:
        return register if chip.generation >= 9 else register - FIRST_TTMP + _OLD_FIRST_TTMP
    if register <= NULL:
        return register ^ 1 if chip.generation >= 11 else register
    if FLAT_SCRATCH <= register < XNACK_MASK + 2:
        return register - FLAT_SCRATCH + (104 if chip.generation == 7 else 102)
    return register


def register_of_code(code: int, chip: Chip) -> int:
    """The inverse of `register_code`, or -1 if the code is no register's."""
    first_special = 104 if chip.generation == 7 else 102
    if 7 <= chip.generation <= 9 and first_special <= code < VCC:
        return FLAT_SCRATCH + code - first_special
    if FIRST_TTMP <= code < M0 and chip.generation < 9:
        return code - _OLD_FIRST_TTMP + FIRST_TTMP if code >= _OLD_FIRST_TTMP else -1
    if code == M0 or code == NULL:
        return code ^ 1 if chip.generation >= 11 else code if code == M0 or chip.has_null_register else -1
    return code if code < EXEC + 2 or code >= FIRST_VGPR or code in SINGLE_NAMES else -1
