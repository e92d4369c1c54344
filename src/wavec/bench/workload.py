"""Chooses the inputs on which a kernel is timed. It sees only the IR, so it can favour neither compiler."""

from functools import partial
from itertools import product

from wavec.ir.module import Function, Module
from wavec.options import Options
from wavec.verify.emulated import run_on_emulator
from wavec.verify.inputs import STYLES, Style
from wavec.verify.interpreter.data import Unsupported
from wavec.verify.search import Request, Search
from wavec.verify.trial import Trial

# Sizes that make loops run and fill whole tiles come first.
_SIZES = ("256", "2048", "64", "16", "sizes", "small", "1", "bits", "0")
_STYLES = [style for sizes in _SIZES for style in (*STYLES, Style("2048", "2", "positive")) if style.arguments == sizes]
_STEP_LIMIT = 10_000  # of the interpreter, for each run
_FRUITLESS_RUNS = 5  # of that length, after which the kernel is given up


class Workload(Search):
    """A search that keeps its trials instead of judging code on them."""

    def __init__(self, module: Module, function: Function, options: Options, seed: int) -> None:
        super().__init__(module, function, options, Request(seed=seed), partial(run_on_emulator, b""))
        self.trials: list[Trial] = []

    def choose(self) -> Trial:
        """The run that reaches most blocks, and of those the longest. Raises Unsupported if none is defined."""
        limit = _STEP_LIMIT + 4 * len(self.values)
        for shape, style in product(range(len(self.blocks)), _STYLES):
            if self.trials and (shape or self.trials[-1].machine.visited == self.all_blocks or self.steps > limit):
                break
            if self.steps > _FRUITLESS_RUNS * limit:
                break
            self._attempt(style, shape, limit)
        if not self.trials:
            raise Unsupported(self.reasons.most_common(1)[0][0])
        return max(self.trials, key=lambda trial: (len(trial.machine.visited), trial.steps))

    def _judge(self, trial: Trial) -> int:
        self.steps += trial.steps
        if not trial.memory.written.any():
            self.reasons["it writes nothing on the inputs tried"] += 1
            return 0
        self.trials.append(trial)
        return 1
