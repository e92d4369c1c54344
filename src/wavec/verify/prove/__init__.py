"""Proves rules with z3, from the same objects that the compiler runs. docs/proofs.md says what a proof covers."""

from wavec.rules.language import Rule
from wavec.verify.prove.exercise import exercise
from wavec.verify.prove.instances import THOROUGH, USUAL
from wavec.verify.prove.proof import prove
from wavec.verify.prove.report import Verdict

__all__ = ["Verdict", "judge"]


def judge(rule: Rule, thorough: bool = False) -> Verdict:
    """Prove the rule, then see the compiler apply it and the code run."""
    verdict = prove(rule, THOROUGH if thorough else USUAL)
    return (exercise(rule, on_every_chip=thorough) or verdict) if verdict.passed else verdict
