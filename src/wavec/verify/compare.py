"""Compares what some code did with what the interpreter says that the IR allows."""

from dataclasses import dataclass, field

import numpy as np

from wavec.ir import types
from wavec.ir.types import Type
from wavec.verify.interpreter import races
from wavec.verify.interpreter.data import Array, Data, leaves, parts_of
from wavec.verify.interpreter.formats import FORMATS, TINY, Format, carried_format, travels_as_single
from wavec.verify.interpreter.memory import ADDRESS_LIMIT, KNOWN, POISON, float_tags
from wavec.verify.interpreter.shapes import has_made_up_address
from wavec.verify.trial import Trial

_MOST_LOADS_SHOWN = 16


@dataclass
class Observed:
    """What the code under test left behind."""

    memory: dict[int, Array]
    variables: dict[str, Array]
    result: list[Data] = field(default_factory=list)  # poison marks what cannot be seen
    pointees: dict[int, Array] = field(default_factory=dict)


class Difference(Exception):
    """The code did what the IR does not allow."""


def _within_slack(format: Format, expected: Array, actual: Array, slack: Array) -> Array:
    wanted, got = format.decode(expected), format.decode(actual)
    close: Array = (np.abs(wanted - got) <= slack) | (np.isnan(wanted) & np.isnan(got))
    return close & (slack > 0)


def show(bits: int, type: Type, slack: float = 0.0) -> str:
    text = f"{bits:#x}"
    format = carried_format(type)
    if format and (type is format.type or slack):
        text += f" ({format.decode(np.array([bits], np.uint64))[0]:.17g}" + (
            f" ± {slack:.3g})" if slack > TINY else ")"
        )
    return text


def _show_lane(data: Data, type: Type, lane: int) -> str:
    elements = [show(int(bits), type.scalar) for bits in data.bits[:, lane]]
    return f"<{', '.join(elements)}>" if type.kind == types.VECTOR else elements[0]


def _number(content: Array) -> int:
    return int.from_bytes(content.astype(np.uint8).tobytes(), "little")


class Comparison:
    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self.memory = trial.memory

    def count(self) -> int:
        """How many bytes of output the IR says something about."""
        memory = self.memory
        visible = [cells for _, cells in memory.global_runs()]
        visible += [*self.trial.machine.variable_cells.values(), *self._own_pointees().values()]
        total = sum(int((memory.written[cells] & (memory.states[cells] == KNOWN)).sum()) for cells in visible)
        for (_, type), part in zip(leaves(self.trial.function.result), parts_of(self.trial.result), strict=True):
            total += int((~part.poison_array() & self.trial.launch.exists).sum()) * type.scalar.store_size
        return total

    def _own_pointees(self) -> dict[int, Array]:
        params = self.trial.function.params
        return {index: cells for index, cells in self.trial.stack_cells.items() if not params[index].has("byval")}

    def check(self, observed: Observed) -> None:
        with np.errstate(all="ignore"):
            for (_, type), expected, actual in zip(
                leaves(self.trial.function.result), parts_of(self.trial.result), observed.result, strict=True
            ):
                self._check_result(type, expected, actual)
            runs = list(self.memory.global_runs())
            for address, cells in runs:
                self._check_bytes(cells, observed.memory[address], "", address)
            for name, cells in self.trial.machine.variable_cells.items():
                if name in observed.variables:
                    self._check_bytes(cells, observed.variables[name][: len(cells)], f"@{name}")
            for index, cells in self._own_pointees().items():
                self._check_bytes(cells.ravel(), observed.pointees[index].ravel(), f"the lanes' argument {index}")

    def _check_result(self, type: Type, expected: Data, actual: Data) -> None:
        right = (expected.bits == actual.bits) | expected.poison_array() | actual.poison_array()
        format = carried_format(type)
        if format and expected.slack is not None:
            right |= _within_slack(format, expected.bits, actual.bits, expected.slack)
        if format and travels_as_single(type, self.trial.options.chip):
            right |= format.is_signalling(expected.bits) & np.isnan(format.decode(actual.bits))
        if type.scalar.kind == types.POINTER:
            right |= has_made_up_address(expected, type)
        for row, lane in np.argwhere(~right & self.trial.launch.exists)[:1]:
            wanted = show(int(expected.bits[row, lane]), type.scalar, expected.slack_array()[row, lane])
            what = f"element {row} of the result" if type.kind == types.VECTOR else "the result"
            raise self._difference(what, wanted, show(int(actual.bits[row, lane]), type.scalar), int(lane))

    def _check_bytes(self, cells: Array, actual: Array, name: str, address: int = 0) -> None:
        memory = self.memory
        expected = memory.values[cells]
        wrong = (expected != actual) & (memory.states[cells] != POISON)
        if not wrong.any():
            return
        slack, tags = memory.slack[cells], memory.tags[cells]
        wrong &= slack == 0
        for format in FORMATS:
            size = format.width // 8
            starts = np.flatnonzero((slack > 0) & (tags == float_tags(format)[0]))
            spans = starts[starts + size <= len(cells), None] + np.arange(size)
            whole = (tags[spans] == float_tags(format)) & (memory.states[cells[spans]] == KNOWN) & (slack[spans] > 0)
            spans = spans[whole.all(axis=1)]
            wanted, got = (content[spans].view(f"<u{size}")[:, 0].astype(np.uint64) for content in (expected, actual))
            wrong[spans[~_within_slack(format, wanted, got, slack[spans[:, 0]]), 0]] = True
        for offset in np.flatnonzero(wrong)[:1].tolist():
            raise self._difference_in_memory(cells, actual, offset, name, address)

    def _difference_in_memory(self, cells: Array, actual: Array, offset: int, name: str, address: int) -> Difference:
        lane, type = None, types.I8
        for access in reversed(self.memory.log.accesses):
            found = np.argwhere(access.cells == cells[offset])
            if access.kind in (races.WRITE, races.ATOMIC_WRITE) and len(found):
                lane, type = int(access.lanes[found[-1, 0]]), access.type.scalar
                offset -= int(found[-1, 1]) % type.store_size
                break
        span = slice(offset, offset + type.store_size)
        wanted = show(_number(self.memory.values[cells[span]]), type, self.memory.slack[cells[offset]])
        where = f"{name} + {offset}" if name else self._name_address(address + offset, lane or 0)
        return self._difference(f"the {type.name} at {where}", wanted, show(_number(actual[span]), type), lane)

    def _name_address(self, address: int, lane: int) -> str:
        bases = [
            (int(held.bits[0, lane]), f"%{argument.name or index}")
            for index, (argument, held) in enumerate(
                zip(self.trial.function.arguments, self.trial.arguments, strict=True)
            )
            if isinstance(held, Data) and argument.type.kind == types.POINTER
        ]
        base, name = min(bases, key=lambda pair: abs(address - pair[0]), default=(0, ""))
        return f"{name}{address - base:+}" if name and abs(address - base) < 1 << 31 else f"{address:#x}"

    def _difference(self, what: str, wanted: str, got: str, lane: int | None) -> Difference:
        where = "which no lane writes" if lane is None else f"from {self.trial.launch.describe(lane)}"
        lines = [
            f"{what}, {where}",
            f"the IR gives   {wanted}",
            f"the code gives {got}",
            *self.describe_inputs(lane or 0),
        ]
        return Difference("\n".join(lines))

    def describe_inputs(self, lane: int) -> list[str]:
        trial, launch = self.trial, self.trial.launch
        lines = [f"input: grid {launch.grid}, block {launch.block}"] if trial.function.is_kernel else []
        for index, (argument, held) in enumerate(zip(trial.function.arguments, trial.arguments, strict=True)):
            pairs = zip(leaves(argument.type), parts_of(held), strict=True)
            shown = ", ".join(_show_lane(part, type, lane) for (_, type), part in pairs)
            lines.append(f"input: {argument.type.name} %{argument.name or index} = {shown}")
        loads: list[str] = []
        for access in self.memory.log.accesses:
            for row in np.flatnonzero(access.lanes == lane) if access.kind == races.READ else ():
                if access.addresses[row] < ADDRESS_LIMIT and len(loads) < _MOST_LOADS_SHOWN:
                    where = self._name_address(int(access.addresses[row]), lane)
                    loads.append(
                        f"input: {access.type.name} at {where} = {show(_number(access.values[row]), access.type)}"
                    )
        return lines + loads
