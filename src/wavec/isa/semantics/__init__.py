"""What each arithmetic opcode computes, written once for the emulator and the prover."""

from wavec.isa.chips import Chip
from wavec.isa.opcode import Opcode
from wavec.isa.semantics import (  # noqa: F401  (each family adds its definitions to the table)
    compares,
    conversions,
    division,
    scalar,
    small_floats,
    sums,
    transcendental,
    vector_float,
    vector_integer,
)
from wavec.isa.semantics.definition import DEFINITIONS
from wavec.isa.semantics.evaluation import Meaning
from wavec.isa.semantics.matrix import MatrixMeaning
from wavec.isa.semantics.mode import FloatMode

__all__ = ["FloatMode", "MatrixMeaning", "Meaning", "matrix_meaning", "meaning"]


def meaning(opcode: Opcode, chip: Chip) -> Meaning | None:
    """None unless the opcode is arithmetic within one lane, or on scalars."""
    definition = DEFINITIONS.get(opcode.base)
    return None if definition is None else Meaning(definition, opcode, chip)


def matrix_meaning(opcode: Opcode, chip: Chip) -> MatrixMeaning:
    return MatrixMeaning(opcode, chip)
