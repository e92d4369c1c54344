"""Compares two versions of a module on the interpreter, to test passes over the IR."""

import numpy as np

from wavec.ir.module import Module
from wavec.options import Options
from wavec.verify.compare import Difference, Observed
from wavec.verify.interpreter.data import Data, Undefined, parts_of
from wavec.verify.search import Request, Search, Verdict
from wavec.verify.trial import Trial


def compare_modules(
    before: Module, after: Module, name: str, options: Options, request: Request | None = None
) -> Verdict:
    """Whether the function `name` of `after` does only what that of `before` allows."""

    def run(first: Trial, _number: int) -> Observed:
        second = Trial(after, after.functions[name], options, first.launch, 20 * first.steps + 1000)
        given = first.replayed()
        try:
            second.run(given)
        except Undefined as error:
            raise Difference(f"only in the new version, {error}") from None
        values = second.memory.values
        return Observed(
            {
                address: values[second.memory.cells_at(address + np.arange(len(old)))]
                for address, old in given.memory.items()
            },
            {variable: values[cells] for variable, cells in second.machine.variable_cells.items()},
            [Data(part.bits) for part in parts_of(second.result)],
            {index: values[cells] for index, cells in second.stack_cells.items()},
        )

    return Search(before, before.functions[name], options, request or Request(), run).verdict()
