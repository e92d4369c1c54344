"""Looks for launches and inputs on which a function's behaviour is defined, and judges some code on them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count, product
from math import prod

import numpy as np

from wavec.errors import KernelFault, LaunchError
from wavec.ir import ops
from wavec.ir.module import Function, Module
from wavec.ir.values import Block
from wavec.options import Options
from wavec.target import numbers_in
from wavec.verify.compare import Comparison, Difference, Observed
from wavec.verify.inputs import STYLES, TAMED_AFTER, Constants, Inputs, Style
from wavec.verify.interpreter.data import Undefined, Unsupported, leaves
from wavec.verify.interpreter.launch import Extent, Launch
from wavec.verify.interpreter.machine import TooLong
from wavec.verify.trial import Trial, given_by_user

AGREES, DIFFERS, NOT_JUDGED = "agrees", "differs", "not judged"

# Effort is counted in steps of the interpreter, so that a verdict does not depend on the host's speed.
_STEP_LIMITS = (2_000, 20_000, 200_000)
_GIVEN_STEP_LIMIT = 50_000_000
_ENOUGH_STEPS, _FRUITLESS_STEPS = 20_000, 30_000
_STEPS_PER_RUN = 100  # what starting a run costs
_REPAIRS = 4
_CALLED_WAVES = 4
_EFFECTS = (ops.STORE, ops.ATOMIC, ops.CMPXCHG, ops.INTRINSIC, ops.CALL, ops.ASM)


@dataclass(frozen=True)
class Request:
    grid: Extent | None = None
    block: Extent | None = None
    seed: int = 0
    trials: int = 0  # 0 chooses by the function
    args: Sequence[object] | None = None
    function: str | None = None  # None checks all


@dataclass(frozen=True)
class Verdict:
    function: str
    outcome: str
    detail: str = ""
    trials: int = 0
    compared_bytes: int = 0

    def __str__(self) -> str:
        if self.outcome == AGREES:
            return f"{self.function}: agrees ({self.compared_bytes} bytes in {self.trials} runs, through {self.detail})"
        return f"{self.function}: {self.outcome}: " + self.detail.replace("\n", "\n  ")


def reachable(module: Module, function: Function) -> list[Function]:
    """The function, and those that it names directly or through others."""
    found = [function]
    for caller in found:
        for arg in (arg for block in caller.blocks for value in block.values for arg in value.args):
            callee = module.functions.get(arg.text) if arg.op == ops.SYMBOL else None
            if callee and callee not in found:
                found.append(callee)
    return found


def _blocks(function: Function, axes: int, shares_work: bool) -> list[Extent]:
    """Workgroup shapes worth trying, the likeliest first."""
    required = [int(size) for size in function.metadata.get("reqd_work_group_size", [])]
    if len(required) == 3:
        return [(required[0], required[1], required[2])]
    least, most = (numbers_in(function, "amdgpu-flat-work-group-size") + [1, 1024])[:2]
    sizes = [most] * (most <= 256) + [64, 100, 256, 1] if shares_work else [64, 1]
    blocks: list[Extent] = []
    for size in dict.fromkeys(min(max(size, least), most) for size in sizes):
        factors = [factor for factor in range(1, size + 1) if size % factor == 0]
        shapes = [(x, y, size // (x * y)) for x, y in product(factors, factors) if size % (x * y) == 0]
        shapes = [shape for shape in shapes if prod(shape[max(axes, 1) :]) == 1]
        blocks += sorted(shapes, key=lambda shape: (sum(shape), -shape[0]))[: 1 if blocks else 6]
    return blocks


class Search:
    def __init__(
        self,
        module: Module,
        function: Function,
        options: Options,
        request: Request,
        run: Callable[[Trial, int], Observed],
    ) -> None:
        self.module = module
        self.function = function
        self.options = options
        self.request = request
        self.run = run
        functions = reachable(module, function)
        self.values = [value for each in functions for block in each.blocks for value in block.values]
        self.intrinsics = {value.text for value in self.values if value.op == ops.INTRINSIC}
        self.constants = Constants(functions)
        self.seeds = count(request.seed << 20)
        self.reasons: Counter[str] = Counter()
        self.fruitful: Counter[tuple[Style, int]] = Counter()  # the most bytes that one run compared
        self.ran_too_long = False
        self.calls_alone = False  # in one lane, because all lanes race for the same memory
        self.all_blocks = {block for each in functions for block in each.blocks}
        self.visited: set[Block] = set()
        self.steps = self.runs = self.fruitful_runs = self.compared_bytes = 0
        item_axes = [axis + 1 for axis, name in enumerate("xyz") if f"amdgcn.workitem.id.{name}" in self.intrinsics]
        self.is_uniform = function.is_kernel and not item_axes
        self.blocks = (
            [request.block] if request.block else _blocks(function, max(item_axes, default=0), bool(item_axes))
        )

    def verdict(self) -> Verdict:
        name = self.function.name
        try:
            if self.request.args is None:
                self._search()
                if self.runs and not self.fruitful and not self.function.is_kernel:
                    self.calls_alone = True
                    self._search()
            else:
                self._try_given(self.request.args)
        except (Unsupported, LaunchError) as error:
            return Verdict(
                name, NOT_JUDGED, f"no meaning for {error}" if isinstance(error, Unsupported) else str(error)
            )
        except Difference as difference:
            return Verdict(name, DIFFERS, str(difference), self.runs)
        if self.compared_bytes or (self.runs and not self._has_output()):
            return Verdict(
                name, AGREES, f"{len(self.visited)} of {len(self.all_blocks)} blocks", self.runs, self.compared_bytes
            )
        return Verdict(name, NOT_JUDGED, self.reasons.most_common(1)[0][0])

    def _has_output(self) -> bool:
        writes = any(
            value.op in _EFFECTS[:3] or (value.op in _EFFECTS and value.flags & ops.WRITES) for value in self.values
        )
        return writes or bool(leaves(self.function.result))

    def _search(self) -> None:
        """Tries short runs first, and longer ones only while nothing could be compared."""
        for limit in _STEP_LIMITS:
            start, self.ran_too_long = self.steps, False
            for style, shape in self._settings(limit):
                if compared := self._attempt(style, shape, limit + 4 * len(self.values)):
                    self.fruitful[style, shape] = max(self.fruitful[style, shape], compared)
                if self._has_done_enough(self.steps - start, limit):
                    break
            if self.fruitful or not self.ran_too_long:
                return

    def _has_done_enough(self, steps: int, limit: int) -> bool:
        if not self.fruitful:
            return steps > _FRUITLESS_STEPS + 2 * limit + 20 * len(self.values)
        if self.request.trials:
            return self.fruitful_runs >= self.request.trials or steps > self.request.trials * _FRUITLESS_STEPS
        return self.fruitful_runs >= (64 if self.is_uniform else 16) or steps > _ENOUGH_STEPS + 6 * len(self.values)

    def _settings(self, limit: int) -> Iterator[tuple[Style, int]]:
        """Styles and shapes to try. New ones take turns with the most searching one that has worked."""
        styles = STYLES if limit == _STEP_LIMITS[0] else STYLES[:0:-1]
        for turn in count():
            rounds, index = divmod(turn, len(styles))
            if self.fruitful:
                most = max(self.fruitful.values())
                rich = [setting for setting, compared in self.fruitful.items() if 8 * compared >= most]
                style, shape = min(rich, key=lambda each: STYLES.index(each[0]))
                yield style, shape
                yield style, shape + turn
                if turn > 2 and self.visited == self.all_blocks:
                    continue
            elif rounds > len(self.blocks):
                return
            yield styles[index], rounds + (index if index > 4 else 0)

    def _launch(self, shape: int) -> Launch:
        wave_size = self.options.chip.wave_size
        if self.function.is_kernel:
            doubled = ("x", "", "xyz")[shape % 3]
            x, y, z = (1 + (f"amdgcn.workgroup.id.{name}" in self.intrinsics and name in doubled) for name in "xyz")
            return Launch(self.request.grid or (x, y, z), self.blocks[shape % len(self.blocks)], wave_size)
        launch = Launch((1 if self.calls_alone else _CALLED_WAVES, 1, 1), (wave_size, 1, 1), wave_size)
        if self.calls_alone:
            launch.exists = launch.lane == shape % wave_size
        elif shape % 2:
            launch.exists = launch.lane % 5 != 2
        return launch

    def _attempt(self, style: Style, shape: int, limit: int) -> int:
        """Lanes whose behaviour is undefined get other inputs, and in the end tame ones."""
        launch, seed = self._launch(shape), next(self.seeds)
        failures = np.zeros(launch.lanes, np.int64)
        for _ in range(_REPAIRS + 1):
            trial = Trial(self.module, self.function, self.options, launch, limit)
            try:
                trial.run(partial(Inputs, seed, style, self.constants, failures))
            except Undefined as error:
                self.reasons[f"on every input tried, {error}"] += 1
                self.steps += trial.steps + _STEPS_PER_RUN
                is_long = isinstance(error, TooLong)
                self.ran_too_long |= is_long
                if error.lanes is None or style.integers != "edge" or (is_long and failures.any()):
                    return 0
                if len(error.lanes) == launch.exists.sum() and (failures.any() or is_long):
                    return 0
                failures[error.lanes] += TAMED_AFTER if is_long else 1
            else:
                return self._judge(trial)
        return 0

    def _try_given(self, args: Sequence[object]) -> None:
        launch = Launch(self.request.grid or (1, 1, 1), self.blocks[0], self.options.chip.wave_size)
        if not self.function.is_kernel:
            launch = self._launch(0)
        trial = Trial(self.module, self.function, self.options, launch, _GIVEN_STEP_LIMIT)
        try:
            trial.run(given_by_user(self.function, args, launch.lanes))
        except Undefined as error:
            where = "" if error.lanes is None else f" ({launch.describe(int(error.lanes[0]))})"
            self.reasons[f"on this input, {error}{where}"] += 1
        else:
            self._judge(trial)

    def _judge(self, trial: Trial) -> int:
        """Returns how many bytes it compared; at least 1 for a function without output."""
        comparison = Comparison(trial)
        self.steps += trial.steps + _STEPS_PER_RUN
        compared = comparison.count()
        if not compared and self._has_output():
            self.reasons["it leaves no value that the IR pins down"] += 1
            if self.runs:
                return 0
        self.runs += 1
        try:
            observed = self.run(trial, self.runs)
        except KernelFault as fault:
            raise Difference("\n".join([str(fault), *comparison.describe_inputs(0)])) from None
        comparison.check(observed)
        self.compared_bytes += compared
        self.visited |= trial.machine.visited
        worth = compared or int(not self._has_output())
        self.fruitful_runs += worth > 0
        return worth
