"""When each register of one bank is taken."""

from wavec.backend.registers.ranges import Ranges, add_range, find_overlap
from wavec.backend.registers.webs import Web
from wavec.mir.slots import first_register
from wavec.native import Final, final, i64

FOREVER: Final = 1 << 30


@final
class _Register:
    def __init__(self) -> None:
        self.taken: list[int] = []
        self.end = 0  # of the last range
        # The range that it was last given, or that last turned a web away. It mostly turns the next one away too.
        self.busy_from = 0
        self.busy_until = 0

    def take(self, start: int, end: int) -> None:
        add_range(self.taken, start, end)
        self.end = max(self.end, end)
        self.busy_from, self.busy_until = start, end

    def is_free(self, start: int, end: int) -> bool:
        found = -1 if start >= self.end else find_overlap(self.taken, start, end)
        if found >= 0:
            self.busy_from, self.busy_until = self.taken[found], self.taken[found + 1]
        return found < 0


@final
class RegisterFile:
    """Registers are counted from the bank's first."""

    def __init__(self, bank: int, limit: int) -> None:
        self.bank = bank
        self.first = first_register(bank)
        self.limit = limit
        self.count = 0  # one more than the highest register that a web has
        self._registers: list[_Register] = []
        self._untouched = _Register()  # stands for each of those that nothing has taken

    def take(self, register: int, ranges: Ranges) -> None:
        if ranges.bounds is not None:
            self.take_bounds(register, ranges.bounds)
        elif ranges.end:
            self._to_change(register).take(ranges.start, ranges.end)

    def take_bounds(self, register: int, bounds: list[int]) -> None:
        state = self._to_change(register)
        for index in range(0, len(bounds), 2):
            state.take(bounds[index], bounds[index + 1])

    def reserve(self, register: int) -> None:
        state = self._to_change(register)
        state.taken.clear()
        state.take(0, FOREVER)

    def is_used(self, register: int) -> bool:
        return register < len(self._registers) and self._registers[register].end > 0

    def is_free(self, register: int, ranges: Ranges) -> bool:
        if register >= len(self._registers):
            return True
        state, bounds = self._registers[register], ranges.bounds
        if bounds is None:
            return not ranges.end or state.is_free(ranges.start, ranges.end)
        for index in range(0, len(bounds), 2):
            if not state.is_free(bounds[index], bounds[index + 1]):
                return False
        return True

    def fits(self, web: Web, register: int) -> bool:
        for ranges in web.columns:
            if not self.is_free(register, ranges):
                return False
            register += 1
        return True

    def next_fit(self, web: Web, lowest: int, limit: int) -> int:
        """The first aligned place from `lowest` on that holds the web below `limit`, or -1."""
        leading, registers = web.columns[0], self._registers
        start, end = leading.start, leading.end if leading.bounds is None else leading.bounds[1]
        last: i64 = limit - len(web.columns)
        step: i64 = web.align
        register: i64 = lowest + (web.phase - lowest) % web.align
        while register <= last:
            if register >= len(registers):
                return register
            state = registers[register]
            if (state.busy_until <= start or state.busy_from >= end) and self.fits(web, register):
                return register
            register += step
        return -1

    def place(self, web: Web, register: int) -> None:
        web.register = self.first + register
        for ranges in web.columns:
            self.take(register, ranges)
            register += 1
        if self.count < register <= self.limit:
            self.count = register

    def _to_change(self, register: int) -> _Register:
        registers = self._registers
        while len(registers) <= register:
            registers.append(self._untouched)
        if registers[register] is self._untouched:
            registers[register] = _Register()
        return registers[register]
