"""Clamp, and the sign and output modifiers."""

from wavec.rules.language import ALL_FLOATS, rewrite
from wavec.rules.terms import fabs, fneg, x

RULES = [
    rewrite("fneg-twice", fneg(fneg(x)), x, types=ALL_FLOATS),
    rewrite("fabs-of-fneg", fabs(fneg(x)), fabs(x), types=ALL_FLOATS),
    rewrite("fabs-twice", fabs(fabs(x)), fabs(x), types=ALL_FLOATS),
]
