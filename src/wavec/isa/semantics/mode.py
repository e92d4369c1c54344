"""The part of the MODE register that arithmetic obeys."""

from dataclasses import dataclass

# Bits of a denormal mode.
KEEP_INPUTS = 1
KEEP_OUTPUTS = 2
KEEP_DENORMALS = KEEP_INPUTS | KEEP_OUTPUTS


@dataclass(frozen=True)
class FloatMode:
    denormals_32: int = KEEP_DENORMALS
    denormals_16_64: int = KEEP_DENORMALS
    ieee: bool = True
    dx10_clamp: bool = True
    fp16_overflow: bool = False  # an f16 or fp8 result that overflows becomes the greatest finite value

    @staticmethod
    def from_register(mode: int) -> FloatMode:
        """The rounding bits are left out: they choose the algebra, in `rounding`."""
        return FloatMode(mode >> 4 & 3, mode >> 6 & 3, bool(mode >> 9 & 1), bool(mode >> 8 & 1), bool(mode >> 23 & 1))

    def denormals(self, width: int) -> int:
        return self.denormals_32 if width == 32 else self.denormals_16_64
