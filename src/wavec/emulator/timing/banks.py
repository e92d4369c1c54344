"""The cycles that an LDS instruction spends in the banks."""

from collections import Counter

from wavec.emulator.lds import places_of
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import LOADS, STORES

_WITHOUT_ADDRESS = ("addtid", "permute", "swizzle", "append", "consume", "nop")


def has_addresses(instruction: Instruction) -> bool:
    return bool(instruction.srcs) and not any(word in instruction.opcode.name for word in _WITHOUT_ADDRESS)


def cycles_without_conflicts(chip: Chip) -> int:
    """Of an access to one word for each lane."""
    return chip.wave_size // chip.lds_banks


def bank_cycles(instruction: Instruction, addresses: list[int], active: list[bool], chip: Chip) -> int:
    """Neighbouring lanes go together, as many as fill the banks once. A bank serves one word in a cycle.

    Lanes that load or store the same word share a cycle, but atomics take turns.
    """
    size, displacements = places_of(instruction)
    words = -(-size // 4)
    together = chip.lds_banks // (4 if words == 3 else words)
    is_atomic = instruction.opcode.flags & (LOADS | STORES) == LOADS | STORES
    cycles = 0
    for first in range(0, len(addresses), together):
        lanes = [addresses[lane] for lane in range(first, first + together) if active[lane]]
        for displacement in displacements:
            wanted = [(address + displacement) // 4 + word for address in lanes for word in range(words)]
            requests = Counter(word % chip.lds_banks for word in (wanted if is_atomic else set(wanted)))
            cycles += max(requests.values(), default=1)
    return cycles
