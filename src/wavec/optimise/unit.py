"""What the optimiser's passes work on."""

from wavec.ir.module import Function, Module
from wavec.native import final
from wavec.optimise.accesses import Access
from wavec.target import Target


@final
class Unit:
    """One function and its surroundings. Between passes it is analysed, and has no forwarded values."""

    def __init__(self, function: Function, module: Module, target: Target) -> None:
        self.function = function
        self.module = module
        self.target = target
        self.is_raw = False  # it shows signs that no optimiser has seen it, so its loops are worth reshaping
        self.accesses: list[list[Access]] = []  # by block, for the passes on memory
