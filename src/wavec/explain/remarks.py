"""Chooses the remarks that tell a kernel's author something, and words them."""

from typing import NamedTuple

from wavec.ir import ops
from wavec.options import Remark
from wavec.rules import conditions
from wavec.rules.catalogue import ALL_RULES
from wavec.rules.language import FACT, LITERAL, MACHINE, OPERATION, SELECT, VARIABLE, WORDS, Rule, Term

_RULES = {rule.name: rule for rule in ALL_RULES}
_FREE = (ops.BITCAST, ops.WIDEN, ops.NARROW, ops.WORD, ops.TUPLE, ops.FNEG)  # these need no instruction
_LOGIC = (ops.AND, ops.OR, ops.XOR)  # in hashes and ciphers most lines would be near misses
_KNOWLEDGE = (conditions.KNOWN_ZEROS, conditions.KNOWN_ONES, conditions.SIGN_BITS, conditions.NEVER_NAN)


class Note(NamedTuple):
    position: int
    rule: str
    missed_because: str

    @property
    def formula(self) -> str:
        rule = _RULES[self.rule]
        return f"{_spell(rule.pattern)} -> {_spell(rule.result)}"

    def __str__(self) -> str:
        if self.missed_because:
            return f"missed {self.rule}: {self.missed_because} [{self.formula}]"
        return f"applied {self.rule} [{self.formula}]"


def notes_from(remarks: list[Remark], everything: bool = False) -> list[Note]:
    """In source order, each once. Of the rules that one line missed for one reason, the first stands for all."""
    applied = {(remark.position, remark.rule) for remark in remarks if not remark.missed_because}
    notes: dict[object, Note] = {}
    for remark in sorted(remarks, key=lambda remark: remark.position):
        note = Note(remark.position, remark.rule, remark.missed_because)
        rule = _RULES[remark.rule]
        if everything or not (note.missed_because or _is_routine(rule, remark.stage)):
            notes[note] = note
        elif note.missed_because and rule.pattern.op not in _LOGIC and (note.position, note.rule) not in applied:
            notes.setdefault((note.position, note.missed_because), note)
    return list(notes.values())


def _is_routine(rule: Rule, stage: int) -> bool:
    """Whether it only picks the instruction for one operation, or tidies what splitting into words has made."""
    only_removes = rule.result.kind != MACHINE and _operations(rule.result) == 0
    if stage == WORDS and (only_removes or rule.pattern.op == ops.FSHR):  # a wide shift is split into funnel shifts
        return True
    if stage not in (SELECT, WORDS) or _operations(rule.pattern) > 1:
        return False
    return not any(_uses_knowledge(condition) for condition in rule.when)


def _operations(term: Term) -> int:
    return (term.kind == OPERATION and term.op not in _FREE) + sum(map(_operations, term.args))


def _uses_knowledge(condition: Term) -> bool:
    return (condition.kind == FACT and condition.op in _KNOWLEDGE) or any(map(_uses_knowledge, condition.args))


def _spell(term: Term) -> str:
    if term.kind == VARIABLE:
        return term.name
    if term.kind == LITERAL:
        return repr(term.real) if term.real is not None else str(term.value) if term.value < 256 else hex(term.value)
    name = ops.NAMES[term.op] if term.kind == OPERATION else term.name
    text = f"{name}({', '.join(map(_spell, term.args))})"
    text = " ".join([text, *(f"{modifier}:{value}" for modifier, value in term.modifiers.items())])
    return text if term.alias is None else f"{term.alias.name}={text}"
