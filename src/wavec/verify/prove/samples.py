"""Both sides of a rule on arrays of inputs."""

import numpy as np

from wavec.ir.types import BF16, FLOAT, I1, Type
from wavec.isa.semantics import floats
from wavec.isa.semantics.algebra import Term as Bits
from wavec.isa.semantics.arrays import ARRAYS, as_float
from wavec.isa.semantics.conversions import from_bfloat
from wavec.isa.semantics.mode import KEEP_DENORMALS
from wavec.rules import conditions
from wavec.rules.language import FACT, Term
from wavec.verify.prove.evaluator import PROFIT_ONLY, Evaluator, NoMeaning, Outcome
from wavec.verify.prove.instances import Instance, Setting, parts, variables
from wavec.verify.prove.report import describe_case


class Samples:
    def __init__(self, instance: Instance, setting: Setting, inputs: dict[int, Bits], results: Bits = None) -> None:
        """`inputs` holds an array for each variable, by its slot. `results` stand in for the rule's own, if given."""
        self.instance = instance
        self.setting = setting
        self.inputs = inputs
        self.type = instance.type_of(instance.rule.pattern)
        self.evaluator = Evaluator(ARRAYS, instance, setting, self)
        with np.errstate(all="ignore"):
            self.pattern = self.evaluator.typed(instance.rule.pattern)
            self.result = self.evaluator.typed(instance.rule.result, self.type) if results is None else Outcome(results)
            self.applies = np.ones(self.pattern.bits.shape, bool)
            for condition in instance.rule.when:
                if not any(part.kind == FACT and part.op in PROFIT_ONLY for part in parts(condition)):
                    self.applies &= self.evaluator.typed(condition).bits
        if self.pattern.poison is not None:
            self.applies &= ~self.pattern.poison

    def variable(self, term: Term, type: Type) -> Outcome:
        return Outcome(self.inputs[term.op])

    def fact(self, term: Term, subject: Outcome | None, type: Type) -> Bits:
        """All that is true of each sample."""
        assert subject is not None
        x = from_bfloat(ARRAYS, subject.bits) if type is BF16 else subject.bits
        if term.op in (conditions.KNOWN_ZEROS, conditions.KNOWN_ONES):
            return ~x if term.op == conditions.KNOWN_ZEROS else x
        if term.op in (conditions.CANONICAL, conditions.HOLDS_HALF):
            return x
        if term.op == conditions.SIGN_BITS:
            return ARRAYS.resize(ARRAYS.leading_zeros(x ^ ARRAYS.shift_right(x, type.bits - 1, signed=True)), 32)
        if term.op in (conditions.NEVER_NAN, conditions.QUIET):
            return ~(floats.is_nan if term.op == conditions.NEVER_NAN else floats.is_signalling)(ARRAYS, x)
        raise NoMeaning(f"fact {term.op} has no meaning in tests")

    def junk(self, beside: Bits) -> Bits:
        return ARRAYS.resize(beside, 32) * 0x9E3779B1 + 0xA5A5A5A5

    def errors(self) -> Bits:
        """For floats, in ULP; a wrong integer, or a NaN on one side only, is infinitely wrong."""
        if self.type.kind != FLOAT:
            errors = np.where(self.pattern.bits == self.result.bits, 0.0, np.inf)
        else:
            wanted, got = self._floats()
            distance = np.abs(_rank(wanted) - _rank(got)).astype(np.float64) / (1 << 16 if self.type is BF16 else 1)
            nans = floats.is_nan(ARRAYS, wanted), floats.is_nan(ARRAYS, got)
            errors = np.where(nans[0] | nans[1], np.where(nans[0] & nans[1], 0.0, np.inf), distance)
        return np.where(
            self.applies, errors if self.result.poison is None else np.where(self.result.poison, np.inf, errors), 0
        )

    def absolute_errors(self) -> Bits:
        with np.errstate(all="ignore"):
            wanted, got = (as_float(side).astype(np.float64) for side in self._floats())
            return np.abs(wanted - got)

    def zeros_differ(self) -> Bits:
        wanted, got = self._floats()
        return self.applies & floats.is_zero(ARRAYS, wanted | got) & (wanted != got)

    def describe(self, index: int) -> str:
        def at(array: Bits) -> int:
            return int(np.broadcast_to(array, self.applies.shape)[index])

        values = {each: at(self.inputs[each.op]) for each in variables(self.instance.rule.pattern)}
        return describe_case(self.instance, self.setting, values, at(self.pattern.bits), at(self.result.bits))

    def _floats(self) -> list[Bits]:
        sides = [self.evaluator.standard(side.bits, self.type) for side in (self.pattern, self.result)]
        return (
            sides if self.evaluator.denormals(self.type) == KEEP_DENORMALS else [floats.flush(ARRAYS, x) for x in sides]
        )


def _rank(x: Bits) -> Bits:
    """Neighbouring floats have neighbouring ranks."""
    size = floats.magnitude(ARRAYS, x).astype(np.int64)
    return np.where(floats.sign(ARRAYS, x) != 0, -size, size)


def random_inputs(type: Type, count: int, generator: np.random.Generator) -> Bits:
    """A third each of any bits, of values of moderate size, and of values at the edges of the type."""
    if type is I1:
        return generator.random(count) < 0.5
    dtype = np.dtype(f"u{type.store_size}")
    anything = generator.integers(0, type.mask, count, dtype, endpoint=True)
    if type.kind == FLOAT and type is not BF16:
        moderate = np.ldexp(generator.uniform(-1, 1, count), generator.integers(-8, 9, count))
        moderate = moderate.astype(f"f{type.store_size}").view(dtype)
        centres = [0, 1 << floats.FRACTION_BITS[type.bits], floats.bits_of(1.0, type.bits), floats.infinity(type.bits)]
    else:
        moderate = anything >> generator.integers(0, type.bits, count).astype(dtype)
        centres = [0, *(1 << bit for bit in range(type.bits))]
    edges = generator.choice(np.array(centres, dtype), count) + generator.integers(-2, 3, count).astype(dtype)
    edges ^= generator.integers(0, 2, count, dtype) << type.bits - 1
    return np.choose(generator.integers(0, 3, count), [anything, moderate, edges])
