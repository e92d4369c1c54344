"""The value of a rule's terms, in either form of the algebra."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import NamedTuple, Protocol

from wavec.ir import ops
from wavec.ir.types import BF16, F16, F32, FLOAT, I1, Type
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import LANE_MASK, VALU, Opcode
from wavec.isa.semantics import floats, integers, meaning
from wavec.isa.semantics.algebra import Algebra
from wavec.isa.semantics.algebra import Term as Bits
from wavec.isa.semantics.conversions import from_bfloat, to_bfloat
from wavec.isa.semantics.mode import KEEP_DENORMALS, KEEP_INPUTS, KEEP_OUTPUTS
from wavec.rules import conditions
from wavec.rules.index import find_opcode
from wavec.rules.language import FACT, LITERAL, MACHINE, OPERATION, VARIABLE, Term
from wavec.rules.matcher import literal_bits
from wavec.verify.prove import float_meanings
from wavec.verify.prove.instances import Instance, Setting, unwatched
from wavec.verify.prove.integer_meanings import INTEGER_MEANINGS, POISON

# Facts that say only whether a rule pays.
PROFIT_ONLY = (
    conditions.CHIP_HAS, conditions.IS_SCALAR, conditions.IS_CONSTANT, conditions.IS_INLINE, conditions.MAY_FUSE,
    conditions.HAS_ONE_USE,
)  # fmt: skip


class NoMeaning(Exception):
    """A rule uses something that the prover cannot give a meaning."""


class Outcome(NamedTuple):
    """`poison` and `any_nan` are truth values of the algebra, or None for never."""

    bits: Bits  # a truth value for an i1; a whole register for a machine instruction
    poison: Bits = None
    any_nan: Bits = None  # if this is a NaN, any other would do as well


class Unknowns(Protocol):
    def variable(self, term: Term, type: Type) -> Outcome: ...

    def fact(self, term: Term, subject: Outcome | None, type: Type) -> Bits:
        """What the compiler knows of a value of this type, or of the function."""

    def junk(self, beside: Bits) -> Bits:
        """The word of unspecified bits that shares a register with a narrow value."""


@dataclass(frozen=True)
class Choices:
    """Where LLVM allows two results."""

    fuse: bool = True  # fmuladd
    signalling_gives_nan: bool = False  # minnum and maxnum


def any_of(truths: Iterable[Bits]) -> Bits:
    given = [truth for truth in truths if truth is not None]
    return reduce(or_, given) if given else None


def inherits_flags(term: Term) -> bool:
    return term.kind == OPERATION and ops.FADD <= term.op <= ops.CLAMP and term.op not in (ops.FNEG, ops.FABS)


class Evaluator:
    def __init__(self, a: Algebra, instance: Instance, setting: Setting, unknowns: Unknowns) -> None:
        self.a = a
        self.type_of = instance.type_of
        self.instance = instance
        self.chip = setting.chip
        self.mode = setting.mode
        self.unknowns = unknowns
        self.choices = Choices()
        self.flags = 0  # that float arithmetic has besides its own
        self.aliases: dict[int, Outcome] = {}

    def typed(self, term: Term, type: Type | None = None) -> Outcome:
        """The outcome, with as many bits as its type has."""
        outcome = self.evaluate(term)
        if term.kind != MACHINE:
            return outcome
        return outcome._replace(bits=self._narrowed(outcome.bits, type or self.type_of(term)))

    def evaluate(self, term: Term) -> Outcome:
        type = self.type_of(term)
        if term.kind == VARIABLE:
            return self.aliases.get(term.op) or self.unknowns.variable(term, type)
        if term.kind == LITERAL:
            return Outcome(self._constant(literal_bits(term, type), type))
        if term.kind == FACT:
            return Outcome(self._fact(term, type))
        outcome = self._machine(term) if term.kind == MACHINE else self._operation(term, type)
        if term.alias is not None:
            self.aliases[term.alias.op] = outcome
        return outcome

    def denormals(self, type: Type) -> int:
        return self.mode.denormals(32 if type is F32 else 16)

    def standard(self, x: Bits, type: Type) -> Bits:
        """A bfloat as a float, since the algebra has no format for it."""
        return from_bfloat(self.a, x) if type is BF16 else x

    def _constant(self, value: int, type: Type) -> Bits:
        return self.a.constant(value, 8) != 0 if type is I1 else self.a.constant(value, type.bits)

    def _narrowed(self, bits: Bits, type: Type) -> Bits:
        if type is I1:
            return bits if _is_truth(bits) else bits & 1 != 0
        if self.instance.element and type is self.instance.t.scalar and self.a.width(bits) > type.bits:
            bits = self.a.shift_right(bits, type.bits)
        return self.a.resize(bits, type.bits)

    def _as_pair(self, term: Term, bits: Bits) -> Bits:
        """An element of a pair in its place, with junk for the other one. Any other value stays as it is."""
        a, type = self.a, self.instance.declared_type(term)
        if type.count != 2 or a.width(bits) == type.bits:
            return bits
        other = a.resize(self.unknowns.junk(bits), a.width(bits))
        return integers.join(a, other, bits) if self.instance.element else integers.join(a, bits, other)

    def _fact(self, term: Term, type: Type) -> Bits:
        subject = term.args[0] if term.args else term
        if term.op == conditions.WIDTH:
            return self._constant(self.type_of(subject).bits, type)
        if term.op in (conditions.FLUSHES, conditions.KEEPS_DENORMALS):
            wanted = 0 if term.op == conditions.FLUSHES else KEEP_DENORMALS
            return self._constant(self.denormals(self.type_of(subject)) == wanted, I1)
        if term.op == conditions.IEEE_MODE:
            return self._constant(self.chip.has_ieee_mode and self.mode.ieee, I1)
        if term.op == conditions.DX10_CLAMP:
            return self._constant(self.mode.dx10_clamp, I1)
        if term.op in (conditions.CANONICAL, conditions.HOLDS_HALF):
            truth = self._is_unchanged(term.op, self.evaluate(subject).bits, self.type_of(subject))
            return self.unknowns.fact(term, Outcome(truth), I1)
        return self.unknowns.fact(term, self.evaluate(subject) if term.args else None, self.type_of(subject))

    def _is_unchanged(self, fact: int, x: Bits, type: Type) -> Bits:
        """The truth of a fact that depends on the float mode."""
        a = self.a
        if fact == conditions.CANONICAL:
            return (self._written(self._read(x, type), type) == x) & ~floats.is_signalling(a, x)
        half = self._written(a.convert(self._read(x, type), 16), F16)
        return floats.is_nan(a, x) | (self._written(a.convert(self._read(half, F16), 32), type) == x)

    def _operation(self, term: Term, type: Type) -> Outcome:
        if term.op == ops.UNDEF:
            return Outcome(self.unknowns.junk(self._constant(0, type)))
        args = [self.typed(arg) for arg in term.args]
        if term.op == ops.SELECT:
            outcome = self._select(*args)
        elif term.op == ops.FREEZE:
            outcome = Outcome(args[0].bits)
        else:
            outcome = self._strict_operation(term, type, args)
        return outcome._replace(poison=any_of([outcome.poison, *self._broken_float_promises(term, outcome, args)]))

    def _select(self, condition: Outcome, if_true: Outcome, if_false: Outcome) -> Outcome:
        def chosen(first: Bits, second: Bits) -> Bits:
            return any_of(c & arm for c, arm in ((condition.bits, first), (~condition.bits, second)) if arm is not None)

        return Outcome(
            self.a.select(condition.bits, if_true.bits, if_false.bits),
            any_of([condition.poison, chosen(if_true.poison, if_false.poison)]),
            chosen(if_true.any_nan, if_false.any_nan),
        )

    def _strict_operation(self, term: Term, type: Type, args: list[Outcome]) -> Outcome:
        """One that is poison if any argument is."""
        op, source = term.op, self.type_of(term.args[0])
        operands = [arg.bits for arg in args]
        if ops.TRUNC <= op <= ops.BITCAST and source is type:
            return args[0]
        if source is I1 and op in (ops.AND, ops.OR, ops.XOR, ops.EQ, ops.NE):
            outcome = Outcome(INTEGER_MEANINGS[op](self.a, *operands))
        elif op in float_meanings.SIGN_MEANINGS:
            outcome = Outcome(float_meanings.SIGN_MEANINGS[op](self.a, *operands), any_nan=args[0].any_nan)
        elif ops.FOEQ <= op <= ops.CLAMP or ops.FPTRUNC <= op <= ops.SITOFP:
            outcome = self._float_operation(term, type, operands)
        else:
            outcome = self._integer_operation(term, type, operands)
        return outcome._replace(poison=any_of([outcome.poison, *(arg.poison for arg in args)]))

    def _integer_operation(self, term: Term, type: Type, operands: list[Bits]) -> Outcome:
        a, op = self.a, term.op
        operands = [self._as_number(operand) for operand in operands]
        if op in INTEGER_MEANINGS:
            bits = INTEGER_MEANINGS[op](a, *operands)
        elif op in (ops.TRUNC, ops.ZEXT, ops.SEXT, ops.BITCAST, ops.NARROW):
            bits = a.extend(operands[0], type.bits, signed=op == ops.SEXT)
        elif op == ops.WORD:
            bits = a.resize(a.shift_right(self._as_pair(term.args[0], operands[0]), 32 * term.value), 32)
        elif op == ops.WIDEN:
            bits = self._in_register(operands[0], 32)
        else:
            raise NoMeaning(f"{ops.NAMES[op]} has no meaning in proofs")
        return Outcome(self._narrowed(bits, type), self._broken_promises(term, bits, operands))

    def _as_number(self, x: Bits) -> Bits:
        return self.a.resize(x, 1) if _is_truth(x) else x

    def _broken_promises(self, term: Term, result: Bits, operands: list[Bits]) -> Bits:
        checks = POISON.get(term.op, {}).items()
        return any_of(check(self.a, result, *operands) for flag, check in checks if term.flags & flag == flag)

    def _broken_float_promises(self, term: Term, result: Outcome, args: list[Outcome]) -> list[Bits]:
        flags = term.flags | (self.flags if inherits_flags(term) else 0)
        checks = [check for flag, check in ((ops.NNAN, floats.is_nan), (ops.NINF, floats.is_infinite)) if flags & flag]
        values = [(result, term)] if term.op == ops.SELECT else [(result, term), *zip(args, term.args, strict=True)]
        return [
            check(self.a, self.standard(value.bits, self.type_of(part)))
            for check in checks
            for value, part in values
            if self.type_of(part).kind == FLOAT
        ]

    def _float_operation(self, term: Term, type: Type, operands: list[Bits]) -> Outcome:
        a, op = self.a, term.op
        if op == ops.FCLASS:
            return Outcome(floats.in_class(a, self.standard(operands[0], self.type_of(term.args[0])), operands[1]))
        inputs = [self._read(x, self.type_of(arg)) for x, arg in zip(operands, term.args, strict=True)]
        if op in float_meanings.COMPARISONS:
            return Outcome(float_meanings.COMPARISONS[op](a, *inputs))
        if op in (ops.FPTOUI, ops.FPTOSI):
            whole = a.float_to_integer(inputs[0], type.bits, signed=op == ops.FPTOSI)
            poison = float_meanings.overflows_integer(a, inputs[0], type.bits, signed=op == ops.FPTOSI)
            return Outcome(self._narrowed(whole, type), poison)
        width = 32 if type is BF16 else type.bits
        if op in (ops.UITOFP, ops.SITOFP):
            number = self._as_number(inputs[0])
            bits = a.integer_to_float(number, width, signed=op == ops.SITOFP)
            return Outcome(self._written(bits, type), self._broken_promises(term, bits, [number]))
        bits = a.convert(inputs[0], width) if op in (ops.FPEXT, ops.FPTRUNC) else self._arithmetic(op, type, inputs)
        return Outcome(self._written(bits, type), any_nan=self._constant(1, I1))

    def _arithmetic(self, op: int, type: Type, inputs: list[Bits]) -> Bits:
        a = self.a
        if op == ops.CLAMP:
            return floats.clamp(a, inputs[0], nan_to_zero=self.mode.dx10_clamp)
        if op == ops.FMULADD and not self.choices.fuse:
            return a.fadd(self._read(self._written(a.fmul(inputs[0], inputs[1]), type), type), inputs[2])
        if op in float_meanings.SIGNALLING_GIVES_NAN and self.choices.signalling_gives_nan:
            return float_meanings.SIGNALLING_GIVES_NAN[op](a, *inputs)
        return float_meanings.ARITHMETIC[op](a, *inputs)

    def _read(self, x: Bits, type: Type) -> Bits:
        if type.kind != FLOAT:
            return x
        x = self.standard(x, type)
        return x if self.denormals(type) & KEEP_INPUTS else floats.flush(self.a, x)

    def _written(self, x: Bits, type: Type) -> Bits:
        x = x if self.denormals(type) & KEEP_OUTPUTS else floats.flush(self.a, x)
        return to_bfloat(self.a, x) if type is BF16 else x

    def _in_register(self, x: Bits, width: int) -> Bits:
        """A truth value is one lane's bit of a mask. It, and a 16-bit float, have junk above them."""
        used = 1 if _is_truth(x) else self.a.width(x)
        if used > 16:
            return self.a.resize(x, width)
        return integers.insert(self.a, self.a.resize(self.unknowns.junk(x), width), x, 0, used)

    def _machine(self, term: Term) -> Outcome:
        opcode = find_opcode(unwatched(self.chip), term.name)
        found = None if opcode is None else meaning(opcode, self.chip)
        if opcode is None or found is None:
            raise NoMeaning(f"{term.name} has no meaning in proofs")
        args = [self.evaluate(arg) for arg in term.args]
        sources = [self._source(opcode, n, self._as_pair(term.args[n], arg.bits)) for n, arg in enumerate(args)]
        previous = self.unknowns.junk(self.a.constant(0, 32))
        results = found.run(_instruction(opcode, term), sources, self.mode, previous, self.a)
        return Outcome(results[term.op], any_of(arg.poison for arg in args))

    def _source(self, opcode: Opcode, index: int, bits: Bits) -> Bits:
        if index >= len(opcode.srcs) or (opcode.unit == VALU and opcode.srcs[index].type == LANE_MASK):
            return self._narrowed(bits, I1)
        return self._in_register(bits, 32 * opcode.srcs[index].size)


def _is_truth(bits: Bits) -> bool:
    return bool(bits.dtype == bool) if hasattr(bits, "dtype") else not hasattr(bits, "size")


def _instruction(opcode: Opcode, term: Term) -> Instruction:
    instruction = Instruction(opcode, [], [])
    fields = {name: value for name, value in term.modifiers.items() if not hasattr(instruction, name)}
    for name in term.modifiers.keys() - fields.keys():
        setattr(instruction, name, bool(term.modifiers[name]) if name == "clamp" else term.modifiers[name])
    instruction.fields = fields or None
    return instruction
