"""Checks that the compiler can reach a rule, and that the code it then makes gives the pattern's result."""

from wavec.errors import CompileError, Error
from wavec.isa.chips import Chip
from wavec.rules.language import Rule
from wavec.verify.prove.examples import candidates
from wavec.verify.prove.report import Verdict
from wavec.verify.prove.trial import fault_when_run

_MOST_REFUSALS = 40


def exercise(rule: Rule, on_every_chip: bool = False) -> Verdict | None:
    """None if all is well."""
    rivals: set[str] = set()
    refusals: list[str] = []
    passed: set[Chip] = set()
    passed_instance = None
    for example in candidates(rule):
        chip = example.setting.chip
        if len(refusals) >= _MOST_REFUSALS or (passed and (not on_every_chip or example.instance != passed_instance)):
            break
        chosen = None if chip in passed else example.chosen_rule()
        if chosen is not rule:
            rivals |= {chosen.name} if chosen else set()
            continue
        try:
            fault = fault_when_run(example)
        except CompileError as error:
            refusals.append(error.message)
            continue
        except Error as error:
            fault = str(error)
        if fault:
            return Verdict("wrong", f"when compiled for {chip.name} and run: {fault}")
        passed.add(chip)
        passed_instance = example.instance
    if passed:
        return None
    if refusals:
        return Verdict("untested", f"no example of it compiles: {refusals[0]}")
    return Verdict("unreachable", f"hidden by {', '.join(sorted(rivals))}" if rivals else "the matcher never finds it")
