"""The cases that a rule must hold in: each choice of its types, on each chip, in each float mode."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any, cast

from wavec.ir import ops
from wavec.ir.type_rules import type_fault
from wavec.ir.types import Type, integer
from wavec.ir.values import Value
from wavec.isa.chips import Chip, find_chip
from wavec.isa.processors import processor_rows
from wavec.isa.semantics import FloatMode
from wavec.rules.index import is_usable
from wavec.rules.language import MACHINE, OPERATION, SELECT, VARIABLE, Rule, T, Term, U


@dataclass(frozen=True)
class Scope:
    widths: tuple[int, ...]  # of a rule for integers of any width
    paired_widths: tuple[int, ...]  # of a rule with two such types
    denormal_modes: tuple[int, ...]
    effort: int  # the solver's limit for one attempt, in its own steps, so that a verdict does not depend on the clock


USUAL = Scope((2, 3, 5, 8, 16, 24, 32, 33, 64), (2, 5, 8, 16, 32, 33, 64), (3, 0), 30_000_000)
THOROUGH = Scope((*range(2, 66), 96, 128), (2, 3, 5, 8, 13, 16, 24, 31, 32, 33, 48, 64, 128), (3, 0, 1, 2), 600_000_000)
WIDE = Scope((65, 96, 128, 256), (32, 64, 65, 128, 256), USUAL.denormal_modes, USUAL.effort)


def parts(term: Term) -> Iterator[Term]:
    yield term
    for arg in term.args:
        yield from parts(arg)


def variables(pattern: Term) -> list[Term]:
    return list({part.op: part for part in parts(pattern) if part.kind == VARIABLE}.values())


def operations(term: Term) -> set[int]:
    return {part.op for part in parts(term) if part.kind == OPERATION}


@dataclass(frozen=True)
class Instance:
    """A rule with its types chosen."""

    rule: Rule
    t: Type
    u: Type
    element: int = 0  # if T is a pair: which of its elements the proof follows

    @property
    def is_packed(self) -> bool:
        return self.t.count == 2

    def type_of(self, term: Term) -> Type:
        """For a pair, that of an element."""
        return self.declared_type(term).scalar

    def declared_type(self, term: Term) -> Type:
        return self.t if term.type is T else self.u if term.type is U else term.type

    def type_fault(self, term: Term, is_result: bool = False) -> str:
        """In a result, a conversion to the same type stands for its argument."""
        for part in parts(term):
            if part.kind != OPERATION or any(arg.kind == MACHINE for arg in part.args):
                continue
            type, args = self.declared_type(part), [Value(ops.UNDEF, self.declared_type(arg), []) for arg in part.args]
            if is_result and ops.TRUNC <= part.op <= ops.BITCAST and args[0].type is type:
                continue
            if fault := type_fault(Value(part.op, type, args, part.value)):
                return fault
        return ""

    def __str__(self) -> str:
        return ", ".join(f"{name.name} = {type.name}" for name, type in ((T, self.t), (U, self.u)) if type is not name)


def instances(rule: Rule, scope: Scope) -> Iterator[Instance]:
    """Those in which the pattern is well typed, narrowest first."""
    used = {part.type for part in parts(rule.pattern)}
    any_width = [integer(bits) for bits in (scope.paired_widths if {T, U} <= used else scope.widths)]
    choices = [
        (allowed or any_width) if name in used else [name] for name, allowed in ((T, rule.types), (U, rule.others))
    ]
    for t, u in product(*choices):
        instance = Instance(rule, t, u)
        if not instance.type_fault(rule.pattern):
            yield instance
            if instance.is_packed and rule.stages == SELECT:
                yield Instance(rule, t, u, element=1)


@dataclass(frozen=True)
class Setting:
    chip: Chip
    mode: FloatMode

    @staticmethod
    def watching(setting: Setting) -> Setting:
        """One that notes what is asked of its chip and mode."""
        return Setting(cast("Chip", Watched(setting.chip)), cast("FloatMode", Watched(setting.mode)))

    def agrees_with(self, other: Setting) -> bool:
        """Whether `other` would have given the answers that this watching one gave."""
        return cast("Watched", self.mode).agrees_with(other.mode) and cast("Watched", self.chip).agrees_with(other.chip)


@cache
def distinct_chips() -> list[Chip]:
    """One processor for each instruction set and set of traits, newest first."""
    rows = [row for row in processor_rows() if not row[0].endswith("generic")]
    return [find_chip(name) for name in reversed({(row[2], row[3]): row[0] for row in rows}.values())]


def usable_chips(rule: Rule) -> list[Chip]:
    return [chip for chip in distinct_chips() if is_usable(rule, chip)]


def settings(rule: Rule, scope: Scope) -> list[Setting]:
    return [setting for chip in usable_chips(rule) for setting in _settings_of(chip, scope.denormal_modes)]


@cache
def _settings_of(chip: Chip, denormal_modes: tuple[int, ...]) -> list[Setting]:
    switch = (True, False) if chip.has_ieee_mode else (True,)
    return [Setting(chip, FloatMode(*bits)) for bits in product(denormal_modes, denormal_modes, switch, switch)]


class Watched:
    """Stands for an object, and notes what is asked of it."""

    def __init__(self, subject: Any) -> None:
        self.subject = subject
        self.answers: dict[tuple[Any, ...], object] = {}

    def __getattr__(self, name: str) -> Any:
        value = getattr(self.subject, name)
        if not callable(value):
            return self.answers.setdefault((name,), value)
        return lambda argument: self.answers.setdefault((name, argument), value(argument))

    def agrees_with(self, other: object) -> bool:
        for (name, *arguments), answer in self.answers.items():
            value = getattr(other, name)
            if (value(*arguments) if arguments else value) != answer:
                return False
        return True


def in_each_setting[Result](candidates: list[Setting], work: Callable[[Setting], Result]) -> Iterator[Result]:
    """Skips a setting that gives the same answers as an earlier one to all that `work` asked of it."""
    while candidates:
        watching = Setting.watching(candidates[0])
        yield work(watching)
        candidates = [each for each in candidates if not watching.agrees_with(each)]


def unwatched[Result](subject: Result) -> Result:
    return cast("Result", subject.subject) if isinstance(subject, Watched) else subject
