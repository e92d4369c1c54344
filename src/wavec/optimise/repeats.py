"""Recognises the trips of a loop that has been unrolled into one block."""

from wavec.ir import ops
from wavec.ir.offsets import signed
from wavec.ir.types import INTEGER, POINTER
from wavec.ir.values import Block, Value, constant
from wavec.native import Final, final
from wavec.optimise.linear import WRAPPING, is_exact
from wavec.rules.matcher import is_same

_MAX_PERIOD: Final = 96
_MAX_PEELED: Final = 8


@final
class Operand:
    """In trip k it is `(scale + k * growth) * x + offset + k * step`, where x is `base` or the value at `slot`.

    One that is carried takes x from the trip before; in the first trip it is `first`.
    """

    def __init__(self, value: Value) -> None:
        self.type = value.type
        self.scale = 1
        self.offset = 0
        for _ in range(_MAX_PEELED):
            if _adds_constant(value):
                self.offset += self.scale * signed(value.args[1]) * (value.imm if value.op == ops.PTRADD else 1)
            elif _scales_by_constant(value):
                self.scale *= signed(value.args[1]) if value.op == ops.MUL else 1 << value.args[1].imm
            else:
                break
            value = value.args[0]
        self.base: Value | None = value
        if value.op == ops.CONST and value.type.kind == INTEGER:
            self.base, self.scale, self.offset = None, 1, self.offset + self.scale * signed(value)
        self.growth = 0
        self.step = 0
        self.slot = -1
        self.first: Operand | None = None

    def is_invariant(self) -> bool:
        return self.slot < 0 and self.step == 0 and self.growth == 0

    def is_plain(self) -> bool:
        """Whether it is just x."""
        return self.scale == 1 and self.growth == self.offset == self.step == 0


def _adds_constant(value: Value) -> bool:
    op = value.op
    if op == ops.PTRADD:
        return value.args[1].op == ops.CONST and value.type.kind == POINTER and value.type.bits <= 64
    return (op == ops.ADD or op == ops.OR) and value.args[1].op == ops.CONST and is_exact(value, WRAPPING)


def _scales_by_constant(value: Value) -> bool:
    if (value.op != ops.MUL and value.op != ops.SHL) or value.args[1].op != ops.CONST:
        return False
    return value.op == ops.MUL or value.args[1].imm < value.type.bits


def _unpacks_input(value: Value, block: Block) -> bool:
    """Whether it takes a fixed element of a vector that is there when the block starts."""
    if value.op != ops.EXTRACTELEMENT or value.args[1].op != ops.CONST:
        return False
    return value.args[0].block is not block or value.args[0].op == ops.PHI


def share_sums(block: Block) -> None:
    """Writes x + (y + c) as an earlier x + y plus c, which is how a loop that was unrolled twice counts on."""
    sums: dict[tuple[Value, Value], Value] = {}
    for value in block.values:
        if value.op == ops.ADD and value.flags == 0 and value.type.kind == INTEGER:
            left, right = Operand(value.args[0]), Operand(value.args[1])
            if left.base is not None and right.base is not None and left.scale == right.scale == 1:
                earlier = sums.get((left.base, right.base))
                if earlier is not None:
                    value.args = [earlier, constant(value.type, left.offset + right.offset)]
                elif left.base is value.args[0] and right.base is value.args[1]:
                    sums[left.base, right.base] = sums[right.base, left.base] = value


def uses_beside_loads(values: list[Value]) -> list[Value]:
    """The same values, with all arithmetic but that for the addresses of loads as early as it can be."""
    addressing: set[Value] = set()
    for value in reversed(values):
        if value.op == ops.LOAD or value in addressing:
            addressing.update(value.args)
    runs: list[list[Value]] = [[]]
    homes: dict[Value, int] = {}
    floor = 0
    for value in values:
        if value.op < ops.ALLOCA and value not in addressing:
            home = max([floor] + [homes.get(arg, 0) for arg in value.args])
        else:
            home = len(runs)
            runs.append([])
            if value.op > ops.STORE:
                floor = home
        homes[value] = home
        runs[home].append(value)
    return [value for run in runs for value in run]


@final
class Body:
    """The values of a block in which trips can be compared.

    Sums and products with a constant are left out, since they are folded differently from trip to trip.
    So is the unpacking and packing of vectors, which only the first and last trips have.
    """

    def __init__(self, block: Block, order: list[Value]) -> None:
        self.block = block
        self.order = order  # the block takes it only if it is rewritten
        self.values: list[Value] = []
        self.places: list[int] = []  # in that order
        for place, value in enumerate(self.order):
            is_folded = _adds_constant(value) or _scales_by_constant(value)
            if not (is_folded or value.op == ops.INSERTELEMENT or _unpacks_input(value, block)):
                self.values.append(value)
                self.places.append(place)

    def stretch(self, middle: int, period: int, floor: int) -> tuple[int, int]:
        """How far, around `middle` and from `floor` on, the operations repeat with this period."""
        values, start, end = self.values, middle, middle + period
        if period > _MAX_PERIOD:
            return start, start
        while end < len(values) and _are_alike(values[end], values[end - period]):
            end += 1
        while start > floor and _are_alike(values[start - 1], values[start - 1 + period]):
            start -= 1
        return start, end


def _are_alike(first: Value, second: Value) -> bool:
    op = first.op
    if op != second.op or first.type is not second.type or op == ops.ALLOCA or op > ops.STORE:
        return False
    if (first.flags ^ second.flags) & ~ops.PROMISES or first.text != second.text or first.indices != second.indices:
        return False
    return len(first.args) == len(second.args) and (op >= ops.LOAD or first.imm == second.imm)


@final
class Trips:
    """`count` runs of `period` values, one after another. A slot is a place within a run."""

    def __init__(self, body: Body, start: int, period: int, count: int) -> None:
        self.block = body.block
        self.period = period
        self.count = count
        self.values = body.values[start : start + period * count]
        self.start = body.places[start]
        self.end = body.places[start + period * count - 1] + 1
        self.region = [value for value in body.order[self.start : self.end] if not _unpacks_input(value, self.block)]
        self.numbers = dict.fromkeys(self.region, -1)  # -1 for those that the body leaves out
        for number, value in enumerate(self.values):
            self.numbers[value] = number
        self.operands: list[list[Operand]] = []  # by slot

    def find_operands(self) -> bool:
        for slot in range(self.period):
            column = self.values[slot :: self.period]
            operands: list[Operand] = []
            for index in range(len(column[0].args)):
                operand = self._pattern_of([Operand(value.args[index]) for value in column])
                if operand is None or ((operand.step or operand.growth) and not _may_take_counter(column[0].op)):
                    return False
                operands.append(operand)
            self.operands.append(operands)
        return True

    def _pattern_of(self, column: list[Operand]) -> Operand | None:
        first, pattern = column[0], column[1]
        number = self._number(pattern)
        is_carried = 0 <= number < self.period
        step = 0 if is_carried else pattern.offset - first.offset
        growth = 0 if is_carried else pattern.scale - first.scale
        if number == -1 or (is_carried and self._number(first) != -2):
            return None
        for trip in range(1 if is_carried else 0, self.count):
            operand = column[trip]
            if operand.type is not pattern.type or operand.offset != pattern.offset + (trip - 1) * step:
                return None
            if operand.scale != pattern.scale + (trip - 1) * growth:
                return None
            if number >= 0:
                if self._number(operand) != number + (trip - 1) * self.period:
                    return None
            elif not _is_same_base(operand.base, pattern.base):
                return None
        pattern.offset, pattern.step = pattern.offset - step, step
        pattern.scale, pattern.growth = pattern.scale - growth, growth
        if number >= 0:
            pattern.base, pattern.slot, pattern.first = None, number % self.period, first if is_carried else None
        return pattern

    def _number(self, operand: Operand) -> int:
        """Of its base, which is -2 outside the trips."""
        return -2 if operand.base is None else self.numbers.get(operand.base, -2)

    def only_last_is_used(self) -> bool:
        """Whether the code that follows needs nothing of the earlier trips. The uses must be counted."""
        inner_uses = dict.fromkeys(self.region, 0)
        for value in reversed(self.region):
            number = self.numbers[value]
            is_needed = value.uses > inner_uses[value]
            if is_needed and 0 <= number < len(self.values) - self.period:
                return False
            if number >= 0 or not is_needed:
                for arg in value.args:
                    if arg in inner_uses:
                        inner_uses[arg] += 1
        return True


def _may_take_counter(op: int) -> bool:
    return op <= ops.SMAX or ops.EQ <= op <= ops.SLE or ops.TRUNC <= op <= ops.SELECT or op >= ops.PTRADD


def _is_same_base(first: Value | None, second: Value | None) -> bool:
    if first is None or second is None:
        return first is second
    is_named = first.op == second.op and first.op in (ops.UNDEF, ops.ZERO, ops.SYMBOL)
    return is_same(first, second) or (is_named and first.text == second.text)
