"""Rules that can only be tested: expansions through the hardware's approximate functions."""

import math
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np

from wavec.isa.semantics.arrays import as_float
from wavec.rules.language import Rule
from wavec.verify.prove.instances import Instance, Setting, variables
from wavec.verify.prove.samples import Samples, random_inputs

SAMPLES = 30_000


@dataclass(frozen=True)
class Tolerance:
    ulps: float
    absolute: float = 0.0  # an error this small passes whatever its ULP
    least: float = 0.0  # float inputs are judged if their magnitude is in this range, or they are zero or no number
    greatest: float = math.inf

    def __str__(self) -> str:
        bound = f"within {self.ulps:g} ULP" if self.ulps else "exact"
        bound += f" or {self.absolute:g}" if self.absolute else ""
        limited = self.least > 0 or self.greatest < math.inf
        return f"{bound} on {SAMPLES} seeded inputs" + limited * f" of sizes {self.least:g} to {self.greatest:g}"


# By rule name; the first pattern that fits counts. A rule that is not here must be proved.
TESTED: dict[str, Tolerance] = {
    "exact-*": Tolerance(0),  # steps that cannot round: halves computed as floats, and scaling by a power of two
}


def tolerance_of(rule: Rule) -> Tolerance | None:
    return next((tolerance for name, tolerance in TESTED.items() if fnmatchcase(rule.name, name)), None)


def fault_in_accuracy(instance: Instance, setting: Setting, tolerance: Tolerance) -> tuple[str, bool]:
    """The worst sample if it is beyond the tolerance, and whether the rule applied to any."""
    generator = np.random.default_rng(0)
    unknowns = variables(instance.rule.pattern)
    inputs = {each.op: random_inputs(instance.type_of(each), SAMPLES, generator) for each in unknowns}
    samples = Samples(instance, setting, inputs)
    return fault_in_samples(samples, tolerance), bool(samples.applies.any())


def fault_in_samples(samples: Samples, tolerance: Tolerance) -> str:
    errors = samples.errors()
    if tolerance.absolute:
        errors[samples.absolute_errors() <= tolerance.absolute] = 0
    if tolerance.least > 0 or tolerance.greatest < math.inf:
        with np.errstate(all="ignore"):
            for values in samples.inputs.values():
                size = np.abs(as_float(values).astype(np.float64))
                errors[(size > 0) & (size < tolerance.least) | (size > tolerance.greatest) & (size < math.inf)] = 0
    worst = int(errors.argmax())
    return f"{samples.describe(worst)}\nthe error is {errors[worst]:g} ULP" if errors[worst] > tolerance.ulps else ""
