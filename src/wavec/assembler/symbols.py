"""What the names in an assembly file stand for."""

from wavec.assembler.expressions import Evaluator, Value
from wavec.assembler.statements import LABEL, Statement, split_operands, symbol_name
from wavec.emit import elf
from wavec.emit.builder import Builder
from wavec.emit.elf import Symbol
from wavec.errors import CompileError

ASSIGNMENTS = (".set", ".equ")


class Symbols:
    """The names in one pass over the file. Labels further down have their places from the pass before."""

    def __init__(self, builder: Builder, statements: list[Statement], earlier: Symbols | None) -> None:
        self.builder = builder
        self.earlier = earlier
        self.evaluate = Evaluator(builder.chip, self._lookup, self.distance).evaluate
        self.labels: set[str] = set()
        self.bound: set[str] = set()  # those that a directive gave a binding
        self._formulas: dict[str, str] = {}  # of each variable's first assignment, for uses that come before it
        self._values: dict[str, Value] = {}
        self._places: dict[str, Value] = {}  # what "." stands for in each of those formulas
        self._evaluating: list[str] = []
        for word, rest, position in statements:
            try:
                if word == LABEL:
                    self.labels.add(symbol_name(rest))
                elif word in ASSIGNMENTS:
                    self._formulas.setdefault(*_assignment(rest))
            except CompileError as error:
                raise CompileError(error.message, position) from None

    def __contains__(self, name: str) -> bool:
        return name == "." or name in self.labels or name in self._formulas

    def constant(self, text: str, low: int, high: int) -> int:
        number = self.evaluate(text).constant()
        if not low <= number <= high:
            raise CompileError(f"{number} is outside the range {low} to {high}")
        return number

    def define(self, name: str) -> Symbol:
        if self.builder.symbol(name).is_defined or name in self._formulas or name == ".":
            raise CompileError(f"'{name}' is defined twice")
        return self.builder.define(name)

    def assign(self, text: str) -> None:
        name, formula = _assignment(text)
        self._places.setdefault(name, self.here())
        self._values[name] = self.evaluate(formula)

    def here(self) -> Value:
        """The present place, as an offset from a hidden label at the start of the section."""
        start = self.builder.symbol(f".L{self.builder.section.name} start")
        start.section = self.builder.section
        return Value(self.builder.offset(), start.name)

    def distance(self, start: Value, end: Value) -> int:
        if self.earlier is None:
            return 0
        first, second = self.earlier._label(start.symbol), self.earlier._label(end.symbol)
        if first.section is not second.section:
            raise CompileError("there is no distance between addresses in different sections")
        return second.offset + end.number - first.offset - start.number

    def _label(self, name: str) -> Symbol:
        symbol = self.builder.symbol(name)
        if symbol.section is None:
            raise CompileError(f"'{name}' is not defined")
        return symbol

    def _lookup(self, name: str) -> Value:
        if name == ".":
            return self.earlier._places[self._evaluating[-1]] if self.earlier and self._evaluating else self.here()
        if name in self._formulas and name not in self._values:
            if name in self._evaluating:
                raise CompileError(f"'{name}' is defined by itself")
            self._evaluating.append(name)
            self._values[name] = self.evaluate(self._formulas[name])
            self._evaluating.pop()
        if name.startswith(".L") and name not in self:
            raise CompileError(f"'{name}' is not defined")
        return self._values.get(name) or Value(0, name)

    def finish(self) -> None:
        """Labels are local unless a directive says otherwise, and those that start with .L stay out of the object."""
        builder = self.builder
        for name, value in self._values.items():
            if name in self.bound or name in builder.symbols:
                self._define_variable(builder.symbol(name), value)
        used = {relocation.symbol for section, _ in builder.sections.values() for relocation in section.relocations}
        for name, symbol in list(builder.symbols.items()):
            if name in builder.sections and not symbol.is_defined:
                symbol.section = builder.sections[name][0]
            if symbol.is_defined and name not in self.bound:
                symbol.binding = elf.STB_LOCAL
                if name.startswith(".L") and symbol not in used:
                    del builder.symbols[name]

    def _define_variable(self, symbol: Symbol, value: Value) -> None:
        base = self.builder.symbol(value.symbol) if value.symbol else Symbol("")
        symbol.section, symbol.offset, symbol.absolute = base.section, base.offset + value.number, not value.symbol
        symbol.type, symbol.size = symbol.type or base.type, symbol.size or base.size


def _assignment(text: str) -> tuple[str, str]:
    operands = split_operands(text)
    if len(operands) != 2:
        raise CompileError("expected a name and a value")
    if operands[0] == ".":
        raise CompileError("the present place cannot be set; use .zero or .p2align")
    return symbol_name(operands[0]), operands[1]
