"""The rules that a chip can use at one stage, by the operation at their root."""

from wavec.ir import ops
from wavec.isa.chips import Chip
from wavec.isa.opcode import SALU, Opcode
from wavec.native import Final, final
from wavec.rules import conditions
from wavec.rules.catalogue import ALL_RULES
from wavec.rules.language import FACT, LITERAL, MACHINE, MAX_VARIABLES, OPERATION, VARIABLE, Rule, Term

_COMMUTING: Final = (
    ops.ADD, ops.MUL, ops.AND, ops.OR, ops.XOR, ops.UMIN, ops.UMAX, ops.SMIN, ops.SMAX, ops.UADDSAT, ops.SADDSAT,
    ops.ADDC, ops.CARRY, ops.UMULH, ops.SMULH, ops.UMAD, ops.SMAD, ops.UMAD_CARRY, ops.EQ, ops.NE, ops.FOEQ, ops.FONE,
    ops.FORD, ops.FUNO, ops.FUEQ, ops.FUNE, ops.FADD, ops.FMUL, ops.FMA, ops.FMULADD, ops.FMAD, ops.MINNUM, ops.MAXNUM,
    ops.MINIMUM, ops.MAXIMUM, ops.MINIMUMNUM, ops.MAXIMUMNUM,
)  # fmt: skip
# Whether the first two arguments may be exchanged. A constant among them always stands second.
COMMUTES: Final = [op in _COMMUTING for op in range(len(ops.NAMES))]


@final
class Candidate:
    """A rule with one order of its commuting arguments."""

    def __init__(self, rule: Rule, pattern: Term, chip: Chip) -> None:
        self.rule = rule
        self.pattern = pattern
        # What the first arguments' operations must be, or -1: most candidates fail on this alone.
        self.first = _required_op(pattern, 0)
        self.second = _required_op(pattern, 1)
        self.when = [condition for condition in rule.when if not _is_about_chip(condition)]
        result = rule.result.args[-1] if rule.result.kind == OPERATION else rule.result
        opcode = find_opcode(chip, result.name) if result.kind == MACHINE else None
        self.is_scalar = opcode is not None and opcode.unit == SALU
        self.scalar_only = self.is_scalar and not result.name.endswith("_mask")


@final
class RuleIndex:
    def __init__(self, chip: Chip, stage: int) -> None:
        self.chip = chip
        self.rules: list[list[Rule]] = [[] for _ in ops.NAMES]
        for rule in ALL_RULES:
            if rule.stages & stage:
                self.rules[rule.pattern.op].append(rule)
        self.expanded: list[list[Candidate] | None] = [None] * len(ops.NAMES)

    def candidates(self, op: int) -> list[Candidate]:
        found = self.expanded[op]
        if found is None:
            usable = [rule for rule in self.rules[op] if is_usable(rule, self.chip)]
            found = [Candidate(rule, pattern, self.chip) for rule in usable for pattern in _distinct_orders(rule)]
            self.expanded[op] = found
        return found


_indices: Final[dict[tuple[Chip, int], RuleIndex]] = {}


def rule_index(chip: Chip, stage: int) -> RuleIndex:
    found = _indices.get((chip, stage))
    if found is None:
        found = _indices[chip, stage] = RuleIndex(chip, stage)
    return found


def find_opcode(chip: Chip, name: str) -> Opcode | None:
    """The opcode that a rule names."""
    return chip.find_opcode(f"{name[:-5]}_b{chip.wave_size}" if name.endswith("_mask") else name)


def chip_has(chip: Chip, feature: str) -> bool:
    return bool(getattr(chip, feature)) if feature[1] != "_" else chip.find_opcode(feature) is not None


def is_usable(rule: Rule, chip: Chip) -> bool:
    for condition in rule.when:
        if _is_about_chip(condition):
            negated = condition.kind == OPERATION
            if chip_has(chip, condition.args[0].name if negated else condition.name) == negated:
                return False
    return _has_opcodes(rule.result, chip)


def _is_about_chip(condition: Term) -> bool:
    """Whether it is `chip_has(...)` or `no(chip_has(...))`."""
    if condition.kind == OPERATION and condition.op == ops.XOR and condition.args[1].value == 1:
        condition = condition.args[0]
    return condition.kind == FACT and condition.op == conditions.CHIP_HAS


def _has_opcodes(term: Term, chip: Chip) -> bool:
    if term.kind == MACHINE and find_opcode(chip, term.name) is None:
        return False
    return all(_has_opcodes(arg, chip) for arg in term.args)


def _is_constant(term: Term) -> bool:
    return term.kind == LITERAL or term.constant


def _required_op(pattern: Term, index: int) -> int:
    if index >= len(pattern.args):
        return -1
    arg = pattern.args[index]
    return ops.CONST if _is_constant(arg) else -1 if arg.kind == VARIABLE else arg.op


def _distinct_orders(rule: Rule) -> list[Term]:
    mentions = [0] * MAX_VARIABLES
    work = [rule.pattern, *rule.when]
    while work:
        term = work.pop()
        work += term.args
        if term.kind == VARIABLE:
            mentions[term.op] += 1
    return _orders(rule.pattern, mentions)


def _is_free(term: Term, mentions: list[int]) -> bool:
    """Whether it is a variable that takes any value."""
    return term.kind == VARIABLE and not term.constant and mentions[term.op] == 1


def _orders(pattern: Term, mentions: list[int]) -> list[Term]:
    """Each order of the pattern's commuting arguments that could match what the others miss."""
    if pattern.kind != OPERATION:
        return [pattern]
    choices: list[list[Term]] = [[]]
    for arg in pattern.args:
        choices = [[*chosen, order] for chosen in choices for order in _orders(arg, mentions)]
    if COMMUTES[pattern.op] and not _is_constant(pattern.args[1]):
        if not (_is_free(pattern.args[0], mentions) and _is_free(pattern.args[1], mentions)):
            choices += [[chosen[1], chosen[0], *chosen[2:]] for chosen in choices]
    return [pattern.with_args(chosen) for chosen in choices]
