"""Every rule, by family. Where several rules fit a value, the one that stands first is used."""

from wavec.native import Final
from wavec.rules import (
    algebra,
    bits,
    booleans,
    carries,
    conversions,
    divide,
    extremes,
    floats,
    fma,
    halves,
    integers,
    mix,
    modifiers,
    multiply,
    packed,
    shifts,
    signs,
)
from wavec.rules.language import Rule

FAMILIES: Final[dict[str, list[Rule]]] = {
    "halves": halves.RULES,
    "algebra": algebra.RULES,
    "carries": carries.RULES,
    "multiply": multiply.RULES,
    "divide": divide.RULES,
    "shifts": shifts.RULES,
    "fma": [*fma.COMBINING, *mix.COMBINING, *mix.SELECTING, *fma.SELECTING],
    "signs": signs.RULES,
    "packed": packed.RULES,
    "bits": bits.RULES,
    "booleans": booleans.RULES,
    "modifiers": modifiers.RULES,
    "extremes": extremes.RULES,
    "integers": integers.RULES,
    "conversions": conversions.RULES,
    "floats": floats.RULES,
}

ALL_RULES: Final[list[Rule]] = []
for _family, _rules in FAMILIES.items():
    for _rule in _rules:
        _rule.family = _family
        ALL_RULES.append(_rule)
