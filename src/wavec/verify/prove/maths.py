"""The legaliser's float expansions, which rest on approximate instructions and so can only be tested."""

from functools import partial

from wavec.verify.float_claims import CLAIMS, Claim
from wavec.verify.interpreter.formats import FORMATS
from wavec.verify.prove.division import Method
from wavec.verify.prove.report import Verdict

_CHIPS = ("gfx600", "gfx1100")
_SAMPLES = 4096


def _judge(claim: Claim) -> Verdict:
    faults = claim.faults(_CHIPS, _SAMPLES)
    if faults:
        return Verdict("wrong", ", ".join(faults))
    bounds = [f"{format.type.name} {bound or 'exact'}" for format, bound in zip(FORMATS, claim.bounds)]
    return Verdict("tested", f"ULP: {', '.join(bounds)}; run on {_SAMPLES} seeded inputs for each chip and mode")


FLOAT_METHODS = [Method(claim.name, partial(_judge, claim), "maths") for claim in CLAIMS]
