"""Floats of 4 to 16 bits as tables of their values, and elements packed into words. For arrays only."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from wavec.isa.chips import Chip
from wavec.isa.semantics.algebra import Term


@dataclass(frozen=True)
class Format:
    exponent_bits: int
    fraction_bits: int
    bias: int
    specials: Literal["ieee", "top_is_nan", "minus_zero_is_nan", "none"]

    @property
    def bits(self) -> int:
        return 1 + self.exponent_bits + self.fraction_bits

    @property
    def finite_count(self) -> int:
        """Of the codes without a sign."""
        reserved = {"ieee": 1 << self.fraction_bits, "top_is_nan": 1}.get(self.specials, 0)
        return (1 << self.bits - 1) - reserved

    @cached_property
    def _magnitudes(self) -> Term:
        """The finite ones, and the one that would come next."""
        exponent, fraction = np.divmod(np.arange(self.finite_count + 1), 1 << self.fraction_bits)
        significand = fraction + np.where(exponent > 0, 1 << self.fraction_bits, 0)
        return np.ldexp(significand.astype(np.float64), np.maximum(exponent, 1) - self.bias - self.fraction_bits)

    @cached_property
    def values(self) -> Term:
        """By code."""
        positive = np.full(1 << self.bits - 1, np.nan)
        positive[: self.finite_count] = self._magnitudes[:-1]
        if self.specials == "ieee":
            positive[self.finite_count] = np.inf
        values = np.concatenate([positive, -positive])
        if self.specials == "minus_zero_is_nan":
            values[len(positive)] = np.nan
        return values

    def encode(self, value: Term, saturate: bool = False, random: Term = None) -> Term:
        """Rounds to nearest even; or, given random words, up with the chance of the part that is cut off."""
        size, steps = np.abs(value), self._magnitudes
        below = np.minimum(np.searchsorted(steps, size, side="right") - 1, self.finite_count - 1)
        excess = (size - steps[below]) / (steps[below + 1] - steps[below])
        if random is None:
            code = below + ((excess > 0.5) | (excess == 0.5) & (below & 1 == 1))
        else:
            code = below + (excess + random / 2.0**32 >= 1)
        if saturate or self.specials == "none":
            code = np.where(
                np.isfinite(value) | (self.specials == "none"), np.minimum(code, self.finite_count - 1), code
            )
        return self._signed(code, value).astype(np.uint32)

    def _signed(self, code: Term, value: Term) -> Term:
        sign = 1 << self.bits - 1
        signed = code | np.where(np.signbit(value), sign, 0)
        if self.specials == "minus_zero_is_nan":
            return np.where(np.isnan(value), sign, np.where(code == 0, 0, signed))
        return np.where(np.isnan(value), signed | sign - 1, signed)


_FORMATS = {
    "f16": Format(5, 10, 15, "ieee"),
    "bf16": Format(8, 7, 127, "ieee"),
    "fp8": Format(4, 3, 7, "top_is_nan"),
    "bf8": Format(5, 2, 15, "ieee"),
    "fp6": Format(2, 3, 1, "none"),
    "bf6": Format(3, 2, 3, "none"),
    "fp4": Format(2, 1, 1, "none"),
}
_WITHOUT_MINUS_ZERO = {"fp8": Format(4, 3, 8, "minus_zero_is_nan"), "bf8": Format(5, 2, 16, "minus_zero_is_nan")}


def find_format(name: str, chip: Chip) -> Format:
    return _WITHOUT_MINUS_ZERO.get(name, _FORMATS[name]) if chip.level < 950 else _FORMATS[name]


def element_bits(name: str) -> int:
    """Of a type as mnemonics spell it: bf8, iu4, xf32."""
    return int(name.lstrip("bfipux"))


def unpack(words: Sequence[Term], bits: int, count: int) -> list[Term]:
    """The first elements of a run of words, lowest first; one may straddle two words."""
    elements = []
    for index in range(count):
        word, start = divmod(index * bits, 32)
        element = words[word] >> start
        if start + bits > 32:
            element = element | words[word + 1] << 32 - start
        elements.append(element & (1 << bits) - 1)
    return elements


def repack(elements: Sequence[Term], bits: int) -> list[Term]:
    words = [np.zeros(1, np.uint32)] * -(-len(elements) * bits // 32)
    for index, element in enumerate(elements):
        word, start = divmod(index * bits, 32)
        words[word] = words[word] | element << start
        if start + bits > 32:
            words[word + 1] = element >> 32 - start
    return words


def decode(codes: Term, name: str, chip: Chip) -> Term:
    """32-bit words that each hold one float, as doubles."""
    return codes.view(np.float32).astype(np.float64) if name == "f32" else find_format(name, chip).values[codes]


def encode(values: Term, name: str, chip: Chip, saturate: bool = False, random: Term = None) -> Term:
    if name == "f32":
        return values.astype(np.float32).view(np.uint32)
    return find_format(name, chip).encode(values, saturate, random)
