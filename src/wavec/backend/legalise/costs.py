"""What the ways to multiply cost on a chip, in issue slots. Every choice among them is made from these figures."""

from wavec.isa.chips import Chip
from wavec.native import Final, final

NARROW_BITS: Final = 24  # what the full-rate multiplies read of each factor
NEVER: Final = 1 << 20  # the cost of an instruction that the chip lacks


@final
class Costs:
    """For operands that are all scalar, or not. An add, a shift of a word and a 24-bit multiply cost 1."""

    def __init__(self, chip: Chip, is_scalar: bool) -> None:
        has_scalar_high = is_scalar and chip.find_opcode("s_mul_hi_u32") is not None
        self.is_scalar = is_scalar
        self.low = _cost(chip, "s_mul_i32" if is_scalar else "v_mul_lo_u32")
        self.high = _cost(chip, "s_mul_hi_u32" if has_scalar_high else "v_mul_hi_u32")
        self.mad = NEVER if has_scalar_high else _cost(chip, "v_mad_u64_u32")

    def low_product(self, bits: int) -> int:
        """`bits` is the width of the wider factor."""
        return 1 if bits <= NARROW_BITS else self.low

    def high_product(self, bits: int) -> int:
        return 1 if bits <= NARROW_BITS and not self.is_scalar else self.high

    def full_product(self) -> int:
        return min(self.mad, self.low + self.high)


def _cost(chip: Chip, name: str) -> int:
    opcode = chip.find_opcode(name)
    return NEVER if opcode is None else opcode.cost
