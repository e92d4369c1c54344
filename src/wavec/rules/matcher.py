"""Matches rules against values."""

from wavec.facts.float_facts import holds_half, is_canonical, is_quiet, never_nan, never_negative
from wavec.facts.fold import float_bits, fold
from wavec.facts.known_bits import sign_bits
from wavec.ir import ops
from wavec.ir.types import F16, F32, F64, I1, INTEGER, VOID, Type
from wavec.ir.values import SCALAR, Block, Value, undef
from wavec.isa import opcode
from wavec.isa.constants import is_inline
from wavec.isa.opcode import Slot
from wavec.native import Final, final
from wavec.options import Remark
from wavec.rules import conditions
from wavec.rules.index import Candidate, RuleIndex, chip_has, rule_index
from wavec.rules.language import FACT, LITERAL, MAX_VARIABLES, OPERATION, VARIABLE, Rule, T, Term, U
from wavec.target import Target

_NOTHING: Final = undef(VOID)
_FLAG_NAMES: Final = ((ops.CONTRACT, "contract"), (ops.REASSOC, "reassoc"), (ops.NSZ, "nsz"), (ops.NNAN, "nnan"))
_ROLES: Final = {ops.MUL: "product", ops.FMUL: "product", ops.ADD: "sum", ops.FADD: "sum"}
_COUNTS: Final = ("no", "one", "two", "three", "four")


@final
class Match:
    """What a rule's variables and types stand for."""

    def __init__(self, rule: Rule, values: list[Value], t: Type, u: Type, flags: int) -> None:
        self.rule = rule
        self.values = values
        self.t = t
        self.u = u
        self.flags = flags  # the fast-math flags that all the matched arithmetic has

    def type_of(self, term: Term) -> Type:
        return self.t if term.type is T else self.u if term.type is U else term.type


def literal_bits(term: Term, type: Type) -> int:
    real = term.real
    if real is None:
        return term.value & type.mask
    bits = float_bits(real, type.scalar)
    return bits if type.count == 1 else bits | bits << type.scalar.bits


@final
class Matcher:
    def __init__(self, target: Target, stage: int) -> None:
        self.target = target
        self.stage = stage
        self.index: RuleIndex = rule_index(target.chip, stage)
        self.remarks = target.options.remarks
        self.values = [_NOTHING] * MAX_VARIABLES
        self.bound = 0
        self.t = T
        self.u = U
        self.flags = 0
        self.rule: Rule | None = None
        self.block: Block | None = None
        self.lenient = False  # note what is missing rather than fail, to explain a near miss
        self.missing = ""

    def find(self, value: Value, block: Block | None, scalar: bool = False) -> Match | None:
        """The first rule that fits. In selection, `scalar` says which unit it is to be for."""
        candidates = self.index.candidates(value.op)
        if not candidates:
            return None
        args = value.args
        first = args[0].op if args else -1
        second = args[1].op if len(args) > 1 else -1
        self.block = block
        for candidate in candidates:
            if (candidate.first >= 0 and candidate.first != first) or (
                candidate.second >= 0 and candidate.second != second
            ):
                continue
            if (not candidate.is_scalar) if scalar else candidate.scalar_only:
                continue
            if self.fits(candidate, value):
                if self.remarks is not None:
                    self.remarks.append(Remark(candidate.rule.name, self.stage, value.position))
                return Match(candidate.rule, self._bound_values(), self.t, self.u, max(self.flags, 0) & ops.FAST)
            if self.remarks is not None:
                self._explain(candidate, value, self.remarks)
        return None

    def _bound_values(self) -> list[Value]:
        bound = self.bound
        return [self.values[slot] if bound >> slot & 1 else _NOTHING for slot in range(bound.bit_length())]

    def fits(self, candidate: Candidate, value: Value) -> bool:
        self.bound = 0
        self.t = T
        self.u = U
        self.flags = -1  # until some arithmetic is matched
        self.rule = candidate.rule
        if not self._match(candidate.pattern, value):
            return False
        for condition in candidate.when:
            if self._evaluate(condition) != 1 and not (condition.reason and self._excuse(condition.reason)):
                return False
        return True

    def _explain(self, candidate: Candidate, value: Value, remarks: list[Remark]) -> None:
        self.lenient, self.missing = True, ""
        if self.fits(candidate, value):
            remarks.append(Remark(candidate.rule.name, self.stage, value.position, self.missing))
        self.lenient = False

    def _excuse(self, reason: str) -> bool:
        if self.lenient and not self.missing:
            self.missing = reason
        return self.lenient

    def _match(self, term: Term, value: Value) -> bool:
        if term.kind == VARIABLE:
            return (value.op == ops.CONST or not term.constant) and self._bind(term, value)
        if value.op != term.op or not self._has_type(term.type, value.type):
            return False
        if term.kind == LITERAL:
            return value.imm == literal_bits(term, value.type)
        if value.op == ops.WORD and value.imm != term.value:
            return False
        if term.flags & ~value.flags and not (self.lenient and self._excuse_flags(term.flags & ~value.flags)):
            return False
        shared = term.once and (value.uses != 1 or value.block is not self.block)
        if shared and not (self.lenient and self._excuse(_why_shared(value))):
            return False
        if ops.FADD <= value.op <= ops.CLAMP and value.op != ops.FNEG and value.op != ops.FABS:
            self.flags &= value.flags
        args = term.args
        if len(args) != len(value.args):
            return False
        for index in range(len(args)):
            if not self._match(args[index], value.args[index]):
                return False
        alias = term.alias
        return alias is None or self._bind(alias, value)

    def _excuse_flags(self, lacking: int) -> bool:
        names = [name for flag, name in _FLAG_NAMES if lacking & flag]
        return bool(names) and self._excuse("needs " + " and ".join(names))

    def _bind(self, variable: Term, value: Value) -> bool:
        if self.bound >> variable.op & 1:
            return is_same(self.values[variable.op], value)
        self.bound |= 1 << variable.op
        self.values[variable.op] = value
        return self._has_type(variable.type, value.type)

    def _has_type(self, wanted: Type, type: Type) -> bool:
        rule = self.rule
        if wanted is T and rule is not None:
            if self.t is T and _is_among(type, rule.types):
                self.t = type
            return self.t is type
        if wanted is U and rule is not None:
            if self.u is U and _is_among(type, rule.others):
                self.u = type
            return self.u is type
        return wanted is type

    def _type_of(self, term: Term) -> Type:
        return self.t if term.type is T else self.u if term.type is U else term.type

    def _evaluate(self, term: Term) -> int:
        if term.kind == OPERATION:
            args = term.args
            a = self._evaluate(args[0])
            b = self._evaluate(args[1]) if len(args) > 1 else 0
            c = self._evaluate(args[2]) if len(args) > 2 else 0
            return fold(term.op, self._type_of(term), self._type_of(args[0]), a, b, c)
        if term.kind == FACT:
            return self._fact(term)
        return literal_bits(term, self._type_of(term)) if term.kind == LITERAL else self.values[term.op].imm

    def _fact(self, term: Term) -> int:
        fact = term.op
        if not term.args:
            return 1 if self._setting(term) else 0
        subject = term.args[0]
        if fact == conditions.WIDTH:
            return self._type_of(subject).bits
        if fact in (conditions.FLUSHES, conditions.KEEPS_DENORMALS):
            return int(self.target.denormals(self._type_of(subject)) == (0 if fact == conditions.FLUSHES else 3))
        value = self.values[subject.op]
        if fact == conditions.KNOWN_ZEROS:
            return value.zeros
        if fact == conditions.KNOWN_ONES:
            return value.ones
        if fact == conditions.SIGN_BITS:
            return sign_bits(value)
        return 1 if self._property(fact, value) else 0

    def _property(self, fact: int, value: Value) -> bool:
        if fact == conditions.NEVER_NAN:
            return never_nan(value)
        if fact == conditions.NEVER_NEGATIVE:
            return never_negative(value)
        if fact == conditions.QUIET:
            return is_quiet(value, self.target)
        if fact == conditions.CANONICAL:
            return is_canonical(value, self.target)
        if fact == conditions.HOLDS_HALF:
            return holds_half(value, self.target)
        if fact == conditions.HAS_ONE_USE:
            return value.uses == 1 and value.op != ops.CONST  # equal constants share a register
        if fact == conditions.IS_SCALAR:
            return value.level == SCALAR
        if value.op != ops.CONST:
            return False
        return fact == conditions.IS_CONSTANT or is_inline(value.imm, _slot_for(value.type), self.target.chip)

    def _setting(self, term: Term) -> bool:
        if term.op == conditions.IEEE_MODE:
            return self.target.mode.ieee and self.target.chip.has_ieee_mode
        if term.op == conditions.DX10_CLAMP:
            return self.target.mode.dx10_clamp
        if term.op == conditions.MAY_FUSE:
            return self.target.options.fp_contract != "off"
        return chip_has(self.target.chip, term.name)


def is_same(first: Value, second: Value) -> bool:
    return first is second or (
        first.op == ops.CONST and second.op == ops.CONST and first.imm == second.imm and first.type is second.type
    )


def have_same_args(first: list[Value], second: list[Value]) -> bool:
    if len(first) != len(second):
        return False
    for index in range(len(first)):
        if not is_same(first[index], second[index]):
            return False
    return True


def _is_among(type: Type, allowed: list[Type]) -> bool:
    if not allowed:
        return type.kind == INTEGER and type is not I1
    for each in allowed:
        if each is type:
            return True
    return False


def _slot_for(type: Type) -> Slot:
    kind = opcode.F16 if type is F16 else opcode.F32 if type is F32 else opcode.F64 if type is F64 else opcode.BITS
    return Slot(kind, type.words, 0)


def _why_shared(value: Value) -> str:
    role = _ROLES.get(value.op, f"'{ops.NAMES[value.op]}'")
    if value.uses == 1:
        return f"the {role} is in another block"
    return f"the {role} has {_COUNTS[value.uses] if value.uses < len(_COUNTS) else value.uses} users"
