"""Conversions to and from floats of 8 bits and fewer, scaled and stochastic ones included. For arrays only."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from wavec.isa.semantics import integers, modifiers
from wavec.isa.semantics.algebra import Term
from wavec.isa.semantics.definition import Context, define_in_context
from wavec.isa.semantics.number_formats import decode, element_bits, encode, repack, unpack
from wavec.isa.semantics.sums import float_dot
from wavec.isa.semantics.vector_integer import next_random


@dataclass(frozen=True)
class _Conversion:
    """Its sources are the data, then a random word if it is stochastic, then a scale if it is scaled."""

    target: str
    source: str
    count: int
    data_sources: int = 1
    stochastic: bool = False
    scaled: bool = False

    def define(self, name: str) -> None:
        read = self.count // self.data_sources * element_bits(self.source)
        written = self.count * element_bits(self.target)
        data = "x32" if (self.source, read) == ("f32", 32) else _kind(read)
        sources = [data] * self.data_sources + ["u32"] * (self.stochastic + self.scaled) + ["d"] * (written < 32)
        define_in_context(name, f"{_kind(written)} <- {' '.join(sources)}", self._compute)

    def _compute(self, c: Context, *sources: Term) -> Term:
        data, extras = sources[: self.data_sources], list(sources[self.data_sources :])
        random = extras.pop(0) if self.stochastic else None
        factor = self._factor(extras.pop(0)) if self.scaled else 1.0
        columns = zip(*(self._elements(c, each) for each in data), strict=True)
        codes = []
        for element in (element for column in columns for element in column):
            value = decode(element, self.source, c.chip) * factor
            codes.append(encode(value, self.target, c.chip, c.mode.fp16_overflow, random))
            random = None if random is None else next_random(c.a, random)
        return self._register(c, repack(codes, element_bits(self.target)), extras)

    def _factor(self, scale: Term) -> Term:
        """Only the scale's exponent counts. Widening multiplies by it and narrowing divides."""
        exponent = (scale >> 23 & 255).astype(np.int32)
        factor = np.where(exponent == 255, np.nan, np.ldexp(1.0, exponent - 127))
        return factor if element_bits(self.target) > element_bits(self.source) else 1 / factor

    def _elements(self, c: Context, data: Term) -> list[Term]:
        bits, count = element_bits(self.source), self.count // self.data_sources
        if isinstance(data, list):
            return unpack(data, bits, count)
        if data.itemsize == 8:
            return [integers.half(c.a, data, high) for high in (0, 1)]
        if bits * count == 8:
            data = data >> 8 * (c.instruction.op_sel & 3)
        elif bits * count == 16:
            data = data >> 16 * (c.instruction.op_sel & 1)
        return unpack([data], bits, count)

    def _register(self, c: Context, words: list[Term], previous: list[Term]) -> Term:
        written = self.count * element_bits(self.target)
        if written == 8:
            byte = c.instruction.op_sel >> 2 & 3
            return integers.insert(c.a, previous[0], words[0], 8 * byte, 8)
        if written == 16:
            half = c.instruction.op_sel >> modifiers.RESULT_BIT & 1
            return integers.insert(c.a, previous[0], words[0], 16 * half, 16)
        return words[0] if written == 32 else integers.join(c.a, *words) if written == 64 else words


def _kind(bits: int) -> str:
    return "u32" if bits <= 32 else "u64" if bits == 64 else "w"


def _dot(c: Context, x: Term, y: Term, total: Term, formats: tuple[str, str]) -> Term:
    xs, ys = (
        [encode(decode(code, name, c.chip), "f32", c.chip) for code in unpack([word], 8, 4)]
        for word, name in zip((x, y), formats, strict=True)
    )
    return float_dot(c.a, xs, ys, total)


def _define_scaled(wide: str) -> None:
    prefix = "v_cvt_scalef32"
    sources = 2 if wide == "f32" else 1
    for small in ("fp8", "bf8", "fp4"):
        _Conversion(wide, small, 2, scaled=True).define(f"{prefix}_pk_{wide}_{small}")
        _Conversion(small, wide, 2, sources, scaled=True).define(f"{prefix}_pk_{small}_{wide}")
    for small in ("fp8", "bf8"):
        _Conversion(wide, small, 1, scaled=True).define(f"{prefix}_{wide}_{small}")
        _Conversion(small, wide, 1, stochastic=True, scaled=True).define(f"{prefix}_sr_{small}_{wide}")
    _Conversion("fp4", wide, 2, stochastic=True, scaled=True).define(f"{prefix}_sr_pk_fp4_{wide}")
    for small in ("fp6", "bf6"):
        shape = "2xpk16" if wide == "f32" else "pk32"
        _Conversion(wide, small, 32, scaled=True).define(f"{prefix}_pk32_{wide}_{small}")
        _Conversion(small, wide, 32, sources, scaled=True).define(f"{prefix}_{shape}_{small}_{wide}")
        _Conversion(small, wide, 32, stochastic=True, scaled=True).define(f"{prefix}_sr_pk32_{small}_{wide}")


for _small in ("fp8", "bf8"):
    _Conversion("f32", _small, 1).define(f"v_cvt_f32_{_small}")
    _Conversion("f32", _small, 2).define(f"v_cvt_pk_f32_{_small}")
    _Conversion(_small, "f32", 2, data_sources=2).define(f"v_cvt_pk_{_small}_f32")
    for _other in ("fp8", "bf8"):
        define_in_context(
            f"v_dot4_f32_{_small}_{_other}", "x32 <- u32 u32 x32", partial(_dot, formats=(_small, _other))
        )
for _target in ("fp8", "bf8", "f16", "bf16"):
    _Conversion(_target, "f32", 1, stochastic=True).define(f"v_cvt_sr_{_target}_f32")
for _wide in ("f32", "f16", "bf16"):
    _define_scaled(_wide)
