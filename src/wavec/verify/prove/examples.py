"""Finds values on which the compiler's own matcher chooses a rule."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from random import Random

import numpy as np
import z3

from wavec.facts.fold import float_bits
from wavec.ir import ops
from wavec.ir.module import Function
from wavec.ir.types import F16, F32, FLOAT, I64, VOID, Type
from wavec.ir.values import DIVERGENT, SCALAR, Attributes, Block, Value, constant
from wavec.isa.semantics.algebra import Term as Bits
from wavec.options import Options
from wavec.rules import conditions
from wavec.rules.index import Candidate
from wavec.rules.language import COMBINE, EARLY, FUSE, LITERAL, LOWER, SELECT, VARIABLE, WORDS, Rule, Term
from wavec.rules.matcher import Match, Matcher, literal_bits
from wavec.target import Target
from wavec.verify.prove.abstraction import AbstractAlgebra
from wavec.verify.prove.claims import Premise, number_in
from wavec.verify.prove.instances import USUAL, WIDE, Instance, Setting, in_each_setting, instances, settings
from wavec.verify.prove.rounding import may_change_rounding
from wavec.verify.prove.samples import random_inputs

_ATTEMPTS = 8
_LEGAL_INTEGER_BITS = (1, 32, 64)
_EXACT_FLOATS = (0.5, 1.0, 2.0, 4.0, -0.5, -1.0, -2.0, -4.0)
_DENORMAL_MODES = ("preserve-sign,preserve-sign", "preserve-sign,ieee", "ieee,preserve-sign", "ieee,ieee")

Facts = dict[tuple[int, int], int]  # by the fact, and the slot of its variable or -1


@dataclass(frozen=True)
class Example:
    instance: Instance
    setting: Setting
    stage: int
    constants: dict[int, int]  # by slot
    facts: Facts

    @property
    def is_scalar(self) -> bool:
        rule = self.instance.rule
        return self.stage == SELECT and Candidate(rule, rule.pattern, self.setting.chip).scalar_only

    def fact(self, fact: int, variable: Term) -> int:
        return self.facts.get((fact, variable.op), 0)

    def is_uniform(self, variable: Term) -> bool:
        return self.is_scalar or bool(self.fact(conditions.IS_SCALAR, variable))

    def options(self) -> Options:
        options = Options(self.setting.chip)
        options.fp_contract = "on" if self.facts.get((conditions.MAY_FUSE, -1), 1) else "off"
        return options

    def attributes(self) -> Attributes:
        mode = self.setting.mode
        return Attributes(
            {
                "denormal-fp-math": _DENORMAL_MODES[mode.denormals_16_64],
                "denormal-fp-math-f32": _DENORMAL_MODES[mode.denormals_32],
                "amdgpu-ieee": str(mode.ieee).lower(),
                "amdgpu-dx10-clamp": str(mode.dx10_clamp).lower(),
            }
        )

    def build(self, block: Block, source_of: Callable[[Term], Value]) -> Value:
        """Append the pattern to `block`. `source_of` gives a new value for a variable."""
        built: dict[int, Value] = {}

        def value_of(term: Term) -> Value:
            type = self.instance.declared_type(term)
            if term.kind == LITERAL:
                return constant(type, literal_bits(term, type))
            if term.kind == VARIABLE:
                if term.op not in built:
                    is_constant = term.op in self.constants
                    built[term.op] = constant(type, self.constants[term.op]) if is_constant else source_of(term)
                    built[term.op] = self._made_to_fit(block, built[term.op], term)
                return built[term.op] if term.op in self.constants else self._with_facts(built[term.op], term)
            value = block.append(Value(term.op, type, [value_of(arg) for arg in term.args], term.value, term.flags))
            value.uses, value.level = 1, SCALAR if self.is_scalar else DIVERGENT
            if term.alias is not None:
                built[term.alias.op] = self._with_facts(value, term.alias)
            return value

        return value_of(self.instance.rule.pattern)

    def match(self, target: Target, root: Value) -> Match | None:
        return Matcher(target, self.stage).find(root, root.block, self.is_scalar)

    def chosen_rule(self) -> Rule | None:
        def argument(variable: Term) -> Value:
            value = Value(ops.ARGUMENT, self.instance.declared_type(variable), [])
            value.level = SCALAR if self.is_uniform(variable) else DIVERGENT
            return value

        function = Function("example", VOID, 0)
        function.attributes = self.attributes()
        match = self.match(Target(function, self.options()), self.build(Block(""), argument))
        return None if match is None else match.rule

    def _made_to_fit(self, block: Block, value: Value, variable: Term) -> Value:
        """Some facts follow only from how a value was made. The inputs are such that these steps change nothing."""
        steps = [(ops.FPTRUNC, F16), (ops.FREEZE, F16), (ops.FPEXT, F32)] * self.fact(conditions.HOLDS_HALF, variable)
        steps += [(ops.CANONICALIZE, value.type)] * self.fact(conditions.CANONICAL, variable)
        steps += [(ops.FABS, value.type)] * self.fact(conditions.NEVER_NEGATIVE, variable)
        for op, type in steps:
            level, value = value.level, block.append(Value(op, type, [value]))
            value.level = level
        return value

    def _with_facts(self, value: Value, variable: Term) -> Value:
        value.zeros, value.ones = (
            self.fact(conditions.KNOWN_ZEROS, variable),
            self.fact(conditions.KNOWN_ONES, variable),
        )
        value.sign_bits = max(1, self.fact(conditions.SIGN_BITS, variable))
        if self.fact(conditions.NEVER_NAN, variable) or self.fact(conditions.QUIET, variable):
            value.flags |= ops.NNAN
        if self.fact(conditions.HAS_ONE_USE, variable):
            value.uses = 1
        return value


def draw(instance: Instance, variable: Term, count: int, seed: int) -> list[int]:
    """Seeded values of any width. A rule that changes rounding gets floats that need none."""
    type, generator = instance.type_of(variable), np.random.default_rng([seed, variable.op])
    if type.kind == FLOAT and may_change_rounding(instance.rule):
        return [float_bits(value, type) for value in generator.choice(_EXACT_FLOATS, count).tolist()]
    if type.bits in (1, 8, 16, 32, 64):
        return [int(value) for value in random_inputs(type, count, generator)]
    pieces = random_inputs(I64, count * type.words, generator).reshape(count, -1)
    return [int.from_bytes(row.tobytes(), "little") & type.mask for row in pieces]


def candidates(rule: Rule) -> Iterator[Example]:
    """Values that meet the rule's conditions and little more, so that a more special rule does not take them."""
    usable = settings(rule, USUAL)
    usual = sorted(instances(rule, USUAL), key=lambda each: (each.t.bits != 32, each.t.bits % 8, each.u.bits % 8))
    for instance in chain(usual, instances(rule, WIDE) if not (rule.types and rule.others) else ()):
        stages = [stage for stage in (EARLY, FUSE, LOWER, WORDS, COMBINE, SELECT) if _occurs_at(instance, stage)]
        for seed in range(_ATTEMPTS if stages else 0):
            for watched, found in in_each_setting(usable, partial(_solve, instance, seed)):
                alike = [setting for setting in usable if watched.agrees_with(setting)] if found else []
                yield from (Example(instance, each, stage, *found) for stage in stages for each in alike if found)


def _occurs_at(instance: Instance, stage: int) -> bool:
    def is_legal(type: Type) -> bool:
        return type.kind >= FLOAT or type.bits in _LEGAL_INTEGER_BITS

    if instance.is_packed and (stage <= LOWER or instance.element):
        return False
    return bool(instance.rule.stages & stage) and (stage <= LOWER or (is_legal(instance.t) and is_legal(instance.u)))


def _solve(instance: Instance, seed: int, setting: Setting) -> tuple[Setting, tuple[dict[int, int], Facts] | None]:
    premise = Premise.of(instance, setting, AbstractAlgebra())
    values, facts = premise.values(), premise.symbols.facts
    wishes = [wish for _, known in facts for wish in _bit_by_bit(known, 0)]
    for variable, bits in premise.values(only_constants=True).items():
        wishes += _bit_by_bit(bits, draw(instance, variable, 1, seed)[0])
    by_slot = {variable.op: bits for variable, bits in values.items()}
    inline = [
        z3.Implies(known, by_slot[fact.args[0].op] == 2) for fact, known in facts if fact.op == conditions.IS_INLINE
    ]
    model = _granting_most(z3.And(premise.holds, *inline), wishes, Random(seed))
    if model is None:
        return setting, None
    known = {(fact.op, fact.args[0].op if fact.args else -1): number_in(model, bits) for fact, bits in facts}
    constants = {
        each.op: number_in(model, bits)
        for each, bits in values.items()
        if each.constant or known.get((conditions.IS_CONSTANT, each.op)) or known.get((conditions.IS_INLINE, each.op))
    }
    return setting, (constants, known)


def _bit_by_bit(unknown: Bits, value: int) -> list[Bits]:
    if z3.is_bool(unknown):
        return [unknown if value else ~unknown]
    return [z3.Extract(bit, bit, unknown) == value >> bit & 1 for bit in range(unknown.size())]


def _granting_most(required: Bits, wishes: list[Bits], random: Random) -> Bits:
    solver = z3.SimpleSolver()
    solver.set("rlimit", USUAL.effort)
    solver.add(required)
    remaining = {wish.get_id(): wish for wish in wishes}
    while (verdict := solver.check(*remaining.values())) == z3.unsat and (conflict := solver.unsat_core()):
        del remaining[conflict[random.randrange(len(conflict))].get_id()]
    return solver.model() if verdict == z3.sat else None
