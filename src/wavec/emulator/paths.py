"""Waits and hazards along the path that waves take.

They depend on no value in a register, so each block is checked once for each state in which it is entered.
"""

from collections.abc import Hashable

from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.monitor import Monitor, Objection

START = 0


class Paths:
    """States are numbered, so that each wave's fits in an array."""

    def __init__(self, chip: Chip) -> None:
        self._monitors: list[Monitor] = []
        self._numbers: dict[Hashable, int] = {}
        self._after: dict[tuple[Hashable, int], tuple[int, Objection | None]] = {}
        self._joined: dict[frozenset[int], int] = {}
        self._number(Monitor(chip))

    def _number(self, monitor: Monitor) -> int:
        number = self._numbers.setdefault(monitor.key(), len(self._monitors))
        if number == len(self._monitors):
            self._monitors.append(monitor)
        return number

    def after(self, block: Hashable, instructions: list[Instruction], state: int) -> tuple[int, Objection | None]:
        result = self._after.get((block, state))
        if result is None:
            monitor = self._monitors[state].copy()
            objection = next(filter(None, map(monitor.step, instructions)), None)
            result = self._after[block, state] = self._number(monitor), objection
        return result

    def join(self, states: frozenset[int]) -> int:
        """The state of waves that meet after different paths: whatever is pending for any of them."""
        if states not in self._joined:
            first, *others = sorted(states)
            monitor = self._monitors[first].copy()
            for other in others:
                monitor.join(self._monitors[other])
            self._joined[states] = self._number(monitor) if others else first
        return self._joined[states]
