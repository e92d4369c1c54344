"""The counters of accesses in flight, and the instructions that wait on them.

A *wait* is an int with one byte for each counter: 0 if it says nothing of that counter, or else 64 less the number
of accesses that may stay in flight. So 0 is no wait, and the larger byte is the stronger.
"""

from wavec.isa.chips import Chip
from wavec.isa.immediates import pack_counts, unpack_counts, waitcnt_fields
from wavec.isa.instruction import Instruction
from wavec.isa.operands import NULL, immediate, physical
from wavec.native import Final

LOAD: Final = 0  # vmcnt; before gfx10 it counts stores too
DS: Final = 1  # lgkmcnt; before gfx12 it counts scalar loads and messages too
EXP: Final = 2
STORE: Final = 3  # vscnt
SAMPLE: Final = 4
BVH: Final = 5
KM: Final = 6
COUNTERS: Final = 7

NOT_A_WAIT: Final = -1
UNLIMITED: Final = 64

_SPLIT_NAMES: Final = ("loadcnt", "dscnt", "expcnt", "storecnt", "samplecnt", "bvhcnt", "kmcnt")
_JOINT_NAMES: Final = ("vmcnt", "lgkmcnt", "expcnt", "vscnt")
_SINGLE: Final = {"s_wait_" + name: counter for counter, name in enumerate(_SPLIT_NAMES)} | {
    "s_waitcnt_" + name: counter for counter, name in enumerate(_JOINT_NAMES)
}
_WITH_DS: Final = {"s_wait_loadcnt_dscnt": LOAD, "s_wait_storecnt_dscnt": STORE}


def counter_name(counter: int, chip: Chip) -> str:
    return _SPLIT_NAMES[counter] if chip.has_split_counters else _JOINT_NAMES[counter]


def ceiling(counter: int, chip: Chip) -> int:
    """The highest value of a counter. Waiting for it waits for nothing."""
    if counter == EXP or counter == BVH:
        return 7
    if counter == KM:
        return 31
    return 15 if chip.generation < (10 if counter == DS else 9) else 63


def at_most(counter: int, count: int) -> int:
    return UNLIMITED - count << 8 * counter


def allowed(wait: int, counter: int) -> int:
    """How many accesses the wait leaves in flight, or UNLIMITED."""
    return UNLIMITED - (wait >> 8 * counter & 0xFF)


def both(one: int, other: int) -> int:
    if one == 0 or other == 0:
        return one | other
    wait = 0
    for counter in range(COUNTERS):
        wait |= at_most(counter, min(allowed(one, counter), allowed(other, counter)))
    return wait


def sole_counter(wait: int) -> int:
    """The one counter that the wait names, or -1."""
    for counter in range(COUNTERS):
        if wait >> 8 * counter & 0xFF:
            return -1 if wait >> 8 * counter + 8 else counter
    return -1


def everything_but_stores(chip: Chip) -> int:
    wait = at_most(LOAD, 0) | at_most(DS, 0) | at_most(EXP, 0)
    return wait | at_most(SAMPLE, 0) | at_most(BVH, 0) | at_most(KM, 0) if chip.has_split_counters else wait


def _from_field(counter: int, bits: int, chip: Chip) -> int:
    highest = ceiling(counter, chip)
    return 0 if bits & highest == highest else at_most(counter, bits & highest)


def wait_of(instruction: Instruction, chip: Chip) -> int:
    """What a wait instruction waits for, or NOT_A_WAIT."""
    name = instruction.opcode.name
    if not name.startswith("s_wait") or not instruction.srcs:
        return NOT_A_WAIT
    bits = instruction.srcs[-1].value
    if name == "s_waitcnt":
        counts = unpack_counts(waitcnt_fields(chip), bits)
        return sum([at_most(_JOINT_NAMES.index(counter), count) for counter, count in counts.items()])
    if name in _WITH_DS:
        return _from_field(_WITH_DS[name], bits >> 8, chip) | _from_field(DS, bits, chip)
    return _from_field(_SINGLE[name], bits, chip) if name in _SINGLE else NOT_A_WAIT


def control(chip: Chip, name: str, bits: int, position: int) -> Instruction:
    """An instruction whose one operand is a 16-bit field."""
    return Instruction(chip.opcode(name), [], [immediate(bits)], position)


def wait_instructions(wait: int, chip: Chip, position: int) -> list[Instruction]:
    """The fewest instructions that make the wait."""
    forms = _split_forms(wait) if chip.has_split_counters else _joint_forms(wait, chip)
    made: list[Instruction] = []
    for name, bits in forms:
        sources = [physical(NULL), immediate(bits)] if name == "s_waitcnt_vscnt" else [immediate(bits)]
        made.append(Instruction(chip.opcode(name), [], sources, position))
    return made


def _joint_forms(wait: int, chip: Chip) -> list[tuple[str, int]]:
    forms: list[tuple[str, int]] = []
    if wait & (1 << 8 * STORE) - 1:
        counts = {_JOINT_NAMES[counter]: allowed(wait, counter) for counter in range(STORE)}
        forms.append(("s_waitcnt", pack_counts(waitcnt_fields(chip), counts)))
    if allowed(wait, STORE) != UNLIMITED:
        forms.append(("s_waitcnt_vscnt", allowed(wait, STORE)))
    return forms


def _split_forms(wait: int) -> list[tuple[str, int]]:
    forms: list[tuple[str, int]] = []
    ds = allowed(wait, DS)
    carrier = -1 if ds == UNLIMITED else LOAD if allowed(wait, LOAD) != UNLIMITED else STORE
    for counter in (LOAD, STORE, DS, EXP, SAMPLE, BVH, KM):
        count = allowed(wait, counter)
        if count != UNLIMITED and counter == carrier:
            forms.append(("s_wait_" + _SPLIT_NAMES[counter] + "_dscnt", count << 8 | ds))
            wait &= ~(0xFF << 8 * DS)
        elif count != UNLIMITED:
            forms.append(("s_wait_" + _SPLIT_NAMES[counter], count))
    return forms
